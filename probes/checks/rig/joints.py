"""Whether the state is alive, follows the commands, and rests where it usually does."""

import numpy as np

from probes.analysis.findings import Cause, Finding
from probes.analysis.rules import Verdict
from probes.checks.rig.cameras import motion_chart
from probes.checks.rig.comparison import Comparison, State, failed, not_judged, passed
from probes.checks.rig.drives import Drive, Response
from probes.checks.rig.sheet import StoredSheet
from probes.checks.rig.state import live_state_of, state_of
from probes.record.rig import STATE, Chart, Defect, Drift
from probes.support import text
from probes.support.errors import NotApplicableError
from probes.support.text import some_of

DEAD = Cause("dead", "Check the connection to the motors, and that the recorder reads them at every step.")
STUCK = Cause("stuck", "Check that motor's power, its torque and its cable, and whether something blocks it.")
INVERTED = Cause("inverted", "Check that motor's direction in the calibration.", proven=True)
CALIBRATION = Cause("calibration", "Check whether it was calibrated again, or has slipped on its shaft.")


def is_alive(comparison: Comparison) -> Verdict:
    state, dead = state_of(comparison), comparison.dead_state
    if dead is None:
        return passed()
    seconds, start, stop = dead
    when = comparison.when(start, stop)
    if state.recorded[start:stop].any():
        what = f"The state is frozen {when}: it stays exactly the same while the picture moves for {seconds:.1f} s."
    else:
        what = f"The state is all zeros {when}."
    streams = list(comparison.streams.values())
    chart = motion_chart(comparison, streams[0]) if streams else None
    return failed(comparison.at(DEAD.found(what, [STATE]), start, stop, chart))


def follow_their_commands(comparison: Comparison) -> Verdict:
    limits, names = comparison.reference.limits, state_of(comparison).reference.names
    responses = [(drive, response) for drive, response in _responses(comparison) if drive.moves]
    if not responses:
        return not_judged("Could not judge whether the joints follow their commands: no command is seen to move one.")
    findings, unmoved = [], []
    for drive, response in responses:
        if finding := _failure_to_follow(comparison, drive, response):
            findings.append(finding)
        elif response.never_moves:
            unmoved.append(names[drive.pairing.number])
    if findings:
        return failed(*findings)
    if len(unmoved) > limits.most_joints * len(responses):
        return not_judged(f"Could not judge whether {some_of(unmoved)} follow their commands: these hardly change.")
    return passed(f"Commanded too little to tell: {some_of(unmoved)}" if unmoved else "")


def _failure_to_follow(comparison: Comparison, drive: Drive, response: Response) -> Defect | None:
    limits, name = comparison.reference.limits, state_of(comparison).reference.names[drive.pairing.number]
    travel, start, stop = response.unanswered
    is_commanded = response.commanded > limits.unanswered.least
    if is_commanded and response.never_moves:
        travel, start, stop = response.commanded, 0, comparison.episode.length
    elif is_commanded and response.agreement <= -limits.follows:
        what = f"{name} is inverted: it moves against its commands (a correlation of {response.agreement:.2f})."
        return comparison.at(INVERTED.found(what, [STATE, name]), chart=_chart(comparison, drive))
    elif travel <= drive.unanswered_alarm:
        return None
    if stop + drive.pairing.lag == comparison.episode.length:
        stop = comparison.episode.length
    what = (
        f"{name} does not follow its commands {comparison.when(start, stop)}: "
        f"its reading stays while it is commanded through {travel:.0%} of its range."
    )
    return comparison.at(STUCK.found(what, [STATE, name]), start, stop, _chart(comparison, drive))


def read_as_commanded(comparison: Comparison, sheet: StoredSheet) -> Verdict:
    """The verdict on each joint's gap to its target. An offset that takes it outside its range is told there."""
    state, drifts = live_state_of(comparison), []
    for drive, response in _responses(comparison):
        number, gap = drive.pairing.number, response.offset - drive.usual_offset
        if drive.is_off(response) and _has_no_other_fault(comparison, state, number):
            name = state.reference.names[number]
            what = (
                f"{name} reads {text.number(abs(gap))} {_higher(gap)} against its commands than usual, "
                f"where up to {text.number(drive.offset_alarm)} is no change."
            )
            finding = comparison.at(CALIBRATION.found(what, [STATE, name]), chart=_chart(comparison, drive))
            drifts.append((Drift(about=STATE, name=name, size=abs(gap), alarm=drive.offset_alarm, unit=""), finding))
    if drifts and comparison.is_brief:
        names = some_of([drift.name for drift, _ in drifts])
        return not_judged(
            f"Could not judge the offset of {names}: in so little motion, friction or a load may explain it."
        )
    return _by_the_sheet(drifts, sheet) if drifts else passed()


