"""The episodes that another is compared with: what they show, and how far each is from all the others."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from probes.checks.rig.alignment import Match, Outlines, undone
from probes.checks.rig.episodes import EpisodeSummary, Flip, View
from probes.checks.rig.limits import Alarm, Limits

CODEC_NOISE = 4  # grey levels that a codec may add to any pixel of a small frame
_LEAST_MATCHED = 3  # episodes that show a scene which another shows, to learn their differences from
_CONTESTED = 30  # episodes on which a wrong reading is tried
_LIGHTS_COMPARED = 20  # of the best matches
_ALIKE = 0.7  # a match's light is compared if it has this share of the best one's score
_DARK, _BURNT = 20, 250  # grey levels beyond which a pixel tells nothing of the light


class Reference:
    def __init__(
        self, episodes: Sequence[EpisodeSummary], names: Sequence[str], moving: Sequence[int], limits: Limits
    ) -> None:
        """`names` are those of the state's numbers, and `moving` has the places of those that show motion."""
        self.episodes = episodes
        self.limits = limits
        states = [episode.states for episode in episodes if episode.states is not None]
        self.state = StateReference(states, names, moving, limits.outside) if states else None

        poses = [self.poses(episode.states, episode.frame_rows) for episode in episodes]
        self.usual_travel = float(np.median([total_travel(each) for each in poses]))
        self.cameras: dict[str, CameraReference] = {}
        self.liveness: dict[str, Liveness] = {}
        for camera in episodes[0].views:
            views = [episode.views[camera] for episode in episodes]
            self.cameras[camera] = CameraReference(views, limits)
            self.liveness[camera] = Liveness(views, poses, limits.frozen)

    def poses(self, states: np.ndarray | None, rows: Sequence[int]) -> np.ndarray:
        """(rows, moving numbers), in shares of each number's range. Without a state there are no columns."""
        if self.state is None or states is None:
            return np.zeros((len(rows), 0))
        return (states[rows] / self.state.scale)[:, self.state.moving]


def total_travel(poses: np.ndarray) -> float:
    """How far the robot goes, summed over the numbers that move."""
    return float(np.ptp(poses, axis=0).sum())


def range_of(states: np.ndarray) -> np.ndarray:
    """The low and the high end of each number, as (2, numbers), without a glitch of a step or two."""
    return np.quantile(states, [0.01, 0.99], axis=0)


class StateReference:
    """What each number of the state does."""

    def __init__(
        self, episodes: Sequence[np.ndarray], names: Sequence[str], moving: Sequence[int], alarm: Alarm
    ) -> None:
        self.names = names
        self.ranges = np.array([range_of(states) for states in episodes])  # (episodes, 2, numbers)
        self.starts = np.array([states[0] for states in episodes])
        self.low = self.ranges[:, 0].min(axis=0)
        self.high = self.ranges[:, 1].max(axis=0)

        span = self.high - self.low
        self.moving = [index for index in moving or range(len(span)) if span[index] > 0]
        # A number that hardly varies borrows a range from those that do, or from its own size.
        borrowed = 0.1 * np.median(span[self.moving]) if self.moving else 0.1 * np.abs(self.high) + 1e-6
        self.scale = np.maximum(span, borrowed)
        self.scale[self.moving] = span[self.moving]

        usual = [self._excess_over_the_others(episode) for episode in range(len(episodes))]
        self.alarms = self.scale * alarm.level(usual)

    def excess(self, states: np.ndarray) -> np.ndarray:
        """How far each number goes outside its range."""
        low, high = range_of(states)
        return np.maximum(self.low - low, high - self.high).clip(0)

    def is_outside(self, states: np.ndarray) -> np.ndarray:
        """For each number, whether it goes further outside its range than the episodes' own differences explain."""
        return self.excess(states) > self.alarms

    def _excess_over_the_others(self, episode: int) -> float:
        """The largest share of its range by which a number goes beyond what it does in all other episodes."""
        low, high = self.ranges[episode]
        others = np.delete(self.ranges, episode, axis=0)
        excess = np.maximum(others[:, 0].min(axis=0) - low, high - others[:, 1].max(axis=0))
        return float((excess / self.scale).clip(0).max())


