"""How much do a robot policy's actions depend on the camera view, the scene and the instruction?

Every pytest run in the environment imports this file (see `lost_ini`), so its names load on first use.
`probes run` has imported it before pytest starts, which pytest warns of without this word: PYTEST_DONT_REWRITE
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from probes.conditions import condition as condition
    from probes.data.states import Frame as Frame
    from probes.data.states import Inputs as Inputs
    from probes.data.states import State as State
    from probes.errors import BrokenPolicyError as BrokenPolicyError
    from probes.errors import NotApplicableError as NotApplicableError
    from probes.errors import SetupError as SetupError
    from probes.estimates import Estimate as Estimate
    from probes.estimates import difference as difference
    from probes.estimates.figures import describe as describe
    from probes.registration import Case as Case
    from probes.rules import Verdict as Verdict
    from probes.rules import decide as decide
    from probes.run import open_study as open_study
    from probes.study import Study as Study

_HOMES = {
    "conditions": ["condition"],
    "data.states": ["Frame", "Inputs", "State"],
    "errors": ["BrokenPolicyError", "NotApplicableError", "SetupError"],
    "estimates": ["Estimate", "difference"],
    "estimates.figures": ["describe"],
    "registration": ["Case"],
    "rules": ["Verdict", "decide"],
    "run": ["open_study"],
    "study": ["Study"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"probes.{home}"), name)
    raise AttributeError(f"module 'probes' has no attribute {name!r}")
