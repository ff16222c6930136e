"""A checkpoint loaded, or examined, with openpi's own functions and transforms."""

import dataclasses
import inspect
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax import nnx, traverse_util
from openpi import transforms
from openpi.models import model as models
from openpi.models.pi0 import Pi0
from openpi.models.tokenizer import FASTTokenizer
from openpi.policies import policy_config
from openpi.training import config as configs

from probes.policies.devices import device_words
from probes.policies.imports import imported, is_reference
from probes.policies.openpi.checkpoint import Checkpoint
from probes.policies.openpi.downloads import tokenizer
from probes.policies.openpi.engine import Engine
from probes.policies.openpi.files import files_below
from probes.policies.protocol import CheckpointFacts, Observation, Policy
from probes.robots.droid import JOINTS
from probes.support.cache import Cache
from probes.support.errors import BrokenPolicyError, SetupError, one_line


class Stock:
    """openpi's `Policy`, one call a chunk."""

    engine = "Policy.infer"

    def __init__(self, policy: Any, model_config: Any) -> None:
        self._policy = policy
        self.device = str(policy._pytorch_device) if policy._is_pytorch_model else device_words()
        # FAST decodes tokens, and rejects noise.
        takes_noise = model_config.model_type != models.ModelType.PI0_FAST
        self.noise_shape = (model_config.action_horizon, model_config.action_dim) if takes_noise else None

    def infer(self, obs: Observation, *, noise: np.ndarray | None = None) -> dict[str, Any]:
        return self._policy.infer(obs, noise=noise)


def load(checkpoint: Checkpoint, cache: Cache, *, engine: bool) -> Policy:
    folder = checkpoint.folder()
    config, data = _configured(checkpoint, folder)
    if not (statistics := _statistics_path(folder, data)).is_file():
        raise BrokenPolicyError(f"The checkpoint has no statistics: {statistics} is missing.")
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str((cache / "compiled").folder))
    try:
        policy = policy_config.create_trained_policy(config, folder)
    except Exception as error:
        raise SetupError(
            f"openpi cannot load {folder} with the config {checkpoint.config} ({one_line(error)}). "
            "Check --openpi-config, that the checkpoint is whole, and that the device has memory free."
        ) from error
    return Engine(policy) if engine and type(policy._model) is Pi0 else Stock(policy, config.model)


def _configured(checkpoint: Checkpoint, folder: Path) -> tuple[Any, Any]:
    """The training config and its data config."""
    config = _train_config(checkpoint.config)
    tokenizer()  # or openpi would fetch it, and keep it even if it were cut short
    # The fine-tune configs look in a bucket for statistics that the checkpoint has, and loads in any case.
    assets = dataclasses.replace(config.data.assets, assets_dir=str(folder / "assets"))
    config = dataclasses.replace(config, data=dataclasses.replace(config.data, assets=assets))
    _refuse_positions(checkpoint, "JOINT_POSITION" in str(getattr(config.data, "action_space", "")))
    try:
        data = config.data.create(config.assets_dirs, config.model)
    except Exception as error:
        raise SetupError(
            f"openpi cannot set up the config {checkpoint.config} with {folder / 'assets'} ({one_line(error)})."
        ) from error
    _refuse_positions(checkpoint, any(isinstance(t, transforms.AbsoluteActions) for t in data.data_transforms.outputs))
    _refuse_other_assets(checkpoint, folder, data)
    return config, data


def action_tokenizers(name: str) -> list[str]:
    """Where a FAST config takes its action tokenizer from: folders, or names on the Hugging Face hub."""
    model = _train_config(name).model
    if model.model_type != models.ModelType.PI0_FAST:
        return []
    parameters = inspect.signature(model.fast_model_tokenizer or FASTTokenizer).parameters
    given = {key: each.default for key, each in parameters.items()} | (model.fast_model_tokenizer_kwargs or {})
    return [str(value) for key, value in given.items() if key.endswith("path") and isinstance(value, str | Path)]


def _train_config(name: str) -> Any:
    if is_reference(name):
        if not isinstance(config := imported(name), configs.TrainConfig):
            raise SetupError(f"--openpi-config {name} is a {type(config).__name__}, not openpi's TrainConfig.")
        return config
    try:
        return configs.get_config(name)
    except ValueError as error:
        raise SetupError(f"openpi says: {str(error).strip()} Name the config with --openpi-config.") from error


def _refuse_positions(checkpoint: Checkpoint, gives_positions: bool) -> None:
    if gives_positions:
        raise SetupError(
            f"The config {checkpoint.config} gives joint positions, and the study compares joint velocities. "
            "Use a velocity config, such as pi05_droid or pi05_droid_finetune."
        )


def _refuse_other_assets(checkpoint: Checkpoint, folder: Path, data: Any) -> None:
    """A checkpoint that has statistics, under another name, is sound. It is the config that does not fit."""
    assets = folder / "assets"
    found = [str(path.parent.relative_to(assets)) for path in files_below(assets) if path.name == "norm_stats.json"]
    if found and not _statistics_path(folder, data).is_file():
        raise SetupError(
            f"The config {checkpoint.config} looks for statistics under the asset id {data.asset_id}, and {assets} "
            f"has them under: {', '.join(found)}. Give --openpi-config the config that it was trained with, "
            "or one whose data.assets.asset_id names the right folder."
        )


def _statistics_path(folder: Path, data: Any) -> Path:
    return folder / "assets" / str(data.asset_id) / "norm_stats.json"


def examine(checkpoint: Checkpoint, prompts: list[str]) -> CheckpointFacts:
    folder = checkpoint.folder()
    config, data = _configured(checkpoint, folder)
    path = _statistics_path(folder, data)
    return CheckpointFacts(
        statistics=json.loads(path.read_bytes())["norm_stats"] if path.is_file() else None,
        statistics_path=str(path.relative_to(folder)),
        dropped_weights=_dropped_weights(folder / "params", config.model) if (folder / "params").is_dir() else [],
        cut_prompts=[prompt for prompt in prompts if _is_cut(prompt, data)],
    )


def _dropped_weights(params: Path, model_config: Any) -> list[str]:
    """Loading discards, in silence, whatever the config's model has no place for."""
    try:
        with ocp.PyTreeCheckpointer() as checkpointer:
            stored = checkpointer.metadata(params)["params"]
    except Exception as error:
        raise SetupError(f"{params} is not a whole Orbax checkpoint ({one_line(error)}). Copy it again.") from error
    expected = nnx.state(nnx.eval_shape(model_config.create, jax.random.key(0))).to_pure_dict()
    stored_names, expected_names = (
        {"/".join(map(str, path)).removesuffix("/value") for path in traverse_util.flatten_dict(tree)}
        for tree in (stored, expected)
    )
    return sorted(stored_names - expected_names)


def _is_cut(prompt: str, data: Any) -> bool:
    """The tokens are full, with the state at its longest: pi0.5 reads it as text after the prompt."""
    tokenizers = (transforms.TokenizePrompt, transforms.TokenizeFASTInputs)
    return any(
        transform({"prompt": prompt, "state": np.ones(JOINTS + 1)})["tokenized_prompt_mask"].all()
        for transform in data.model_transforms.inputs
        if isinstance(transform, tokenizers)
    )
