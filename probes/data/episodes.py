"""What every data format gives: whole episodes, with frames that are read on request."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image

CHUNK = 15  # steps in one second, at DROID's rate
JOINTS = 7
INSTRUCTIONS = ("language_instruction", "language_instruction_2", "language_instruction_3")  # DROID's fields


@dataclass(frozen=True)
class Episode:
    """One recording of T steps.

    `frames(steps)` gives, for each camera, one encoded image (JPEG or PNG) a step. The cameras are
    "exterior_1", "wrist" and, where the data has them, "exterior_2" and "unseen".
    """

    id: str
    lab: str | None
    success: bool | None
    instructions: tuple[str, ...]  # none is empty
    joints: np.ndarray  # (T, 7)
    gripper: np.ndarray  # (T,), 0 open and 1 closed
    actions: np.ndarray  # (T, 8): joint velocities, then the gripper's position
    frames: Callable[[Sequence[int]], dict[str, list[bytes]]]
    feasible: tuple[str, ...] = ()  # instructions for other tasks that this scene allows


class Dataset(Protocol):
    """An opened dataset. Opening one reads no episode and imports nothing heavy."""

    format: str
    name: str
    total: int  # episodes
    fingerprint: str  # changes when the files do

    def episodes(self, seed: int, wanted: Callable[[str], bool]) -> Iterator[Episode]:
        """The episodes whose id is wanted, in a seeded order whose first few are cheap to read."""


def encode_png(pixels: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def decode_image(encoded: bytes) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(encoded)).convert("RGB"))
