"""What a policy was given, for the message when it raises: the fault may lie in how the dataset was read."""

import numpy as np

from probes.data.episodes import Dataset
from probes.data.inputs import Observation


def what_was_given(observation: Observation, dataset: Dataset | None) -> str:
    """Sentences that give each key with its type and shape, and then what reading the dataset left out."""
    columns, notes = (dataset.columns, dataset.notes) if dataset else ({}, [])
    parts = []
    for key, value in observation.items():
        if isinstance(value, str):
            parts.append(f"`{key}`, a text")
            continue
        array, column = np.asarray(value), columns.get(key)
        flattened = f", flattened from {column.shape}" if column and column.shape else ""
        parts.append(f"`{key}`, {array.dtype} {array.shape}{flattened}")
    return " ".join([f"It was given {'; '.join(parts)}.", *notes])
