"""From an RLDS set's features.json to the columns that can be used, without TensorFlow."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from probes.data.episodes import Column, Holds, column_of_numbers
from probes.data.instructions import is_instruction

_NUMERIC = re.compile(r"(u?int|b?float)\d+|bool")


class Field(NamedTuple):
    keys: tuple[str, ...]  # the way to it in a record
    column: Column | str  # or why it is of no use

    @property
    def each_step(self) -> bool:
        return self.keys[0] == "steps"

    @property
    def name(self) -> str:
        return "/".join(self.keys[self.each_step :])


def fields(features: Any) -> dict[str, Field]:
    """By name. A step's field hides an episode's of the same name."""
    top = dict(features["featuresDict"]["features"])
    found = {field.name: field for field in _below(("steps",), top.pop("steps")["sequence"]["feature"])}
    others = [field for key, feature in top.items() for field in _below((key,), feature)]
    return found | {field.name: field for field in others if field.name not in found}


def _below(keys: tuple[str, ...], feature: Any) -> Iterator[Field]:
    if "featuresDict" in feature:
        for key, inner in feature["featuresDict"].get("features", {}).items():
            yield from _below((*keys, key), inner)
    else:
        yield Field(keys, _column(keys, feature))


def _column(keys: tuple[str, ...], feature: Any) -> Column | str:
    if "text" in feature:
        return Column(Holds.TEXT)
    if "classLabel" in feature:
        return Column(Holds.NUMBERS)
    if (details := feature.get("image", feature.get("tensor"))) is None:
        return "it is not images, numbers or text"
    dtype, shape = details.get("dtype", ""), [int(size) for size in details.get("shape", {}).get("dimensions", [])]
    if "image" in feature or (dtype == "uint8" and len(shape) == 3 and shape[2] in (1, 3, 4)):
        if dtype != "uint8" or "depth" in "/".join(keys).lower():
            return "it holds depth, not colour"
        return Column(Holds.IMAGES) if keys[0] == "steps" else "it is one image for the whole episode"
    # Some sets store an instruction as its bytes, padded with zeros.
    as_bytes = dtype in ("uint8", "int32") and len(shape) == 1 and is_instruction(keys[-1])
    if as_bytes or (dtype == "string" and shape in ([], [1])):
        return Column(Holds.TEXT)
    if not _NUMERIC.fullmatch(dtype) or min(shape, default=1) < 1 or details.get("optional"):
        return "it is not a fixed count of numbers"
    return column_of_numbers(shape)
