"""What some episodes show of each dimension of the action."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probes.robots.flips import rotations_shown
from probes.robots.glitches import Track, mended
from probes.robots.rotation import Rotation

FOLLOWS = 0.6  # the largest gap from a position to its number of the state, as a share of its own spread
_OWN_PLACE = 0.1  # how much worse the number at a dimension's own place may explain it, and still be taken


@dataclass(frozen=True)
class Match:
    """The number of the state that explains a dimension best, how many steps later, and how well."""

    number: int
    lag: int
    score: float


class Evidence:
    """Some episodes without their glitches. Each array has a column, or a number, for each dimension."""

    def __init__(self, tracks: Sequence[Track], rate: float, *, is_mended: bool = False) -> None:
        self.rate = rate
        self.lags: list[int] = np.unique(np.linspace(0, rate / 2, 9).round().astype(int)).tolist()
        self.tracks = tracks = list(tracks) if is_mended else mended(tracks)
        self.episodes = [actions for _, actions in tracks]
        self.states = np.concatenate([states for states, _ in tracks])
        self.actions = np.concatenate(self.episodes)
        low, high = np.percentile(self.actions, [1, 99], axis=0)
        is_rare = low == high  # what moves in under 1% of the steps still needs a range
        self.low = np.where(is_rare, self.actions.min(axis=0), low)
        self.high = np.where(is_rare, self.actions.max(axis=0), high)
        self.travel = np.percentile([np.ptp(actions, axis=0) for actions in self.episodes], 90, axis=0)
        self.first = np.median([actions[0] for actions in self.episodes], axis=0)

    def respelled(self, rotations: Sequence[Rotation]) -> "Evidence":
        """The same episodes with these rotations spelled near their centres, so that no flip looks like motion."""
        if not rotations:
            return self
        tracks = [(states, actions.copy()) for states, actions in self.tracks]
        for _, actions in tracks:
            for rotation in rotations:
                actions[:, list(rotation.dimensions)] = rotation.respelled(actions)
        return Evidence(tracks, self.rate, is_mended=True)

    def lagged(self, lag: int, states: Sequence[np.ndarray] | None = None) -> Track:
        """The states, or these arrays in their place, beside the actions that came `lag` steps before them."""
        later = [each[lag:] for each in states or [own for own, _ in self.tracks]]
        earlier = [actions[: len(each)] for each, actions in zip(later, self.episodes, strict=True)]
        return np.concatenate(later), np.concatenate(earlier)

    @cached_property
    def state_changes(self) -> list[np.ndarray]:
        """Each episode's changes of the state from step to step, in which a rotation's flip is no change."""
        episodes = [states for states, _ in self.tracks]
        changes = [np.diff(states, axis=0) for states in episodes]
        for rotation in rotations_shown(episodes):
            numbers = list(rotation.dimensions)
            for states, change in zip(episodes, changes, strict=True):
                change[:, numbers] = np.diff(rotation.respelled(states, near=episodes[0][0]), axis=0)
        return changes

    @cached_property
    def targets(self) -> list[Match | None]:
        """The number that each dimension is the target of. The score is the root mean square gap, over its spread."""
        gaps = {}
        for lag in self.lags:
            states, actions = self.lagged(lag)
            if len(states) >= len(self.states) / 2:
                squares = [np.square(states - column[:, None]).mean(axis=0) for column in actions.T]
                gaps[lag] = np.sqrt(squares) / np.maximum(self.actions.std(axis=0), 1e-12)[:, None]
        return self._best(gaps, sign=1)

    @cached_property
    def rates(self) -> list[Match | None]:
        """The number that each dimension is the rate of. The score is the size of the correlation with its change."""
        correlations = {}
        for lag in self.lags:
            changes, actions = self.lagged(lag, self.state_changes)
            if len(changes) >= max(2, len(self.states) / 2):
                correlations[lag] = np.abs(_correlations(actions, changes))
        return self._best(correlations, sign=-1)

    def _best(self, scores: dict[int, np.ndarray], sign: int) -> list[Match | None]:
        """Fingers move together, so the number at the dimension's own place wins unless it is clearly worse."""
        if not scores or not self.states.shape[1]:
            return [None] * self.actions.shape[1]
        lags = list(scores)
        matches: list[Match | None] = []
        for dimension, own in enumerate(np.stack(list(scores.values()), axis=1)):  # (lags, numbers)
            favoured = sign * own - _OWN_PLACE * (np.arange(own.shape[1]) == dimension)
            lag, number = np.unravel_index(favoured.argmin(), own.shape)
            matches.append(Match(int(number), lags[lag], float(own[lag, number])))
        return matches

    def is_a_measured_speed(self, number: int) -> bool:
        """Whether this number of the state is the change of another, of which no action is the target."""
        targeted = {match.number for match in self.targets if match and match.score < FOLLOWS}
        others = [other for other in range(self.states.shape[1]) if other not in targeted]
        changes = np.concatenate(self.state_changes)[:, others]
        speeds = np.concatenate([states[1:, [number]] for states, _ in self.tracks])
        return bool(others) and len(speeds) > 1 and _correlations(speeds, changes).max() > 0.95

    def share_near(self, index: int, value: float, reach: float) -> float:
        """The share of the steps at which a dimension is within `reach` of its range from `value`."""
        return float(np.mean(np.abs(self.actions[:, index] - value) <= reach * (self.high - self.low)[index]))

    def is_two_sided(self, index: int) -> bool:
        """Whether it sits at one end of its range or at the other, and gets across within an episode."""
        low, high = self.low[index], self.high[index]
        return self.share_near(index, (low + high) / 2, 0.3) < 0.25 and self.travel[index] > 0.8 * (high - low)

    @cached_property
    def roughness(self) -> np.ndarray:
        """The size of each dimension's steps, over the spread of its values within episodes. A constant has 0."""
        return _roughness(self.episodes, [np.diff(actions, axis=0) for actions in self.episodes])

    @cached_property
    def state_roughness(self) -> np.ndarray:
        """The same for each number of the state."""
        return _roughness([states for states, _ in self.tracks], self.state_changes)

    def steps(self, index: int, apart: int = 1) -> np.ndarray:
        """A dimension's changes over so many steps, within episodes."""
        return np.concatenate([actions[apart:, index] - actions[:-apart, index] for actions in self.episodes])


def _roughness(episodes: Sequence[np.ndarray], steps: Sequence[np.ndarray]) -> np.ndarray:
    centred = np.concatenate([values - values.mean(axis=0) for values in episodes])
    squares = np.square(np.concatenate(steps)).sum(axis=0)
    return np.sqrt(squares / np.maximum(np.square(centred).sum(axis=0), 1e-300))


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The correlation of each column with each column. Extremes are clipped, so that a few steps cannot decide it."""

    def standard(values: np.ndarray) -> np.ndarray:
        clipped = np.clip(values, *np.percentile(values, [0.5, 99.5], axis=0))
        return (clipped - clipped.mean(axis=0)) / np.maximum(clipped.std(axis=0), 1e-12)

    return standard(first).T @ standard(second) / len(first)
