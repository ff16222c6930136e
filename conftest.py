"""Keeps the clone's two suites apart, and makes sure that they run on this clone's code."""

from pathlib import Path

import pytest

import probes

ROOT = Path(__file__).parent
MACHINERY = ROOT / "tests"


def pytest_configure() -> None:
    installed = Path(probes.__file__).parent
    if installed.resolve() != (ROOT / "probes").resolve():
        raise pytest.UsageError(
            f"These tests would run on another copy of the library, in {installed}. "
            "Run `pip install -e .` here, or use `probes run` for the installed study."
        )


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """`pytest .` is the study too. pytest does not ask about paths that were named, so `pytest tests` works."""
    return True if collection_path in (MACHINERY, ROOT / "benchmarks") else None
