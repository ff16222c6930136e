"""The user's own Python objects, named as `package.module:attribute`."""

import pkgutil
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from probes.support.errors import SetupError, one_line, users_code

_REFERENCE = re.compile(r"(?!\d)\w+(\.\w+)*:(?!\d)\w+(\.\w+)*")


def is_reference(text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text))


def imported(reference: str) -> Any:
    _look_here()
    try:
        return pkgutil.resolve_name(reference)
    except (Exception, SystemExit) as error:  # importing runs the user's code
        raise SetupError(
            f"{reference} cannot be imported ({one_line(error)}). "
            "Write it as package.module:name, with the module installed or in this folder."
        ) from error


def made_by(reference: str) -> Any:
    """What the user's factory returns."""
    factory = imported(reference)
    with users_code(f"{reference}()"):
        return factory()


def source_of(reference: str) -> Path:
    """The top-level package's folder, or the lone module's file. Nothing is imported."""
    _look_here()
    name = re.split(r"[.:]", reference)[0]
    spec = find_spec(name)
    if spec is None:
        raise SetupError(
            f"{reference}: there is no module {name}, installed or in this folder. "
            "Install it, or run from the folder that holds it."
        )
    return Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))


def _look_here() -> None:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
