"""From values to places along a chart, in percent, so that a chart stretches and its text does not."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

_MOST_TICKS = 5  # what a narrow panel has room for
_MOST_DECADES = 4


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool = False
    percent: bool = False

    @classmethod
    def linear(cls, values: Iterable[float | None], *, percent: bool = False) -> "Axis":
        """It includes zero."""
        known = [0.0, *(value for value in values if value is not None)]
        pad = (max(known) - min(known)) / 20 or 1
        return cls(min(known) - pad, max(known) + pad, percent=percent)

    @classmethod
    def logarithmic(cls, values: Iterable[float | None]) -> "Axis":
        known = [value for value in values if value is not None and value > 0] or [1.0]
        return cls(max(min(known), max(known) / 10**_MOST_DECADES) / 1.5, max(known) * 1.5, log=True)

    def at(self, value: float) -> float:
        """What lies beyond an end is put on it."""
        scale = math.log if self.log else float
        low, high, inside = map(scale, (self.low, self.high, min(max(value, self.low), self.high)))
        return round(100 * (inside - low) / (high - low), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = self._log_ticks() if self.log else self._linear_ticks()
        return [(self.at(v), f"{v:+.0%}" if self.percent and v else f"{v:g}") for v in values]

    def _log_ticks(self) -> list[float]:
        decades = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        for multiples in ((1, 2, 5), (1, 3), (1,)):
            ticks = [m * 10.0**d for d in decades for m in multiples if self.low <= m * 10.0**d <= self.high]
            if len(ticks) <= _MOST_TICKS:
                break
        return ticks

    def _linear_ticks(self) -> list[float]:
        least = (self.high - self.low) / _MOST_TICKS
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(m * unit for m in (1, 2, 5, 10) if m * unit >= least)
        return [k * step for k in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
