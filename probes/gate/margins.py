"""A change from the baseline, beside its rule's margin: the verdict, and what would decide an undecided one."""

import math
from dataclasses import dataclass, field

from probes.analysis.estimates import Estimate
from probes.analysis.jackknife import episodes_to_decide
from probes.analysis.measures import Expressed
from probes.gate.outliers import Outliers
from probes.record import Compared, finite
from probes.registration.schema import Case
from probes.support.text import number

_STEP = 0.05  # in which margins are offered


@dataclass(frozen=True, kw_only=True)
class Comparison(Estimate):
    """The change in a measure's mean, with its interval. A positive margin lets it rise, and a negative one fall."""

    rule: Case
    expressed: Expressed
    before: float = math.nan  # the baseline's mean; of outliers, the share of the states in which it is far worse
    after: float = math.nan
    worst: list[str] = field(default_factory=list)  # episodes
    outliers: Outliers | None = None  # of a rule on those
    is_lost: bool = False  # the baseline has the rule, and the candidate does not
    has_yielded: bool = False  # to another rule, which passes

    @classmethod
    def lost(cls, rule: Case, why: str) -> "Comparison":
        unknown = Estimate(f"gate.{rule.measure}", math.nan, math.nan, math.nan, 0, 0, doubt=why)
        return cls(**vars(unknown), rule=rule.as_lost(), expressed=Expressed.FRACTION, is_lost=True)

    def inside(self, margin: float) -> bool:
        """Whether the whole interval is inside the margin."""
        return self.below(margin) if margin > 0 else self.above(margin)

    def outside(self, margin: float) -> bool:
        return self.above(margin) if margin > 0 else self.below(margin)

    @property
    def change(self) -> Estimate:
        return self

    @property
    def margin(self) -> float:
        return self.rule.margin or 0

    @property
    def in_points(self) -> bool:
        """Whether the change is a difference of shares, and no fraction of the baseline's mean."""
        return self.expressed in (Expressed.POINTS, Expressed.OUTLIERS)

    @property
    def within_margin(self) -> bool:
        return self.inside(self.margin)

    @property
    def beyond_margin(self) -> bool:
        return self.outside(self.margin)

    @property
    def blocks(self) -> bool:
        if self.within_margin or self.rule.advisory or self.has_yielded:
            return False
        return self.beyond_margin or self.rule.blocks_undecided(None if self.doubt else self.value)

    @property
    def passing_margin(self) -> float | None:
        """The narrowest round margin that would pass, if any would."""
        if self.doubt:
            return None
        end = self.high if self.rule.may_rise else -self.low
        size = round(_STEP * (math.floor(max(end, 0) / _STEP) + 1), 2)
        if self.rule.may_rise:
            return size
        return -size if size < 1 else None

    @property
    def episodes_to_decide(self) -> int | None:
        return None if self.doubt else episodes_to_decide(self.value, self.low, self.high, self.episodes, self.margin)

    def record(self) -> Compared:
        is_undecided = not (self.within_margin or self.beyond_margin)
        return Compared(
            measure=str(self.rule.measure),
            in_points=self.in_points,
            dimensions=self.outliers.dimensions if self.outliers else [],
            before=finite(self.before),
            after=finite(self.after),
            worst=self.worst,
            explanation=self.explanation,
            episodes_to_decide=self.episodes_to_decide if is_undecided else None,
            passing_margin=self.passing_margin if is_undecided else None,
        )

    @property
    def summary(self) -> str:
        """The change in one sentence."""
        change = f"{self._shown(self.value)}, against a margin of {self._shown(self.margin)}"
        if self.outliers is None:
            went = f"The mean went from {number(self.before)} to {number(self.after)}"
            if self.rule.may_rise and self.before < self.rule.negligible:
                went += f", where {number(self.rule.negligible)} is still negligible"
            return f"{went}: {change}."
        where = ""
        if names := self.outliers.dimensions:
            where = f" ({', '.join(names)}, by {self.outliers.size / 2:.0%} of the range)"
        return (
            f"It is far worse in {self.after:.0%} of the states{where}, and far better in {self.before:.0%}: {change}."
        )

    @property
    def diagnosis(self) -> str:
        """The comparison in words, for a test's message."""
        if self.within_margin:
            return self.explanation
        return f"{self.explanation} Worst episodes: {', '.join(self.worst)}."

    @property
    def explanation(self) -> str:
        """The change, and what would decide it if it is undecided."""
        sentences = [self.summary]
        if self.has_yielded:
            sentences.append(f"It does not block, since {self.rule.yields_to} passes.")
        elif not (self.within_margin or self.beyond_margin or self.doubt):
            if needed := self.episodes_to_decide:
                sentences.append(f"About {needed} such episodes would decide it.")
            else:
                sentences.append("It lies on the margin, so more episodes will hardly decide it.")
            if self.passing_margin and not self.rule.is_past_margin(self.value):
                sentences.append(f"A margin of {self._shown(self.passing_margin)} would pass it.")
        return " ".join(sentences)

    def _shown(self, change: float) -> str:
        unit = " points" if self.in_points else "%"
        return f"{100 * change:+z.0f}{unit}"
