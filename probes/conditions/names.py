"""The names that a user's condition or disturbance may take."""

from collections.abc import Callable
from typing import Any

from probes.support.errors import SetupError

# A condition gives its name to a set of predictions and to figures, so it cannot have that of another of either.
_SETS = ("unchanged", "moments", "glance", "repeat", "same_noise", "parity")
_FIGURES = ("floor", "error", "motion", "gripper", "frozen", "baseline", "data", "gate", "closed_loop", "agreement")
RESERVED = frozenset({*_SETS, *_FIGURES})


def name_of(function: Callable[..., Any], kind: str) -> str:
    """The name under which a function is registered as a `kind` of change."""
    name = getattr(function, "__name__", type(function).__name__ + "(...)")
    if not name.isidentifier():
        raise SetupError(f"A {kind} cannot be called {name}: it takes its function's name. Write it with `def`.")
    return name
