"""How a run differs from a baseline in what both must share. Each difference is a part of a sentence."""

import numpy as np

from probes.data import pictures
from probes.record import RegistrationRecord, StateRecord
from probes.registration.lock import differing_keys
from probes.registration.schema import Registration
from probes.robots import presets
from probes.robots.robot import Robot

# The robot and the other columns show in the states themselves, but the first release stored nothing of a second view.
_SECOND_VIEW = presets.named("droid").robot.views["camera_swap"]
_MUST_AGREE = ("study.seed", "study.draws", "actions.low", "actions.high", f"data.columns.{_SECOND_VIEW}")


def other_design(stored: RegistrationRecord, registration: Registration) -> list[str]:
    changed = differing_keys(stored.content, registration.content)
    return [f"the registration's {key} differs" for key in changed if key in _MUST_AGREE]


def other_robot(stored: Robot, robot: Robot) -> list[str]:
    before, now = _outline(stored), _outline(robot)
    return [f"its robot has other {key}" for key in before if before[key] != now[key]]


def _outline(robot: Robot) -> dict[str, object]:
    return {
        "rate": robot.rate,
        "cameras": [camera.name for camera in robot.cameras],
        "dimensions": [(dimension.name, dimension.moves, dimension.kind.value) for dimension in robot.dimensions],
        "grippers": robot.turns,
    }


def other_states(stored: list[StateRecord], sampled: list[StateRecord]) -> list[str]:
    """The first difference, if there is one."""
    before, now = {state.episode for state in stored}, {state.episode for state in sampled}
    if before != now:
        return [f"it has {len(before)} episodes and this run {len(now)}, with {len(before & now)} in common"]
    for old, new in zip(stored, sampled, strict=False):
        if (old.episode, old.step, old.digest) != (new.episode, new.step, new.digest):
            return [f"the steps, states, actions, instructions or partners differ, first in episode {old.episode}"]
        if old.instruction != new.instruction:
            return [f"the instructions differ, first at step {old.step} of episode {old.episode}"]
        if not _same_pictures(old, new):
            return [f"the images differ, first at step {old.step} of episode {old.episode}"]
    if len(stored) != len(sampled):
        return [f"it has {len(stored)} states and this run {len(sampled)}"]
    return []


def _same_pictures(old: StateRecord, new: StateRecord) -> bool:
    """A view that only one of them has costs the rules that need it. The first release stored only the brightness."""
    if not old.pictures:
        return bool(np.abs(np.subtract(old.brightness, new.brightness)).max(initial=0) <= pictures.SAME_BRIGHTNESS)
    shared = old.pictures.keys() & new.pictures.keys()
    return all(pictures.are_alike(old.pictures[name], new.pictures[name]) for name in shared)
