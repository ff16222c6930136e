"""Whether an episode's state is finite, in the reference's units, and within what the reference saw."""

import numpy as np

from probes.analysis.findings import Cause
from probes.analysis.rules import Verdict
from probes.checks.diagnosis.causes import UNITS
from probes.checks.rig.comparison import Comparison, State, failed, passed
from probes.checks.rig.ranges import Ranges, StateReference, range_of
from probes.checks.rig.sheet import StoredSheet
from probes.checks.rig.units import FACTORS
from probes.record.rig import STATE, Drift
from probes.support import text
from probes.support.errors import NotApplicableError
from probes.support.text import some_of

NOT_FINITE = Cause("not finite", "Check the connection to those motors.", proven=True)
WHOLE_TURN = Cause("whole turn", "Check its homing offset, and where the driver wraps its angle.", proven=True)
OUTSIDE = Cause("outside", "Check its calibration and its sign, and the robot's starting pose.")


def is_finite(comparison: Comparison) -> Verdict:
    state = state_of(comparison)
    names = _names(state.not_finite, state.reference)
    if not names:
        return passed()
    what = f"The state is not finite: some steps have no number for {some_of(names)}."
    return failed(NOT_FINITE.found(what, [STATE, *names]))


def has_the_usual_units(comparison: Comparison) -> Verdict:
    state = live_state_of(comparison)
    check = "Check the units and the normalisation in the robot's driver."
    findings = []
    for number in np.flatnonzero(state.turns).tolist():
        name, turn = state.reference.names[number], state.turns[number]
        ranges = _ranges(state.recorded, number, state.reference)
        what = f"{name} is off by a whole turn ({text.number(turn)}): it {ranges}."
        findings.append(WHOLE_TURN.found(what, [STATE, name]))
    for factor, numbers in state.conversions:
        names = _names(numbers, state.reference)
        example = _ranges(state.recorded, int(numbers.argmax()), state.reference)
        what = f"The state is in other units: {FACTORS[factor]}. That holds for {some_of(names)}. {names[0]} {example}."
        findings.append(UNITS.found(what, [STATE, *names], check=check))
    return failed(*findings) if findings else passed()


def stays_in_range(comparison: Comparison, number: int, sheet: StoredSheet) -> Verdict:
    """The verdict on one number of the state. One that is in other units is converted first."""
    state = live_state_of(comparison)
    name = state.reference.names[number]
    if state.not_finite[number]:
        raise NotApplicableError(f"{name} is not finite")
    reference: Ranges = state.reference
    states = state.converted
    if not reference.is_outside(states)[number]:  # an angle that wraps may still be where it never was
        reference, states = state.reference.turned, state.reference.respelled(states)
    excess = reference.excess(states)[number]
    drift = Drift(about=STATE, name=name, size=excess, alarm=reference.alarms[number], unit="")
    if not drift.is_real:
        return passed(f"{name} goes {drift.amount()} outside its range (alarm above {drift.amount(drift.alarm)})")

    ranges = _ranges(states, number, reference)
    what = f"{name} is outside what training saw, by {drift.amount()}: it {ranges}."
    answer = sheet.answer(drift, "the true offset may be larger")
    finding = OUTSIDE.found(f"{what} {answer}".strip(), [STATE, name])
    return passed(findings=[finding]) if sheet.tolerates(drift) else failed(finding)


def state_of(comparison: Comparison) -> State:
    if comparison.state is None:
        raise NotApplicableError("the recording does not have training's state")
    return comparison.state


def live_state_of(comparison: Comparison) -> State:
    """The state. Raises NotApplicableError if it is missing or dead."""
    if comparison.dead_state:
        raise NotApplicableError("the state is dead")
    return state_of(comparison)


def _ranges(states: np.ndarray, number: int, reference: Ranges) -> str:
    low, high = range_of(states[:, number])
    usual = text.span(reference.low[number], reference.high[number])
    return f"runs from {text.span(low, high)} here, and usually from {usual}"


def _names(numbers: np.ndarray, reference: StateReference) -> list[str]:
    """The names of the numbers that are true."""
    return [reference.names[index] for index in np.flatnonzero(numbers).tolist()]
