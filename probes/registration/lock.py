"""A lock records a registration as it stood, so that a later change shows in every result."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from probes.registration.schema import Registration
from probes.support.cache import write_atomically
from probes.support.errors import SetupError, one_line


class Lock(BaseModel):
    format: Literal[1] = 1
    sha256: str
    locked_at: datetime
    content: dict[str, Any]


def lock_path(registration_path: Path) -> Path:
    return registration_path.with_suffix(".lock")


def write_lock(registration: Registration, path: Path) -> None:
    lock = Lock(sha256=registration.sha256, locked_at=datetime.now(UTC), content=registration.content)
    write_atomically(lock_path(path), lock.model_dump_json(indent=1).encode())


def changes_since_lock(registration: Registration, path: Path) -> list[str] | None:
    """The keys that differ from the lock beside `path`, or None where there is no lock."""
    file = lock_path(path)
    if not file.exists():
        return None
    try:
        lock = Lock.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SetupError(
            f"{file} is not a lock ({one_line(error)}). Restore it, or run `probes register --force`."
        ) from error
    return differing_keys(lock.content, registration.content)


def differing_keys(old: Any, new: Any, prefix: str = "") -> list[str]:
    if not (isinstance(old or {}, dict) and isinstance(new or {}, dict) and (old or new)):
        return [] if old == new else [prefix.rstrip(".")]
    old, new = old or {}, new or {}
    return [name for key in old | new for name in differing_keys(old.get(key), new.get(key), f"{prefix}{key}.")]
