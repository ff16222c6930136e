"""A policy behind its cache. The model loads only if a prediction is missing."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from tempfile import TemporaryDirectory

import numpy as np

from probes.data.episodes import Dataset
from probes.data.states import State
from probes.policies.protocol import CheckpointFacts, Policy, PolicySource, PolicyTraits, release, stacked
from probes.predictions.batches import run_batches
from probes.predictions.requests import WAYS, Request
from probes.support.cache import Cache
from probes.support.errors import NotApplicableError, SetupError
from probes.support.hashing import digest
from probes.support.progress import progress, say


class Predictor:
    def __init__(self, source: PolicySource, cache: Cache, scratch: Cache | None = None) -> None:
        """`scratch` is shared by one run's processes. A policy with no fingerprint keeps its predictions there."""
        self.source = source
        self._cache, self._scratch = cache, scratch
        self._policy: Policy | None = None
        self._first: np.ndarray | None = None  # a chunk, whose shape every other must have
        self._unlocked_turn: ExitStack | None = None  # set from the start of a turn to its first miss

    @cached_property
    def fingerprint(self) -> str | None:
        return self.source.fingerprint()

    @cached_property
    def _store(self) -> Cache:
        if self.fingerprint is not None:
            return self._cache / "predictions" / self.fingerprint
        if self._scratch is None:
            self._temporary = TemporaryDirectory()
            self._scratch = Cache.at(self._temporary.name)
        return self._scratch / "predictions" / digest(self.source.name)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """From this block's first miss to its end other runs wait, so that they need not load the model too.
        A run that misses nothing takes no lock and writes nothing.
        """
        with ExitStack() as self._unlocked_turn:
            try:
                yield
            finally:
                self._unlocked_turn = None

    def _stored(self, key: str) -> bytes | None:
        if (found := self._store.get(key)) is not None or self._unlocked_turn is None:
            return found
        self._unlocked_turn.enter_context(self._store.locked())
        self._unlocked_turn = None
        return self._store.get(key)  # the run that we waited for may have made it

    @property
    def policy(self) -> Policy:
        if self._policy is None:
            say(f"Loading {self.source.name}")
            self._policy = self.source.load()
            if self._store.get("about") is None:  # else it names the engine that made the stored predictions
                self._store_traits(PolicyTraits.of(self._policy, self.source.name))
        return self._policy

    def release(self) -> None:
        if self._policy is not None:
            release(self._policy)
            self._policy = None
            gc.collect()

    @cached_property
    def traits(self) -> PolicyTraits:
        stored = self._stored("about")
        return PolicyTraits.model_validate_json(stored) if stored else PolicyTraits.of(self.policy, self.source.name)

    def checkpoint_facts(self, prompts: list[str], states: Sequence[State] = ()) -> CheckpointFacts:
        if self.source.examine is None:
            raise NotApplicableError("only an openpi or LeRobot checkpoint's files can be examined")
        key = digest("facts", prompts, [(state.inputs.digest, state.recorded) for state in states])
        if stored := self._store.get(key):
            return CheckpointFacts.model_validate_json(stored)
        facts = self.source.examine(prompts, states)
        self._store.put(key, facts.model_dump_json().encode())
        return facts

    def has(self, key: str) -> bool:
        return self._stored(key) is not None

    def predict(self, requests: list[Request], dataset: Dataset | None = None) -> None:
        """Store what is missing, in the order given. `dataset` serves the message if the policy raises."""
        missing = [request for key, request in {r.key: r for r in requests}.items() if not self.has(key)]
        if not missing:
            return
        policy = self.policy
        traits = PolicyTraits.of(policy, self.source.name)
        with progress(f"Predicting with {self.source.name} ({traits.engine})", len(missing)) as advance:
            for way in WAYS:
                if alike := [request for request in missing if request.way == way]:
                    run_batches(policy, traits.noise_shape, alike, partial(self._keep, advance), dataset)

    def _store_traits(self, traits: PolicyTraits) -> None:
        self._store.put("about", traits.model_dump_json().encode())
        self.traits = traits

    def _keep(self, advance: Callable[[int], None], batch: list[Request], actions: np.ndarray) -> None:
        # An engine may fall back on any batch, and the run may be killed after it. A reference goes around the engine.
        traits = PolicyTraits.of(self.policy, self.source.name)
        if batch[0].way != "reference" and traits != self.traits:
            self._store_traits(traits)
        chunk = actions.reshape(-1, *actions.shape[-2:])[0]
        if self._first is None:
            self._first = chunk.copy()
        stacked([self._first, chunk])  # refuses another horizon before it is stored
        for request, draws in zip(batch, actions, strict=True):
            self._store.put_array(request.key, draws)
        advance(len(batch))

    def read(self, key: str) -> np.ndarray:
        """A stored prediction: (draws, steps, dimensions)."""
        if (actions := self._store.get_array(key)) is None:
            raise SetupError(f"{self._store.folder} was cleared during this run. Run the same command again.")
        return actions
