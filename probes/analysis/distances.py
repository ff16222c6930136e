"""How far chunks of actions lie from each other. Distances are in scales: half of each dimension's range."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from probes.data.states import State
from probes.robots.robot import Robot


def distance(a: np.ndarray, b: np.ndarray, robot: Robot) -> np.ndarray:
    """The root mean square difference of two (..., steps, dimensions), over the steps and the dimensions that move."""
    return root_mean(squares(a, b, robot)[..., robot.moving])


def floor(draws: np.ndarray, robot: Robot) -> np.ndarray:
    """The mean distance between pairs of draws, for (states, draws, steps, dimensions)."""
    first, second = pairs_of_draws(draws)
    return distance(first, second, robot).mean(axis=1)


def pairs_of_draws(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the second of every pair, each (states, pairs, steps, dimensions)."""
    first, second = zip(*combinations(range(draws.shape[1]), 2), strict=True)
    return draws[:, list(first)], draws[:, list(second)]


def overlap(now: np.ndarray, later: np.ndarray, offset: int, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """What two chunks say of the same steps, where the second was made `offset` steps later."""
    end = max(horizon, offset + 1)
    return now[:, :, offset:end], later[:, :, : end - offset]


def standing_still(states: Sequence[State], robot: Robot) -> np.ndarray:
    """The action that moves nothing at each state: (states, dimensions)."""
    readings = np.array([state.inputs.state for state in states])
    previous = np.array([state.previous for state in states])
    return robot.standing_still(readings, previous)


def squares(a: np.ndarray, b: np.ndarray, robot: Robot) -> np.ndarray:
    """The squared difference at each step and dimension, in scales."""
    return np.square(robot.difference(a, b) / robot.scales)


def root_mean(squares: np.ndarray) -> np.ndarray:
    """The root of the mean over steps and dimensions. Steps past an episode's end are NaN, and are left out."""
    if np.isnan(squares).any():
        return np.sqrt(np.nanmean(squares, axis=(-2, -1)))
    return np.sqrt(squares.mean(axis=(-2, -1)))
