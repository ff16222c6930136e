"""From the `features` of meta/info.json to the columns that can be used."""

import math
import re
from typing import Any

from probes.data.episodes import Column, Holds, column_of_numbers
from probes.data.lerobot.info import Feature

BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")

_NUMERIC = re.compile(r"(u?int|float)\d*|double|bool")
_WHOLE = re.compile(r"\d+(\.0)?")  # a size, as some writers spell it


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
    names, width = _flattened(feature.names), math.prod(shape)
    usable = all(isinstance(each, str) and each for each in names) and len(set(names)) == len(names) == width
    return column_of_numbers(shape, names if usable else ())


def _flattened(names: Any) -> list[Any]:
    """They come as a list, a nested list, a dict of lists or a dict of indices."""
    if isinstance(names, dict) and all(isinstance(index, int) for index in names.values()):
        return sorted(names, key=lambda name: names[name]) if set(names.values()) == set(range(len(names))) else []
    if isinstance(names, dict | list):
        return [name for part in (names.values() if isinstance(names, dict) else names) for name in _flattened(part)]
    return [names]
