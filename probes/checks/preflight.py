"""Quick checks for the usual silent mistakes. Each returns its findings, as strings: see `Problem`."""

import numpy as np

from probes.analysis.distances import distance, standing_still
from probes.analysis.findings import Problem
from probes.analysis.study import Study
from probes.checks.checkpoint import bad_statistics as bad_statistics
from probes.checks.checkpoint import cut_prompts as cut_prompts
from probes.checks.checkpoint import dropped_weights as dropped_weights
from probes.checks.checkpoint import misfit_inputs as misfit_inputs
from probes.checks.diagnosis.causes import PREFLIGHT, UNITS, WRONG_ROTATION
from probes.checks.diagnosis.evidence import spelled_alike, spelled_rotations
from probes.checks.diagnosis.units import is_off_scale
from probes.data.states import State
from probes.robots.robot import Kind, Robot
from probes.support.errors import NotApplicableError

_DRIVEN = 2  # scales, so a moving joint's range, from where an idle dimension was recorded


def _glance(study: Study) -> tuple[list[State], np.ndarray, np.ndarray]:
    """A few states, with their predicted and their recorded actions, each (states, steps, dimensions).

    The predicted ones are the mean of the draws, with each rotation spelled as the recording spells it.
    """
    study.measured("glance")
    chunks, robot, steps = study.chunks("glance"), study.sample.robot, study.predictions.horizon
    states = [study.sample.states[index] for index in chunks.states]
    recorded = spelled_alike(np.stack([state.recorded[:steps] for state in states]), robot)
    draws = robot.respelled(chunks.actions[:, :, :steps], recorded[:, None])
    return states, draws.mean(axis=1), recorded


def positions(study: Study, limit: float) -> list[Problem]:
    """Positions where velocities are due, or the reverse. `limit` is the share of the states that may look so.

    A position command starts near the state and a velocity near zero, so the first action of a chunk tells which it is.
    """
    robot = study.sample.robot
    states, predicted, recorded = _glance(study)
    at = [index for index in robot.joints if robot.dimensions[index].follows is not None]
    for rotation in spelled_rotations(robot):  # a wrong one may lie near zero too
        at = [index for index in at if index not in rotation.dimensions]
    joints = [robot.dimensions[index] for index in at]
    is_rate = np.array([joint.kind is Kind.RATE for joint in joints], bool)

    # What a first action is near, each (states, joints) in scales: standing still in each kind, and the mean action.
    scales = robot.scales[at]
    poses = np.array([state.inputs.state for state in states])[:, [joint.follows or 0 for joint in joints]]
    other_kind = np.where(is_rate, poses, 0) / scales
    own_kind = robot.respelled(standing_still(states, robot), recorded[:, 0])[:, at] / scales
    mean = np.array([joint.mean for joint in joints]) / scales

    is_telling = np.square(other_kind - mean).sum(axis=1) > len(at)
    if not is_telling.any():
        raise NotApplicableError("the joints are too near zero to tell positions from velocities")
    first = predicted[:, 0, at] / scales
    from_right = np.minimum(np.linalg.norm(first - own_kind, axis=1), np.linalg.norm(first - mean, axis=1))
    share = (np.linalg.norm(first - other_kind, axis=1) < from_right)[is_telling].mean()
    if not share > limit:
        return []

    nearer = "the joint positions than zero" if is_rate.mean() > 0.5 else "zero than the joint positions"
    finding = PREFLIGHT.found(
        f"in {share:.0%} of states the actions are nearer {nearer}",
        about=[joint.name for joint in joints],
        check="Check whether it was trained on positions, velocities or deltas.",
    )
    return [Problem.of(finding)]


def other_units(study: Study, limit: float) -> list[Problem]:
    """Actions far from the data's, idle dimensions included. `limit` is the share of the joints that may look so.

    No gripper may.
    """
    robot = study.sample.robot
    _, predicted, recorded = _glance(study)
    is_recorded = ~np.isnan(recorded[..., 0])
    predicted, recorded = predicted[is_recorded], recorded[is_recorded]  # each (actions, dimensions)

    off_scale = []
    for index in robot.moving:
        if is_off_scale(predicted[:, index], recorded[:, index], robot.dimensions[index]):
            off_scale.append(index)
    joints = [index for index in off_scale if index in robot.joints]
    problems = []
    if len(joints) > limit * len(robot.joints) or joints != off_scale:
        problems.append(_off_scale(robot, off_scale, predicted, recorded))

    errors = np.median(np.abs(predicted - recorded), axis=0) / robot.scales
    driven = [index for index in robot.idle if errors[index] > _DRIVEN]
    if driven:
        what = f"the policy drives {robot.labels(driven)} far from where the data leaves them idle"
        problems.append(Problem.of(UNITS.found(what, _names(robot, driven))))
    return problems


def _off_scale(robot: Robot, at: list[int], predicted: np.ndarray, recorded: np.ndarray) -> Problem:
    for rotation in spelled_rotations(robot):
        if set(at) <= set(rotation.dimensions):
            own = list(rotation.dimensions)
            degrees = np.degrees(rotation.angle(predicted, recorded)).mean()
            what = f"the rotation ({robot.labels(own)}) is {degrees:.3g}° from the recorded one on average"
            return Problem.of(WRONG_ROTATION.found(what, _names(robot, own)))
    first, its_recording = predicted[:, at[0]], recorded[:, at[0]]
    what = (
        f"the actions of {robot.labels(at)} are not in the data's units: "
        f"the first runs from {first.min():.3g} to {first.max():.3g}, "
        f"where the recording runs from {its_recording.min():.3g} to {its_recording.max():.3g}"
    )
    text = f"{what}. Check the policy's statistics and output transform"
    return Problem.of(UNITS.found(what, _names(robot, at)), text)


def _names(robot: Robot, at: list[int]) -> list[str]:
    return [robot.dimensions[index].name for index in at]


def constant_output(study: Study, limit: float) -> list[Problem]:
    """Actions that do not depend on the input. Under one noise, some two must be over `limit` scales apart."""
    study.measured("same_noise")
    chunks = study.chunks("same_noise")
    if len({study.sample.states[index].inputs for index in chunks.states}) < 2:
        raise NotApplicableError("every sampled state has the same inputs")
    actions = chunks.actions
    spread = distance(actions, actions[:1], study.sample.robot).max()
    if spread > limit:
        return []
    return [Problem.of(PREFLIGHT.found(f"under one noise, {len(actions)} states give actions within {spread:.2g}"))]
