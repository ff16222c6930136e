"""The staged engine: what `Policy.infer` computes, without its repeated and masked work."""

import queue
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import jax
import numpy as np
from flax import nnx

from probes.policies.devices import device_words
from probes.policies.openpi import stages
from probes.policies.openpi.prefixes import Prefix, Prefixes
from probes.policies.protocol import Observation
from probes.support.errors import SetupError
from probes.support.progress import say

KEPT_IMAGES = 256  # embeddings on each device, 1 MB each at full size

T = TypeVar("T")


@dataclass(frozen=True)
class Tuning:
    """Every batch is filled up to one size, so that an input's rounding does not depend on its company."""

    batch: int
    prompt_step: int  # prompts are padded to a multiple of this
    callers: int  # while one has the device, the others decode, resize and tokenize


# A CPU is already full with one input, and padding would only cost. On a GPU nearly all prompts get one length.
ON_CPU = Tuning(batch=1, prompt_step=32, callers=1)
ON_GPU = Tuning(batch=16, prompt_step=96, callers=4)


@dataclass(frozen=True)
class Programs:
    """The two stages for one architecture. They hold no weights, so its checkpoints share their compilations."""

    embed: Callable[..., Any]
    sample: Callable[..., Any]


_last_programs: dict[str | None, Programs] = {}


def programs_for(graph: Any, architecture: str | None) -> Programs:
    if architecture is None or architecture not in _last_programs:
        _last_programs.clear()

        def embed(*arguments: Any) -> Any:
            return stages.embed(graph, *arguments)

        def sample(*arguments: Any) -> Any:
            return stages.sample(graph, *arguments)

        _last_programs[architecture] = Programs(jax.jit(embed), jax.jit(sample))
    return _last_programs[architecture]


class Replica:
    """The model on one device."""

    def __init__(self, programs: Programs, weights: Any, device: Any, tuning: Tuning) -> None:
        self._weights = jax.device_put(weights, device)
        self._embed, self._sample = programs.embed, programs.sample
        self._embedded: OrderedDict[str, jax.Array] = OrderedDict()
        self.batch, self._prompt_step = tuning.batch, tuning.prompt_step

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
        self._embed_new({image.key: image.pixels for prefix in prefixes for image in prefix.images})
        alike = defaultdict(list)
        for index, prefix in enumerate(prefixes):
            steps = np.flatnonzero(prefix.prompt_mask).max(initial=0) // self._prompt_step + 1
            alike[len(prefix.images), steps * self._prompt_step].append(index)
        # All is dispatched before anything is awaited, so the device never waits for Python.
        running = [
            (batch, self._start([prefixes[index] for index in batch], length, noise[batch]))
            for (_, length), indices in alike.items()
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

    def _start(self, prefixes: list[Prefix], length: int, noise: np.ndarray) -> jax.Array:
        return self._sample(
            self._weights,
            [[self._embedded[image.key] for image in prefix.images] for prefix in prefixes],
            np.stack([prefix.prompt[:length] for prefix in prefixes]),
            np.stack([prefix.prompt_mask[:length] for prefix in prefixes]),
            np.stack([prefix.state for prefix in prefixes]),
            noise,
        )

    def _batches(self, items: list[T]) -> Iterator[list[T]]:
        """The last is filled up with repeats."""
        for start in range(0, len(items), self.batch):
            batch = items[start : start + self.batch]
            yield batch + batch[-1:] * (self.batch - len(batch))


class Engine:
    """Wraps a loaded openpi `Policy` whose model is `Pi0`. `infer` stays openpi's own."""

    engine = "staged"

    def __init__(
        self, policy: Any, feed: Callable[[Observation], Observation] = dict, architecture: str | None = None
    ) -> None:
        """Policies with equal `architecture` differ only in their weights."""
        self._policy, self._feed = policy, feed
        self._prefixes = Prefixes(policy._input_transform.transforms)
        self.noise_shape = (policy._model.action_horizon, policy._model.action_dim)
        self.device = device_words()
        graph, weights = nnx.split(policy._model)
        programs = programs_for(graph, architecture)
        tuning = ON_CPU if jax.default_backend() == "cpu" else ON_GPU
        self.replicas = [Replica(programs, weights, device, tuning) for device in jax.local_devices()]
        self._idle: queue.LifoQueue[Replica] = queue.LifoQueue()  # so that a repeat stays on its device
        for replica in self.replicas:
            self._idle.put(replica)
        self.concurrency = len(self.replicas) * tuning.callers
        self.smallest_batch = tuning.batch

    def infer(self, obs: Observation, *, noise: np.ndarray | None = None) -> dict[str, Any]:
        return self._policy.infer(self._feed(obs), noise=noise)

    def infer_batch(self, observations: Sequence[Observation], noise: np.ndarray) -> np.ndarray:
        prefixes = [self._prefixes.of(self._feed(each)) for each in observations]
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
