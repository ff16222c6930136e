"""What the demonstrations cover, and how far a moment of a rollout lies outside that. No policy is asked.

Two things are measured. A moment as a whole is as far out as its likest moment in training is from it, which shows
a pose that does not go with the pictures. And a single input is outside if it leaves the range that training had:
a number of the state, or the colour in one part of a camera's picture, which shows an object in a new place.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from probes.checks.rollouts.episodes import Recorded, wiring_of
from probes.data.likeness import STATE, Moments, distances, thumbnail
from probes.data.recordings import Recordings, selection_of
from probes.support.cache import Cache
from probes.support.hashing import digest
from probes.support.progress import progress

WHOLE = "*"  # stands for the moment as a whole among the inputs; no camera has that name
_EPISODES, _MOMENTS = 100, 3000  # at most
_A_SECOND = 3  # moments, at most
_USUAL = 95  # percent of the demonstrations stay under what is usual
_OPPONENTS = np.array([[1, 1, 1], [1.5, -1.5, 0], [0.75, 0.75, -1.5]]) / (3 * 255)  # grey, red-green, yellow-blue


@dataclass(frozen=True)
class Demonstrations:
    """Some training episodes, each at every `stride`-th step."""

    episodes: list[Recorded]
    stride: int
    moments: Moments
    owners: np.ndarray  # for each moment, the place of its episode
    steps: np.ndarray
    prompts: np.ndarray

    def likest(self, moments: Moments, prompt: str) -> list[tuple[Recorded, int]]:
        """For each of these, the likest training episode and step: under this instruction, if training had it."""
        apart = distances(moments, self.moments, self.episodes[0].robot)
        apart += (apart.max() + 1) * (self.prompts != prompt)
        return [(self.episodes[self.owners[place]], int(self.steps[place])) for place in apart.argmin(axis=1)]

    def outside(self, moments: Moments) -> dict[str, np.ndarray]:
        """How far out each of these is, as a whole and in each input."""
        found = {WHOLE: np.sqrt(distances(moments, self.moments, self.episodes[0].robot).min(axis=1))}
        for name, values in self._features(moments).items():
            found[name] = _beyond(values, *self._ranges[name])
        return found

    @cached_property
    def usual(self) -> dict[str, float]:
        """How far out most of the demonstrations ever stay, each against the others."""
        apart = distances(self.moments, self.moments, self.episodes[0].robot)
        apart[self.owners[:, None] == self.owners] = np.inf
        features = self._features(self.moments)
        worst: dict[str, list[float]] = {name: [] for name in (WHOLE, *features)}
        for place in range(len(self.episodes)):
            own, others = self.owners == place, np.arange(len(self.episodes)) != place
            worst[WHOLE].append(np.sqrt(apart[own].min(axis=1)).max())
            for name, (lows, highs) in self._ranges.items():
                worst[name].append(_beyond(features[name][own], lows[others], highs[others]).max())
        return {name: float(np.percentile(values, _USUAL)) for name, values in worst.items()}

    @cached_property
    def _ranges(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By input, each feature's least and largest in each episode. A cell's take in its neighbours'."""
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        ranges = {}
        for name, values in self._features(self.moments).items():
            lows, highs = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
            ranges[name] = (lows, highs) if name == STATE else (-_largest_nearby(-lows), _largest_nearby(highs))
        return ranges

    def _features(self, moments: Moments) -> dict[str, np.ndarray]:
        """For each input, (moments, features), each a share of its range. Numbers that never move are left out."""
        features = {}
        for camera, thumbnails in moments.thumbnails.items():
            features[camera] = (thumbnails.reshape(len(thumbnails), -1, 3) @ _OPPONENTS.T).reshape(len(thumbnails), -1)
        robot, widths = self.episodes[0].robot, np.ptp(self.moments.states, axis=0)
        for index in robot.idle:
            if (number := robot.dimensions[index].follows) is not None:
                widths[number] = 0
        if widths.any():
            features[STATE] = moments.states[:, widths > 0] / widths[widths > 0]
        return features


def lasting(values: np.ndarray) -> np.ndarray:
    """The lesser of each moment's value and the next one's, so that a single odd frame counts for nothing."""
    return np.append(np.minimum(values[:-1], values[1:]), 0)


def _largest_nearby(cells: np.ndarray) -> np.ndarray:
    """For (episodes, features) of square thumbnails, the largest in each cell and the eight around it."""
    from scipy.ndimage import maximum_filter

    side = math.isqrt(cells.shape[1] // 3)
    return maximum_filter(cells.reshape(-1, side, side, 3), (1, 3, 3, 1)).reshape(cells.shape)


def _beyond(values: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """For each moment, the most by which a feature is outside all of these ranges taken together."""
    return np.maximum(lows.min(axis=0) - values, values - highs.max(axis=0)).max(axis=1).clip(0)


def moments_of(recorded: Recorded, stride: int, cache: Cache, fingerprint: str) -> Moments:
    """Every `stride`-th of its steps. Its thumbnails are kept, under the fingerprint of its dataset."""
    steps, thumbnails = recorded.steps[::stride], {}
    key = digest(fingerprint, recorded.id, repr(steps), recorded.cameras, thumbnail(np.zeros((1, 1, 3), np.uint8)))
    if recorded.cameras:
        kept = cache / "states" / "thumbnails"
        if (every := kept.get_array(key)) is None:
            every = recorded.thumbnails(steps)
            kept.put_array(key, every)
        thumbnails = dict(zip(recorded.cameras, every, strict=True))
    return Moments(recorded.readings[list(steps)], thumbnails)


def read_demonstrations(training: Recordings, least: int, cache: Cache) -> Demonstrations | None:
    """Those of the training episodes, or None if fewer than `least` have a sound step."""
    chosen = islice(training.dataset.episodes(0, lambda _: True, selection_of(wiring_of(training))), _EPISODES)
    episodes = [recorded for episode in chosen if (recorded := Recorded(episode, training, cache)).steps]
    if len(episodes) < least:
        return None
    total = sum(len(episode.steps) for episode in episodes)
    stride = max(round(training.robot.rate / _A_SECOND), math.ceil(total / _MOMENTS), 1)
    parts, owners, steps, prompts = [], [], [], []
    with progress("Reading the demonstrations", len(episodes)) as advance:
        for place, episode in enumerate(episodes):
            parts.append(moments_of(episode, stride, cache, training.dataset.fingerprint))
            for step in episode.steps[::stride]:
                owners.append(place)
                steps.append(step)
                prompts.append(episode.prompt(step))
            advance(1)
    thumbnails = {camera: np.vstack([part.thumbnails[camera] for part in parts]) for camera in parts[0].thumbnails}
    moments = Moments(np.vstack([part.states for part in parts]), thumbnails)
    return Demonstrations(episodes, stride, moments, np.array(owners), np.array(steps), np.array(prompts))
