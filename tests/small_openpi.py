"""Small versions of openpi's DROID configs, and checkpoints for them as openpi's training saves them."""

import dataclasses

import jax
import orbax.checkpoint as ocp
from openpi.training import config as configs

from benchmarks.random_openpi import SmallConfig, random_params, write_statistics


def _small(name, **changes):
    config = configs.get_config(name)
    model = SmallConfig(pi05=config.model.pi05, action_horizon=config.model.action_horizon, **changes)
    return dataclasses.replace(config, model=model)


pi05 = _small("pi05_droid")
pi0 = _small("pi0_droid")
finetune = _small("pi05_droid_finetune")
few_tokens = _small("pi05_droid", max_token_len=32)


def save(folder, config=pi05, seed=0, extra=None):
    params = random_params(config.model, seed) | (extra or {})
    with ocp.PyTreeCheckpointer() as checkpointer:
        checkpointer.save(folder / "params", {"params": jax.tree.map(lambda leaf: {"value": leaf}, params)})
    write_statistics(folder, config.model.action_dim)
    return folder
