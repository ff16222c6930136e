"""How the episodes under test differ from the training episodes. No policy is asked."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probes.checks.diagnosis.limits import LIMITS
from probes.data.inputs import Inputs
from probes.data.likeness import STATE, Moments, distances_by_input, thumbnail
from probes.data.sample import Sample
from probes.data.states import COURSE, PHASES, State
from probes.policies.protocol import CheckpointFacts
from probes.robots.robot import Kind

_FOLLOWED = 0.8  # of the variance of the readings, that the actions must account for
_SHRINKAGE = 0.03  # of each number's variance, added so that few states still give a covariance that can be inverted


class Shift(NamedTuple):
    """A joint whose readings are apart from training's by a constant."""

    dimension: int
    offset: float  # in the state's unit: the dataset's less training's
    share: float  # of the whole difference between the two sets of states, that it accounts for


def shifts(sample: Sample, training: Sample) -> list[Shift]:
    """The joints whose readings are clearly apart from training's, the one that accounts for most of that first.

    Joints move together, so an object that lies elsewhere shifts several of them in their usual proportions. A new zero
    breaks those proportions. So an offset is what is left of a joint's reading once the others have predicted it.
    """
    robot = sample.robot
    joints = [index for index in robot.joints if robot.dimensions[index].follows is not None]
    known, known_episodes = _readings(training)
    seen, seen_episodes = _readings(sample)
    idle = {robot.dimensions[index].follows for index in robot.idle}
    moving = {robot.dimensions[index].follows for index in robot.moving}
    numbers = []  # the other numbers of the state help, unless they are far from training's themselves
    for number in np.flatnonzero(np.ptp(known, axis=0) > 0).tolist():
        is_far = abs(seen[:, number].mean() - known[:, number].mean()) > LIMITS.separation * known[:, number].std()
        if number in moving or not (is_far or number in idle):
            numbers.append(number)
    joints = [index for index in joints if robot.dimensions[index].follows in numbers]
    if not joints:
        return []

    centre, spread = known[:, numbers].mean(axis=0), known[:, numbers].std(axis=0)
    known_z, seen_z = (known[:, numbers] - centre) / spread, (seen[:, numbers] - centre) / spread
    precision = np.linalg.inv(known_z.T @ known_z / len(known_z) + _SHRINKAGE * np.eye(len(numbers)))
    apart = seen_z.mean(axis=0)
    found = []
    for index in joints:
        place = numbers.index(robot.dimensions[index].follows or 0)
        weights = precision[place] / precision[place, place]
        before, after = _by_episode(known_z @ weights, known_episodes), _by_episode(seen_z @ weights, seen_episodes)
        offset, scatter = apart @ weights, np.sqrt((before.var() + after.var()) / 2)
        if abs(offset) > max(LIMITS.shift * np.ptp(known_z[:, place]), LIMITS.separation * scatter):
            share = offset**2 * precision[place, place] / (apart @ precision @ apart)
            found.append(Shift(index, float(offset * spread[place]), float(share)))
    return sorted(found, key=lambda shift: -shift.share)


@np.errstate(all="ignore")  # a reading may be constant
def spread_over_training(sample: Sample, training: Sample) -> np.ndarray:
    """For each dimension, the standard deviation of its readings over that in training; NaN where it has none."""
    times = _readings(sample)[0].std(axis=0) / _readings(training)[0].std(axis=0)
    times[~np.isfinite(times)] = np.nan
    return np.array([np.nan if each.follows is None else times[each.follows] for each in sample.robot.dimensions])


def length_over_training(sample: Sample, training: Sample) -> float | None:
    """How many times as long as training's the episodes usually are, if they clearly differ. Pauses are left out."""
    tested = np.log([episode.steps - episode.idle_steps + 1 for episode in sample.episodes])
    trained = np.log([episode.steps - episode.idle_steps + 1 for episode in training.episodes])
    difference = tested.mean() - trained.mean()
    error = np.sqrt(tested.var() / len(tested) + trained.var() / len(trained))
    if len(trained) < LIMITS.least_episodes or abs(difference) < max(np.log(LIMITS.other_length), 3 * error):
        return None
    return float(np.exp(difference))


