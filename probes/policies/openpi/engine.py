"""The staged engine: what `Policy.infer` computes, without its repeated and masked work."""

import queue
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import jax
import numpy as np
from flax import nnx
from openpi.models.model import IMAGE_KEYS

from probes.policies.devices import device_words
from probes.policies.openpi import stages
from probes.policies.protocol import Observation
from probes.support.errors import SetupError
from probes.support.hashing import digest
from probes.support.progress import say

GPU_BATCH = 16
PROMPT_STEP = 32  # prompts are padded to a multiple of this, so that few shapes are compiled
KEPT_IMAGES = 256  # embeddings on each device, 1 MB each at full size

T = TypeVar("T")


@dataclass(frozen=True)
class Prefix:
    """One observation after openpi's transforms, without masked cameras and most of the padding."""

    images: list[tuple[str, np.ndarray]]  # with their digests
    prompt: np.ndarray
    prompt_mask: np.ndarray
    state: np.ndarray

    @classmethod
    def of(cls, inputs: dict[str, Any]) -> "Prefix":
        images = [np.asarray(inputs["image"][key]) for key in IMAGE_KEYS if inputs["image_mask"].get(key, True)]
        mask = inputs["tokenized_prompt_mask"]
        length = PROMPT_STEP * (np.flatnonzero(mask).max(initial=0) // PROMPT_STEP + 1)
        return cls(
            [(digest(image), image) for image in images],
            inputs["tokenized_prompt"][:length].astype(np.int32),
            mask[:length],
            np.asarray(inputs["state"], np.float32),
        )


class Replica:
    """The model on one device."""

    def __init__(self, graph: Any, weights: Any, device: Any) -> None:
        self._weights = jax.device_put(weights, device)
        self._embed = jax.jit(partial(stages.embed, graph))
        self._sample = jax.jit(partial(stages.sample, graph))
        self._embedded: OrderedDict[str, jax.Array] = OrderedDict()
        # A CPU is already full with one input, and padding a batch would only cost.
        self.batch = 1 if device.platform == "cpu" else GPU_BATCH

    def run(self, prefixes: list[Prefix], noise: np.ndarray) -> list[np.ndarray]:
        while True:
            try:
                return self._run(prefixes, noise)
            except (jax.errors.JaxRuntimeError, ValueError) as error:
                if "RESOURCE_EXHAUSTED" not in str(error):
                    raise
                if self.batch == 1:
                    raise SetupError(
                        "The device has no memory for even one input. Free some, and run again."
                    ) from error
            self._embedded.clear()
            self.batch //= 2
            say(f"Out of memory: going on in batches of {self.batch}")

    def _run(self, prefixes: list[Prefix], noise: np.ndarray) -> list[np.ndarray]:
        self._embed_new({key: image for prefix in prefixes for key, image in prefix.images})
        alike = defaultdict(list)
        for index, prefix in enumerate(prefixes):
            alike[len(prefix.images), len(prefix.prompt)].append(index)
        # All is dispatched before anything is awaited, so the device never waits for Python.
        running = [
            (batch, self._start([prefixes[index] for index in batch], noise[batch]))
            for indices in alike.values()
            for batch in self._batches(indices)
        ]
        done = {i: row for batch, rows in running for i, row in zip(batch, np.asarray(rows), strict=True)}
        while len(self._embedded) > KEPT_IMAGES:
            self._embedded.popitem(last=False)
        return [done[index] for index in range(len(prefixes))]

    def _embed_new(self, images: dict[str, np.ndarray]) -> None:
        for keys in self._batches([key for key in images if key not in self._embedded]):
            tokens = self._embed(self._weights, np.stack([images[key] for key in keys]))
            self._embedded.update(zip(keys, tokens, strict=True))
        for key in images:
            self._embedded.move_to_end(key)

    def _start(self, prefixes: list[Prefix], noise: np.ndarray) -> jax.Array:
        return self._sample(
            self._weights,
            [[self._embedded[key] for key, _ in prefix.images] for prefix in prefixes],
            np.stack([prefix.prompt for prefix in prefixes]),
            np.stack([prefix.prompt_mask for prefix in prefixes]),
            np.stack([prefix.state for prefix in prefixes]),
            noise,
        )

    def _batches(self, items: list[T]) -> Iterator[list[T]]:
        """Of two sizes only: full ones, then quarters, the last filled up with repeats."""
        while items:
            size = self.batch if len(items) >= self.batch else max(1, self.batch // 4)
            batch, items = items[:size], items[size:]
            yield batch + batch[-1:] * (size - len(batch))


class Engine:
    """Wraps a loaded openpi `Policy` whose model is `Pi0`. `infer` stays openpi's own."""

    engine = "staged"

    def __init__(self, policy: Any) -> None:
        self._policy = policy
        self.infer = policy.infer
        self.noise_shape = (policy._model.action_horizon, policy._model.action_dim)
        self.device = device_words()
        graph, weights = nnx.split(policy._model)
        self.replicas = [Replica(graph, weights, device) for device in jax.local_devices()]
        self._idle: queue.SimpleQueue[Replica] = queue.SimpleQueue()
        for replica in self.replicas:
            self._idle.put(replica)
        # While one caller has a device, the others decode, resize and tokenize.
        on_cpu = jax.default_backend() == "cpu"
        self.concurrency = len(self.replicas) * (1 if on_cpu else 4)

    def infer_batch(self, observations: Sequence[Observation], noise: np.ndarray) -> np.ndarray:
        prefixes = [Prefix.of(self._policy._input_transform(dict(each))) for each in observations]
        replica = self._idle.get()
        try:
            sampled = replica.run(prefixes, noise.astype(np.float32))
        finally:
            self._idle.put(replica)
        return np.array(
            [[self._actions(p.state, chunk) for chunk in draws] for p, draws in zip(prefixes, sampled, strict=True)]
        )

    def _actions(self, state: np.ndarray, chunk: np.ndarray) -> np.ndarray:
        return self._policy._output_transform({"state": state.copy(), "actions": chunk.copy()})["actions"]
