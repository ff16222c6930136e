"""The route error, by which checkpoints are ranked: how far a policy's route lies from the person's, for its length.

The plain error is a poor guide to success, for four reasons that this measure takes out:

- People take several routes from one state. A policy that hedges between them moves little, has a low error and
  stalls. So the distance is divided by the lengths of both routes, and standing still is as bad as going the wrong way.
- A policy with a history can carry on the motion that it sees, which lowers its error and does not do the task.
  So a route is counted from the chunk's own first action.
- A policy that samples as people vary has an error √2 times that of one that gives their mean. So that share of the
  spread between its draws is taken off.
- People's pace varies along the way that they go, which hides a policy that aims a little to one side.
  So each dimension is measured against how far the demonstrations move in it.
"""

import numpy as np

from probes.analysis.blocks import Block, Columns
from probes.analysis.distances import pairs_of_draws, root_mean, standing_still
from probes.data.states import State
from probes.robots.robot import Kind, Robot

SPREAD_ALLOWED = 1 - 0.5**0.5  # of the distance between draws
_SHORT = 0.02  # scales, added to the lengths, so that jitter at rest counts for little
_LEAST_REACH = 0.4  # of the dimensions' mean, lest one that hardly moves decide


def route_error(block: Block) -> Columns:
    """From 0, on the recorded route, to about 1, for standing still or going the other way.

    It covers the study's window, or all the steps that are run where they are more.
    """
    steps, reaches = max(block.horizon, block.run_steps), _reaches(block.typical_states, block.robot)
    recorded = _routes(block.recorded_over(steps), block.still, block.robot) / reaches
    predicted = _routes(block.chunks[:, :, :steps], block.still, block.robot) / reaches
    predicted = np.where(np.isnan(recorded), np.nan, predicted)
    first, second = pairs_of_draws(predicted)
    miss = _length(predicted - recorded) - SPREAD_ALLOWED * _length(first - second)
    return {"route_error": miss / (_length(predicted) + _length(recorded) + _SHORT)}


def _routes(actions: np.ndarray, still: np.ndarray, robot: Robot) -> np.ndarray:
    """Where each step of a chunk leads, in scales: (states, draws, steps, moving dimensions).

    A rate is added up. A joint's later steps count from its first, and all else from standing still.
    """
    routes = robot.difference(actions, still)
    from_the_first = robot.difference(actions[:, :, 1:], actions[:, :, :1])
    for index in robot.moving:
        if robot.dimensions[index].kind is Kind.RATE:
            routes[..., index] = np.cumsum(routes[..., index], axis=-1) / actions.shape[2]
        elif index in robot.joints:
            routes[:, :, 1:, index] = from_the_first[..., index]
    return (routes / robot.scales)[..., robot.moving]


def _reaches(states: list[State], robot: Robot) -> np.ndarray:
    """How far the recorded routes go in each moving dimension, over the mean of all."""
    recorded = np.stack([state.recorded for state in states])[:, None]
    routes = _routes(recorded, standing_still(states, robot)[:, None, None], robot)
    reaches = np.sqrt(np.nansum(np.square(routes), axis=(0, 1, 2)))
    if not reaches.any():
        return np.ones_like(reaches)
    return np.maximum(reaches / reaches.mean(), _LEAST_REACH)


def _length(routes: np.ndarray) -> np.ndarray:
    """Each state's root mean square, averaged over its draws."""
    return root_mean(np.square(routes)).mean(axis=1)
