"""A condition changes one input of a state and keeps the rest. A disturbance does so at a dose."""

from probes.conditions import images
from probes.conditions.disturbances import DISTURBANCES, disturbance
from probes.conditions.lookup import conditions_of, named
from probes.conditions.registry import CONDITIONS, Condition, condition

__all__ = ["CONDITIONS", "DISTURBANCES", "Condition", "condition", "conditions_of", "disturbance", "images", "named"]
