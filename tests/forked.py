"""`python -m probes` in a process of its own, forked from one that has done the imports: half of a short run."""

import gc
import multiprocessing
import os
import runpy
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    ["probes.commands.run", "probes.session", "probes.report.files", "probes.report.terminal", "scipy.special"]
)


def run(arguments, cwd, environment):
    """The exit status and the output."""
    with NamedTemporaryFile() as output:
        process = CONTEXT.Process(target=_main, args=(arguments, cwd, environment, output.name))
        process.start()
        process.join()
        return process.exitcode, Path(output.name).read_text()


def _main(arguments, cwd, environment, output):
    gc.freeze()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for stream in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
    sys.path.insert(0, str(cwd))
    sys.argv[1:] = arguments
    runpy.run_module("probes", run_name="__main__", alter_sys=True)
