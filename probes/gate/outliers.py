"""The states in which one policy is far worse than another, in any one dimension. A mean would dilute them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from probes.analysis.blocks import Columns
from probes.analysis.measures import Key
from probes.registration.schema import Case

_NAMED = 3  # dimensions
_USUAL = 0.99  # the quantile of the amounts by which the baseline is the worse one
_EVERYWHERE = 0.5  # of the baseline's median: so much more in every state is left to the rules on means


@dataclass(frozen=True)
class Outliers:
    candidates: np.ndarray  # for each state, whether the candidate is far worse there
    baselines: np.ndarray
    dimensions: list[str]  # those with the most of the candidate's
    size: float  # the median amount by which it is worse in them, in scales


def find_outliers(candidate: Columns, baseline: Columns, at: np.ndarray, key: Key, rule: Case) -> Outliers:
    """Those of a measure that has a column for each dimension, among the states `at`.

    Two equally good policies are each the worse one by the same amounts. So the states in which the baseline is the
    worse one show what is usual between the two. Far is `rule.limit` times that, and at least `rule.negligible`.
    """
    columns = _columns_by_dimension(key, baseline)
    before = np.column_stack([baseline[column][at] for column in columns.values()])  # (states, dimensions)
    excess = np.column_stack([candidate[column][at] for column in columns.values()]) - before
    everywhere = np.clip(np.median(excess, axis=0), 0, _EVERYWHERE * np.median(before, axis=0))
    usual = np.quantile(everywhere - excess, _USUAL, axis=0)
    usual = np.maximum(usual, np.median(usual))  # one dimension's rests on few states, and may be low by chance
    far = np.maximum(rule.negligible, (rule.limit or 1) * usual)
    is_far_worse, is_far_better = excess - everywhere > far, everywhere - excess > far

    counts = Counter(dict(zip(columns, is_far_worse.sum(axis=0), strict=True)))
    dimensions = [name for name, count in counts.most_common(_NAMED) if count]
    size = float(np.median(excess[is_far_worse])) if dimensions else 0
    return Outliers(is_far_worse.any(axis=1), is_far_better.any(axis=1), dimensions, size)


def _columns_by_dimension(key: Key, columns: Columns) -> dict[str, str]:
    """Every dimension's, unless the key names one."""
    if key.part:
        return {key.part: str(key)}
    prefix = f"{key}."
    return {name.removeprefix(prefix): name for name in columns if name.startswith(prefix)}
