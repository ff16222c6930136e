"""The user's own policy: a factory named as `package.module:factory`, or an object that is already made."""

from numbers import Integral
from pathlib import Path
from typing import Any

from probes.policies.family import Family, OpenOptions
from probes.policies.imports import imported, is_reference, made_by
from probes.policies.protocol import Policy, PolicySource
from probes.support.errors import SetupError
from probes.support.hashing import digest


def is_factory(spec: str) -> bool:
    return is_reference(spec) and not Path(spec).exists()


def factory_source(spec: str, options: OpenOptions) -> PolicySource:
    """The factory's source. Its module is imported, and the factory is not called."""
    try:
        factory = imported(spec)
    except SetupError:
        factory = None  # loading says why, so that a sweep lists it and goes on
    return PolicySource(
        name=spec,
        kind=OWN.name,
        spec=spec,
        load=lambda: _checked(made_by(spec), f"{spec}() returned"),
        fingerprint=lambda: _fingerprint(imported(spec), spec),
        executed=_executed(factory, spec),
    )


def source_of_object(policy: Any) -> PolicySource:
    """The source of a policy that is already made. It has `fingerprint` and `executed` as a factory does."""
    name = f"{type(policy).__module__}:{type(policy).__qualname__}"
    _checked(policy, "The policy is")
    return PolicySource(
        name=name,
        kind=OWN.name,
        spec=name,
        load=lambda: policy,
        fingerprint=lambda: _fingerprint(policy, name),
        executed=_executed(policy, name),
    )


def _checked(policy: Any, what: str) -> Policy:
    if not hasattr(policy, "infer"):
        raise SetupError(
            f"{what} a {type(policy).__name__}, which has no infer(obs, *, noise=None). "
            "docs/policies.md shows a policy of your own."
        )
    return policy


def _fingerprint(owner: Any, name: str) -> str | None:
    declared = getattr(owner, "fingerprint", None)
    if declared is not None and not isinstance(declared, str):
        raise SetupError(f"{name}.fingerprint must be a string, not a {type(declared).__name__}.")
    return digest(name, declared) if declared else None


def _executed(owner: Any, name: str) -> int | None:
    declared = getattr(owner, "executed", None)
    if declared is None:
        return None
    if isinstance(declared, bool) or not isinstance(declared, Integral) or int(declared) < 1:
        raise SetupError(
            f"{name}.executed is {declared!r}. Make it the number of steps of each chunk that the robot runs, "
            "a whole number from 1 up, or leave it out."
        )
    return int(declared)


OWN = Family("own", is_factory, factory_source, code=lambda source: source.spec, shows_engine=False)
