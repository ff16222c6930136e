"""Whether an episode's state is finite, in the reference's units, and within what the reference saw."""

import numpy as np

from probes.analysis.findings import Cause
from probes.analysis.rules import Verdict
from probes.checks.diagnosis.causes import UNITS
from probes.checks.rig.comparison import Comparison, State, failed, passed
from probes.checks.rig.reference import StateReference, range_of
from probes.checks.rig.sheet import StoredSheet
from probes.checks.rig.units import FACTORS
from probes.record.rig import STATE, Drift
from probes.support.errors import NotApplicableError
from probes.support.text import some_of

NOT_FINITE = Cause("not finite", "Check the connection to those motors.", proven=True)
OUTSIDE = Cause("outside", "Check its calibration and its sign, and the robot's starting pose.")


def is_finite(comparison: Comparison) -> Verdict:
    state = _state(comparison)
    names = _names(state.not_finite, state.reference)
    if not names:
        return passed()
    what = f"The state is not finite: some steps have no number for {some_of(names)}."
    return failed(NOT_FINITE.found(what, [STATE, *names]))


def has_the_usual_units(comparison: Comparison) -> Verdict:
    state = _state(comparison)
    check = "Check the units and the normalisation in the robot's driver."
    findings = []
    for factor, numbers in state.conversions:
        names = _names(numbers, state.reference)
        example = _ranges(state.recorded, int(numbers.argmax()), state.reference)
        what = f"The state is in other units: {FACTORS[factor]}. That holds for {some_of(names)}. {names[0]} {example}."
        findings.append(UNITS.found(what, [STATE, *names], check=check))
    return failed(*findings) if findings else passed()


def stays_in_range(comparison: Comparison, number: int, sheet: StoredSheet) -> Verdict:
    """The verdict on one number of the state. One that is in other units is converted first."""
    state = _state(comparison)
    reference = state.reference
    name = reference.names[number]
    if state.not_finite[number]:
        raise NotApplicableError(f"{name} is not finite")
    excess = reference.excess(state.converted)[number]
    drift = Drift(about=STATE, name=name, size=excess, alarm=reference.alarms[number], unit="")
    if not drift.is_real:
        return passed(f"{name} goes {drift.amount()} outside its range (alarm above {drift.amount(drift.alarm)})")

    ranges = _ranges(state.converted, number, reference)
    what = f"{name} is outside what training saw, by {drift.amount()}: it {ranges}."
    answer = sheet.answer(drift, "the true offset may be larger")
    finding = OUTSIDE.found(f"{what} {answer}".strip(), [STATE, name])
    return passed(findings=[finding]) if sheet.tolerates(drift) else failed(finding)


def _state(comparison: Comparison) -> State:
    if comparison.state is None:
        raise NotApplicableError("the recording does not have training's state")
    return comparison.state


def _ranges(states: np.ndarray, number: int, reference: StateReference) -> str:
    low, high = range_of(states[:, number])
    usual_low, usual_high = reference.low[number], reference.high[number]
    return f"runs from {low:.3g} to {high:.3g} today, and from {usual_low:.3g} to {usual_high:.3g} in training"


def _names(numbers: np.ndarray, reference: StateReference) -> list[str]:
    """The names of the numbers that are true."""
    return [reference.names[index] for index in np.flatnonzero(numbers).tolist()]
