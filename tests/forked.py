"""`python -m probes` in a process of its own, forked from one that has done the imports: most of a short run."""

import gc
import multiprocessing
import os
import pkgutil
import runpy
import sys
from multiprocessing import forkserver
from pathlib import Path
from tempfile import NamedTemporaryFile
from unittest.mock import patch

import probes

# pytest must import its plugins itself. The others need a model's framework, or run when they are imported.
_NOT_PRELOADED = ("probes.fixtures", "probes.tests_behavioral", "probes.lost_ini", "probes.__main__")
_NOT_PRELOADED += ("probes.policies.", "probes.demo.", "probes.released", "probes.commands.serve")
_LIBRARIES = ["pytest", "_pytest.junitxml", "pdb", "execnet", "scipy.special", "gymnasium", "PIL.PngImagePlugin"]
_LIBRARIES += ["PIL.JpegImagePlugin", "pyarrow.parquet", "pyarrow.compute", "pandas"]


def _modules_of_the_library():
    names = []
    for folder in pkgutil.iter_modules(probes.__path__, "probes."):
        names.append(folder.name)
        inside = Path(probes.__path__[0], folder.name.removeprefix("probes."))
        names += [module.name for module in pkgutil.iter_modules([str(inside)], f"{folder.name}.")]
    return [name for name in names if not name.startswith(_NOT_PRELOADED)]


CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["probes.session", *_modules_of_the_library(), *_LIBRARIES, "preloaded"])


def run(arguments, cwd, environment):
    """The exit status and the output."""
    tests = Path(__file__).parent
    with patch.dict(os.environ, PYTHONPATH=f"{tests}{os.pathsep}{tests.parent}"):  # where it finds what it preloads
        forkserver.ensure_running()
    with NamedTemporaryFile() as output:
        process = CONTEXT.Process(target=_main, args=(arguments, cwd, environment, output.name))
        process.start()
        process.join()
        return process.exitcode, Path(output.name).read_text()


def _main(arguments, cwd, environment, output):
    gc.freeze()
    gc.set_threshold(20_000)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    if "-n" not in arguments:  # the plugins that happen to be installed here take a quarter of a short run to load
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for stream in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
    sys.path.insert(0, str(cwd))
    sys.argv[1:] = arguments
    runpy.run_module("probes", run_name="__main__", alter_sys=True)
