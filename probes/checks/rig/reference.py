"""The episodes that another is compared with: what they show, and how far each is from all the others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from probes.checks.rig.alignment import Match, Outlines, undone
from probes.checks.rig.drives import Drive, drives_of, unwound
from probes.checks.rig.episodes import EpisodeSummary, Flip, View
from probes.checks.rig.limits import Alarm, Limits
from probes.checks.rig.ranges import StateReference
from probes.checks.rig.streams import StreamReference
from probes.robots.glitches import Track
from probes.robots.robot import Robot

_CONTESTED = 30  # episodes on which a wrong reading is tried
_LIGHTS_COMPARED = 20  # of the best matches
_ALIKE = 0.7  # a match's light is compared if it has this share of the best one's score
_DARK, _BURNT = 20, 250  # grey levels beyond which a pixel tells nothing of the light


class Reference:
    def __init__(
        self,
        episodes: Sequence[EpisodeSummary],
        robot: Robot,
        names: Sequence[str],
        limits: Limits,
        *,
        is_trusted: bool = True,
    ) -> None:
        """`names` are those of the state's numbers.

        Training data `is_trusted`: what it all does is right, since the policy has learned it. An audit's is not.
        """
        self.episodes = episodes
        self.robot = robot
        self.limits = limits
        self.is_trusted = is_trusted
        states = [episode.states for episode in episodes if episode.states is not None]
        self.state = StateReference(states, robot, names, limits) if states else None

        poses = [self.poses(episode.states, episode.length) for episode in episodes]
        self.usual_travel = float(np.median([total_travel(each) for each in poses]))
        self.cameras: dict[str, CameraReference] = {}
        self.streams: dict[str, StreamReference] = {}
        for camera in episodes[0].views:
            views = [episode.views[camera] for episode in episodes]
            self.cameras[camera] = CameraReference(views, limits)
            self.streams[camera] = StreamReference(views, poses, self._visible(), robot.rate, limits)

    def _visible(self) -> list[int]:
        """The columns of `poses` whose motion a camera should show. A gripper's may be out of its view."""
        grippers = {self.robot.dimensions[index].follows for index in self.robot.grippers}
        moving = self.state.moving if self.state else []
        others = [place for place, number in enumerate(moving) if number not in grippers]
        return others or list(range(len(moving)))

    @cached_property
    def rate(self) -> float:
        """The steps a second that an episode should have: those that training really had, or the declared ones."""
        measured = [episode.rate for episode in self.episodes if episode.rate]
        return float(np.median(measured)) if measured and self.is_trusted else self.robot.rate

    @cached_property
    def drives(self) -> list[Drive]:
        if self.state is None:
            return []
        tracks = []
        for episode in self.episodes:
            if episode.states is not None and episode.actions is not None and np.isfinite(episode.actions).all():
                tracks.append(self.track(episode.states, episode.actions))
        return drives_of(tracks, self.robot, self.state.names, self.state.joint_scale, self.limits)

    @cached_property
    def joints(self) -> dict[int, bool]:
        """The numbers of the state that are the robot's own, and no gripper, each with whether it moves."""
        joints = {}
        for dimension in self.robot.dimensions:
            if dimension.follows is not None and not dimension.grip:
                joints[dimension.follows] = dimension.moves
        for drive in self.drives:
            if not drive.is_gripper:
                joints[drive.pairing.number] = drive.moves
        return dict(sorted(joints.items()))

    def track(self, states: np.ndarray, actions: np.ndarray) -> Track:
        """The same numbers, in which no rotation wraps."""
        rotations = self.state.rotations if self.state else []
        return unwound(states, rotations), unwound(actions, self.robot.rotations)

    def poses(self, states: np.ndarray | None, length: int) -> np.ndarray:
        """(steps, moving numbers), in shares of each number's range. Without a state there are no columns."""
        if self.state is None or states is None:
            return np.zeros((length, 0))
        return (unwound(states, self.state.rotations) / self.state.scale)[:, self.state.moving]


def total_travel(poses: np.ndarray) -> float:
    """How far the robot goes, summed over the numbers that move."""
    return float(np.ptp(poses, axis=0).sum())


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
        """`leads` are those of the wrong reading in the reference's own episodes.

        Where it clearly loses in most of them, the few in which it wins have the fault, and are left out.
        """
        if leads and np.quantile(leads, 1 - alarm.most_odd) < -2 * alarm.least:
            leads = [lead for lead in leads if lead < alarm.least]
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
        return Outlines([view.outline for view in self.views], ignored=self._odd)

    @cached_property
    def _odd(self) -> set[int]:
        """The few episodes that show the camera somewhere else, where most show it in one place."""
        flat = np.array([view.outline.ravel() for view in self.views])
        flat /= np.linalg.norm(flat, axis=1, keepdims=True) + 1e-6
        few = int(self.limits.most_odd / 2 * len(flat))
        support = -np.sort(-flat @ flat.T, axis=1)[:, few]  # the first is each one's own
        is_odd = support < np.median(support) / 3
        if np.median(support) < self.limits.same_scene or is_odd.mean() > self.limits.most_odd:
            return set()
        return set(np.flatnonzero(is_odd).tolist())

    @cached_property
    def openings(self) -> "CameraReference":
        """The reference of the episodes' first frames. An object can pull those far off, so that is not odd."""
        picture = {name: alarm._replace(most_odd=0) for name, alarm in self.limits.picture.items()}
        return CameraReference([view.opening() for view in self.views], replace(self.limits, picture=picture))

    def is_like_an_odd_one(self, view: View) -> bool:
        """Whether one of the odd episodes shows the same scene from the same place."""
        if not self._odd:
            return False
        match = Outlines([self.views[place].outline for place in sorted(self._odd)]).matches(view.outline)[0]
        sizes = Difference(match, Light(0, 0, 0, 0), 1).sizes
        is_in_place = all(sizes[name] <= alarm for name, alarm in self.alarms.items())
        return match.score >= self.limits.same_scene and is_in_place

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
        return [self.difference(self.views[place], without=place) for place in self._ordinary]

    @cached_property
    def _ordinary(self) -> list[int]:
        return [place for place in range(len(self.views)) if place not in self._odd]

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
        return bool(np.quantile(scores, 0.05) >= self.limits.clearly_same_scene)

    @cached_property
    def alarms(self) -> dict[str, float]:
        """The level for each of `Difference.sizes`. There are none if too few episodes share a scene."""
        if len(self._matched) < self.limits.least_episodes:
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
            for place, own in self._own_scores.items():
                leads.append(self.outlines.score(flip.of(self.views[place].outline), without=place) - own)
            contests[flip] = Contest.of(leads, self.limits.flipped)
        return contests

    def against(self, rival: "CameraReference") -> Contest:
        """The contest of whether this camera's view is that of another."""
        if rival not in self._rivals:
            leads = []
            for place, own in self._own_scores.items():
                leads.append(rival.outlines.score(self.views[place].outline, without=place) - own)
            self._rivals[rival] = Contest.of(leads, self.limits.exchanged)
        return self._rivals[rival]

    @cached_property
    def _own_scores(self) -> dict[int, float]:
        scores = {}
        for place in self._ordinary[:_CONTESTED]:
            scores[place] = self.outlines.score(self.views[place].outline, without=place)
        return scores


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
