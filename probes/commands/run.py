"""`probes run`: pytest on the installed suite, untouched by the configuration of the folder that it runs in."""

import argparse
from pathlib import Path

import pytest

from probes.registration.files import registration_here, suite_folder

OWN_PROBES = "probe_*.py"  # a name that the project's own `pytest` does not collect


def run(arguments: list[str]) -> int:
    suite = suite_folder()
    ours = ["-c", str(Path(__file__).with_name("run.ini")), f"--rootdir={suite.parent}"]
    registration = _registration(arguments)
    own = sorted(registration.parent.glob(OWN_PROBES)) if registration else []
    named = [f"--registration={registration}"] if registration else []
    return int(pytest.main([*ours, *named, *arguments, str(suite), *map(str, own)]))


def _registration(arguments: list[str]) -> Path | None:
    """The one that was named, or else this folder's. The probes beside it are run too."""
    parser = argparse.ArgumentParser(prog="probes run", add_help=False, allow_abbrev=False)
    parser.add_argument("--registration", type=Path, default=registration_here())
    return parser.parse_known_args(arguments)[0].registration
