"""What every data format gives: whole episodes, with frames that are read on request."""

import io
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image

from probes.data.excerpts import Excerpt
from probes.robots.columns import Column, Holds

__all__ = ["Column", "Dataset", "Encoded", "Episode", "Holds", "Selection", "decode_image", "encode_png"]

Encoded = bytes | Excerpt  # an image file's content, or a frame of a video

_THUMBNAIL = 64  # pixels along the longer side
_LARGEST_MATRIX = 1024  # numbers; more is a picture or a point cloud


class Footage(NamedTuple):
    """All that one camera showed in one episode."""

    thumbnails: np.ndarray  # uint8 (steps, height, width), in grey, of every step
    frames: list[np.ndarray]  # uint8 (height, width, 3), of the steps that were asked for


def thumbnail_size(width: int, height: int) -> tuple[int, int]:
    """The width and the height of a frame's thumbnail."""
    scale = _THUMBNAIL / max(width, height)
    return max(2, round(scale * width)), max(2, round(scale * height))


@dataclass(frozen=True)
class Selection:
    """The columns to read, by name."""

    numbers: tuple[str, ...] = ()
    cameras: tuple[str, ...] = ()
    path: str | None = None  # text that may give an episode's id, lab and outcome
    success: str | None = None  # a number that is not zero at some step of a successful episode


@dataclass(frozen=True)
class Episode:
    """One recording. `frames(steps)` gives, for each selected camera, one encoded image a step."""

    id: str
    lab: str | None
    success: bool | None
    numbers: Mapping[str, np.ndarray]  # each selected column, (steps, width) float32
    instructions: Sequence[tuple[str, ...]]  # for each step; no text is empty
    frames: Callable[[Sequence[int]], Mapping[str, Sequence[Encoded]]]
    feasible: tuple[str, ...] = ()  # instructions for other tasks that this scene allows
    index: int | None = None  # as LeRobot numbers episodes: in the order of their recording
    timestamps: np.ndarray | None = None  # seconds, for each step, where the format stores them
    # `scan(camera, steps)` is a quicker way to a camera's footage than `frames`, or gives None if there is none.
    scan: Callable[[str, Sequence[int]], Footage | None] = lambda camera, steps: None


class Dataset(Protocol):
    """An opened dataset. Opening one reads no episode and imports nothing heavy.

    What only reading can show corrects `total`, and joins `notes`, by the time that the first episode is given.
    """

    format: str
    name: str
    total: int  # episodes
    fingerprint: str  # changes when the files do
    rate: float | None  # steps a second; None where the format stores none
    columns: Mapping[str, Column]  # the usable ones, in the dataset's order
    notes: list[str]  # what was left out or put right, and why

    def episodes(self, seed: int, wanted: Callable[[str], bool], selection: Selection) -> Iterator[Episode]:
        """The episodes whose id is wanted, in a seeded order whose first few are cheap to read."""


def column_of_numbers(shape: Sequence[int], names: Sequence[str] = ()) -> Column | str:
    """The column of numbers that are stored in this shape, which reading flattens, or why it is of no use."""
    width, is_a_matrix = math.prod(shape), len(shape) > 1
    if is_a_matrix and width > _LARGEST_MATRIX:
        return f"it is an array of {' x '.join(map(str, shape))} numbers, not a vector"
    return Column(Holds.NUMBERS, width, tuple(names), tuple(shape) if is_a_matrix else ())


def encode_png(pixels: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def decode_image(encoded: Encoded) -> np.ndarray:
    """The pixels, as uint8 (height, width, 3)."""
    if isinstance(encoded, Excerpt):
        return encoded.run.pixels(encoded.time)
    return np.array(Image.open(io.BytesIO(encoded)).convert("RGB"))
