"""The demo's model on LeRobot's keys. It samples a chunk, or regresses one.

Each saved checkpoint is a factory of this module, named `<run>_<step>`.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image

from benchmarks.evidence.bench.demo_simulator import EXTERIOR, STATE, WRIST
from benchmarks.evidence.bench.runs import BUILT
from probes.demo.model import ACTION_SCALE, CHUNK, Inputs, Params, denoise, encode, prepare, sample_chunk
from probes.support.hashing import digest

EXECUTED = 8  # steps


def prepared(obs: Mapping[str, Any]) -> Inputs:
    return prepare(Image.fromarray(obs[EXTERIOR]), Image.fromarray(obs[WRIST]), obs[STATE], obs["prompt"])


@jax.jit
def _regressed(params: Params, inputs: Inputs) -> jax.Array:
    return ACTION_SCALE * denoise(params, encode(params, inputs), jnp.zeros((CHUNK, 8)), 0.0)


class TablePolicy:
    executed = EXECUTED

    def __init__(self, weights: Params) -> None:
        self.params = {name: jnp.asarray(array) for name, array in weights.items() if name != "samples"}
        self.noise_shape = (CHUNK, 8) if weights["samples"] else None

    def infer(self, obs: Mapping[str, Any], *, noise: np.ndarray | None = None) -> dict[str, np.ndarray]:
        if self.noise_shape is None:
            return {"actions": np.array(_regressed(self.params, prepared(obs)))}
        return {"actions": np.array(sample_chunk(self.params, prepared(obs), noise))}


def file_of(checkpoint: str) -> Path:
    return BUILT / "demo" / f"{checkpoint}.npz"


def __getattr__(checkpoint: str) -> Callable[[], TablePolicy]:
    if not (file := file_of(checkpoint)).exists():
        raise AttributeError(checkpoint)

    def load() -> TablePolicy:
        return TablePolicy(dict(np.load(file)))

    load.fingerprint, load.executed = digest(file.read_bytes().hex()), EXECUTED
    return load
