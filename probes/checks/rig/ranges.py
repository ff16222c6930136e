"""What each number of the state did in training, and how far each episode went beyond all the others."""

from collections.abc import Sequence

import numpy as np

from probes.checks.rig.remarks import limit_of

_LEAST_EXCESS = 0.25  # of a number's range


def ends_of(states: np.ndarray) -> np.ndarray:
    """(2, numbers), without a glitch of a step or two."""
    return np.quantile(states, [0.01, 0.99], axis=0)


class TrainedState:
    def __init__(self, episodes: Sequence[np.ndarray], names: Sequence[str], moving: Sequence[int]) -> None:
        """`moving` has the numbers that show the robot's motion, where those are known."""
        self.names, self.ends = names, np.array([ends_of(states) for states in episodes])
        self.starts = np.array([states[0] for states in episodes])
        self.low, self.high = self.ends[:, 0].min(axis=0), self.ends[:, 1].max(axis=0)
        span = self.high - self.low
        self.moving = [index for index in moving or range(len(span)) if span[index] > 0]
        # A number that hardly varies borrows a range from those that do, or from its own size.
        least = 0.1 * np.median(span[self.moving]) if self.moving else 0.1 * np.abs(self.high) + 1e-6
        self.scale = np.where(np.isin(range(len(span)), self.moving), span, np.maximum(span, least))
        self.limits = self.scale * limit_of([self._excess_of(place) for place in range(len(episodes))], _LEAST_EXCESS)

    def _excess_of(self, place: int) -> float:
        others, (low, high) = np.delete(self.ends, place, axis=0), self.ends[place]
        excess = np.maximum(others[:, 0].min(axis=0) - low, high - others[:, 1].max(axis=0))
        return float((excess / self.scale).clip(0).max())

    def excess(self, states: np.ndarray) -> np.ndarray:
        """How far each number goes outside its range."""
        low, high = ends_of(states)
        return np.maximum(self.low - low, high - self.high).clip(0)

    def poses(self, states: np.ndarray) -> np.ndarray:
        """The numbers that move, in shares of their ranges."""
        return (states / self.scale)[:, self.moving]
