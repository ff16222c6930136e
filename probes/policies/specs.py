"""From `--policy` to a PolicySource."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from probes.policies.devices import share_the_gpu
from probes.policies.imports import imported, is_reference, made_by
from probes.policies.lerobot import source as lerobot
from probes.policies.openpi import downloads
from probes.policies.openpi.source import checkpoint_source
from probes.policies.protocol import Policy, PolicySource
from probes.support.cache import Cache
from probes.support.errors import BrokenPolicyError, SetupError
from probes.support.hashing import digest

# Policies that come with the product, as `name` or `name:variant`. `session` adds the demo's.
BUILT_IN: dict[str, Callable[[str, Cache], PolicySource]] = {}


def is_checkpoint(spec: str) -> bool:
    if spec.partition(":")[0] in (*BUILT_IN, "ws", "wss"):
        return False
    return not is_reference(spec) or Path(spec).exists()


def open_source(spec: str, config: str | None, cache: Cache, *, engine: bool = True) -> PolicySource:
    share_the_gpu()
    if is_checkpoint(spec) and lerobot.is_lerobot(spec):
        return lerobot.checkpoint_source(spec, cache, engine=engine)
    if is_checkpoint(spec):
        return checkpoint_source(spec, config, cache, engine=engine)
    if spec.startswith(("ws://", "wss://")):
        from probes.policies.remote import client

        return client.server_source(spec)
    name = spec.partition(":")[0]
    return BUILT_IN[name](spec, cache) if name in BUILT_IN else _from_factory(spec)


def open_sources(
    specs: Sequence[str], configs: Sequence[str], cache: Cache, *, engine: bool, sweep: bool = False
) -> list[PolicySource]:
    """With distinct names. For a `sweep`, a training run gives all its steps, and one that fails to open is kept."""
    sources, seen = [], Counter[str]()
    for given, config in zip(specs, _configs_of(specs, configs), strict=True):
        for spec in _steps(given) if sweep else [given]:
            opening = partial(open_source, spec, config, cache, engine=engine)
            source = _whatever_its_state(spec, opening) if sweep else opening()
            seen[source.name] += 1
            number = f"#{seen[source.name]}" if seen[source.name] > 1 else ""
            sources.append(dataclasses.replace(source, name=source.name + number))
    return sources


def _configs_of(specs: Sequence[str], configs: Sequence[str]) -> list[str | None]:
    """A config is given once for all, once a policy, or once an openpi checkpoint."""
    checkpoints = [index for index, spec in enumerate(specs) if is_checkpoint(spec) and not lerobot.is_lerobot(spec)]
    if configs and not checkpoints:
        raise SetupError(
            "--openpi-config is for an openpi checkpoint, and no --policy is one. "
            "Leave it out, or give the checkpoint as --policy."
        )
    if len(configs) not in (0, 1, len(specs), len(checkpoints)):
        raise SetupError(f"Give --openpi-config once, or once a policy; not {len(configs)} times for {len(specs)}.")
    places = range(len(specs)) if len(configs) == len(specs) else checkpoints
    config_at = dict(zip(places, list(configs) * len(specs), strict=False))
    return [config_at.get(index) for index in range(len(specs))]


def _steps(spec: str) -> list[str]:
    """A training run's numbered steps, damaged ones too; or else the one policy. Unfinished steps have other names."""
    if spec.startswith("gs://"):
        return downloads.steps_in(spec.rstrip("/")) or [spec]
    if not is_checkpoint(spec) or "://" in spec:
        return [spec]
    folder = Path(spec).expanduser()
    steps = [
        path for path in (*folder.glob("*"), *folder.glob("checkpoints/*")) if path.name.isdecimal() and path.is_dir()
    ]
    return [str(path) for path in sorted(steps, key=lambda path: int(path.name))] or [spec]


def _whatever_its_state(spec: str, opening: Callable[[], PolicySource]) -> PolicySource:
    """A folder, or a step that has just gone, may be damaged. Anything else that fails to open was mistyped."""
    parts = [part for part in Path(spec).absolute().parts if part != "checkpoints"]
    try:
        return opening()
    except SetupError as error:
        if not (parts[-1].isdecimal() or Path(spec).expanduser().is_dir()):
            raise
        problem = str(error)

    def load() -> Policy:
        raise BrokenPolicyError(problem)

    return PolicySource("/".join(parts[-2 if parts[-1].isdecimal() else -1 :]), "own", spec, load, lambda: None)


def _from_factory(spec: str) -> PolicySource:
    return PolicySource(
        spec,
        "own",
        spec,
        lambda: _checked(made_by(spec), f"{spec}() returned"),
        lambda: _declared(imported(spec), spec),
    )


def source_of_object(policy: Any) -> PolicySource:
    """A policy that is already made. It is asked for its fingerprint as a factory is."""
    name = f"{type(policy).__module__}:{type(policy).__qualname__}"
    _checked(policy, "The policy is")
    return PolicySource(name, "own", name, lambda: policy, lambda: _declared(policy, name))


def _checked(policy: Any, what: str) -> Policy:
    if not hasattr(policy, "infer"):
        raise SetupError(
            f"{what} a {type(policy).__name__}, which has no infer(obs, *, noise=None). "
            "docs/policies.md shows a policy of your own."
        )
    return policy


def _declared(owner: Any, name: str) -> str | None:
    declared = getattr(owner, "fingerprint", None)
    if declared is not None and not isinstance(declared, str):
        raise SetupError(f"{name}.fingerprint must be a string, not a {type(declared).__name__}.")
    return digest(name, declared) if declared else None
