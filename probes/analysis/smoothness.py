"""The values of the measures that cover every step that the robot runs: its worst misses, and how abruptly it moves.

`lurches`, `jumps` and `steps_within` give sizes in the dataset's units. The measures are in scales.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from probes.analysis.blocks import Block, Columns
from probes.analysis.distances import distance
from probes.predictions.requests import WHOLE_COURSE, parse_set
from probes.robots.robot import Kind, Robot

_SWITCH = 0.5  # scales by which a gripper may move in one step before that counts as switching
_LARGE = 0.99  # the quantile of the demonstrations' steps
_WAITS = 17  # lengths of a leading pause that are tried, beside the recorded one


def run_error(block: Block) -> Columns:
    """The distance from the recorded actions over every step that is run."""
    return {"run_error": distance(block.run, block.recorded_over(block.run_steps), block.robot).mean(axis=1)}


def worst_miss(block: Block) -> Columns:
    """Each dimension's largest distance from the recording. A gripper's must last half a second to count."""
    robot = block.robot
    misses = np.abs(robot.difference(block.run, _recorded_with_any_wait(block))).mean(axis=1) / robot.scales
    worst = np.nanmax(misses, axis=1)
    lasting = min(max(1, robot.window // 2), misses.shape[1])
    for gripper in robot.grippers:
        stretches = sliding_window_view(misses[..., gripper], lasting, axis=1)
        worst[:, gripper] = np.nanmax(np.fmin.reduce(stretches, axis=-1), axis=1)
    return _by_dimension("worst_miss", worst, robot)


def _recorded_with_any_wait(block: Block) -> np.ndarray:
    """The recorded actions over the steps that are run. In a leading pause a policy may start whenever it likes, so
    there the pause is made as long as fits the chunk best.
    """
    steps = np.arange(block.run_steps)
    recorded = block.recorded_over(block.run_steps)
    for row, state in enumerate(block.states):
        if not state.is_paused:
            continue
        actions, pause = block.sample.actions_of(state.episode), state.episode.pause
        waits = np.append(np.linspace(0, block.run_steps, _WAITS, dtype=int), pause - state.step)[:, None]
        options = actions[np.where(steps < waits, state.step, np.minimum(pause + steps - waits, len(actions) - 1))]
        errors = distance(block.run[row, :, None], options, block.robot).mean(axis=0)
        recorded[row, 0] = options[np.nanargmin(errors)]
    return recorded


def worst_jolt(block: Block) -> Columns:
    """Each dimension's largest step. It needs no recording, so it covers the steps past an episode's end too.

    A policy turns more sharply as it learns, so no step counts for less than the demonstrations' own large ones.
    A gripper is meant to switch, so its switches beyond one are added up.
    """
    if block.run_steps < 2:
        return {}
    robot = block.robot
    steps = steps_within(block.run, robot) / robot.scales
    worst = steps.mean(axis=1).max(axis=1)
    if robot.window > 1:  # or else a state has no recorded step
        recorded = steps_within(np.stack([state.recorded for state in block.typical_states])[:, None], robot)
        worst = np.maximum(worst, np.quantile(np.nan_to_num(recorded), _LARGE, axis=(0, 1, 2)) / robot.scales)
    switches = np.maximum(steps[..., robot.grippers] - _SWITCH, 0)
    worst[:, robot.grippers] = (switches.sum(axis=2) - switches.max(axis=2)).mean(axis=1)
    return _by_dimension("worst_jolt", worst, robot)


def lurch(block: Block) -> Columns:
    """How far a chunk's first action lies from where the robot is."""
    return {"lurch": of_the_worst_joint(lurches(block.chunks, block), block.robot)}


def jump(block: Block) -> Columns:
    """How far the next chunk's first action lies from the last one that was run. The block is of the next chunks."""
    return {"jump": of_the_worst_joint(jumps(block), block.robot)}


def largest_step(block: Block) -> Columns:
    """The largest move from one step of a chunk to the next."""
    if block.run_steps < 2:
        return {}
    return {"largest_step": of_the_worst_joint(steps_within(block.run, block.robot).max(axis=2), block.robot)}


def lurches(chunks: np.ndarray, block: Block) -> np.ndarray:
    """(states, draws, dimensions). A position starts from the arm's pose, and any other action from the last one."""
    is_rate = [dimension.kind is Kind.RATE for dimension in block.robot.dimensions]
    previous = np.stack([state.previous for state in block.states])[:, None]
    start = np.where(is_rate, previous, block.still[:, :, 0])
    return np.abs(block.robot.difference(chunks[:, :, 0], start))


def jumps(block: Block) -> np.ndarray:
    """(states, draws, dimensions), for a block of the chunks that were made some steps after the course's."""
    steps = int(parse_set(block.name).argument)
    last_run = block.sets[WHOLE_COURSE].at(block.at)[:, :, steps - 1]
    return np.abs(block.robot.difference(block.chunks[:, :, 0], last_run))


def steps_within(chunks: np.ndarray, robot: Robot) -> np.ndarray:
    """The size of each move from one step to the next: (states, draws, steps - 1, dimensions)."""
    return np.abs(robot.difference(chunks[:, :, 1:], chunks[:, :, :-1]))


def of_the_worst_joint(sizes: np.ndarray, robot: Robot) -> np.ndarray:
    """For each state of (states, draws, dimensions), the mean over the draws of the largest joint's size, in scales."""
    return (sizes / robot.scales)[..., robot.joints or robot.moving].max(axis=-1).mean(axis=1)


def _by_dimension(name: str, values: np.ndarray, robot: Robot) -> Columns:
    columns = {name: values.max(axis=1)}
    for index, dimension in enumerate(robot.dimensions):
        columns[f"{name}.{dimension.name}"] = values[:, index]
    return columns
