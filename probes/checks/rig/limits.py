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
    most_odd: float  # the share of those episodes that may be left out as odd
    odd_times: float  # an odd one measures this many times their median

    def level(self, usual: Sequence[float] | np.ndarray) -> float:
        """The size above which a change is real.

        `usual` has the same measurement of each of those episodes against the others. Few of them get a wider margin.
        """
        if not len(usual):
            return self.least
        return self._level_of(self.without_the_odd(usual))

    def without_the_odd(self, usual: Sequence[float] | np.ndarray) -> np.ndarray:
        """The measurements, without those that stand far apart. If many do, that is variety, and they stay.

        One that the rest would raise no alarm of is only the tail of those, and is taken back.
        """
        values = np.asarray(usual, float)
        is_kept = values <= max(self.least, self.odd_times * float(np.median(values)))
        while is_kept.any():
            is_near = is_kept | (values <= self._level_of(values[is_kept]))
            if (is_near == is_kept).all():
                break
            is_kept = is_near
        return values[is_kept] if is_kept.any() and 1 - is_kept.mean() <= self.most_odd else values

    def _level_of(self, values: np.ndarray) -> float:
        factor = 1 + self.margin + 5 / len(values)
        return max(self.least, float(np.quantile(values, 0.95)) * factor)


@dataclass(frozen=True)
class Limits:
    """One check undoes its fault before the next looks, so all their limits are needed at once."""

    most_today: int  # episodes
    least_episodes: int  # of a reference
    most_episodes: int
    most_scanned: int  # training episodes of which every frame is read
    most_odd: float  # the share of a reference's episodes
    brief: float  # of the robot's usual travel in an episode
    same_rate: float  # the share by which two rates may differ
    same_aspect: float  # the same for two aspects

    flat: float  # grey levels: a frame that varies less shows nothing
    blank: Alarm  # the share of flat frames
    mostly_blank: float  # the same, from which a camera shows nothing
    codec_noise: float  # grey levels that a codec may add to any pixel of a small frame
    frozen: Alarm  # the share of its range that the robot goes through while the picture stays
    frozen_seconds: float  # the least
    catches_up: float  # times the next changes, by which a picture changes when it thaws
    coarsest_frozen: float
    repeat: float  # a change of the picture under this share of the one before is none
    held_times: float  # as many steps as usual, for which a moving picture is held
    held_seconds: float  # the same, where nothing else tells what is usual
    delay: Alarm  # seconds from the usual delay of the video
    usual_delay: float  # seconds: the most that a camera's own latency explains
    moves_along: float  # the correlation from which the picture's motion shows the state's
    delay_lead: float  # by which the correlation at another delay must be higher
    knock: Alarm  # the share of the width
    knock_lead: float  # by which the shift must raise the correlation
    coarsest_knock: float
    sudden: float  # times the change of most steps, which a knock of a camera on the robot takes
    colourful: float  # levels: colours that vary more would be missed
    colourless: float  # levels: colours that vary less are a codec's

    exchanged: Alarm  # the lead in correlation of another camera's view
    flipped: Alarm  # the lead in correlation of a flipped view
    same_scene: float  # the correlation from which two outlines show one scene
    clearly_same_scene: float
    after_a_shift_alone: float  # the same, where a turn or a zoom is not undone
    bgr: Alarm  # the negative correlation of the hues
    opposite_hues: float  # the least of that, which no other white balance reaches
    picture: Mapping[str, Alarm]  # in a tolerance sheet's doses; for blur, the logarithm of the sharpness that is lost
    coarsest: Mapping[str, float]  # in a sheet's doses: where an alarm takes more, the lack of one says little

    other_units: float  # times as large or as small as in the reference
    whole_robot: float  # the share of the moving numbers
    outside: Alarm  # the share of its range by which a number of the state leaves that range
    dead: Alarm  # seconds for which the picture moves while the state stays the same
    motion: float  # the share of its usual change from which a picture moves
    unanswered: Alarm  # the share of its range through which a joint is commanded while it stays
    stays: float  # within this share of its range
    stays_seconds: float
    follows: float  # the correlation from which a joint moves with its commands, or against them
    offset: Alarm  # from its commands, as a share of a joint's range
    parked_offset: float  # the least such alarm of a parked joint, which may lean on something
    rest: Alarm  # from the usual start, likewise
    fixed_rest: float  # the largest such alarm of a joint that rests at a fixed pose
    most_joints: float  # the share of the moving joints that must do so

    @classmethod
    def of(cls, registration: Registration, most_odd: float | None = None) -> Self:
        """`most_odd` is given by an audit, whose episodes are not taken to be sound."""

        def threshold(case: str, key: str = "limit") -> float:
            return registration.cases[case].thresholds[key]

        odd = threshold("rig_training.usual", "share") if most_odd is None else most_odd

        def alarm(case: str) -> Alarm:
            return Alarm(threshold(case), threshold(case, "margin"), odd, threshold("rig_training.usual", "times"))

        picture, coarsest = {}, {}
        for name, case in registration.claims["rig_picture"].items():
            picture[name] = alarm(case.name)
            coarsest[name] = threshold(case.name, "pass_below")
        same_scene = threshold("rig_view.known")
        return cls(
            most_today=int(threshold("rig_recording.compared", "max_episodes")),
            least_episodes=max(2, int(threshold("rig_training.usual", "min_episodes"))),
            most_episodes=int(threshold("rig_training.usual", "max_episodes")),
            most_scanned=int(threshold("rig_training.usual", "trials")),
            most_odd=odd,
            brief=threshold("rig_recording.compared", "share"),
            same_rate=threshold("rig_rate.same"),
            same_aspect=threshold("rig_size.same", "share"),
            flat=threshold("rig_blank.picture", "levels"),
            blank=alarm("rig_blank.picture"),
            mostly_blank=threshold("rig_blank.picture", "share"),
            codec_noise=threshold("rig_frozen.live", "levels"),
            frozen=alarm("rig_frozen.live"),
            frozen_seconds=threshold("rig_frozen.live", "seconds"),
            catches_up=threshold("rig_frozen.live", "times"),
            coarsest_frozen=threshold("rig_frozen.live", "pass_below"),
            repeat=threshold("rig_repeats.fresh", "share"),
            held_times=threshold("rig_repeats.fresh", "times"),
            held_seconds=threshold("rig_repeats.fresh", "seconds"),
            delay=alarm("rig_delay.in_step"),
            usual_delay=threshold("rig_delay.in_step", "seconds"),
            moves_along=threshold("rig_delay.in_step", "correlation"),
            delay_lead=threshold("rig_delay.in_step", "gap_limit"),
            knock=alarm("rig_knock.steady"),
            knock_lead=threshold("rig_knock.steady", "gap_limit"),
            coarsest_knock=threshold("rig_knock.steady", "pass_below"),
            sudden=threshold("rig_knock.steady", "times"),
            colourful=threshold("rig_colour.kept", "levels") * threshold("rig_colour.kept", "times"),
            colourless=threshold("rig_colour.kept", "levels"),
            exchanged=alarm("rig_exchanged.own"),
            flipped=alarm("rig_flipped.upright"),
            same_scene=same_scene,
            clearly_same_scene=same_scene * threshold("rig_view.known", "times"),
            after_a_shift_alone=same_scene * threshold("rig_view.known", "share"),
            bgr=alarm("rig_bgr.rgb"),
            opposite_hues=threshold("rig_bgr.rgb", "fail_above"),
            picture=picture,
            coarsest=coarsest,
            other_units=threshold("rig_units.same"),
            whole_robot=threshold("rig_units.same", "share"),
            outside=alarm("rig_range.inside"),
            dead=alarm("rig_alive.state"),
            motion=threshold("rig_alive.state", "share"),
            unanswered=alarm("rig_follows.commands"),
            stays=threshold("rig_follows.commands", "share"),
            stays_seconds=threshold("rig_follows.commands", "seconds"),
            follows=threshold("rig_follows.commands", "correlation"),
            offset=alarm("rig_offset.commands"),
            parked_offset=threshold("rig_offset.commands") * threshold("rig_offset.commands", "times"),
            rest=alarm("rig_rest.pose"),
            fixed_rest=threshold("rig_rest.pose", "pass_below"),
            most_joints=threshold("rig_rest.pose", "share"),
        )
