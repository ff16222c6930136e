"""Reading a registration. A user's file is laid over the suite's own."""

import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from probes.registration.ids import read_ids
from probes.registration.schema import Registration
from probes.support.errors import SetupError

FILE_NAME = "preregistration.toml"
SUITE = "probes.tests_behavioral"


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


def load_registration(path: str | Path | None = None) -> Registration:
    standard = suite_folder() / FILE_NAME
    if path is None:
        return _validated(_read(standard), standard)
    path = Path(path)
    content = _laid_over(_read(standard), _read(path))
    data = content.get("data")
    if isinstance(data, dict) and isinstance(data.get("episode_ids"), str):
        data["episode_ids"] = read_ids(path.parent / data["episode_ids"].replace("\\", "/"))
    registration = _validated(content, path)
    _check_cases(registration, load_registration(), path)
    return registration


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SetupError(f"The registration {path} cannot be read as UTF-8 TOML: {error}") from error


def _laid_over(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _laid_over(under.get(key), value) for key, value in over.items()}
    return over


def _validated(content: dict[str, Any], path: Path) -> Registration:
    for group, cases in _tables(content.get("claims")):
        shared = {key: cases.pop(key) for key in ("rule", "origin") if isinstance(cases.get(key), str)}
        cases.update({key: shared | case | {"name": f"{group}.{key}"} for key, case in _tables(cases)})
    try:
        return Registration.model_validate(content)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc']))}: "
            + ("unknown key" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        ]
        raise SetupError(f"The registration {path} is not valid. {'; '.join(problems)}") from error


def _tables(value: Any) -> list[tuple[str, dict[str, Any]]]:
    return [item for item in value.items() if isinstance(item[1], dict)] if isinstance(value, dict) else []


def _check_cases(registration: Registration, standard: Registration, path: Path) -> None:
    """A threshold that no test reads would look registered and bind nothing."""
    for name, case in registration.cases.items():
        if case.requires and case.requires not in registration.cases:
            raise SetupError(f"{path}: claims.{name}.requires names no claim: {case.requires!r}")
        if case.group not in standard.claims:
            continue
        read = next(iter(standard.claims[case.group].values())).thresholds.keys()
        for key in sorted(read ^ case.thresholds.keys()):
            problem = "is missing" if key in read else "is not read by this claim's test"
            raise SetupError(f"{path}: claims.{name}.{key} {problem}. It reads: {', '.join(read) or 'none'}")
