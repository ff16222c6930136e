"""`probes rig`: pytest on the suite's `rig.py`, with a plugin of its own."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from unittest.mock import patch

import pytest

from probes.record.rig import RIG_PAGE, RIG_RESULTS
from probes.registration.files import SUITE, registration_here, suite_folder
from probes.support.errors import SetupError

_OPTIONS = ("today", "dataset", "tolerances", "out", "registration", "prediction_cache", "junitxml")
# What a user has set up for their own tests must not choose among these, or send them to other processes.
_ISOLATED = {"PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("today", metavar="TODAY", help="a recording from today: a LeRobot folder of one episode")
    add("--dataset", required=True, metavar="PATH", help="the training data")
    add("--tolerances", type=Path, metavar="DIR", help="the --out of a run with -m tolerance")
    add("--out", type=Path, default="probes-results", metavar="DIR", help=f"for {RIG_PAGE} and {RIG_RESULTS}")
    add("--junitxml", metavar="FILE", help="write the verdicts as JUnit XML")
    add("--registration", metavar="FILE", default=registration_here(), help="default: this folder's")
    add("--prediction-cache", metavar="DIR")


def main(arguments: Namespace) -> int:
    if not arguments.dataset or not arguments.today:
        raise SetupError("An address is empty. Write `probes rig TODAY --dataset PATH`.")
    words = ["-c", str(Path(__file__).with_name("rig.ini")), f"--rootdir={suite_folder().parent}"]
    for name in _OPTIONS:
        if (value := getattr(arguments, name)) is not None:
            words.append(f"--{name.replace('_', '-')}={value}")
    with patch.dict(os.environ, _ISOLATED):
        status = pytest.main([*words, "--pyargs", f"{SUITE}.rig"])
    if status == pytest.ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    return int(status)
