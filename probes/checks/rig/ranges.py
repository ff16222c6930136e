"""Where each number of the state goes in the episodes of a reference, and where it starts."""

from collections.abc import Sequence

import numpy as np

from probes.checks.rig.limits import Limits
from probes.robots.flips import rotations_shown
from probes.robots.robot import Robot


def range_of(states: np.ndarray) -> np.ndarray:
    """The low and the high end of each number, as (2, numbers), without a glitch of a step or two."""
    return np.quantile(states, [0.01, 0.99], axis=0)


class Ranges:
    """The range of each number, and how far an episode may leave it."""

    def __init__(self, episodes: Sequence[np.ndarray], moving: Sequence[int], limits: Limits) -> None:
        """`moving` has the places of the numbers that show motion. Without any, all that vary do."""
        ranges = np.array([range_of(states) for states in episodes])
        self.ranges = _without_the_odd(ranges, moving, limits.most_odd)  # (episodes, 2, numbers)
        self.low = self.ranges[:, 0].min(axis=0)
        self.high = self.ranges[:, 1].max(axis=0)

        span = self.high - self.low
        self.moving = [index for index in moving or range(len(span)) if span[index] > 0]
        # A number that hardly varies borrows a range from those that do, or from its own size.
        borrowed = 0.1 * np.median(span[self.moving]) if self.moving else 0.1 * np.abs(self.high) + 1e-6
        self.scale = np.maximum(span, borrowed)
        self.scale[self.moving] = span[self.moving]

        usual = [self._excess_over_the_others(episode) for episode in range(len(episodes))]
        self.alarms = self.scale * limits.outside.level(usual)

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


def _without_the_odd(ranges: np.ndarray, moving: Sequence[int], most_odd: float) -> np.ndarray:
    """The ranges, with the median one in place of each that lies further from those of most than they are wide."""
    low = np.quantile(ranges[:, 0], most_odd / 2, axis=0, method="higher")
    high = np.quantile(ranges[:, 1], 1 - most_odd / 2, axis=0, method="lower")
    span = high - low
    reach = np.maximum(span, np.median(span[list(moving)] if moving else span))
    is_odd = (reach > 0) & ((ranges[:, 0] < low - reach) | (ranges[:, 1] > high + reach))
    is_odd &= is_odd.mean(axis=0) <= most_odd
    return np.where(is_odd[:, None], np.median(ranges, axis=0), ranges)


class StateReference(Ranges):
    """What each number of the state does. Its own ranges are of the numbers as they were recorded."""

    def __init__(self, episodes: Sequence[np.ndarray], robot: Robot, names: Sequence[str], limits: Limits) -> None:
        moving = sorted({each.follows for each in robot.dimensions if each.moves and each.follows is not None})
        super().__init__(episodes, moving, limits)
        self.names = names
        self.starts = np.array([states[0] for states in episodes])

        # An angle that wraps has the whole circle as its range, until it is spelled near its centre.
        every_step = np.concatenate(episodes)
        self.rotations = [rotation.centred_on(every_step) for rotation in rotations_shown(episodes)]
        self.turned: Ranges = self
        if self.rotations:
            self.turned = Ranges([self.respelled(states) for states in episodes], moving, limits)

        # An offset is a share of the number's range, or of a typical joint's if the number is parked.
        self.joint_scale = self.turned.scale.copy()
        if self.moving:
            is_parked = np.isin(np.arange(len(names)), self.moving, invert=True)
            self.joint_scale[is_parked] = np.maximum(self.joint_scale, np.median(self.scale[self.moving]))[is_parked]

        starts = self.respelled(self.starts)
        self.rest = np.median(starts, axis=0)
        self.rest_alarms = np.zeros(len(names))
        for number, gaps in enumerate((np.abs(starts - self.rest) / self.joint_scale).T):
            furthest = limits.rest.without_the_odd(gaps).max()
            self.rest_alarms[number] = max(limits.rest.level(gaps), furthest) * self.joint_scale[number]

    def respelled(self, states: np.ndarray) -> np.ndarray:
        """The states, with each rotation spelled as near to its usual value as it can be."""
        result = states.astype(float)
        for rotation in self.rotations:
            result[..., list(rotation.dimensions)] = rotation.respelled(states)
        return result
