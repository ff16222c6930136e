"""Whether a dimension of an action is a position, a rate or a command.

A position follows a number of the state, up to half a second ahead. A velocity that the state also holds looks like
one, and is told apart by being the change of another number of the state, or by resting at zero under a name such as
`.vel`.
"""

from typing import NamedTuple

from probes.robots import naming
from probes.robots.evidence import FOLLOWS, Evidence
from probes.robots.robot import Kind
from probes.support.text import number

FOLLOWS_CLEARLY = 0.4
_CHANGES, _CHANGES_CLEARLY = 0.5, 0.7  # the correlation with the state's change
_SATURATED = 0.85  # the correlation that tells a rate which sits at its limits from a gripper
_WHITE = 1.25  # a state as rough as this is noise, which correlates with the change of its own echo
_RESTS = 0.25  # the share of the steps that a rate spends near zero


class Reading(NamedTuple):
    kind: Kind
    follows: int | None  # the number of the state
    evidence: str
    is_clear: bool


def read_kind(evidence: Evidence, index: int, name: str, *, may_grip: bool) -> Reading:
    """A dimension's kind. `may_grip` says that it looks like a gripper, which rests at zero without being a rate."""
    target, rate = evidence.targets[index], evidence.rates[index]
    if evidence.low[index] == evidence.high[index]:
        return Reading(Kind.COMMAND, None, f"is always {number(evidence.low[index])}", is_clear=True)
    at_zero = evidence.share_near(index, 0, 0.05)
    rests = f"is near zero in {at_zero:.0%} of the steps"

    if target and target.score < FOLLOWS:
        if evidence.is_a_measured_speed(target.number):
            return Reading(Kind.RATE, None, f"follows state {target.number}, which is itself a speed", is_clear=False)
        if naming.is_a_speed(name) and at_zero >= _RESTS:
            return Reading(Kind.RATE, None, f"{rests}, and is named as a speed", is_clear=False)
        why = f"follows state {target.number}, {target.lag} steps ahead and within {target.score:.0%} of its spread"
        return Reading(Kind.POSITION, target.number, why, is_clear=target.score < FOLLOWS_CLEARLY)

    if rate and _spans_zero(evidence, index) and evidence.state_roughness[rate.number] < _WHITE:
        is_a_rate = rate.score > _CHANGES
        if evidence.is_two_sided(index):
            is_a_rate = rate.score > _SATURATED and not naming.is_a_gripper(name)
        if is_a_rate:
            why = f"follows the change of state {rate.number} (correlation {rate.score:.2f})"
            return Reading(Kind.RATE, rate.number, why, is_clear=rate.score > _CHANGES_CLEARLY)

    if may_grip:
        return Reading(Kind.COMMAND, None, "is on a scale that the state does not have", is_clear=True)
    if at_zero >= _RESTS or (naming.is_a_speed(name) and _spans_zero(evidence, index)):
        return Reading(Kind.RATE, None, f"{rests}, and follows nothing in the state", is_clear=False)
    return Reading(Kind.COMMAND, None, "follows neither the state nor its change", is_clear=False)


def _spans_zero(evidence: Evidence, index: int) -> bool:
    slack = 0.25 * (evidence.high[index] - evidence.low[index])
    return bool(evidence.low[index] - slack <= 0 <= evidence.high[index] + slack)
