"""`probes rig`: pytest on the suite's `rig.py`, with a plugin of its own."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import pytest

from probes.record.rig import RIG_PAGE, RIG_RESULTS
from probes.registration.files import SUITE, registration_here, suite_folder
from probes.support.errors import SetupError

# What a user has set up for their own tests must not choose among these, or send them to other processes.
_ISOLATED = {"PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("today", metavar="TODAY", help="a recording from today: a LeRobot folder of one episode")
    add("--dataset", metavar="PATH", help="the training data; with --policy, by default the checkpoint's")
    add("--tolerances", type=Path, metavar="DIR", help="the --out of a run with -m tolerance")
    add("--policy", metavar="CHECKPOINT", help="TODAY holds its rollouts: replay them, and say where they went astray")
    add("--openpi-config", metavar="NAME", help="with --policy, as for probes run")
    add("--trust-remote-code", action="store_true", help="with --policy, as for probes run")
    add_shared_arguments(parser, f"{RIG_PAGE} and {RIG_RESULTS}")


def main(arguments: Namespace) -> int:
    if "" in (arguments.today, arguments.dataset, arguments.policy):
        raise SetupError("An address is empty. Write `probes rig TODAY --dataset PATH`.")
    if arguments.policy:
        return run_checks("rollouts", arguments, ["rig", "rollouts"])
    if arguments.dataset is None:
        raise SetupError("Give the training data as --dataset, or the checkpoint that made these rollouts as --policy.")
    if arguments.openpi_config or arguments.trust_remote_code:
        raise SetupError("--openpi-config and --trust-remote-code are for --policy. Give it, or leave them out.")
    return run_checks("rig", arguments, ["rig"])


def add_shared_arguments(parser: ArgumentParser, files: str) -> None:
    """Those that `probes audit` takes too."""
    add = parser.add_argument
    add("--out", type=Path, default="probes-results", metavar="DIR", help=f"for {files}")
    add("--junitxml", metavar="FILE", help="write the verdicts as JUnit XML")
    add("--fail-unclassified", action="store_true", help="exit 10 if something could not be judged")
    add("--registration", metavar="FILE", default=registration_here(), help="default: this folder's")
    add("--prediction-cache", metavar="DIR")


def run_checks(plugin: str, arguments: Namespace, modules: Sequence[str]) -> int:
    """The exit status of pytest on these modules of the suite. The plugin gets each argument as an option."""
    words = ["-c", str(Path(__file__).with_name("rig.ini")), f"--rootdir={suite_folder().parent}"]
    words += ["-p", f"probes.fixtures.{plugin}", "-o", f"junit_suite_name={plugin}"]
    for name, value in vars(arguments).items():
        option = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(option)
        elif name != "command" and value is not None and value is not False:
            words.append(f"{option}={value}")
    with patch.dict(os.environ, _ISOLATED):
        status = pytest.main([*words, "--pyargs", *(f"{SUITE}.{module}" for module in modules)])
    if status == pytest.ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    return int(status)
