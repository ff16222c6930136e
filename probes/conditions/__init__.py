"""Every change of an input: the conditions, the disturbances at a dose, and what is done to cameras."""

from probes.conditions import images
from probes.conditions.change import Change
from probes.conditions.disturbances import DISTURBANCES, disturbance
from probes.conditions.lookup import conditions_of, named
from probes.conditions.registry import CONDITIONS, Condition, condition

__all__ = [
    "CONDITIONS",
    "DISTURBANCES",
    "Change",
    "Condition",
    "condition",
    "conditions_of",
    "disturbance",
    "images",
    "named",
]
