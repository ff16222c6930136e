"""From the `features` of meta/info.json to the columns that can be used."""

import math
import re
from typing import Any

from probes.data.episodes import Column, Holds, matrix_shape
from probes.data.lerobot.info import Feature

BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")

_NUMERIC = re.compile(r"(u?int|float)\d*|double|bool")
_WHOLE = re.compile(r"\d+(\.0)?")  # a size, as some writers spell it
_LARGEST_MATRIX = 1024  # numbers; more is a picture or a point cloud


def describe(name: str, feature: Feature) -> Column | str:
    """The column, or why it is of no use."""
    dtype = str(feature.dtype)
    sizes = feature.shape if isinstance(feature.shape, list | tuple) else [feature.shape or 1]
    shape = [int(float(size)) if _WHOLE.fullmatch(str(size)) else size for size in sizes]
    if dtype in ("image", "video"):
        details = (feature.info or {}) | (feature.video_info or {})
        is_depth = details.get("video.is_depth_map") or details.get("is_depth_map") or "depth" in name.lower()
        return "it holds depth, not colour" if is_depth else Column(Holds.IMAGES)
    if dtype == "string":
        return Column(Holds.TEXT)
    if not _NUMERIC.fullmatch(dtype):
        return f"its type, {dtype}, is not images, numbers or text"
    if not all(isinstance(size, int) and size > 0 for size in shape):
        return f"its shape, {shape}, is not a fixed one"
    width = math.prod(shape)
    if len(shape) > 1 and width > _LARGEST_MATRIX:
        return f"it is an array of {' x '.join(map(str, shape))} numbers, not a vector"
    names = _flattened(feature.names)
    usable = all(isinstance(each, str) and each for each in names) and len(set(names)) == len(names) == width
    return Column(Holds.NUMBERS, width, tuple(names) if usable else (), matrix_shape(shape))


def _flattened(names: Any) -> list[Any]:
    """They come as a list, a nested list, a dict of lists or a dict of indices."""
    if isinstance(names, dict) and all(isinstance(index, int) for index in names.values()):
        return sorted(names, key=lambda name: names[name]) if set(names.values()) == set(range(len(names))) else []
    if isinstance(names, dict | list):
        return [name for part in (names.values() if isinstance(names, dict) else names) for name in _flattened(part)]
    return [names]
