"""Which of the tests that did not pass a finding accounts for."""

from probes.checks.diagnosis.causes import Cause
from probes.record import Finding, Outcome
from probes.robots.robot import Robot

OF_ACTIONS = {"gate", "open_loop", "scene", "language", "h2"}  # the markers of the tests that a cause may account for

_OF_INPUTS = {Cause.CAMERA_IGNORED, Cause.STATE_IGNORED, Cause.INSTRUCTION_IGNORED}
_OF_SIZE = {  # these change the floor and every effect
    *(Cause.UNITS, Cause.STATISTICS, Cause.SCALED, Cause.EXCHANGED, Cause.UNRELATED),
    *(Cause.BARELY_MOVES, Cause.DEAD, Cause.FROZEN, Cause.GRIPPER_STUCK),
}
# The preflight tests that see only a symptom, with the causes that have it. Any other is a cause itself.
_SYMPTOMS = {
    "preflight_units": {*_OF_SIZE, Cause.OFFSET, Cause.REVERSED, Cause.NOT_IDLE},
    "preflight_actions": {Cause.UNITS, Cause.EXCHANGED},
    "preflight_output": {Cause.BARELY_MOVES, Cause.DEAD},
}


def group_of(test: Outcome) -> str:
    return test.case.partition(".")[0]


def accounts_for(finding: Finding, test: Outcome, robot: Robot) -> bool:
    """A rule on one dimension or one input needs a finding about that one."""
    if not OF_ACTIONS & set(test.markers):
        return finding.cause in _SYMPTOMS.get(group_of(test), ())
    measure = next(iter(test.figures), "").removeprefix("gate.")
    kind, _, part = measure.partition(".")
    inputs = {f"other_{camera.name}": camera.name for camera in robot.cameras}
    inputs |= {"other_state": "state", "wrong_instruction": "prompt", "camera_swap": robot.swapped or ""}
    if kind in inputs:
        if finding.cause in _OF_INPUTS and inputs[kind] in finding.about:
            return True
        return "gate" in test.markers and (finding.cause in _OF_SIZE or part == "error_change")
    turns = {turn.measure: robot.dimensions[turn.dimension].name for turn in robot.turns}
    if (dimension := turns.get(measure, part)) in {each.name for each in robot.dimensions}:
        return dimension in finding.about or finding.cause in _OF_INPUTS
    if kind == "floor":
        return finding.cause in {*_OF_SIZE, *_OF_INPUTS, Cause.NOISE, Cause.GRIPPER_FLICKERS}
    if kind in ("motion", "frozen"):
        return finding.cause in _OF_INPUTS or any(robot.dimensions[at].name in finding.about for at in robot.joints)
    return kind in ("error", "baseline")