def largest_change(frames: np.ndarray) -> int:
    """The most that any pixel differs from the first frame's, in grey levels."""
    return int(np.abs(frames.astype(np.int16) - frames[0]).max())


class Liveness:
    """How one camera's picture changes as the robot moves."""

    def __init__(self, views: Sequence[View], poses: Sequence[np.ndarray], alarm: Alarm) -> None:
        usual_change = float(np.median([largest_change(view.frames) for view in views]))
        self._still = max(CODEC_NOISE, usual_change / 10)
        self.alarm = alarm.level([self.unseen_travel(view, each) for view, each in zip(views, poses, strict=True)])

    def is_still(self, frames: np.ndarray) -> bool:
        return largest_change(frames) <= self._still

    def unseen_travel(self, view: View, poses: np.ndarray) -> float:
        """The largest share of its range that a number goes through while the picture stays the same."""
        starts = [0]
        for frame in range(1, len(view.frames)):
            if not self.is_still(view.frames[[starts[-1], frame]]):
                starts.append(frame)
        travel = 0.0
        for start, stop in pairwise([*starts, len(view.frames)]):
            travel = max(travel, float(np.ptp(poses[start:stop], axis=0).max(initial=0)))
        return travel


class Light(NamedTuple):
    """A view's light against that of the episodes which show the same scene."""

    gain: float  # the logarithm of how many times as bright it is
    warmth: float  # red is up and blue down by this share
    tint: float  # green is up by this share
    hue_agreement: float  # the correlation of where the two pictures are reddish and bluish; BGR reverses it

    @property
    def distance(self) -> float:
        return abs(self.gain) + 2 * abs(self.warmth) + 2 * abs(self.tint)


class Difference(NamedTuple):
    """A view against the episode that it is most like."""

    match: Match
    light: Light
    sharpness: float  # as a share of that episode's

    @property
    def sizes(self) -> dict[str, float]:
        """Each in the units of `Limits.picture`. Brighter by a factor counts as dimmer by that factor."""
        move, light = self.match.move, self.light
        return {
            "shift": max(abs(move.right), abs(move.down)),
            "rotation": abs(float(np.degrees(move.turn))),
            "zoom": float(np.expm1(abs(move.growth))),
            "brightness": -float(np.expm1(-abs(light.gain))),
            "white_balance": max(abs(light.warmth), abs(light.tint)),
            "blur": max(0, -float(np.log(self.sharpness))),
        }


class Contest(NamedTuple):
    """Between the plain reading of a view and a wrong one, such as that it is flipped."""

    needed_lead: float  # by which the wrong reading must score higher, to be believed
    is_decisive: bool  # in nine episodes of ten the plain one leads by as much, so the fault would show

    @classmethod
    def of(cls, leads: Sequence[float], alarm: Alarm) -> Self:
        """`leads` are those of the wrong reading in the reference's own episodes."""
        needed = (1 + alarm.margin) * max([0, *leads]) + alarm.least
        if not leads:
            return cls(needed, is_decisive=False)
        return cls(needed, is_decisive=bool(np.quantile(leads, 0.9) < -needed))


