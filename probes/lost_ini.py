"""The one piece that every pytest run loads. It acts only in a clone of this project.

pytest looks for its ini file before it knows our options, so it takes the path in `--dataset /data/droid`
for a test path and looks there. When that has happened, the run is started again with the ini file named.
"""

from collections.abc import Generator
from pathlib import Path

import pytest


class _StartAgain:
    def __init__(self, arguments: list[str]) -> None:
        self._arguments = arguments

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        config.pluginmanager.getplugin("capturemanager").stop_global_capturing()
        return pytest.main(self._arguments)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Generator[None, None, None]:
    here, options = early_config.invocation_params.dir, early_config.known_args_namespace
    ini = here / "pytest.ini"
    if _is_our_clone(here) and early_config.inipath != ini and not options.inifilename:
        early_config.pluginmanager.register(_StartAgain(["-c", str(ini), *early_config.invocation_params.args]))
        args.clear()
        options.noconftest = True
    return (yield)


def _is_our_clone(folder: Path) -> bool:
    return (folder / "tests_behavioral" / "preregistration.toml").is_file() and (folder / "pytest.ini").is_file()
