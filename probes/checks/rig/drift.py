"""The changes of a camera that have a size: its place, its light and its focus."""

import numpy as np

from probes.analysis.findings import Cause, Finding
from probes.analysis.rules import Verdict
from probes.checks.rig.cameras import live_stream_of, needs_colour, picture_of, unknown_view
from probes.checks.rig.comparison import Comparison, Picture, failed, not_judged, passed
from probes.checks.rig.sheet import StoredSheet
from probes.record.rig import Chart, Drift
from probes.support.errors import SetupError
from probes.support.text import joined

MOVED = Cause("moved", "Check its mount, its zoom or crop, and where the robot and the table stand.")
KNOCKED = Cause("knocked", "Tighten its mount, and keep its cable and the robot clear of it.")
LIT = Cause("lit", "Check the lamps, the daylight, and its exposure and white balance.")
BLURRED = Cause("blurred", "Check its focus, and clean its lens.")

CAUSES = {"shift": MOVED, "rotation": MOVED, "zoom": MOVED, "brightness": LIT, "white_balance": LIT, "blur": BLURRED}
_VERBS = {MOVED: "has moved", LIT: "is lit differently", BLURRED: "is blurred"}
_LEAST_TOLD = 0.005  # of the width: the lesser part of a shift is not worth a word below this


def has_not_drifted(comparison: Comparison, camera: str, name: str, sheet: StoredSheet) -> Verdict:
    """The verdict on one of `CAUSES`' drifts. Those of one cause share their finding."""
    if name not in CAUSES:
        raise SetupError(f"claims.rig_picture.{name} names nothing that is measured. There are: {', '.join(CAUSES)}.")
    picture = picture_of(comparison, camera)
    if CAUSES[name] is LIT:
        needs_colour(comparison, camera)
    if not picture.is_known:
        return unknown_view(picture, camera)
    drift, cause = picture.drifts[name], CAUSES[name]

    if drift.is_real and picture.is_rare:
        far = f"its {drift.label} is {drift.amount()} from most training episodes, and as in a few odd ones"
        return not_judged(f"Could not judge whether {camera} {_VERBS[cause]}: {far}.")
    if drift.is_real:
        together = [each for each in picture.drifts.values() if each.is_real and CAUSES[each.name] is cause]
        finding = _finding(cause, together, picture, sheet)
        if not sheet.tolerates(drift):
            return failed(finding)
        if all(sheet.tolerates(each) for each in together):
            return passed(findings=[finding])
        return passed(sheet.answer(drift))

    measured = f"Could not judge whether {camera} {_VERBS[cause]}: its {drift.label} differs by {drift.amount()}"
    alarm = drift.amount(drift.alarm)
    too_much = sheet.least_too_much(drift)
    if too_much is not None and too_much < drift.alarm:
        return not_judged(f"{measured}. By the sheet {drift.amount(too_much)} is too much, and an alarm takes {alarm}.")
    if drift.alarm > comparison.reference.limits.coarsest[name]:
        return not_judged(f"{measured}, and the training episodes differ so much that an alarm takes {alarm}.")
    return passed(str(drift))


def is_not_knocked(comparison: Comparison, camera: str) -> Verdict:
    """The verdict on whether the picture shifts within the episode."""
    stream, reference = live_stream_of(comparison, camera), comparison.reference
    knock, alarm = stream.view.knock, stream.reference.knock_alarm
    if knock and stream.is_knocked:
        step = stream.view.knocked_at
        shift = shift_in_words(knock.move.right, knock.move.down)
        what = f"{camera} was knocked at {step / reference.robot.rate:.1f} s (step {step}): its picture shifts {shift}."
        chart = Chart.over_time(reference.robot.rate, {"the picture's motion": stream.course.change})
        return failed(comparison.at(KNOCKED.found(what, [camera]), step, chart=chart))
    if alarm > reference.limits.coarsest_knock:
        return not_judged(
            f"Could not judge whether {camera} was knocked: its picture usually shifts as the robot moves."
        )
    return passed()


def _finding(cause: Cause, drifts: list[Drift], picture: Picture, sheet: StoredSheet) -> Finding:
    camera = drifts[0].about
    changes, alarms, answers = [], [], []
    for drift in drifts:
        changes.append(_in_words(drift, picture))
        alarms.append(drift.amount(drift.alarm))
        answer = sheet.answer(drift, _how_the_sheet_differs(drift, picture))
        if answer and answer not in answers:
            answers.append(answer)
    what = f"{camera} {_VERBS[cause]}: its picture is {joined(changes)}."
    usual = f"Training's own variation explains up to {joined(alarms)}."
    return cause.found(" ".join([what, usual, *answers]), [camera])


def _in_words(drift: Drift, picture: Picture) -> str:
    """What the picture is, with the drift's direction: "31% dimmer"."""
    move, light = picture.difference.match.move, picture.difference.light
    match drift.name:
        case "shift":
            return f"shifted {shift_in_words(move.right, move.down)}"
        case "rotation":
            return f"rotated {drift.amount()} {'clockwise' if move.turn > 0 else 'anticlockwise'}"
        case "zoom":
            return f"zoomed {'in' if move.growth > 0 else 'out'} by {drift.amount()}"
        case "brightness":
            return f"{abs(np.expm1(light.gain)):.0%} {'brighter' if light.gain > 0 else 'dimmer'}"
        case "white_balance" if abs(light.tint) > abs(light.warmth):
            return f"{drift.size:.0%} {'greener' if light.tint > 0 else 'less green'} in its white balance"
        case "white_balance":
            return f"{drift.size:.0%} {'redder' if light.warmth > 0 else 'bluer'} in its white balance"
        case _:
            return f"as soft as under a blur of {drift.amount()} of its width"


def shift_in_words(right: float, down: float) -> str:
    """The larger part first."""
    sideways = f"{abs(right):.1%} of its width to the {'right' if right > 0 else 'left'}"
    upright = f"{abs(down):.1%} of its width {'down' if down > 0 else 'up'}"
    larger, lesser = (sideways, upright) if abs(right) >= abs(down) else (upright, sideways)
    if min(abs(right), abs(down)) < _LEAST_TOLD:
        return larger
    return f"{larger} and {lesser}"


def _how_the_sheet_differs(drift: Drift, picture: Picture) -> str:
    """A note for where the sheet did not try a change in this direction."""
    light = picture.difference.light
    if drift.name == "brightness" and light.gain > 0:
        return "the sheet tries only dimmer light, so brighter is taken as dimmer by the same factor"
    if drift.name == "white_balance" and abs(light.tint) > abs(light.warmth):
        return "the sheet tries only red against blue"
    return ""
