"""The dataset's columns as a checkpoint knows them: their shapes and their statistics."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from probes.policies.lerobot import groot
from probes.policies.lerobot.checkpoint import POSTPROCESSOR, PREPROCESSOR, Checkpoint
from probes.support.errors import SetupError, one_line, require

Statistics = dict[str, np.ndarray]

_USED = {
    "MEAN_STD": ["mean", "std"],
    "MIN_MAX": ["min", "max"],
    "QUANTILES": ["q01", "q99"],
    "QUANTILE10": ["q10", "q90"],
}
_FIXED_IMAGES = ("act", "diffusion", "vqbet")  # types that take images at the size that they are given
_PADDED_STATISTICS = ("evo1",)  # types that widen their statistics to max_state_dim


@dataclass(frozen=True)
class Column:
    name: str  # in the dataset
    key: str  # for the policy, after the rename map
    is_camera: bool
    shape: tuple[int, ...]  # a camera's is height, width, channels
    statistics: Statistics
    scaling: list[str]  # the statistics that are used
    any_size: bool = False  # a camera whose images are resized, and whose height and width are only a base model's


def inputs_of(checkpoint: Checkpoint) -> list[Column]:
    """A base model's config also lists cameras that the data lacked. Those have no statistics, and are left out."""
    columns = _columns(checkpoint, "input_features", PREPROCESSOR)
    known = _statistics(checkpoint, PREPROCESSOR).keys() | _renames(checkpoint).keys()
    cameras = [column for column in columns if column.is_camera]
    used = {camera.name for camera in cameras if camera.statistics or camera.name in known}
    if not used:  # nothing tells them apart, so only LeRobot's own placeholders are left out
        used = {camera.name for camera in cameras if "empty_camera" not in camera.name}
    return [column for column in columns if not column.is_camera or column.name in used]


def outputs_of(checkpoint: Checkpoint) -> list[Column]:
    return _columns(checkpoint, "output_features", POSTPROCESSOR)


def _columns(checkpoint: Checkpoint, side: str, processor: str) -> list[Column]:
    """A fine-tune's config keeps its base model's shapes, so a width is taken from the statistics."""
    config, statistics = checkpoint.config, _statistics(checkpoint, processor)
    originals = {new: old for old, new in _renames(checkpoint).items()}
    pads_numbers = "max_state_dim" in config and config.get("type") not in _PADDED_STATISTICS
    any_size = bool(config.get("pretrained_path")) and config.get("type") not in _FIXED_IMAGES
    columns = []
    for key, feature in (config.get(side) or {}).items():
        is_camera, shape, own = feature["type"] == "VISUAL", tuple(feature["shape"]), statistics.get(key, {})
        scaling = _scaling(checkpoint, processor, key, feature["type"])
        if is_camera:
            shape = (*shape[1:], shape[0])
        elif pads_numbers and len(shape) == 1 and scaling and scaling[0] in own:
            shape = own[scaling[0]].shape[-1:] or shape
        columns.append(Column(originals.get(key, key), key, is_camera, shape, own, scaling, is_camera and any_size))
    return columns


def _scaling(checkpoint: Checkpoint, processor: str, key: str, kind: str) -> list[str]:
    if groot.packing(checkpoint):
        return groot.scaling(checkpoint, key)
    mode = ""
    for step in checkpoint.steps(processor):
        mode = step.get("config", {}).get("norm_map", {}).get(kind, mode)
    return _USED.get(mode, [])


def _renames(checkpoint: Checkpoint) -> dict[str, str]:
    maps = (step.get("config", {}).get("rename_map") or {} for step in checkpoint.steps(PREPROCESSOR))
    return {old: new for names in maps for old, new in names.items()}


def _statistics(checkpoint: Checkpoint, processor: str) -> dict[str, Statistics]:
    """By the policy's name for a column."""
    found: dict[str, Statistics] = {}
    for step in checkpoint.steps(PREPROCESSOR if groot.packing(checkpoint) else processor):
        scales = "norm_map" in step.get("config", {}) or step.get("registry_name") == groot.PACKING
        if scales and "state_file" in step:
            for name, values in _arrays(checkpoint.folder / step["state_file"]).items():
                key, _, statistic = name.rpartition(".")
                found.setdefault(key, {})[statistic] = values
    if groups := groot.action_groups(checkpoint):
        found["action"] = groot.over_all_steps(groups)
    return found


def _arrays(file: Path) -> dict[str, np.ndarray]:
    load_file = require("safetensors.numpy", "lerobot").load_file
    try:
        return load_file(file)
    except Exception as error:  # safetensors raises its own class, and others for types that NumPy lacks
        raise SetupError(f"{file} cannot be read ({one_line(error)}). Copy the checkpoint again.") from error
