"""Is a candidate worse than a baseline, on the same states and draws?

The gate compares means, since a median hides a fault in a minority of states.
"""

import math
from dataclasses import dataclass

import numpy as np

from probes.analysis.estimates import Estimate, quotient
from probes.analysis.measures import Columns
from probes.analysis.table import Table
from probes.registration.schema import is_a_turn
from probes.support.errors import LostRuleError, NotApplicableError

NEGLIGIBLE = 0.1  # an effect under this share of the baseline's mean floor


@dataclass(frozen=True)
class Comparison:
    """A measure that may rise by `margin`, or fall by it if it is negative."""

    change: Estimate
    margin: float
    in_points: bool
    before: float
    after: float
    worst: list[str]  # episodes

    @property
    def within_margin(self) -> bool:
        return self.change.below(self.margin) if self.margin > 0 else self.change.above(self.margin)

    @property
    def beyond_margin(self) -> bool:
        return self.change.above(self.margin) if self.margin > 0 else self.change.below(self.margin)

    @property
    def diagnosis(self) -> str:
        unit = " points" if self.in_points else "%"
        text = (
            f"The mean went from {self.before:.3g} to {self.after:.3g}: {100 * self.change.value:+.0f}{unit}, "
            f"against a margin of {100 * self.margin:+.0f}{unit}."
        )
        if self.within_margin:
            return text
        if not self.beyond_margin:
            text += self._episodes_needed()
        return f"{text} Worst episodes: {', '.join(self.worst)}."

    def _episodes_needed(self) -> str:
        """An interval narrows with the square root of the episodes, and must end before the margin."""
        change = self.change
        gap = abs(self.margin - change.value)
        reach = change.high - change.value if change.value < self.margin else change.value - change.low
        if not math.isfinite(reach) or (reach < gap and change.doubt):
            return ""
        if reach > 10 * gap or gap == 0:
            return " It lies on the margin, so more episodes will hardly decide it."
        needed = 10 * math.ceil(change.episodes * (reach / gap) ** 2 * 1.5 / 10)
        return f" About {round(needed, 2 - len(str(needed)))} such episodes would decide it."


def is_a_share(measure: str) -> bool:
    return measure == "frozen" or is_a_turn(measure)


def compare(candidate: Table, baseline: Columns, measure: str, margin: float, negligible: float = 0) -> Comparison:
    """Shares are compared in points, and all else as a fraction of the baseline."""
    had = ~np.isnan(baseline[measure])
    if (lost := had & ~candidate.has(measure)).any():
        raise LostRuleError(f"The baseline has {measure} in {had.sum()} states, and this run lacks it in {lost.sum()}")
    at, bootstrap = candidate.resample(measure, had)
    new, old = candidate.columns[measure][at], baseline[measure][at]
    after, before = bootstrap.mean(new), bootstrap.mean(old)
    if is_a_share(measure):
        if is_a_turn(measure) and bootstrap.episodes < candidate.design.min_units:
            raise NotApplicableError(f"only {bootstrap.episodes} episodes have this move of the gripper")
        change = after - before
    elif measure.endswith(".error_change"):  # a benefit is so small that a resample of it may have either sign
        if not bootstrap.estimate(measure, before).above(0):
            raise NotApplicableError(f"the baseline's {measure} is not clearly above 0, so there is none to lose")
        change = (after - before) / before[0]
    else:
        least = NEGLIGIBLE * float(np.nanmean(baseline["floor"])) if measure.endswith(".effect") else 0
        reference = _reference(before, measure, margin, max(least, negligible))
        change = np.where(after == reference, 0, quotient(after, reference) - 1)
    episodes = np.array([state.episode.id for state in candidate.sample.states])[at]
    worst = _worst(episodes, (new - old) * np.sign(margin))
    estimate = bootstrap.estimate(f"gate.{measure}", change)
    return Comparison(estimate, margin, is_a_share(measure), float(before[0]), float(after[0]), worst)


def can_compare(baseline: Columns, measure: str, margin: float) -> bool:
    """Whether the baseline, for its part, has what this rule needs."""
    if measure not in baseline or np.isnan(baseline[measure]).all():
        return False
    return margin > 0 or np.nanmean(baseline[measure]) >= NEGLIGIBLE * np.nanmean(baseline["floor"])


def _reference(before: np.ndarray, measure: str, margin: float, least: float) -> np.ndarray:
    """What the change is a fraction of. A tiny effect doubles or halves by chance."""
    if margin > 0:
        return np.maximum(before, least)
    if before[0] < least or before[0] == 0:
        raise NotApplicableError(f"the baseline's {measure} is too small to lose")
    return before


def _worst(episodes: np.ndarray, harm: np.ndarray) -> list[str]:
    ids, index = np.unique(episodes, return_inverse=True)
    mean_harm = np.bincount(index, harm) / np.bincount(index)
    return [str(ids[i]) for i in np.argsort(-mean_harm, kind="stable")[:3]]
