"""A LeRobot checkpoint as a `PolicySource`."""

from functools import cache as remembered
from importlib.util import find_spec
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

from probes.policies.family import Family, OpenOptions, numbered_steps
from probes.policies.lerobot.checkpoint import is_lerobot, locate, steps_of
from probes.policies.lerobot.columns import inputs_of
from probes.policies.lerobot.identity import fingerprint
from probes.policies.lerobot.training import training_of
from probes.policies.openpi.files import files_below
from probes.policies.protocol import PolicySource
from probes.support.cache import Cache
from probes.support.errors import SetupError, needing

__all__ = ["LEROBOT", "checkpoint_source", "is_lerobot", "steps_of"]


def checkpoint_source(spec: str, cache: Cache, *, engine: bool) -> PolicySource:
    return _open(spec, OpenOptions(cache, engine=engine))


def _open(spec: str, options: OpenOptions) -> PolicySource:
    cache, engine, trusted = options.cache, options.engine, options.trust_remote_code
    if find_spec("lerobot") is None:
        raise SetupError(
            f"{spec} is a LeRobot checkpoint, and LeRobot is not installed here. "
            "Install policy-probes into the environment that trained it (docs/policies.md)."
        )
    checkpoint = locate(spec)
    if checkpoint.config.get("type") == "tdmpc":
        raise SetupError(
            f"{checkpoint.name} is a TD-MPC policy, which is not supported: each of its plans starts from the one "
            "before, so it has no chunk for a single state. Wrap it in a factory to choose one (docs/policies.md)."
        )
    alive: WeakValueDictionary[str, Any] = WeakValueDictionary()

    def model() -> Any:
        """The one that is in memory, if any: a GPU may have no room for two."""
        loaded = alive["model"] = alive.get("model") or _heavy("loading").load(checkpoint, trust_remote_code=trusted)
        return loaded

    return PolicySource(
        name=checkpoint.name,
        kind=LEROBOT.name,
        spec=checkpoint.address,
        load=lambda: _heavy("engine").Engine(model()) if engine else _heavy("policy").LeRobotPolicy(model()),
        fingerprint=remembered(lambda: fingerprint(checkpoint, cache, engine=engine)),
        config=checkpoint.config.get("type"),
        examine=lambda prompts, states: _heavy("facts").examine(model(), prompts, states),
        training=training_of(checkpoint),
        executed=checkpoint.executed,
        columns=tuple(column.name for column in inputs_of(checkpoint)),
    )


def _heavy(name: str) -> ModuleType:
    return needing("LeRobot", f"{__package__}.{name}", "Install it again, at version 0.4 or later.")


LEROBOT = Family(
    "lerobot",
    recognises=is_lerobot,
    open=_open,
    steps=numbered_steps,
    files=lambda folder: list(files_below(folder)),
    names_its_dataset=True,
)
