"""A camera, the state or the instruction that the policy does not use."""

from collections.abc import Iterator

import numpy as np

from probes.checks.diagnosis.causes import Cause
from probes.checks.diagnosis.evidence import Evidence
from probes.record import Finding

_NOTHING, _LITTLE = 0.001, 0.1  # effects, as shares of the floor
_LOST = 0.5  # of the baseline's effect


def _inputs(seen: Evidence) -> Iterator[tuple[Cause, str, str, str]]:
    """Each one's cause, name, name in a sentence, and measure."""
    for camera in seen.robot.cameras:
        yield Cause.CAMERA_IGNORED, camera.name, f"the {camera.name} camera", f"other_{camera.name}.effect"
    yield Cause.STATE_IGNORED, "state", "the state", "other_state.effect"
    yield Cause.INSTRUCTION_IGNORED, "prompt", "the instruction", "wrong_instruction.effect"


def _found(seen: Evidence, ignored: list[tuple[Cause, str, str, float]], other: str) -> Iterator[Finding]:
    """One finding for all the cameras."""
    for cause in dict.fromkeys(each[0] for each in sorted(ignored, key=lambda each: each[-1])):
        _, names, labels, shares = zip(*(each for each in ignored if each[0] is cause), strict=True)
        subject = labels[0] if len(names) == 1 else f"{len(names)} cameras ({', '.join(names)})"
        verb, effect = (
            "ignores" if max(shares) < _LITTLE else "makes less use of",
            f"{max(shares):.0%} as far as {other}",
        )
        what = f"The policy {verb} {subject}: changing {'it' if len(names) == 1 else 'one'} moves the actions {effect}."
        yield cause.found(seen.policy, what, list(names))


def _unused(seen: Evidence, limit: float, causes: set[Cause]) -> Iterator[Finding]:
    ignored = [
        (cause, name, label, share.value)
        for cause, name, label, measure in _inputs(seen)
        if cause in causes and seen.before is None
        if (share := seen.of_columns(np.divide, seen.columns.get(measure), seen.columns.get("floor"))).below(limit)
    ]
    return _found(seen, ignored, "its own noise does")


def lost(seen: Evidence) -> Iterator[Finding]:
    """An input that the baseline uses and this policy does not, or a camera that has no effect at all."""
    yield from _unused(seen, _NOTHING, {Cause.CAMERA_IGNORED})
    ignored, floors = [], seen.both("floor")
    shrunk = np.fmin(1, seen.of_columns(np.divide, *floors).value)  # a policy that moves less has smaller effects too
    for cause, name, label, measure in _inputs(seen):
        now, before = seen.both(measure)
        was_used = not seen.of_columns(np.divide, before, floors[1]).value < _LITTLE
        if was_used and (share := seen.of_columns(np.divide, now, before)).below(_LOST * shrunk):
            ignored.append((cause, name, label, share.value))
    yield from _found(seen, ignored, "in the baseline")


def little_used(seen: Evidence) -> Iterator[Finding]:
    """Many good policies take no state, so only a baseline can show that it is missed."""
    return _unused(seen, _LITTLE, {Cause.CAMERA_IGNORED, Cause.INSTRUCTION_IGNORED})
