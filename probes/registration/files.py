"""Reading a registration. A user's file is laid over the suite's own."""

import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from probes.registration.ids import read_ids
from probes.registration.schema import Registration
from probes.registration.template import Table, Template, tables
from probes.robots import presets
from probes.robots.robot import Robot
from probes.support.errors import SetupError

FILE_NAME = "preregistration.toml"
SUITE = "probes.tests_behavioral"
_SHARED = (
    *("rule", "origin", "enabled", "advisory", "limit", "needs"),
    *("gap_limit", "gap_share", "gripper_slack", "demonstration_share", "error_share"),
)
_OPTIONAL = {"tolerance": {"needed"}, "gate": {"limit"}}  # thresholds that only some claims of a group have


def registration_here() -> Path | None:
    """What the `probes` command takes where no registration is named."""
    return Path(FILE_NAME) if Path(FILE_NAME).is_file() else None


def own_probes(registration: Path) -> list[Path]:
    """The user's tests. The project's own `pytest` does not collect files of this name."""
    return sorted(registration.parent.glob("probe_*.py"))


def suite_folder() -> Path:
    """Where the study's tests and its registration are installed. They are found, not imported."""
    spec = find_spec(SUITE)
    if spec is None or spec.origin is None:
        raise SetupError("policy-probes is not installed. In its clone, run `pip install -e .`")
    return Path(spec.origin).parent


def read_template(path: str | Path | None = None) -> Template:
    standard = suite_folder() / FILE_NAME
    if path is None:
        return Template(_with_shared_keys(_read(standard)), standard)
    path = Path(path)
    content = _laid_over(_read(standard), _read(path))
    data = content.get("data")
    if isinstance(data, dict) and isinstance(data.get("episode_ids"), str):
        data["episode_ids"] = read_ids(path.parent / data["episode_ids"].replace("\\", "/"))
    template = Template(_with_shared_keys(content), path, _read(path))
    _check_thresholds(template.generic, read_template().generic, path)
    return template


def load_registration(path: str | Path | None = None, robot: Robot | None = None) -> Registration:
    return read_template(path).for_robot(robot or presets.default().robot)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SetupError(f"The registration {path} cannot be read as UTF-8 TOML: {error}") from error


def _laid_over(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _laid_over(under.get(key), value) for key, value in over.items()}
    return over


def _with_shared_keys(content: Table) -> Table:
    """Some keys under [claims.<group>] serve each claim of it that lacks them. [claims.language] reaches
    [claims.language_error] too, as its marker does. A claim that only overrides a blank's takes the blank's.
    """
    groups = dict(tables(content.get("claims")))
    shared = {
        group: {key: cases.pop(key) for key in _SHARED if key in cases and not isinstance(cases[key], dict)}
        for group, cases in groups.items()
    }
    for group, cases in groups.items():
        given = shared.get(group.partition("_")[0], {}) | shared[group]
        cases.update({key: given | case for key, case in tables(cases) if "claim" in case})
        if not cases and any(other.startswith(f"{group}_") for other in groups):
            del content["claims"][group]
    return content


def _check_thresholds(registration: Registration, standard: Registration, path: Path) -> None:
    """A threshold that no test reads would look registered and bind nothing."""
    if empty := [group for group, cases in registration.claims.items() if not cases]:
        raise SetupError(
            f"{path}: claims.{empty[0]} names no group of claims, and holds none. "
            "Check its spelling against the markers in docs/reference.md."
        )
    for name, case in registration.cases.items():
        if case.requires and case.requires not in registration.cases and not case.requires.startswith("scene.other_"):
            raise SetupError(
                f"{path}: claims.{name}.requires names no claim: {case.requires!r}. "
                'Write it as "<group>.<name>", or remove the key.'
            )
        if case.yields_to and (case.yields_to == case.key or case.yields_to not in registration.claims["gate"]):
            raise SetupError(f"{path}: claims.{name}.yields_to names no other rule of the gate: {case.yields_to!r}.")
        if case.group not in standard.claims:
            continue
        read = next(iter(standard.claims[case.group].values())).thresholds.keys()
        optional = _OPTIONAL.get(case.group, set())
        for key in sorted((read ^ case.thresholds.keys()) - optional):
            problem = "is missing" if key in read else "is not read by this claim's test"
            raise SetupError(
                f"{path}: claims.{name}.{key} {problem}. It reads: {', '.join([*read, *optional]) or 'none'}"
            )
