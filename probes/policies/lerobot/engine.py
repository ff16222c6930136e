"""Many predictions at once. Rows that must come out equal run once, and so do equal images."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from probes.policies.lerobot.encoders import sharing_images
from probes.policies.lerobot.loading import Model
from probes.policies.lerobot.policy import LeRobotPolicy
from probes.policies.lerobot.randomness import Noise
from probes.policies.protocol import Observation
from probes.support.hashing import digest

Row = tuple[Observation, Noise]

_ROWS = 64  # in a pass, at first
_WITHOUT_LANGUAGE = ("ACTPolicy", "DiffusionPolicy")


class Engine(LeRobotPolicy):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._rows = 1 if self.trial.drew_otherwise else _ROWS
        self.engine = "batched" if self._rows > 1 else "one at a time, each with its own seed"
        is_stock = all(type(p).__module__.startswith("lerobot.") for p in (model.network, *model.preprocessor.steps))
        self._reads_prompt = not (is_stock and type(model.network).__name__ in _WITHOUT_LANGUAGE)

    def infer_batch(self, observations: Sequence[Observation], noise: Any) -> np.ndarray:
        by_shapes: dict[object, dict[str, Row]] = defaultdict(dict)
        keys = []
        for obs, draws in zip(observations, noise, strict=True):
            self.check(obs, draws[0])
            arrays = [np.asarray(obs[column.name]) for column in self.model.inputs]
            content = digest(arrays, obs.get("prompt") if self._reads_prompt else None)
            rows = [(obs, draw if self.noise_shape else None) for draw in draws]
            keys.append([digest(content, draw) for _, draw in rows])
            by_shapes[tuple(array.shape for array in arrays)].update(zip(keys[-1], rows, strict=True))
        chunks: dict[str, np.ndarray] = {}
        with sharing_images(self.model.network):
            for alike in by_shapes.values():
                chunks.update(zip(alike, self._in_passes(list(alike.values())), strict=True))
        return np.array([[chunks[key] for key in draws] for draws in keys])

    def _in_passes(self, rows: list[Row]) -> list[np.ndarray]:
        chunks: list[np.ndarray] = []
        while some := rows[len(chunks) : len(chunks) + self._rows]:
            try:
                done = self.run([obs for obs, _ in some], [noise for _, noise in some])
            except Exception as error:  # out of memory, or a type that takes no batches
                if len(some) == 1:
                    raise
                self._rows = len(some) // 2 if isinstance(error, torch.OutOfMemoryError) else 1
                continue
            if done.drew_otherwise and len(some) > 1:
                self._rows = 1
            else:
                chunks.extend(done.actions)
        return chunks
