"""The dataset's columns as a checkpoint knows them: their shapes and their statistics."""

from dataclasses import dataclass

import numpy as np

from probes.policies.lerobot.checkpoint import POSTPROCESSOR, PREPROCESSOR, Checkpoint
from probes.support.errors import SetupError, one_line, require

Statistics = dict[str, np.ndarray]

_USED = {
    "MEAN_STD": ["mean", "std"],
    "MIN_MAX": ["min", "max"],
    "QUANTILES": ["q01", "q99"],
    "QUANTILE10": ["q10", "q90"],
}


@dataclass(frozen=True)
class Column:
    name: str  # in the dataset
    key: str  # for the policy, after the rename map
    is_camera: bool
    shape: tuple[int, ...]  # a camera's is height, width, channels
    statistics: Statistics
    scaling: list[str]  # the statistics that are used


def inputs_of(checkpoint: Checkpoint) -> list[Column]:
    """A base model's config also lists cameras that the data lacked. Those have no statistics, and are left out."""
    columns = _columns(checkpoint, "input_features", PREPROCESSOR)
    known = _statistics(checkpoint, PREPROCESSOR).keys() | _renames(checkpoint).keys()
    seen = [column.name for column in columns if column.is_camera and (column.statistics or column.name in known)]
    return [
        column
        for column in columns
        if not column.is_camera or (column.name in seen if seen else "empty_camera" not in column.name)
    ]


def outputs_of(checkpoint: Checkpoint) -> list[Column]:
    return _columns(checkpoint, "output_features", POSTPROCESSOR)


def _columns(checkpoint: Checkpoint, side: str, processor: str) -> list[Column]:
    originals = {new: old for old, new in _renames(checkpoint).items()}
    statistics = _statistics(checkpoint, processor)
    steps = checkpoint.steps(processor)
    modes = {kind: mode for step in steps for kind, mode in step.get("config", {}).get("norm_map", {}).items()}
    columns = []
    for key, feature in (checkpoint.config.get(side) or {}).items():
        is_camera, shape = feature["type"] == "VISUAL", tuple(feature["shape"])
        shape = (*shape[1:], shape[0]) if is_camera else shape
        scaling = _USED.get(modes.get(feature["type"], ""), [])
        columns.append(Column(originals.get(key, key), key, is_camera, shape, statistics.get(key, {}), scaling))
    return columns


def _renames(checkpoint: Checkpoint) -> dict[str, str]:
    maps = (step.get("config", {}).get("rename_map") or {} for step in checkpoint.steps(PREPROCESSOR))
    return {old: new for names in maps for old, new in names.items()}


def _statistics(checkpoint: Checkpoint, processor: str) -> dict[str, Statistics]:
    """By the policy's name for a column."""
    found: dict[str, Statistics] = {}
    load_file = require("safetensors.numpy", "lerobot").load_file
    for step in checkpoint.steps(processor):
        if "norm_map" in step.get("config", {}) and "state_file" in step:
            file = checkpoint.folder / step["state_file"]
            try:
                arrays = load_file(file)
            except Exception as error:  # safetensors raises its own class, and others for types that NumPy lacks
                raise SetupError(f"{file} cannot be read ({one_line(error)}). Copy the checkpoint again.") from error
            for name, values in arrays.items():
                key, _, statistic = name.rpartition(".")
                found.setdefault(key, {})[statistic] = values
    return found