def rest_as_usual(comparison: Comparison, sheet: StoredSheet) -> Verdict:
    """The verdict on where the joints start. A recalibration moves the commands with the readings, and shows here."""
    state, joints, limits = live_state_of(comparison), comparison.reference.joints, comparison.reference.limits
    usual = state.reference
    states = usual.respelled(state.converted)
    start_gaps, end_gaps = states[0] - usual.rest, states[-1] - usual.rest
    is_fixed = usual.rest_alarms <= limits.fixed_rest * usual.joint_scale
    drifts, doubts = [], []
    for number, moves in joints.items():
        name, gap, alarm = usual.names[number], start_gaps[number], usual.rest_alarms[number]
        if not moves:
            alarm = max(alarm, limits.parked_offset * usual.joint_scale[number])
        if abs(gap) <= alarm or not _has_no_other_fault(comparison, state, number):
            continue
        seen = f"starts {text.number(abs(gap))} {_higher(gap)} than in training"
        seen += f", where up to {text.number(alarm)} is no change"
        comes_back = abs(end_gaps[number]) < min(alarm, abs(gap) / 2)
        if comes_back or not (is_fixed[number] or (moves and not comparison.is_brief)):
            doubts.append(f"Could not judge whether {name} was recalibrated or only posed otherwise: it {seen}.")
            continue
        check = "Check the robot's starting pose, and whether that joint was calibrated again."
        finding = CALIBRATION.found(f"{name} rests elsewhere: it {seen}.", [STATE, name], check=check)
        drift = Drift(about=STATE, name=name, size=abs(gap), alarm=alarm, unit="")
        drifts.append((drift, comparison.at(finding, 0, 1)))
    if drifts:
        return _by_the_sheet(drifts, sheet)
    if doubts:
        return not_judged(" ".join(doubts))

    moving = [number for number, moves in joints.items() if moves]
    loose = [usual.names[number] for number in moving if not is_fixed[number]]
    if not moving or len(moving) - len(loose) < limits.most_joints * len(moving):
        which = f"{some_of(loose)} start" if loose else "the robot starts"
        return not_judged(f"Could not judge whether a joint was recalibrated: in training {which} at no fixed pose.")
    return passed(f"A small recalibration would not show in {some_of(loose)}" if loose else "")


def _by_the_sheet(drifts: list[tuple[Drift, Defect]], sheet: StoredSheet) -> Verdict:
    tolerated: list[Finding] = []
    others: list[Finding] = []
    for drift, finding in drifts:
        finding.what = f"{finding.what} {sheet.answer(drift)}".strip()
        (tolerated if sheet.tolerates(drift) else others).append(finding)
    return failed(*others) if others else passed(findings=tolerated)


def _has_no_other_fault(comparison: Comparison, state: State, number: int) -> bool:
    """Whether no other check tells of this number, which would also explain an offset."""
    if not state.is_as_recorded[number]:
        return False
    if comparison.reference.is_trusted:
        outside = state.reference.is_outside(state.converted)
        if (outside | state.reference.turned.is_outside(state.reference.respelled(state.converted)))[number]:
            return False
    return number not in faulty_numbers(comparison)


def faulty_numbers(comparison: Comparison) -> list[int]:
    """The numbers of the state that do not follow their commands."""
    numbers = []
    for drive, response in zip(comparison.reference.drives, comparison.responses or (), strict=False):
        if drive.moves and _failure_to_follow(comparison, drive, response):
            numbers.append(drive.pairing.number)
    return numbers


def _responses(comparison: Comparison) -> list[tuple[Drive, Response]]:
    """Of the drives whose numbers are finite and in the usual units."""
    state = live_state_of(comparison)
    if comparison.responses is None:
        raise NotApplicableError("the recording does not have training's action, or it is not finite")
    pairs = zip(comparison.reference.drives, comparison.responses, strict=True)
    return [(drive, response) for drive, response in pairs if state.is_as_recorded[drive.pairing.number]]


def _chart(comparison: Comparison, drive: Drive) -> Chart:
    assert comparison.episode.actions is not None
    track = comparison.reference.track(state_of(comparison).recorded, comparison.episode.actions)
    commands, readings = drive.pairing.aligned(track)
    if drive.pairing.is_rate or not drive.has_an_offset:  # laid over the readings, in their units
        commands = drive.gain * (commands - commands[0]) + readings[0]
    return Chart.over_time(comparison.reference.robot.rate, {"measured": readings, "commanded": np.asarray(commands)})


def _higher(gap: float) -> str:
    return "higher" if gap > 0 else "lower"