class CameraReference:
    """What one camera shows."""

    def __init__(self, views: Sequence[View], limits: Limits) -> None:
        self.views = views
        self.limits = limits
        self._rivals: dict[CameraReference, Contest] = {}

    @cached_property
    def outlines(self) -> Outlines:
        return Outlines([view.outline for view in self.views])

    @cached_property
    def openings(self) -> "CameraReference":
        """The reference of the episodes' first frames."""
        return CameraReference([view.opening() for view in self.views], self.limits)

    @cached_property
    def usual_blank_share(self) -> float:
        return float(np.quantile([view.blank_share for view in self.views], 0.95))

    def difference(self, view: View, without: int | None = None) -> Difference:
        """How a view differs from these. `without` is its own place, if it is one of them."""
        matches = self.outlines.matches(view.outline, without)
        if without is None and matches[0].score < 0.85 * self.usual_score:
            widely = self.outlines.matches(view.outline, wide=True)
            if widely[0].score > matches[0].score:
                matches = widely
        sharpness = view.sharpness / self.views[matches[0].episode].sharpness
        return Difference(matches[0], self._light(view, matches), sharpness)

    def _light(self, view: View, matches: Sequence[Match]) -> Light:
        """The light against the match whose own is nearest, since the reference may hold several."""
        alike = [match for match in matches[:_LIGHTS_COMPARED] if match.score >= _ALIKE * matches[0].score]
        lights = [_light_against(view, self.views[match.episode], match) for match in alike or matches[:1]]
        nearest = min(lights, key=lambda light: light.distance)
        return nearest._replace(hue_agreement=float(np.mean([light.hue_agreement for light in lights])))

    @cached_property
    def _own_differences(self) -> list[Difference]:
        return [self.difference(view, without=place) for place, view in enumerate(self.views)]

    @cached_property
    def _matched(self) -> list[Difference]:
        """Those of the episodes that show a scene which another shows."""
        return [each for each in self._own_differences if each.match.score >= self.limits.same_scene]

    @cached_property
    def usual_score(self) -> float:
        return float(np.median([each.match.score for each in self._own_differences]))

    @property
    def scenes_repeat(self) -> bool:
        """Whether nearly every episode clearly shows a scene that another shows."""
        scores = [each.match.score for each in self._own_differences]
        return bool(np.quantile(scores, 0.05) >= 1.25 * self.limits.same_scene)

    @cached_property
    def alarms(self) -> dict[str, float]:
        """The level for each of `Difference.sizes`. There are none if too few episodes share a scene."""
        if len(self._matched) < _LEAST_MATCHED:
            return {}
        usual = [each.sizes for each in self._matched]
        alarms = {}
        for name in usual[0]:
            alarms[name] = self.limits.picture[name].level([sizes[name] for sizes in usual])
        return alarms

    @cached_property
    def bgr(self) -> Contest:
        return Contest.of([-each.light.hue_agreement for each in self._matched], self.limits.bgr)

    @cached_property
    def flips(self) -> dict[Flip, Contest]:
        contests = {}
        for flip in Flip:
            leads = []
            for place, own in enumerate(self._own_scores):
                leads.append(self.outlines.score(flip.of(self.views[place].outline), without=place) - own)
            contests[flip] = Contest.of(leads, self.limits.flipped)
        return contests

    def against(self, rival: "CameraReference") -> Contest:
        """The contest of whether this camera's view is that of another."""
        if rival not in self._rivals:
            leads = []
            for place, own in enumerate(self._own_scores):
                leads.append(rival.outlines.score(self.views[place].outline, without=place) - own)
            self._rivals[rival] = Contest.of(leads, self.limits.exchanged)
        return self._rivals[rival]

    @cached_property
    def _own_scores(self) -> list[float]:
        return [self.outlines.score(view.outline, without=place) for place, view in enumerate(self.views[:_CONTESTED])]


def _light_against(view: View, other: View, match: Match) -> Light:
    """The light of one view against another's, from the pixels that show the same place."""
    pixels = np.array([undone(view.background[..., channel], match.move) for channel in range(3)])
    expected = np.moveaxis(other.background, -1, 0)
    overlap = np.isfinite(pixels[0])
    usable = overlap & (expected.min(axis=0) > _DARK) & (np.fmax(pixels, expected).max(axis=0) < _BURNT)
    if usable.mean() <= 0.05:
        usable = overlap
    if not usable.any():
        return Light(0, 0, 0, 0)
    pixels = pixels[:, usable] + 0.5
    expected = expected[:, usable] + 0.5

    red, green, blue = np.median(pixels / expected, axis=1).tolist()
    hues, expected_hues = _redness(pixels), _redness(expected)
    norms = np.linalg.norm(hues) * np.linalg.norm(expected_hues)
    return Light(
        gain=float(np.log((red + green + blue) / 3)),
        warmth=(red - blue) / (red + blue),
        tint=2 * green / (red + blue) - 1,
        hue_agreement=float(hues @ expected_hues / (norms + 1e-4 * len(hues))),
    )


def _redness(pixels: np.ndarray) -> np.ndarray:
    """How much redder than the average each of (3, pixels) is."""
    redness = np.log(pixels[0] / pixels[2]).clip(-0.5, 0.5)
    return redness - redness.mean()
