"""Quick checks for the usual silent mistakes. Each returns what is wrong, in words."""

import numpy as np

from probes.analysis.distances import distance, standing_still
from probes.analysis.study import Study
from probes.checks.checkpoint import bad_statistics as bad_statistics
from probes.checks.checkpoint import cut_prompts as cut_prompts
from probes.checks.checkpoint import dropped_weights as dropped_weights
from probes.checks.checkpoint import misfit_inputs as misfit_inputs
from probes.data.states import State
from probes.robots.robot import Dimension, Kind
from probes.support.errors import NotApplicableError

_FAR = 4  # scales from the middle of the data's range


def _glanced(study: Study) -> tuple[list[State], np.ndarray]:
    """A few states, with the mean over draws of each one's chunk."""
    study.measured("glance")
    chunks = study.chunks("glance")
    return [study.sample.states[i] for i in chunks.states], chunks.actions.mean(axis=1)[:, : study.predictions.horizon]


def positions(study: Study, limit: float) -> list[str]:
    """A position command starts near the state and a velocity near zero, so each shows where the other is due."""
    robot, (states, predicted) = study.sample.robot, _glanced(study)
    at = [index for index in robot.joints if robot.dimensions[index].follows is not None]
    joints, scales = [robot.dimensions[index] for index in at], robot.scales[at]
    is_rate = np.array([joint.kind is Kind.RATE for joint in joints], bool)
    pose = np.array([[state.inputs.state[joint.follows or 0] for joint in joints] for state in states])
    right, wrong, mean = standing_still(states, robot)[:, at], pose * is_rate, [joint.mean for joint in joints]
    telling = np.square((wrong - mean) / scales).sum(axis=1) > len(at)
    if not telling.any():
        raise NotApplicableError("the joints are too near zero to tell positions from velocities")
    gaps = [np.linalg.norm((predicted[:, 0, at] - guess) / scales, axis=1) for guess in (wrong, right, mean)]
    share = (gaps[0] < np.minimum(gaps[1], gaps[2]))[telling].mean()
    what = "the joint positions than zero" if is_rate.mean() > 0.5 else "zero than the joint positions"
    return [f"in {share:.0%} of states the actions are nearer {what}"] if share > limit else []


def other_units(study: Study, limit: float) -> list[str]:
    """`limit` is the share of the joints that may look so. A gripper may not."""
    robot, (states, predicted) = study.sample.robot, _glanced(study)
    recorded = np.stack([state.recorded[: predicted.shape[1]] for state in states])
    seen = ~np.isnan(recorded[..., 0])
    ours, theirs = predicted[seen].T.astype(float), recorded[seen].T.astype(float)
    odd = [i for i in robot.moving if _in_other_units(ours[i], theirs[i], robot.dimensions[i])]
    found = []
    if sum(index in robot.joints for index in odd) > limit * len(robot.joints) or set(odd) & set(robot.grippers):
        ranges = (f"{values[odd[0]].min():.3g} to {values[odd[0]].max():.3g}" for values in (ours, theirs))
        found.append(
            f"the actions of {robot.labels(odd)} are not in the data's units: the first runs from {next(ranges)}, "
            f"where the recording runs from {next(ranges)}. Check the policy's statistics and output transform"
        )
    if driven := [i for i in robot.idle if np.median(np.abs(ours[i] - theirs[i])) > 2 * robot.scales[i]]:
        found.append(f"the policy drives {robot.labels(driven)} far from where the data leaves them idle")
    return found


def _in_other_units(predicted: np.ndarray, recorded: np.ndarray, dimension: Dimension) -> bool:
    """Far outside the range, or true to the recording's shape and yet far from it."""
    if np.percentile(np.abs(predicted - (dimension.low + dimension.high) / 2), 75) > _FAR * dimension.scale:
        return True
    if not (np.ptp(predicted) and np.ptp(recorded)) or np.corrcoef(predicted, recorded)[0, 1] < 0.8:
        return False
    gap = np.sqrt(np.square(predicted - recorded).mean())
    return bool(gap > 1.25 * dimension.scale or predicted.std() < recorded.std() / 20)


def constant_output(study: Study, limit: float) -> list[str]:
    study.measured("same_noise")
    chunks = study.chunks("same_noise")
    if len({study.sample.states[index].inputs for index in chunks.states}) < 2:
        raise NotApplicableError("every sampled state has the same inputs")
    actions = chunks.actions
    spread = distance(actions, actions[:1], study.sample.robot).max()
    return [] if spread > limit else [f"under one noise, {len(actions)} states give actions within {spread:.2g}"]
