"""Each condition changes one input of a state and keeps the rest."""

from probes.conditions.lookup import conditions_of, named
from probes.conditions.registry import CONDITIONS, Condition, condition

__all__ = ["CONDITIONS", "Condition", "condition", "conditions_of", "named"]
