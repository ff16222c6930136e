"""What a chart is: two axes, and marks in the data's own units. `drawing.py` turns any of them into SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from probes.support.text import number

Values = Sequence[float] | np.ndarray
Range = tuple[float, float]

EVERYWHERE: Range = (-math.inf, math.inf)
MIDDLE = 0.5  # the height of a mark in a plot that has no upright axis

_MOST_DECADES = 4
_LABEL_WIDTH = 0.22  # of an axis


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool = False
    percent: bool = False
    title: str = ""
    unit: str = ""  # follows each tick's number
    named: tuple[tuple[float, str], ...] = ()  # ticks and their labels, in place of round numbers
    most_ticks: int = 5  # what a narrow panel has room for

    @classmethod
    def around(cls, low: float, high: float, *, percent: bool = False, title: str = "") -> "Axis":
        """An axis that reaches a little beyond both ends."""
        pad = (high - low) / 20 or 1
        return cls(low - pad, high + pad, percent=percent, title=title)

    @classmethod
    def linear(cls, values: Iterable[float | None], *, percent: bool = False, title: str = "") -> "Axis":
        """An axis that holds the finite values and zero."""
        known = [0.0, *_finite(values)]
        return cls.around(min(known), max(known), percent=percent, title=title)

    @classmethod
    def logarithmic(cls, values: Iterable[float | None], *, title: str = "") -> "Axis":
        """An axis that holds the positive values, down to four decades below the largest."""
        known = [value for value in _finite(values) if value > 0] or [1.0]
        least = max(min(known), max(known) / 10**_MOST_DECADES)
        return cls(least / 1.5, max(known) * 1.5, log=True, title=title)

    def shares(self, values: Values) -> np.ndarray:
        """How far along the axis each value lies, from 0 to 1. What lies beyond an end is put on it."""
        inside = np.clip(np.asarray(values, float), self.low, self.high)
        if self.log:
            return np.log(inside / self.low) / math.log(self.high / self.low)
        return (inside - self.low) / (self.high - self.low)

    def at(self, value: float) -> float:
        """The place of one value, in percent."""
        return round(100 * float(self.shares([value])[0]), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Each tick's value and label."""
        if self.named:
            return self._named_ticks()
        ticks = []
        for value in self._log_ticks() if self.log else self._linear_ticks():
            label = f"{value:+.0%}" if self.percent and value else number(value, 6)
            ticks.append((value, f"{label} {self.unit}".rstrip()))
        return ticks

    def _named_ticks(self) -> list[tuple[float, str]]:
        """Those whose labels have room."""
        kept = [self.named[0]]
        for value, label in self.named[1:]:
            if self.at(value) - self.at(kept[-1][0]) > 100 * _LABEL_WIDTH:
                kept.append((value, label))
        return kept

    def _log_ticks(self) -> list[float]:
        decades = 10.0 ** np.arange(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        for multiples in ((1, 2, 5), (1, 3), (1,)):
            candidates = np.outer(decades, multiples).ravel()
            ticks = candidates[(self.low <= candidates) & (candidates <= self.high)]
            if len(ticks) <= self.most_ticks:
                break
        return ticks.tolist()

    def _linear_ticks(self) -> list[float]:
        least = (self.high - self.low) / self.most_ticks
        decade = 10.0 ** math.floor(math.log10(least))
        for multiple in (1, 2, 5, 10):
            step = multiple * decade
            if step >= least:
                break
        return [k * step for k in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def _finite(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None and math.isfinite(value)]


@dataclass(frozen=True)
class Line:
    """A line through the points. NaN breaks it, and one point alone is a dot."""

    xs: Values
    ys: Values
    style: str  # a class of report.css


@dataclass(frozen=True)
class Box:
    xs: Range
    ys: Range
    style: str


@dataclass(frozen=True)
class Cloud:
    """A small mark for each of many points."""

    xs: Values
    ys: Values
    style: Literal["dots", "crosses"] = "dots"


@dataclass(frozen=True)
class Dot:
    """One value. Beyond an end of the horizontal axis it is an arrow."""

    x: float
    y: float = MIDDLE
    hollow: bool = False
    tooltip: str = ""


@dataclass(frozen=True)
class Ring:
    x: float
    y: float
    radius: float  # as a share of the plot's size
    tooltip: str = ""


@dataclass(frozen=True)
class Label:
    """A few letters along the top."""

    x: float
    text: str


Mark = Line | Box | Cloud | Dot | Ring | Label


@dataclass(frozen=True)
class Plot:
    marks: Sequence[Mark]
    across: Axis
    up: Axis = Axis(0, 1)
    shape: Literal["inline", "track", "box", "trace", "curve", "wide", "square", "overlay"] = "inline"
    ticks: Literal["", "x", "xy"] = ""
    grid: Literal["", "x", "y", "xy"] = ""
    description: str = ""  # for a screen reader


def upright(x: float, style: str) -> Line:
    """A line from the bottom of a plot to its top."""
    return Line((x, x), EVERYWHERE, style)


def level(xs: Range, style: str, y: float = MIDDLE) -> Line:
    """A horizontal line, such as an interval."""
    return Line(xs, (y, y), style)


def bar(length: float) -> Box:
    return Box((0, length), (0.2, 0.8), "bar")
