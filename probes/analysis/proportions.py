"""95% intervals for shares of trials, where a bootstrap fails near 0 and 1."""

import math
from statistics import NormalDist

import numpy as np

from probes.analysis.estimates import Estimate


def share(name: str, hits: np.ndarray, min_trials: int) -> Estimate:
    """With Wilson's score interval."""
    trials = len(hits)
    doubt = f"it takes {min_trials} trials, not {trials}" if trials < min_trials else ""
    if not trials:
        return Estimate(name, math.nan, math.nan, math.nan, 0, 0, doubt)
    from scipy import stats

    low, high = stats.binomtest(int(hits.sum()), trials).proportion_ci(method="wilson")
    return Estimate(name, float(hits.mean()), float(low), float(high), trials, trials, doubt)


def paired_difference(name: str, first: np.ndarray, second: np.ndarray, min_trials: int) -> Estimate:
    """One share minus another from the same trials: Newcombe's score interval (1998, method 10)."""
    a, b = share(name, first, min_trials), share(name, second, min_trials)
    correlation = _corrected_correlation(first, second)

    def combined(x: float, y: float) -> float:
        return math.sqrt(x * x - 2 * correlation * x * y + y * y)

    value = a.value - b.value
    low = value - combined(a.value - a.low, b.high - b.value)
    high = value + combined(a.high - a.value, b.value - b.low)
    return Estimate(name, value, low, high, a.states, a.episodes, a.doubt)


def _corrected_correlation(first: np.ndarray, second: np.ndarray) -> float:
    margins = math.prod(int(side.sum()) for side in (first, ~first, second, ~second))
    alike = (first & second).sum() * (~first & ~second).sum()
    agreement = float(alike - (first & ~second).sum() * (~first & second).sum())
    if agreement > 0:
        agreement = max(0, agreement - len(first) / 2)
    return agreement / math.sqrt(margins) if margins else 0.0


def trials_to_tell_apart(difference: float) -> int:
    """The trials of each of two policies that show such a difference in success 4 times in 5, rounded up to 5.

    The test is one-sided at 5%, and the successes lie about one half, where it is hardest.
    """
    z = NormalDist().inv_cdf
    return 5 * math.ceil((z(0.95) + z(0.8)) ** 2 / (2 * difference**2) / 5)
