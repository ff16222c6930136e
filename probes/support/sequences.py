"""Places in a sequence: an even choice of them, and the runs in which something holds."""

from collections.abc import Sequence

import numpy as np


def evenly(values: Sequence[int], count: int) -> list[int]:
    """At most so many of these, evenly spread."""
    places = np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)
    return [int(values[place]) for place in places]


def runs(flags: np.ndarray) -> list[tuple[int, int]]:
    """The start and the stop of each run of true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]
