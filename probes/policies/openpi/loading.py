"""A checkpoint loaded with openpi's own functions and transforms."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from openpi.models.model import ModelType
from openpi.models.pi0 import Pi0
from openpi.policies import policy_config

from probes.policies.devices import device_words
from probes.policies.openpi import pytorch
from probes.policies.openpi.checkpoint import Checkpoint
from probes.policies.openpi.configs import configured, statistics_path
from probes.policies.openpi.engine import Engine
from probes.policies.openpi.feeding import Feed
from probes.policies.openpi.files import is_pytorch
from probes.policies.openpi.torch_engine import TorchEngine
from probes.policies.protocol import Observation, Policy
from probes.support.cache import Cache
from probes.support.errors import BrokenPolicyError, SetupError, one_line


class Stock:
    """openpi's `Policy`, one call a chunk."""

    engine = "Policy.infer"

    def __init__(self, policy: Any, model_config: Any, feed: Callable[[Observation], Observation]) -> None:
        self._policy, self._feed = policy, feed
        self.device = str(policy._pytorch_device) if policy._is_pytorch_model else device_words()
        # FAST decodes tokens, and rejects noise.
        takes_noise = model_config.model_type != ModelType.PI0_FAST
        self.noise_shape = (model_config.action_horizon, model_config.action_dim) if takes_noise else None

    def infer(self, obs: Observation, *, noise: np.ndarray | None = None) -> dict[str, Any]:
        """JAX would cast the noise to float32 itself, and PyTorch does not."""
        return self._policy.infer(self._feed(obs), noise=None if noise is None else np.array(noise, np.float32))


def load(checkpoint: Checkpoint, cache: Cache, *, engine: bool) -> Policy:
    folder = checkpoint.folder()
    config, data = configured(checkpoint)
    if not (statistics := statistics_path(checkpoint, data)).is_file():
        raise BrokenPolicyError(
            f"The checkpoint has no statistics: {statistics} is missing. "
            "Copy the whole checkpoint, with its assets folder."
        )
    if is_pytorch(folder) and (dropped := pytorch.dropped_weights(checkpoint, config)):
        raise BrokenPolicyError(
            f"openpi will not load {folder}: the config {checkpoint.config} has no place for {len(dropped)} of its "
            f"weights, such as {dropped[0]}. Give --openpi-config the config that it was trained with."
        )
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str((cache / "compiled").folder))
    try:
        policy = policy_config.create_trained_policy(config, folder)
    except Exception as error:
        raise SetupError(
            f"openpi cannot load {folder} with the config {checkpoint.config} ({one_line(error)}). "
            "Check --openpi-config, that the checkpoint is whole, and that the device has memory free."
        ) from error
    if is_pytorch(folder):
        pytorch.skip_compiling_on_a_cpu(policy)
    feed = Feed(checkpoint.config, data)
    if engine and type(policy._model) is Pi0:
        return Engine(policy, feed, f"{id(type(config.model))} {config.model!r}")
    if engine and type(policy._model).__name__ == "PI0Pytorch":
        return TorchEngine(policy, feed)
    return Stock(policy, config.model, feed)
