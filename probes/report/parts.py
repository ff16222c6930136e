"""What several sections are made of."""

import math
from collections.abc import Iterable

import numpy as np

from probes.analysis.measures import Key
from probes.record import Figure, Outcome, PolicyRecord, Results
from probes.report import outcomes, words
from probes.report.charts import Box, Dot, Mark, Range, level, upright
from probes.report.document import Badge, Block, Fold, Paragraph, Span


def figure_marks(figure: Figure | None, *, reference: float | None = None, passing: Range | None = None) -> list[Mark]:
    """A dot and its interval. `passing` is where a rule wants the interval."""
    marks: list[Mark] = []
    if reference is not None:
        marks.append(upright(reference, "reference"))
    if passing:
        marks.append(Box(passing, (0.1, 0.9), "passing"))
        marks += [upright(end, "threshold") for end in passing if math.isfinite(end)]
    if figure and figure.low is not None and figure.high is not None:
        marks.append(level((figure.low, figure.high), "interval"))
    if figure and figure.value is not None:
        marks.append(Dot(figure.value, hollow=figure.doubtful))
    return marks


def extent(figure: Figure | None, passing: Range | None = None) -> list[float]:
    """The numbers that an axis must hold for those marks."""
    numbers = [figure.value, figure.low, figure.high] if figure else []
    numbers += passing or ()
    return [number for number in numbers if number is not None and math.isfinite(number)]


def column(policy: PolicyRecord, measure: str) -> np.ndarray:
    """A measure's value in each state, with NaN where it has none. Empty if it was not measured."""
    return np.array(policy.measures.get(measure, []), float)


def mean(values: np.ndarray) -> float | None:
    """That of the values that are not NaN; None if there is none."""
    return None if np.isnan(values).all() else float(np.nanmean(values))


def own_measures(results: Results) -> list[str]:
    """The names of those that the user wrote. Their probes need not be loaded."""
    names: dict[str, None] = {}
    for policy in results.policies:
        for name in policy.measures:
            key = Key.parse(name)
            if key is None or key.measure.is_the_users:
                names[name] = None
    return list(names)


def skipped_tests(results: Results, tests: Iterable[Outcome]) -> list[Block]:
    """Those that were skipped, folded away, with each reason once."""
    reasons = outcomes.skipped_by_reason(outcomes.could_apply(results, tests))
    if not reasons:
        return []
    paragraphs = []
    for reason, skipped in reasons.items():
        paragraphs.append(Paragraph([f"Because {reason}:", Span(" ".join(test.title for test in skipped), "note")]))
    number = sum(map(len, reasons.values()))
    return [Fold([Badge("skipped"), words.count(number, "test"), "did not apply"], paragraphs, style="skipped")]
