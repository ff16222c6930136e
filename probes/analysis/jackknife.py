"""Means with intervals: Student's, on a jackknife over episodes. Each end is a one-sided 95% bound."""

import math
from typing import NamedTuple

import numpy as np

from probes.analysis.estimates import Estimate, quotient

_HOPELESS = 10  # an interval that reaches this many times as far as the margin is away


class Units(NamedTuple):
    """For each state, its episode; and its pair of episodes, for a measure that borrows from a partner."""

    episodes: np.ndarray
    pairs: np.ndarray | None = None

    def at(self, where: np.ndarray) -> "Units":
        return Units(self.episodes[where], None if self.pairs is None else self.pairs[where])


class Jackknife:
    """A statistic is an array: its value on all the states, then without each episode, then without each pair."""

    def __init__(self, units: Units, least: int) -> None:
        """A verdict takes `least` episodes."""
        self.ids, self._episodes = np.unique(units.episodes, return_inverse=True)
        self._groupings, self._least = [self._episodes], least
        if units.pairs is not None and (pairs := np.unique(units.pairs, return_inverse=True)[1]).any():
            self._groupings.append(pairs)

    def each(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._episodes, values) / np.bincount(self._episodes)

    def mean(self, values: np.ndarray) -> np.ndarray:
        sums, sizes = (np.concatenate([[0], *(np.bincount(g, v) for g in self._groupings)]) for v in (values, None))
        return quotient(np.bincount(self._episodes, values).sum() - sums, len(values) - sizes)

    def estimate(self, name: str, statistic: np.ndarray) -> Estimate:
        """Partners share inputs, so their pairs may vary more than the episodes seem to. The wider spread counts."""
        from scipy.special import stdtrit

        value, count, states = float(statistic[0]), len(self.ids), len(self._episodes)
        doubt = f"it takes {self._least} episodes, not {count}" if count < self._least else ""
        if not np.isfinite(statistic).all():
            return Estimate(name, value, np.nan, np.nan, states, count, doubt or "the baseline's mean is 0")
        error = max(math.sqrt(len(part) - 1) * part.std() for part in np.split(statistic[1:], [count]) if len(part))
        reach = float(stdtrit(count - 1, 0.95) * error)
        return Estimate(name, value, value - reach, value + reach, states, count, doubt)


def episodes_to_decide(value: float, low: float, high: float, episodes: int, margin: float) -> int | None:
    """About how many episodes would end an interval before the margin; None for a value that lies on it.

    An interval narrows with the root of the episodes. Half as many again are added to spare.
    """
    gap = abs(margin - value)
    reach = high - value if value < margin else value - low
    if gap == 0 or reach > _HOPELESS * gap:
        return None
    needed = 5 * math.ceil(episodes * (reach / gap) ** 2 * 1.5 / 5)
    return round(needed, 2 - len(str(needed)))
