"""One rule of the gate: is a candidate worse than a baseline, on the same states and draws?

The gate compares means, since a median hides a fault in a minority of states. Its interval is Student's, on a
jackknife over episodes, and each end is a one-sided 95% bound.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from probes.analysis.estimates import Estimate, quotient
from probes.analysis.jackknife import Jackknife, Units
from probes.analysis.measures import Columns
from probes.analysis.reliance import NEGLIGIBLE
from probes.analysis.table import Table
from probes.registration.schema import Case, is_a_turn
from probes.support.errors import LostRuleError, NotApplicableError

_STEP = 0.05  # in which margins are offered


@dataclass(frozen=True)
class Comparison:
    """A measure that may rise by the rule's margin, or fall by it if it is negative."""

    change: Estimate
    rule: Case
    before: float
    after: float
    worst: list[str]  # episodes

    @property
    def margin(self) -> float:
        return self.rule.margin or 0

    @property
    def within_margin(self) -> bool:
        return self.change.below(self.margin) if self.margin > 0 else self.change.above(self.margin)

    @property
    def beyond_margin(self) -> bool:
        return self.change.above(self.margin) if self.margin > 0 else self.change.below(self.margin)

    @property
    def blocks(self) -> bool:
        if self.within_margin or self.rule.advisory:
            return False
        return self.beyond_margin or self.rule.blocks_undecided(None if self.change.doubt else self.change.value)

    @property
    def passing_margin(self) -> float | None:
        """The narrowest round margin that would pass, if any would."""
        end = self.change.high if self.margin > 0 else -self.change.low
        if self.change.doubt or (widest := _STEP * (math.floor(max(end, 0) / _STEP) + 1)) >= (
            1e9 if self.margin > 0 else 1
        ):
            return None
        return round(math.copysign(widest, self.margin), 2)

    @property
    def diagnosis(self) -> str:
        text = (
            f"The mean went from {self.before:.3g} to {self.after:.3g}: {self._shown(self.change.value)}, "
            f"against a margin of {self._shown(self.margin)}."
        )
        if self.within_margin:
            return text
        if not self.beyond_margin:
            text += self._what_would_decide()
        return f"{text} Worst episodes: {', '.join(self.worst)}."

    def _shown(self, change: float) -> str:
        return f"{100 * change:+.0f}{' points' if is_a_share(str(self.rule.measure)) else '%'}"

    def _what_would_decide(self) -> str:
        change = self.change
        if change.doubt:
            return ""
        margin = self.passing_margin if (self.margin - change.value) * self.margin > 0 else None
        wider = f" A margin of {self._shown(margin)} would pass it." if margin else ""
        if not (needed := episodes_to_decide(change.value, change.low, change.high, change.episodes, self.margin)):
            return f" It lies on the margin, so more episodes will hardly decide it.{wider}"
        return f" About {needed} such episodes would decide it.{wider}"


def episodes_to_decide(value: float, low: float, high: float, episodes: int, margin: float) -> int | None:
    """An interval narrows with the root of the episodes, and must end before the margin. None for a value on it."""
    gap, reach = abs(margin - value), high - value if value < margin else value - low
    if reach > 10 * gap or not gap:
        return None
    needed = 5 * math.ceil(episodes * (reach / gap) ** 2 * 1.5 / 5)
    return round(needed, 2 - len(str(needed)))


def _as_a_factor(change: Estimate) -> Estimate:
    """A ratio is as likely to be off by half as to be doubled, so its interval is made even on a log scale."""
    ratio = 1 + change.value
    if not change.high - change.value < 3 * ratio:  # it is too near 0 to have a logarithm
        return change
    factor = math.exp((change.high - change.value) / ratio)
    return replace(change, low=ratio / factor - 1, high=ratio * factor - 1)


def is_a_share(measure: str) -> bool:
    return measure == "frozen" or is_a_turn(measure)


def compare(candidate: Columns, baseline: Columns, units: Units, rule: Case, least: int) -> Comparison:
    """Shares are compared in points, and all else as a fraction of the baseline."""
    measure, margin = str(rule.measure), rule.margin or 0
    # A turn must also run the right way, which a baseline of the first release does not tell.
    column = f"{measure}.in_order" if f"{measure}.in_order" in baseline else measure
    had = ~np.isnan(baseline[column])
    if (lost := had & np.isnan(candidate[column])).any():
        raise LostRuleError(f"The baseline has {measure} in {had.sum()} states, and this run lacks it in {lost.sum()}")
    if not had.any():
        raise NotApplicableError(f"no state has {measure}")
    jackknife, new, old = Jackknife(units.at(had), least), candidate[column][had], baseline[column][had]
    after, before = jackknife.mean(new), jackknife.mean(old)
    if is_a_share(measure):
        if len(jackknife.ids) < min(least, len(np.unique(units.episodes))) or (
            is_a_turn(measure) and len(jackknife.ids) < least
        ):
            raise NotApplicableError(f"only {len(jackknife.ids)} episodes have the move that {measure} is about")
        change = after - before
    elif measure.endswith(".error_change"):  # a benefit is so small that without one episode it may change its sign
        if not jackknife.estimate(measure, before).above(0):
            raise NotApplicableError(f"the baseline's {measure} is not clearly above 0, so there is none to lose")
        change = (after - before) / before[0]
    else:
        if not can_compare(baseline, rule):
            raise NotApplicableError(f"the baseline's {measure} is too small to lose")
        reference = np.maximum(before, _negligible(baseline, rule)) if margin > 0 else before
        change = np.where(after == reference, 0, quotient(after, reference) - 1)
    worst = jackknife.ids[np.argsort(-jackknife.each((new - old) * np.sign(margin)), kind="stable")[:3]]
    estimate = jackknife.estimate(f"gate.{measure}", change)
    estimate = estimate if is_a_share(measure) or measure.endswith(".error_change") else _as_a_factor(estimate)
    return Comparison(estimate, rule, float(before[0]), float(after[0]), worst.tolist())


def units_of(table: Table, measure: str) -> Units:
    return Units(np.array([state.episode.id for state in table.sample.states]), table.pairs(measure))


def can_compare(baseline: Columns, rule: Case) -> bool:
    """Whether the baseline, for its part, has what this rule needs."""
    if (values := baseline.get(str(rule.measure))) is None or np.isnan(values).all():
        return False
    return (rule.margin or 0) > 0 or 0 < float(np.nanmean(values)) >= _negligible(baseline, rule)


def _negligible(baseline: Columns, rule: Case) -> float:
    """A tiny effect doubles or halves by chance."""
    floors = baseline["floor"][~np.isnan(baseline["floor"])]
    is_effect = str(rule.measure).endswith(".effect") and len(floors)
    return max(NEGLIGIBLE * float(floors.mean()) if is_effect else 0, rule.negligible)
