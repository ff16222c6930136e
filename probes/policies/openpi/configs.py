"""openpi's training configs, and what one asks of a run."""

import dataclasses
import inspect
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from openpi import transforms
from openpi.models.model import ModelType
from openpi.models.tokenizer import FASTTokenizer
from openpi.training import config as configs

from probes.policies.imports import imported, is_reference
from probes.policies.openpi.checkpoint import Checkpoint
from probes.policies.openpi.downloads import tokenizer
from probes.policies.openpi.feeding import Feed
from probes.policies.openpi.files import files_below
from probes.robots import presets
from probes.robots.robot import Kind, Robot
from probes.support.errors import SetupError, one_line


def configured(checkpoint: Checkpoint) -> tuple[Any, Any]:
    """The training config and its data config."""
    config, data = _with_assets(checkpoint.config, checkpoint.folder() / "assets")
    _refuse_other_assets(checkpoint, data)
    return config, data


def statistics_path(checkpoint: Checkpoint, data: Any) -> Path:
    return checkpoint.folder() / "assets" / str(data.asset_id) / "norm_stats.json"


def preset(name: str) -> str | None:
    """The preset whose keys the config's transforms take and whose kind of action it gives, or None."""
    with TemporaryDirectory() as no_assets:
        _, data = _with_assets(name, Path(no_assets))
    adds_the_state = any(isinstance(step, transforms.AbsoluteActions) for step in data.data_transforms.outputs)
    kind = Kind.POSITION if adds_the_state or "JOINT_POSITION" in str(data.action_space) else Kind.RATE
    for candidate in presets.every():
        robot = candidate.robot
        if robot.dimensions[robot.joints[0]].kind is kind and _takes(Feed(name, data), robot):
            return candidate.name
    return None


def _takes(feed: Feed, robot: Robot) -> bool:
    images = {camera.key: np.zeros((*camera.sizes[0], 3), np.uint8) for camera in robot.cameras}
    state = {part.key: np.array(part.home, np.float32) for part in robot.state}
    try:
        feed.before_scaling({**images, **state, "prompt": ""})
    except SetupError:
        return False
    return True


def action_tokenizers(name: str) -> list[str]:
    """Where a FAST config takes its action tokenizer from: folders, or names on the Hugging Face hub."""
    model = _train_config(name).model
    if model.model_type != ModelType.PI0_FAST:
        return []
    parameters = inspect.signature(model.fast_model_tokenizer or FASTTokenizer).parameters
    given = {key: each.default for key, each in parameters.items()} | (model.fast_model_tokenizer_kwargs or {})
    return [str(value) for key, value in given.items() if key.endswith("path") and isinstance(value, str | Path)]


def _train_config(name: str) -> Any:
    if is_reference(name):
        if not isinstance(config := imported(name), configs.TrainConfig):
            raise SetupError(
                f"--openpi-config {name} is a {type(config).__name__}, not openpi's TrainConfig. "
                "Give a config's name, or module:attribute of one."
            )
        return config
    try:
        return configs.get_config(name)
    except ValueError as error:
        raise SetupError(f"openpi says: {str(error).strip()} Name the config with --openpi-config.") from error


def _with_assets(name: str, folder: Path) -> tuple[Any, Any]:
    """The fine-tune configs would look in a bucket for statistics that the checkpoint has, and loads in any case."""
    config = _train_config(name)
    tokenizer()  # or openpi would fetch it, and keep it even if it were cut short
    assets = dataclasses.replace(config.data.assets, assets_dir=str(folder))
    config = dataclasses.replace(config, data=dataclasses.replace(config.data, assets=assets))
    try:
        return config, config.data.create(config.assets_dirs, config.model)
    except Exception as error:
        raise SetupError(
            f"openpi cannot set up the config {name} ({one_line(error)}). "
            "Check the config, and the norm_stats.json in the checkpoint's assets."
        ) from error


def _refuse_other_assets(checkpoint: Checkpoint, data: Any) -> None:
    """A checkpoint that has statistics, under another name, is sound. It is the config that does not fit."""
    assets = checkpoint.folder() / "assets"
    found = [str(path.parent.relative_to(assets)) for path in files_below(assets) if path.name == "norm_stats.json"]
    if found and not statistics_path(checkpoint, data).is_file():
        raise SetupError(
            f"The config {checkpoint.config} looks for statistics under the asset id {data.asset_id}, and {assets} "
            f"has them under: {', '.join(found)}. Give --openpi-config the config that it was trained with, "
            "or one whose data.assets.asset_id names the right folder."
        )
