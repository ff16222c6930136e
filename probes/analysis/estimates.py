"""Figures with 95% intervals: a percentile bootstrap over whole episodes, or pairs of them.

Too few units make a bootstrap too narrow. From 5 to 9, the interval is the range of the units' own figures, which
is the sign test's and holds a median at least 15 times in 16. From 10 on, the percentiles are moved outward as
Student's interval is from the normal one, except where a published protocol fixes them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from probes.predictions.chunks import Floor
from probes.registration.schema import Design
from probes.support.hashing import seeded
from probes.support.text import number

_BLOCK = 100  # resamples at a time, which bounds the memory
FEW = range(5, 10)  # units
_TAIL = 2.5  # percent


@dataclass(frozen=True)
class Estimate:
    name: str
    value: float
    low: float
    high: float
    states: int
    episodes: int
    doubt: str = ""  # why no verdict may rest on the interval
    resamples: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    floor: Floor | None = None  # that it is a ratio to
    tail: float = field(default=_TAIL, repr=False, compare=False)  # the percent of the resamples beyond each end
    recipe: "Recipe | None" = field(default=None, repr=False, compare=False)

    def overlaps(self, band: Sequence[float]) -> bool:
        return not self.doubt and self.low <= band[1] and self.high >= band[0]

    def above(self, limit: float | Sequence[float]) -> bool:
        """The whole interval is above a number or a band."""
        return not self.doubt and bool(self.low > np.max(limit))

    def below(self, limit: float | Sequence[float]) -> bool:
        return not self.doubt and bool(self.high < np.min(limit))

    def __str__(self) -> str:
        return f"{self.name} = {number(self.value)} [{number(self.low)}, {number(self.high)}]"


@dataclass(frozen=True)
class Bootstrap:
    """Resamples of some states. A statistic is an array: its value on the data, then on each resample.

    States with the same units get the same resamples, so arithmetic on statistics is done within each.
    """

    units: np.ndarray  # for each state, the episode or pair that it is resampled with
    episodes: int
    design: Design
    widened: bool = False

    def _weights(self, order: np.ndarray | slice = slice(None)) -> Iterator[np.ndarray]:
        """How often each state is drawn, in blocks of (resamples, states)."""
        labels, unit = np.unique(self.units[order], return_inverse=True)
        counts = _counts(len(labels), self.design.resamples, self.design.seed)
        if len(labels) in FEW and len(labels) >= self.design.min_units:
            counts = np.vstack([counts[0], np.eye(len(labels), dtype=counts.dtype)])
        return (counts[start : start + _BLOCK].take(unit, axis=1) for start in range(0, len(counts), _BLOCK))

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([(w * values).sum(axis=1) / w.sum(axis=1) for w in self._weights()])

    def median(self, values: np.ndarray) -> np.ndarray:
        order = np.argsort(values)
        return np.concatenate([_weighted_median(values[order], w) for w in self._weights(order)])

    def spearman(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.concatenate([_weighted_spearman(x, y, w) for w in self._weights()])

    def estimate(self, name: str, statistic: np.ndarray) -> Estimate:
        value, resamples, units = float(statistic[0]), statistic[1:], len(np.unique(self.units))
        if not np.isfinite(statistic).all():
            doubt = "a resample is not finite"
            return Estimate(name, value, np.nan, np.nan, len(self.units), self.episodes, doubt, resamples)
        doubt = ""
        if units < self.design.min_units:
            kind = "episodes" if units == self.episodes else "pairs of episodes"
            doubt = f"it takes {self.design.min_units} {kind}, not {units}"
        tail = _widened_tail(units) if self.widened and units >= FEW.stop else _TAIL
        low, high = _interval(value, resamples, tail)
        return Estimate(name, value, low, high, len(self.units), self.episodes, doubt, resamples, tail=tail)


@dataclass(frozen=True)
class Recipe:
    """How an estimate was made, so that it can be made again from resamples of other units."""

    episodes: frozenset[str]
    partners: frozenset[str]  # the kinds of pairs whose episodes share its inputs
    under: Callable[[str | None], Estimate]  # from resamples of that kind of pairs, or of episodes

    def estimate(self) -> Estimate:
        """From resamples of its pairs, if it has any. Of two kinds of pairs, the wider interval counts."""
        made = [self.under(partner) for partner in sorted(self.partners)] or [self.under(None)]
        return replace(max(made, key=lambda each: (bool(each.doubt), each.high - each.low)), recipe=self)


def difference(name: str, first: Estimate, second: Estimate) -> Estimate:
    """One figure minus another from the same episodes, taken within each resample.

    Where either borrows from partners, both are resampled by those pairs.
    """
    one, other = first.recipe, second.recipe
    if first.episodes != second.episodes or (one and other and one.episodes != other.episodes):
        raise ValueError(f"{first.name} and {second.name} are not from the same episodes")
    if one is None or other is None:
        return _subtracted(name, first, second)

    def under(partner: str | None) -> Estimate:
        return _subtracted(name, one.under(partner), other.under(partner))

    return Recipe(one.episodes, one.partners | other.partners, under).estimate()


def _subtracted(name: str, first: Estimate, second: Estimate) -> Estimate:
    if len(first.resamples) != len(second.resamples):
        raise ValueError(f"{first.name} and {second.name} are not from the same resamples")
    value = first.value - second.value
    with np.errstate(invalid="ignore"):
        resamples = first.resamples - second.resamples
        low, high = _interval(value, resamples, first.tail)
    states = max(first.states, second.states)
    doubt = first.doubt or second.doubt
    floor = first.floor or second.floor
    return Estimate(name, value, low, high, states, first.episodes, doubt, resamples, floor, first.tail)


def quotient(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Not finite where `below` is 0, which `Bootstrap.estimate` then reports."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return above / below


def _widened_tail(units: int) -> float:
    from scipy.special import ndtr, stdtrit

    return float(100 * ndtr(np.sqrt(units / (units - 1)) * stdtrit(units - 1, _TAIL / 100)))


def _interval(value: float, resamples: np.ndarray, tail: float) -> tuple[float, float]:
    if len(resamples) in FEW:
        return float(np.min([value, *resamples])), float(np.max([value, *resamples]))
    low, high = np.percentile(resamples, [tail, 100 - tail])
    return float(low), float(high)


@lru_cache(maxsize=32)
def _counts(units: int, resamples: int, seed: int) -> np.ndarray:
    random, counts = seeded(seed, "bootstrap"), np.ones((1 + resamples, units), np.int16)
    for start in range(1, len(counts), _BLOCK):
        block = counts[start : start + _BLOCK]
        block[:] = random.multinomial(units, np.full(units, 1 / units), size=len(block))
    return counts


def _weighted_median(ascending: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One running sum through all the resamples ascends, so it can be searched."""
    reached, states = weights.cumsum(dtype=np.int32), len(ascending)
    totals = np.diff(ends := reached[states - 1 :: states], prepend=np.int32(0))
    lower, upper = (
        reached.searchsorted(ends - totals + half) % states for half in ((totals + 1) // 2, totals // 2 + 1)
    )
    return (ascending[lower] + ascending[upper]) / 2


def _weighted_spearman(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    a, b = _centred_ranks(x, weights), _centred_ranks(y, weights)
    spread = np.sqrt((weights * a * a).sum(axis=1) * (weights * b * b).sum(axis=1))
    return quotient((weights * a * b).sum(axis=1), spread)


def _centred_ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.argsort(values)
    reached = np.pad(weights[:, order].cumsum(axis=1), ((0, 0), (1, 0)))
    smaller = reached[:, np.searchsorted(values[order], values, side="left")]
    no_larger = reached[:, np.searchsorted(values[order], values, side="right")]
    return (smaller + no_larger - reached[:, -1:]).astype(float)
