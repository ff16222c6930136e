"""From `--policy` to a Subject."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from probes.cache import Cache
from probes.errors import SetupError
from probes.hashing import digest
from probes.policies import openpi
from probes.policies.devices import share_the_gpu
from probes.policies.imports import imported, is_reference, made_by
from probes.policies.protocol import Policy, Subject


def is_checkpoint(spec: str) -> bool:
    if spec.partition(":")[0] in ("demo", "ws", "wss"):
        return False
    return not is_reference(spec) or Path(spec).exists()


def open_subject(spec: str, config: str | None, cache: Cache, *, engine: bool = True) -> Subject:
    share_the_gpu()
    if is_checkpoint(spec):
        return openpi.subject(spec, config, cache, engine=engine)
    if spec.startswith(("ws://", "wss://")):
        from probes.policies import client

        return client.subject(spec)
    return _demo(spec, cache) if spec.partition(":")[0] == "demo" else _own(spec)


def open_subjects(specs: Sequence[str], configs: Sequence[str], cache: Cache, *, engine: bool) -> list[Subject]:
    """With distinct names. A config is given once for all, once a policy, or once a checkpoint."""
    checkpoints = [index for index, spec in enumerate(specs) if is_checkpoint(spec)]
    if configs and not checkpoints:
        raise SetupError("--openpi-config is for an openpi checkpoint, and no --policy is one.")
    if len(configs) not in (0, 1, len(specs), len(checkpoints)):
        raise SetupError(f"Give --openpi-config once, or once a policy; not {len(configs)} times for {len(specs)}.")
    places = range(len(specs)) if len(configs) == len(specs) else checkpoints
    config_at = dict(zip(places, list(configs) * len(specs), strict=False))
    subjects, seen = [], Counter[str]()
    for index, spec in enumerate(specs):
        subject = open_subject(spec, config_at.get(index), cache, engine=engine)
        seen[subject.name] += 1
        number = f"#{seen[subject.name]}" if seen[subject.name] > 1 else ""
        subjects.append(dataclasses.replace(subject, name=subject.name + number))
    return subjects


def _demo(spec: str, cache: Cache) -> Subject:
    from probes.demo import Recipe, load_policy

    recipe = Recipe.parse(spec.partition(":")[2])
    return Subject(spec, "demo", spec, lambda: load_policy(recipe, cache), lambda: recipe.fingerprint)


def _own(spec: str) -> Subject:
    def load() -> Policy:
        policy = made_by(spec)
        if not hasattr(policy, "infer"):
            raise SetupError(f"{spec}() returned a {type(policy).__name__}, which has no infer(obs, *, noise=None).")
        return policy

    def fingerprint() -> str | None:
        declared = getattr(imported(spec), "fingerprint", None)
        if declared is not None and not isinstance(declared, str):
            raise SetupError(f"{spec}.fingerprint must be a string, not a {type(declared).__name__}.")
        return digest(spec, declared) if declared else None

    return Subject(spec, "own", spec, load, fingerprint)
