"""From the command line to one subcommand."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from probes.support.errors import BrokenPolicyError, SetupError
from probes.support.text import printable

# Each is a module with `add_arguments(parser)` and `main(arguments)`, but for `run` and `sweep`, which pytest parses.
COMMANDS = {
    "run": "run the study from any folder; takes pytest's arguments and the suite's",
    "sweep": "rank the checkpoints of a training run, or any policies; takes the arguments of `run`",
    "inspect": "show what the study would see in a dataset, with no model",
    "audit": "find the defective episodes of a dataset, with no model",
    "rig": "compare today's recording with the training data; with --policy, explain its rollouts",
    "init": "write a registration and an example probe into this project",
    "register": "lock a registration",
    "report": "make the reports again from a stored run",
    "serve": "serve a policy over openpi's protocol, with the noise honoured",
    "cache": "show what is stored, or clear it",
}
INTERRUPTED, BROKEN_SETUP = 2, 4


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except (SetupError, BrokenPolicyError) as error:
        print(printable(f"ERROR: {error}"), file=sys.stderr)
        return BROKEN_SETUP
    except BaseException as error:
        if not _from_ctrl_c(error):
            raise
        print("Interrupted. Run the same command again to go on.", file=sys.stderr)
        return INTERRUPTED


def _from_ctrl_c(error: BaseException | None) -> bool:
    """A library that is interrupted while it is imported may raise an error of its own."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _from_ctrl_c(error.__context__))


def _dispatch(words: list[str]) -> int:
    if words[:1] in (["run"], ["sweep"]):
        return import_module(f"{__package__}.{words[0]}").run(words[1:])
    parser = argparse.ArgumentParser(prog="probes", description="Probe a robot policy offline.")
    parser.add_argument("--version", action="version", version=f"policy-probes {version('policy-probes')}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if words[:1] == [name]:
            import_module(f"{__package__}.{name}").add_arguments(command)
    arguments = parser.parse_args(words)
    return import_module(f"{__package__}.{arguments.command}").main(arguments) or 0
