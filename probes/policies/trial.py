"""Whether a faster way gives the chunks that single calls give."""

import numpy as np

# Of a dimension's size: what rounding may change between batches of two shapes.
FULL_PRECISION, LOW_PRECISION = 1e-3, 5e-2


class DisagreementError(Exception):
    """A faster way gave other actions. The message says how, in words that follow "since"."""


def agree(ours: np.ndarray, reference: np.ndarray, rounding: float) -> bool:
    """Whether every chunk is as its reference in every dimension, on average over its steps.

    Both are (chunks, steps, dimensions). A dimension's size is its range and a tenth of its largest value, since
    rounding also moves one that hardly varies. Numbers that are not finite must be so in both.
    """
    finite = np.isfinite(reference)
    if ours.shape != reference.shape or (np.isfinite(ours) != finite).any():
        return False
    ours, reference = np.where(finite, ours, 0), np.where(finite, reference, 0)
    size = np.ptp(reference, axis=(0, 1)) + 0.1 * np.abs(reference).max(axis=(0, 1))
    return bool((np.abs(ours - reference).mean(axis=1) <= rounding * size).all())
