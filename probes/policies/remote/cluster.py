"""`--ray`: one model on each GPU of a cluster, behind the interface of a single policy."""

import dataclasses
import queue
import shutil
import sys
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from probes.policies.imports import is_reference, source_of
from probes.policies.openpi.files import python_files
from probes.policies.protocol import Observation, PolicySource, PolicyTraits, infer, infer_many
from probes.policies.remote.placement import start_workers
from probes.policies.specs import family_named, open_source
from probes.support.cache import Cache
from probes.support.errors import BrokenPolicyError, SetupError, one_line, require
from probes.support.progress import say

_PIECE = 64 << 20


def on_cluster(source: PolicySource, address: str, *, engine: bool, families: str) -> PolicySource:
    """The same source, loaded by each worker. `families` is the module that registers those which `specs` lacks."""
    if family_named(source.kind).is_remote:
        raise SetupError(
            f"--ray loads the policy on each worker, and {source.spec} is a server. "
            "Leave out --ray, or give the checkpoint itself."
        )
    return dataclasses.replace(source, load=lambda: Cluster(source, address, engine, families))


class Worker:
    """Runs on the cluster. It shares no disk with the caller, so it is sent the files that it needs."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="policy-probes-"))
        sys.path.insert(0, str(self._folder / "code"))

    def ready(self) -> None:
        """Returns once the cluster has started this worker."""

    def receive(self, name: str, piece: bytes) -> None:
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self._folder / name).open("ab") as file:
            file.write(piece)

    def register_families(self, module: str) -> None:
        import_module(module)

    def load(self, spec: str, config: str | None, engine: bool, is_trusted: bool) -> tuple[PolicyTraits, str | None]:
        checkpoint = self._folder / "checkpoint"
        try:
            here = str(checkpoint) if checkpoint.exists() else spec
            source = open_source(here, config, Cache.at(), engine=engine, trust_remote_code=is_trusted)
            fingerprint, self._policy = source.fingerprint(), source.load()
        finally:
            shutil.rmtree(checkpoint, ignore_errors=True)
        return PolicyTraits.of(self._policy, source.name), fingerprint

    def infer(self, observation: Observation, noise: np.ndarray | None) -> dict[str, Any]:
        return {"actions": infer(self._policy, observation, noise)}

    def infer_batch(self, observations: Sequence[Observation], noise: np.ndarray) -> tuple[np.ndarray, str]:
        """The actions, and the engine that made them, which may have fallen back since it was loaded."""
        actions = infer_many(self._policy, observations, noise)  # type: ignore[arg-type]
        return actions, PolicyTraits.of(self._policy, "").engine


class Cluster:
    def __init__(self, source: PolicySource, address: str, engine: bool, families: str) -> None:
        self._ray = require("ray", "ray")
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()  # so that a repeat stays on its worker
        try:
            self._ray.init(address=address, logging_level="ERROR", log_to_driver=False)
            self._workers = start_workers(self._ray, Worker)
            self._ray.get([worker.register_families.remote(families) for worker in self._workers])
            traits = self._load(source, engine)
        except Exception as error:
            self.close()
            cause = getattr(error, "cause", error)  # what a worker raised
            if isinstance(cause, SetupError | BrokenPolicyError):
                raise cause from error
            raise SetupError(
                f"The Ray cluster at {address} cannot be used ({one_line(cause)}). "
                "Check it with `ray status`, or leave out --ray."
            ) from error
        for worker in self._workers:
            self._idle.put(worker)
        self.concurrency = len(self._workers)
        self.noise_shape, self.batched = traits[0].noise_shape, traits[0].batched
        self.history = traits[0].history
        self._loaded_engine, self._used_engines = traits[0].engine, set[str]()
        self.device = ", ".join(sorted({about.device for about in traits}))

    @property
    def engine(self) -> str:
        """Every engine that has made predictions. Each worker falls back by itself."""
        engines = " and ".join(sorted(self._used_engines)) or self._loaded_engine
        return f"{engines}, on {self.concurrency} Ray workers"

    def _load(self, source: PolicySource, engine: bool) -> list[PolicyTraits]:
        for name, path in _files(source).items():
            with path.open("rb") as file:
                for _ in range(path.stat().st_size // _PIECE + 1):
                    piece = self._ray.put(file.read(_PIECE))
                    self._ray.get([worker.receive.remote(name, piece) for worker in self._workers])
        arguments = (source.spec, source.config, engine, source.is_trusted)
        loaded = self._ray.get([worker.load.remote(*arguments) for worker in self._workers])
        if any(fingerprint != source.fingerprint() for _, fingerprint in loaded):
            raise SetupError(
                "A Ray worker has other code, libraries or weights than this machine. Install the same versions on all."
            )
        return [about for about, _ in loaded]

    def infer(self, obs: Observation, *, noise: np.ndarray | None = None) -> dict[str, Any]:
        return self._call("infer", obs, noise)

    def infer_batch(self, observations: Sequence[Observation], noise: np.ndarray) -> np.ndarray:
        actions, engine = self._call("infer_batch", observations, noise)
        if engine != self._loaded_engine and engine not in self._used_engines:
            say(f"A Ray worker cannot run {self._loaded_engine}; a run without --ray says why. Its engine is: {engine}")
        self._used_engines.add(engine)
        return actions

    def _call(self, method: str, *arguments: Any) -> Any:
        while (worker := self._idle.get()) is not None:
            try:
                result = self._ray.get(getattr(worker, method).remote(*arguments))
            except self._ray.exceptions.RayTaskError as error:
                self._idle.put(worker)
                raise error.cause from None
            except self._ray.exceptions.RayError:
                self._lose(worker)
            else:
                self._idle.put(worker)
                return result
        self._idle.put(None)  # for the next caller that waits
        raise SetupError("Every Ray worker was lost. Run the same command again: it goes on where it stopped.")

    def _lose(self, worker: Any) -> None:
        self._workers.remove(worker)
        say(f"A Ray worker was lost, and its batch is done again; {len(self._workers)} left")
        if not self._workers:
            self._idle.put(None)

    def close(self) -> None:
        self._ray.shutdown()


def _files(source: PolicySource) -> dict[str, Path]:
    """A local checkpoint, and the Python source of the user's factory or config."""
    family = family_named(source.kind)
    files = {}
    if family.files and "://" not in source.spec:
        for path in family.files(Path(source.spec)):
            files[f"checkpoint/{path.relative_to(source.spec)}"] = path
    reference = family.code(source)
    if reference and is_reference(reference):
        root = source_of(reference)
        if root.is_relative_to(Path.cwd()):
            for path in python_files(root):
                files[f"code/{path.relative_to(root.parent)}"] = path
    return files
