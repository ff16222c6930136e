"""Whether two runs saw the same picture. Its bytes differ between codecs, so a sketch of it is compared."""

import base64

import numpy as np
from PIL import Image

_CELLS = (3, 3)
# In grey levels. Another codec stays within these, and a flip or exchanged colours do not.
SAME_BRIGHTNESS, _SAME_CELL, _SAME_CELLS = 3, 12, 4


def sketch(pixels: np.ndarray) -> str:
    """The mean colour of each cell of a small grid."""
    return base64.b64encode(Image.fromarray(pixels).resize(_CELLS, Image.Resampling.BOX).tobytes()).decode()


def brightness(sketched: str) -> float:
    return float(_cells(sketched).mean())


def are_alike(first: str, second: str) -> bool:
    gaps = _cells(first) - _cells(second)
    return (
        abs(gaps.mean()) <= SAME_BRIGHTNESS and np.abs(gaps).mean() <= _SAME_CELLS and np.abs(gaps).max() <= _SAME_CELL
    )


def _cells(sketched: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(sketched), np.uint8).astype(float)