def lead_of_actions(sample: Sample) -> float | None:
    """The seconds by which the joints' actions come before the readings that follow them, if they are followed.

    Within an episode a reading is taken to be a linear function of an earlier position, or of the sum of earlier rates.
    """
    robot = sample.robot
    joints = [index for index in robot.joints if robot.dimensions[index].follows is not None]
    is_rate = np.array([robot.dimensions[index].kind is Kind.RATE for index in joints], bool)
    leads = np.arange(-robot.window, robot.window + 1)
    readings, commands = [], []
    for episode in sample.episodes:
        states = [state for state in sample.states if state.episode.id == episode.id]
        actions = sample.actions_of(episode)[:, joints]
        if not joints or np.isnan(actions).any():
            continue
        path = np.where(is_rate, actions.cumsum(axis=0), actions)
        sent = path.take([state.step for state in states] - leads[:, None], axis=0, mode="clip")
        read = np.array([state.inputs.state for state in states])[:, [robot.dimensions[i].follows or 0 for i in joints]]
        commands.append(sent - sent.mean(axis=1, keepdims=True))
        readings.append(read - read.mean(axis=0))
    if not readings:
        return None
    x, y = np.concatenate(commands, axis=1), np.concatenate(readings)
    explained = np.mean((x * y).sum(axis=1) ** 2 / ((x**2).sum(axis=1) * (y**2).sum(axis=0) + 1e-30), axis=1)
    return float(leads[explained.argmax()] / robot.rate) if explained.max() > _FOLLOWED else None


def unlike_the_statistics(facts: CheckpointFacts, training: Sample) -> list[int] | None:
    """The joints whose training actions do not fit the checkpoint's mean and deviation; None if those cannot be set
    beside them, as when the policy is scaled by others, or its actions are transformed first.
    """
    robot, pieces = training.robot, training.recordings.wiring.action
    stated = (facts.statistics or {}).get(pieces[0].column) or {}
    mean, deviation = np.array(stated.get("mean") or (), float), np.array(stated.get("std") or (), float)
    is_plain = len(pieces) == 1 and facts.scaling.get(pieces[0].column) and not facts.relative
    if not is_plain or not len(mean) == len(deviation) == len(robot.dimensions):
        return None
    by_episode = [training.actions_of(episode) for episode in training.episodes]
    actions = np.concatenate(by_episode)
    spread = np.nanstd(actions, axis=0)
    chance = 3 * np.std([np.nanmean(each, axis=0) for each in by_episode], axis=0) / np.sqrt(len(by_episode))
    is_shifted = np.abs(mean - np.nanmean(actions, axis=0)) > np.maximum(LIMITS.other_mean * spread, chance)
    is_scaled = (deviation > LIMITS.other_spread * spread) | (spread > LIMITS.other_spread * deviation)
    return [index for index in robot.joints if is_shifted[index] or is_scaled[index]]


def unlikeness(inputs: Sequence[Inputs], training: Moments) -> float:
    """The mean squared distance from each image to the likest one of the same camera in training."""
    thumbnails = {}
    for camera in training.thumbnails:
        thumbnails[camera] = np.stack([thumbnail(each.cameras[camera].pixels()) for each in inputs])
    seen = Moments(np.array([each.state for each in inputs]), thumbnails)
    by_input = distances_by_input(seen, training, inputs[0].robot)
    return float(sum(apart.min(axis=1).mean() for name, apart in by_input.items() if name != STATE))


def _readings(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The readings of the states that are spread evenly over the episodes' motion, and each one's episode."""
    states: list[State] = []
    for state in sample.states:
        if (state.phase == COURSE or state.phase in PHASES.values()) and not state.is_paused:
            states.append(state)
    states = states or sample.states
    return np.array([state.inputs.state for state in states]), np.array([state.episode.id for state in states])


def _by_episode(values: np.ndarray, episodes: np.ndarray) -> np.ndarray:
    return np.array([values[episodes == episode].mean() for episode in np.unique(episodes)])
