"""An estimate as it is stored."""

import math

from pydantic import BaseModel

from probes.analysis.estimates import Estimate


def finite(number: float) -> float | None:
    """JSON has no NaN."""
    return float(number) if math.isfinite(number) else None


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
        value = "not finite" if self.value is None else f"{self.value:.3g}"
        return value if self.low is None or self.high is None else f"{value} [{self.low:.3g}, {self.high:.3g}]"
