"""`probes audit`: pytest on the suite's `audit.py`, as `probes rig` runs its own."""

from argparse import ArgumentParser, Namespace

from probes.commands.rig import add_shared_arguments, run_checks
from probes.data.formats import BUILT_IN
from probes.record.audit import AUDIT_PAGE, AUDIT_RESULTS
from probes.session import StudyOptions
from probes.support.errors import SetupError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help="a folder, gs://, hf://, droid_100 or demo")
    parser.add_argument("--episodes", type=int, metavar="N", help="read only N of them (default: all)")
    add_shared_arguments(parser, f"{AUDIT_PAGE} and {AUDIT_RESULTS}")


def main(arguments: Namespace) -> int:
    if not arguments.dataset:
        raise SetupError("The address is empty. Write `probes audit DATASET`.")
    if arguments.episodes is not None and arguments.episodes < 1:
        raise SetupError(f"--episodes must be 1 or more, not {arguments.episodes}.")
    if arguments.episodes is None and arguments.dataset.partition(":")[0] in BUILT_IN:
        arguments.episodes = StudyOptions.episodes  # its episodes are made as they are read, by the thousand
    return run_checks("audit", arguments, ["audit"])
