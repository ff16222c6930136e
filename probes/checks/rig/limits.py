"""How large a difference must be to count as a change. The numbers are the registration's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from probes.registration.schema import Registration


class Alarm(NamedTuple):
    """The rule for a measurement in which the reference's own episodes differ too."""

    least: float  # no smaller change is reported, however alike those episodes are
    margin: float  # the share that is added to their own differences

    def level(self, usual: Sequence[float]) -> float:
        """The size above which a change is real.

        `usual` has the same measurement of each of those episodes against the others. Few of them get a wider margin.
        """
        factor = 1 + self.margin + 5 / len(usual)
        return max(self.least, float(np.quantile(usual, 0.95)) * factor)


@dataclass(frozen=True)
class Limits:
    """One check undoes its fault before the next looks, so all their limits are needed at once."""

    blank: float  # the share of flat frames, above the reference's
    frozen: Alarm  # the share of its range that the robot goes through while the picture stays
    exchanged: Alarm  # the lead in correlation of another camera's view
    flipped: Alarm  # the lead in correlation of a flipped view
    same_scene: float  # the correlation from which two outlines show one scene
    bgr: Alarm  # the negative correlation of the hues
    opposite_hues: float  # the least of that, which no other white balance reaches
    picture: Mapping[str, Alarm]  # in a tolerance sheet's doses; for blur, the logarithm of the sharpness that is lost
    coarsest: Mapping[str, float]  # in a sheet's doses: where an alarm takes more, the lack of one says little
    other_units: float  # times as large or as small as in the reference
    outside: Alarm  # the share of its range by which a number of the state leaves that range

    @classmethod
    def of(cls, registration: Registration) -> Self:
        def threshold(case: str, key: str = "limit") -> float:
            return registration.cases[case].thresholds[key]

        def alarm(case: str) -> Alarm:
            return Alarm(threshold(case), threshold(case, "margin"))

        picture, coarsest = {}, {}
        for name, case in registration.claims["rig_picture"].items():
            picture[name] = alarm(case.name)
            coarsest[name] = threshold(case.name, "pass_below")
        return cls(
            blank=threshold("rig_blank.picture"),
            frozen=alarm("rig_frozen.live"),
            exchanged=alarm("rig_exchanged.own"),
            flipped=alarm("rig_flipped.upright"),
            same_scene=threshold("rig_view.known"),
            bgr=alarm("rig_bgr.rgb"),
            opposite_hues=threshold("rig_bgr.rgb", "fail_above"),
            picture=picture,
            coarsest=coarsest,
            other_units=threshold("rig_units.same"),
            outside=alarm("rig_range.inside"),
        )
