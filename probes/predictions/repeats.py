"""Repeating a batched policy's predictions in a way that rounding cannot disturb.

In bfloat16 an input's actions depend on the shape of its batch, and may depend on its row. So a repeat keeps
the batch and the row, and changes only the noise of the other rows, which must not matter.

Its actions must also follow its own noise when that is reordered. The results are cached together, so a resumed run
never compares two different batches.
"""

from collections.abc import Callable
from typing import Any

import numpy as np


def twice(predict: Callable[[list[Any]], np.ndarray], noises: list[Any]) -> np.ndarray:
    """(inputs, 2, draws, steps, dimensions), from a function that predicts one batch under the given noises."""
    first = predict(noises)
    # In each pass every other row has its draws' noises in another order.
    passes = [
        predict([[*draws[1:], draws[0]] if row % 2 == turn else draws for row, draws in enumerate(noises)])
        for turn in (0, 1)
    ]
    again = []
    for row, actions in enumerate(first):
        reordered, alike = passes[row % 2][row], passes[1 - row % 2][row]
        # A policy that seeds itself at each call repeats exactly, but its actions do not follow their noise.
        again.append(np.roll(reordered, 1, axis=0) if np.array_equal(reordered, actions) else alike)
    return np.stack([first, np.stack(again)], axis=1)
