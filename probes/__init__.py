"""How much do a robot policy's actions depend on the camera view, the scene and the instruction?

Every pytest run in the environment imports this file (see `lost_ini`), so its names load on first use.
`probes run` has imported it before pytest starts, which pytest warns of without this word: PYTEST_DONT_REWRITE
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from probes.analysis.estimates import Estimate as Estimate
    from probes.analysis.estimates import difference as difference
    from probes.analysis.figures import describe as describe
    from probes.analysis.findings import Finding as Finding
    from probes.analysis.measures import measure as measure
    from probes.analysis.rules import Verdict as Verdict
    from probes.analysis.rules import decide as decide
    from probes.analysis.study import Study as Study
    from probes.conditions import condition as condition
    from probes.conditions import disturbance as disturbance
    from probes.data.inputs import Frame as Frame
    from probes.data.inputs import Inputs as Inputs
    from probes.data.states import State as State
    from probes.registration.schema import Case as Case
    from probes.robots.robot import Robot as Robot
    from probes.session import open_study as open_study
    from probes.support.errors import BrokenPolicyError as BrokenPolicyError
    from probes.support.errors import NotApplicableError as NotApplicableError
    from probes.support.errors import SetupError as SetupError

# Modules that have moved since a release, such as `probes.sanity`, are found there under their old names.
__path__.append(str(Path(__file__).with_name("released")))

_HOMES = {
    "conditions": ["condition", "disturbance"],
    "data.inputs": ["Frame", "Inputs"],
    "data.states": ["State"],
    "robots.robot": ["Robot"],
    "support.errors": ["BrokenPolicyError", "NotApplicableError", "SetupError"],
    "analysis.estimates": ["Estimate", "difference"],
    "analysis.figures": ["describe"],
    "analysis.findings": ["Finding"],
    "analysis.measures": ["measure"],
    "registration.schema": ["Case"],
    "analysis.rules": ["Verdict", "decide"],
    "session": ["open_study"],
    "analysis.study": ["Study"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"probes.{home}"), name)
    if Path(__path__[-1], f"{name}.py").is_file():
        return import_module(f"probes.{name}")
    raise AttributeError(f"module 'probes' has no attribute {name!r}")
