"""From the command line to one subcommand."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from probes.support.errors import BrokenPolicyError, SetupError
from probes.support.text import printable

# Each is a module with `add_arguments(parser)` and `main(arguments)`, but for `run`, which pytest parses.
COMMANDS = {
    "run": "run the study from any folder; takes pytest's arguments and the suite's",
    "inspect": "show what the study would see in a dataset, with no model",
    "init": "write a registration and an example probe into this project",
    "register": "lock a registration",
    "report": "make the reports again from a stored run",
    "serve": "serve a policy over openpi's protocol, with the noise honoured",
    "cache": "show what is stored, or clear it",
}
BROKEN_SETUP = 4


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["run"]:
        return import_module(f"{__package__}.run").run(words[1:])
    parser = argparse.ArgumentParser(prog="probes", description="Probe a robot policy offline.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if words[:1] == [name]:
            import_module(f"{__package__}.{name}").add_arguments(command)
    arguments = parser.parse_args(words)
    try:
        import_module(f"{__package__}.{arguments.command}").main(arguments)
    except (SetupError, BrokenPolicyError) as error:
        print(printable(f"ERROR: {error}"), file=sys.stderr)
        return BROKEN_SETUP
    return 0
