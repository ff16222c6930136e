"""`probes sweep`: `probes run` on every checkpoint, with preflight's tests, and a ranking at the end."""

from itertools import takewhile

from probes.commands.run import run as run_study
from probes.support.errors import SetupError

USAGE = "probes sweep RUN_OR_POLICY... [--margins] [the options of `probes run`]"


def run(arguments: list[str]) -> int:
    specs = list(takewhile(lambda word: not word.startswith("-"), arguments))
    options = arguments[len(specs) :]
    if {"-h", "--help"} & set(options):
        print(f"usage: {USAGE}\n\nWith --margins, it offers margins that block none of the checkpoints.\n")
    elif not specs and not any(word.partition("=")[0] == "--policy" for word in options):
        raise SetupError(f"Name a training run or some policies, before the options: {USAGE}")
    ours = ["-p", "probes.fixtures.sweep", "-m", "preflight", "--tb=no", *(f"--policy={spec}" for spec in specs)]
    return run_study([*ours, *options])
