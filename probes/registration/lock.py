"""A lock records a registration and the probes beside it, so that a later change shows in every result."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from probes.registration.files import own_probes, read_template
from probes.registration.template import Table, Template, tables
from probes.robots import presets
from probes.robots.assembly import with_ranges
from probes.support.cache import write_atomically
from probes.support.errors import SetupError, one_line
from probes.support.hashing import digest

_NO_PART_OF_A_RULE = ("claim", "title", "rule", "origin", "needs")

Keys = tuple[str, ...]


class Lock(BaseModel):
    """Format 1 has no `probes`, and its content is the registration as it read for the default robot."""

    format: Literal[1, 2] = 2
    sha256: str
    locked_at: datetime
    content: dict[str, Any]
    probes: dict[str, str] = {}  # a digest of each file's code

    def changes(self, template: Template) -> list[str]:
        """What the suite has added since, or only worded anew, is no change that the user made."""
        now, suites = (self._comparable(each) for each in (template, read_template()))
        changed = [
            ".".join(keys)
            for keys in _differing(self.content, now)
            if _at(now, keys) != _at(suites, keys)
            or (_at(self.content, keys) is not None and keys[-1] not in _NO_PART_OF_A_RULE)
        ]
        return changed + (differing_keys(self.probes, _code(template.path)) if self.format > 1 else [])

    def added(self, template: Template) -> list[str]:
        """The claims that the suite has added since, and that can block a run."""
        changed = self.changes(template)
        names = []
        for group, cases in tables(self._comparable(template)["claims"]):
            for key, case in tables(cases):
                is_new = _at(self.content, ("claims", group, key)) is None
                can_block = case.get("enabled", True) and not case.get("advisory", "doses" in case)
                if is_new and can_block and not group.startswith(("rig_", "audit_")):
                    names.append(f"{group}.{key}")
        return [name for name in names if not any(key.startswith(f"claims.{name}.") for key in changed)]

    def _comparable(self, template: Template) -> Table:
        if self.format > 1:
            return template.content
        robot = with_ranges(presets.named("droid").robot, template.generic.actions.model_dump(exclude_defaults=True))
        return template.for_robot(robot).content


def lock_path(registration_path: Path) -> Path:
    return registration_path.with_suffix(".lock")


def write_lock(template: Template) -> Lock:
    now = datetime.now(UTC)
    lock = Lock(sha256=template.sha256, locked_at=now, content=template.content, probes=_code(template.path))
    write_atomically(lock_path(template.path), lock.model_dump_json(indent=1).encode())
    return lock


def read_lock(registration_path: Path) -> Lock | None:
    file = lock_path(registration_path)
    if not file.exists():
        return None
    try:
        return Lock.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SetupError(
            f"{file} is not a lock ({one_line(error)}). Restore it, or run `probes register --force`."
        ) from error


def as_locked(template: Template) -> Template:
    """The template, without what the suite has eased since it was locked: fewer episodes, and rules that yield."""
    lock, study = read_lock(template.path), template.content["study"]
    if lock is None:
        return template
    template = replace(template, rules_yield=_at(lock.content, ("claims", "gate", "route_error")) is not None)
    if lock.format > 1 or "min_units" in template.own.get("study", {}):
        return template
    kept = {"min_units": _at(lock.content, ("study", "min_units")) or study["min_units"]}
    return replace(template, content=template.content | {"study": study | kept})


def differing_keys(old: Table, new: Table) -> list[str]:
    return [".".join(keys) for keys in _differing(old, new)]


def _differing(old: Any, new: Any, keys: Keys = ()) -> Iterator[Keys]:
    if isinstance(old, dict | None) and isinstance(new, dict | None):
        old, new = old or {}, new or {}
        for key in old | new:
            yield from _differing(old.get(key), new.get(key), (*keys, key))
    elif old != new:
        yield keys


def _at(content: Any, keys: Keys) -> Any:
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    return content


def _code(registration_path: Path) -> dict[str, str]:
    """The probes, and the modules beside them that they import. Comments and layout do not count."""
    folder, waiting, found = registration_path.parent, own_probes(registration_path), {}
    while waiting:
        path = waiting.pop()
        if (name := path.relative_to(folder).as_posix()) in found:
            continue
        try:
            tree = ast.parse(path.read_bytes(), str(path))
        except (OSError, SyntaxError, ValueError) as error:
            raise SetupError(
                f"The probe {path} cannot be read as Python ({one_line(error)}). "
                "Mend it, or rename it so that it is no probe_*.py."
            ) from error
        found[name] = digest(_outline(tree))
        for module in _imported(tree) - {"probes", "pytest"}:
            waiting += [*folder.glob(f"{module}.py"), *folder.glob(f"{module}/**/*.py")]
    return dict(sorted(found.items()))


def _imported(tree: ast.AST) -> set[str]:
    modules = [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module]
    return {module.partition(".")[0] for module in modules}


def _outline(node: Any) -> Any:
    """Unlike `ast.dump`, without the empty fields that differ from one Python to the next."""
    if isinstance(node, ast.AST):
        return [type(node).__name__, {key: _outline(value) for key, value in ast.iter_fields(node) if value != []}]
    return [_outline(each) for each in node] if isinstance(node, list) else ascii(node)
