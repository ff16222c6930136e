"""One camera in the training data: what it shows, and how far each episode is from all the others."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probes.checks.rig.alignment import Match, Outlines
from probes.checks.rig.light import Light, light_of
from probes.checks.rig.remarks import limit_of
from probes.checks.rig.views import Flip, View

FIRM = 0.4  # the score from which two outlines show the same scene
_LEAST_FIRM = 3  # episodes
_CONTESTED = 30  # episodes on which a wrong reading is tried
_LEAST_LEAD = 0.1


class Seen(NamedTuple):
    """A view against the training episodes."""

    match: Match
    light: Light
    sharpness: float  # as a share of the match's

    @property
    def doses(self) -> dict[str, float]:
        """In the units of a tolerance sheet. Brighter by a factor counts as dimmer by that factor."""
        move, light = self.match.move, self.light
        return {
            "shift": max(abs(move.right), abs(move.down)),
            "rotation": abs(float(np.degrees(move.turn))),
            "zoom": float(np.expm1(abs(move.growth))),
            "brightness": -float(np.expm1(-abs(light.gain))),
            "white_balance": max(abs(light.warmth), abs(light.tint)),
            "softness": max(0, -float(np.log(self.sharpness))),
        }


# No smaller change is reported, however alike the training episodes are.
_LEAST = {"shift": 0.01, "rotation": 2, "zoom": 0.03, "brightness": 0.08, "white_balance": 0.04, "softness": 0.3}


class Contest(NamedTuple):
    """Between two readings of a view, such as flipped and not."""

    bar: float  # the lead by which the wrong one wins
    is_decisive: bool  # for nine training episodes in ten, the right one leads by as much

    @classmethod
    def of(cls, leads: Sequence[float]) -> "Contest":
        """`leads` are those of the wrong reading in training episodes."""
        bar = 1.25 * max([0, *leads]) + _LEAST_LEAD
        return cls(bar, bool(leads) and bool(np.quantile(leads, 0.9) < -bar))


class TrainedCamera:
    def __init__(self, views: Sequence[View]) -> None:
        self.views = views
        self.outlines = Outlines([view.outline for view in views])
        self._rivals: dict[TrainedCamera, Contest] = {}

    def see(self, view: View, without: int | None = None) -> Seen:
        matches = self.outlines.matches(view.outline, without)
        if without is None and matches[0].score < 0.85 * self.usual_score:
            matches = max(matches, self.outlines.matches(view.outline, wide=True), key=lambda found: found[0].score)
        sharpness = view.sharpness / self.views[matches[0].episode].sharpness
        return Seen(matches[0], light_of(view, matches, self.views), sharpness)

    @cached_property
    def _each(self) -> list[Seen]:
        return [self.see(view, without=place) for place, view in enumerate(self.views)]

    @cached_property
    def _firm(self) -> list[Seen]:
        return [seen for seen in self._each if seen.match.score >= FIRM]

    @cached_property
    def usual_score(self) -> float:
        return float(np.median([seen.match.score for seen in self._each]))

    @property
    def repeats(self) -> bool:
        """Whether nearly every episode shows a scene that another shows."""
        return bool(np.quantile([seen.match.score for seen in self._each], 0.05) >= 1.25 * FIRM)

    @cached_property
    def limits(self) -> dict[str, float]:
        """For each of `Seen.doses`. There are none if too few episodes show a scene that another shows."""
        doses = [seen.doses for seen in self._firm]
        names = _LEAST if len(doses) >= _LEAST_FIRM else {}
        return {name: limit_of([each[name] for each in doses], _LEAST[name]) for name in names}

    @cached_property
    def bgr(self) -> Contest:
        return Contest.of([-seen.light.agreement for seen in self._firm])

    @cached_property
    def flips(self) -> dict[Flip, Contest]:
        def contest(flip: Flip) -> Contest:
            return self._contest(lambda outline, place: self.outlines.score(flip.of(outline), place))

        return {flip: contest(flip) for flip in Flip}

    def against(self, rival: "TrainedCamera") -> Contest:
        """Whether this camera's views can be told from those of another."""
        if rival not in self._rivals:
            self._rivals[rival] = self._contest(rival.outlines.score)
        return self._rivals[rival]

    @cached_property
    def _own_scores(self) -> list[float]:
        return [self.outlines.score(view.outline, place) for place, view in enumerate(self.views[:_CONTESTED])]

    def _contest(self, wrong: Callable[[np.ndarray, int], float]) -> Contest:
        return Contest.of([wrong(self.views[place].outline, place) - own for place, own in enumerate(self._own_scores)])
