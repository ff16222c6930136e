"""Estimates and comparisons as they are stored."""

import math

from pydantic import BaseModel

from probes.analysis.estimates import Estimate
from probes.support.text import number


def finite(value: float) -> float | None:
    """JSON has no NaN."""
    return float(value) if math.isfinite(value) else None


class Figure(BaseModel):
    name: str
    policy: str
    value: float | None
    low: float | None  # None for a count, or where there is no interval
    high: float | None
    states: int
    episodes: int
    doubtful: bool = False  # too few units, or a resample that is not finite

    @classmethod
    def of(cls, estimate: Estimate, policy: str) -> "Figure":
        value, low, high = map(finite, (estimate.value, estimate.low, estimate.high))
        return cls(
            name=estimate.name,
            policy=policy,
            value=value,
            low=low,
            high=high,
            states=estimate.states,
            episodes=estimate.episodes,
            doubtful=bool(estimate.doubt),
        )

    def __str__(self) -> str:
        value = "not finite" if self.value is None else number(self.value)
        return value if self.low is None or self.high is None else f"{value} [{number(self.low)}, {number(self.high)}]"


class Compared(BaseModel):
    """What a rule of the gate found. The change itself is the test's first figure, and its margin a threshold."""

    measure: str
    in_points: bool  # the change is a difference of shares, and no fraction of the baseline's mean
    before: float | None = None  # the baseline's mean; None in the files of earlier releases
    after: float | None = None
    dimensions: list[str] = []  # of a rule on outliers, where they are; `before` and `after` are then shares of states
    explanation: str = ""  # all of this but the worst episodes, in words
    worst: list[str] = []  # episodes
    episodes_to_decide: int | None = None  # an undecided rule, of those that have the measure; None on the margin
    passing_margin: float | None = None  # the narrowest round one that would pass an undecided rule
