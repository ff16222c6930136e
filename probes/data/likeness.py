"""How alike two moments are, by the robot's state and by what its cameras see. No policy is asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from probes.data.states import State
from probes.robots.robot import Robot

STATE = ""  # stands for the whole state among the inputs; no camera has that name
_THUMBNAIL = (12, 12)


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    """An image as the few numbers by which it is compared."""
    return np.asarray(Image.fromarray(pixels).resize(_THUMBNAIL, Image.Resampling.BOX, reducing_gap=2)).ravel()


@dataclass(frozen=True)
class Moments:
    """Some steps of episodes, as a row each."""

    states: np.ndarray  # (moments, numbers)
    thumbnails: Mapping[str, np.ndarray]  # by camera

    @classmethod
    def of(cls, states: Sequence[State]) -> "Moments":
        thumbnails = {}
        for camera in states[0].inputs.cameras:
            thumbnails[camera] = np.stack([thumbnail(state.inputs.cameras[camera].pixels()) for state in states])
        return cls(np.array([state.inputs.state for state in states]), thumbnails)


def distances_by_input(queries: Moments, candidates: Moments, robot: Robot) -> dict[str, np.ndarray]:
    """The squared distances, (queries, candidates), in the state and in each camera.

    In each, two candidates drawn at random are 1 apart on average. An input in which all are the same is left out.
    """
    weights = _weights_of_the_state(candidates.states, robot)
    inputs = {STATE: (queries.states * weights, candidates.states * weights)}
    for camera, thumbnails in candidates.thumbnails.items():
        inputs[camera] = queries.thumbnails[camera], thumbnails
    found = {}
    for name, (asked, known) in inputs.items():
        centre = known.mean(axis=0)
        asked, known = (asked - centre).astype(np.float32), (known - centre).astype(np.float32)
        sizes = np.square(known).sum(axis=1)
        if sizes.any():
            squared = np.square(asked).sum(axis=1)[:, None] + sizes - 2 * asked @ known.T
            found[name] = np.maximum(squared, 0) / (2 * sizes.mean())
    return found


def distances(queries: Moments, candidates: Moments, robot: Robot) -> np.ndarray:
    """The mean of `distances_by_input`: (queries, candidates)."""
    by_input = list(distances_by_input(queries, candidates, robot).values())
    return np.mean(by_input, axis=0) if by_input else np.zeros((len(queries.states), len(candidates.states)))


def neighbours(states: Sequence[State], robot: Robot, count: int = 1) -> np.ndarray:
    """For each state, the indices of its likest states in `count` other episodes, one an episode, likest first.

    A state under another instruction is taken only if there is no other. Few episodes give fewer columns.
    """
    moments = Moments.of(states)
    apart = distances(moments, moments, robot)
    prompts = np.array([state.inputs.prompt for state in states])
    apart += (apart.max() + 1) * (prompts[:, None] != prompts)
    ids, episodes = np.unique([state.episode.id for state in states], return_inverse=True)
    likest = np.empty((len(states), len(ids)), int)
    for episode in range(len(ids)):
        own = np.flatnonzero(episodes == episode)
        likest[:, episode] = own[apart[:, own].argmin(axis=1)]
    nearness = np.take_along_axis(apart, likest, axis=1)
    nearness[np.arange(len(states)), episodes] = np.inf
    order = np.argsort(nearness, axis=1, kind="stable")[:, : min(count, len(ids) - 1)]
    return np.take_along_axis(likest, order, axis=1)


def _weights_of_the_state(states: np.ndarray, robot: Robot) -> np.ndarray:
    """One over each number's spread; 0 for one that is constant, or that an idle dimension follows."""
    spread = states.std(axis=0)
    weights = np.divide(1, spread, out=np.zeros_like(spread), where=np.ptp(states, axis=0) > 0)
    for index in robot.idle:
        if (number := robot.dimensions[index].follows) is not None:
            weights[number] = 0
    return weights
