"""`probes run`: pytest on the installed suite, untouched by the configuration of the folder that it runs in."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import pytest

from probes.registration.files import SUITE, registration_here, suite_folder


def run(arguments: list[str]) -> int:
    if sys.flags.optimize:  # which removes every `assert`, from users' helpers too
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONOPTIMIZE"}
        return subprocess.call([sys.executable, "-m", "probes", "run", *arguments], env=environment)
    suite = suite_folder()
    ours = ["-c", str(Path(__file__).with_name("run.ini")), f"--rootdir={suite.parent}"]
    registration = _registration(arguments)
    named = [f"--registration={registration}"] if registration else []
    # In a path, pytest takes `[` and `::` for the start of a test's name.
    tests = ["--pyargs", SUITE] if "[" in str(suite) or "::" in str(suite) else [str(suite)]
    return int(pytest.main([*ours, *named, *arguments, *tests]))


def _registration(arguments: list[str]) -> Path | None:
    """The one that was named, or else this folder's."""
    parser = argparse.ArgumentParser(prog="probes run", add_help=False, allow_abbrev=False)
    parser.add_argument("--registration", type=Path, default=registration_here())
    return parser.parse_known_args(arguments)[0].registration
