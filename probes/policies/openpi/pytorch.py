"""What openpi's PyTorch checkpoints need beyond its JAX ones."""

from collections import defaultdict
from functools import partial
from importlib import import_module
from typing import Any
from unittest import mock

import safetensors.torch
import torch

from probes.policies.imports import source_of
from probes.policies.openpi.checkpoint import Checkpoint
from probes.policies.openpi.files import SAFETENSORS
from probes.support.errors import SetupError, one_line


def dropped_weights(checkpoint: Checkpoint, config: Any) -> list[str]:
    """Those that the config's model has no place for. A place that stays empty is a broken set-up, as in JAX."""
    _require_patch()
    path = checkpoint.folder() / SAFETENSORS
    try:
        with safetensors.safe_open(path, "pt") as file:
            stored = set(file.keys())
    except Exception as error:
        raise SetupError(f"{path} is not a whole safetensors file ({one_line(error)}). Copy it again.") from error
    places = _places(checkpoint, config)
    if missing := sorted(min(names) for names in places if not names & stored):
        raise SetupError(
            f"{path} lacks {len(missing)} of the weights that the config {checkpoint.config} needs: "
            f"{', '.join(missing[:4])}. Give --openpi-config the config that it was trained or converted with."
        )
    return sorted(stored.difference(*places))


def skip_compiling_on_a_cpu(policy: Any) -> None:
    """openpi wraps its sampler in `torch.compile`, which on a CPU needs a C++ compiler and a long first call."""
    if str(policy._pytorch_device) == "cpu":
        policy._sample_actions = partial(type(policy._model).sample_actions, policy._model)


def _places(checkpoint: Checkpoint, config: Any) -> list[set[str]]:
    """Each weight's names, from a model that takes no memory. A tied weight has several, and is saved under one."""
    try:
        with torch.device("meta"), mock.patch.object(safetensors.torch, "load_model"):
            model = config.model.load_pytorch(config, str(checkpoint.folder() / SAFETENSORS))
    except Exception as error:
        raise SetupError(
            f"openpi cannot build a PyTorch model from the config {checkpoint.config} ({one_line(error)}). "
            "It has one for π0 and π0.5 only. Check --openpi-config."
        ) from error
    names = defaultdict(set)
    for name, weight in model.state_dict(keep_vars=True).items():
        names[id(weight)].add(name)
    return list(names.values())


def _require_patch() -> None:
    """By openpi's own check, which it makes only after building the whole model."""
    try:
        check = import_module("transformers.models.siglip.check")
    except ImportError:
        patch = source_of("openpi") / "models_pytorch" / "transformers_replace"
        raise SetupError(
            "A PyTorch checkpoint needs openpi's patch of transformers, which is not applied here. As openpi's "
            f"README says, run `cp -r {patch}/* {source_of('transformers')}/`. Under uv that changes uv's cached "
            "copy too, until `uv cache clean transformers`."
        ) from None
    if not check.check_whether_transformers_replace_is_installed_correctly():
        raise SetupError(
            f"openpi's patch of transformers is not for the installed {import_module('transformers').__version__}. "
            "Install the version that openpi's README names, and copy the patch over it again."
        )
