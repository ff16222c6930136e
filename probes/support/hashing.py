"""Stable names and seeds for content."""

import hashlib
import json
import threading
from collections.abc import Iterable
from pathlib import Path

import numpy as np

_SHARED, _SHARED_LOCK = np.random.RandomState(0), threading.Lock()


def digest(*parts: object) -> str:
    """The SHA-256 of values that JSON can hold, and of arrays."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_array_digest).encode()).hexdigest()


def _array_digest(array: np.ndarray) -> list[object]:
    return [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]


def files_digest(paths: Iterable[Path]) -> str:
    """The digest of the files' contents, in the order given."""
    return digest([_file_digest(path) for path in paths])


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seeded(*parts: object) -> np.random.RandomState:
    """A generator that depends on `parts` alone. NumPy promises never to change RandomState's streams."""
    return np.random.RandomState(_seed(*parts))


def seeded_normal(shape: tuple[int, ...], *parts: object) -> np.ndarray:
    """The first normal numbers of `seeded(*parts)`. Seeding a generator again is ten times as fast as making one."""
    with _SHARED_LOCK:
        _SHARED.seed(_seed(*parts))
        return _SHARED.standard_normal(shape)


def _seed(*parts: object) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(digest(*parts)), "<u4")
