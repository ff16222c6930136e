"""Many predictions at once, by the fastest way that gives this checkpoint's own actions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from probes.policies.fallback import Fallbacks, Input, Passes
from probes.policies.lerobot.loading import Model
from probes.policies.lerobot.passes import fastest_first
from probes.policies.lerobot.policy import LeRobotPolicy
from probes.policies.protocol import Observation
from probes.support.hashing import digest

_WITHOUT_LANGUAGE = ("ACTPolicy", "DiffusionPolicy")
_HELD_STEPS = 256  # of history, in the observations of one call


class Engine(LeRobotPolicy):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        is_stock = all(type(p).__module__.startswith("lerobot.") for p in (model.network, *model.preprocessor.steps))
        self._reads_prompt = not (is_stock and type(model.network).__name__ in _WITHOUT_LANGUAGE)
        ways = fastest_first(self, reads_prompt=self._reads_prompt)
        self.fallbacks = Fallbacks(model.checkpoint.name, ways, self.rounding, torch.OutOfMemoryError)
        self.largest_batch = max(1, _HELD_STEPS // self.history)
        self.smallest_batch = min(self.passes.padded_to, self.largest_batch)

    @property
    def passes(self) -> Passes:
        return self.fallbacks.passes

    @property
    def how(self) -> str:
        return self.passes.name

    def infer_batch(self, observations: Sequence[Observation], noise: Any) -> np.ndarray:
        keys = []
        by_shapes: dict[object, dict[str, Input]] = defaultdict(dict)
        for obs, draws in zip(observations, noise, strict=True):
            self.check(obs, draws[0])
            arrays = [np.asarray(obs[column.name]) for column in self.model.inputs]
            given = Input(obs, list(draws) if self.noise_shape else [None])
            keys.append(digest(arrays, obs.get("prompt") if self._reads_prompt else None, given.draws))
            by_shapes[tuple(array.shape for array in arrays)][keys[-1]] = given
        chunks: dict[str, np.ndarray] = {}
        for alike in by_shapes.values():
            chunks.update(zip(alike, self.fallbacks.run(list(alike.values())), strict=True))
        actions = np.array([chunks[key] for key in keys])
        return actions if self.noise_shape else actions.repeat(len(noise[0]), axis=1)
