"""The values of the study's measures: errors, the floor, effects, and whether a chunk moves as the recording does."""

from collections.abc import Sequence

import numpy as np

from probes.analysis.blocks import Block, Columns
from probes.analysis.distances import distance, overlap, pairs_of_draws, root_mean, squares
from probes.data.states import START
from probes.predictions.requests import LATER, parse_set
from probes.robots.robot import Robot

BASELINES = ("zero_velocity", "mean_action", "previous_action")  # the first is standing still, on any robot
_MOVING = 0.05  # the least motion of a recording, in scales, that a chunk can freeze in
_FROZEN = 0.1  # of the recording's distance from standing still
_CONSTANT = 0.01  # of the recording's spread over the steps


def horizons(robot: Robot) -> dict[str, int | None]:
    """The first steps of a chunk that are also measured alone, by the ending of the measure's name."""
    return {"": None, ".steps_1": 1, f".steps_{robot.executed}": robot.executed}


def parts(robot: Robot) -> list[str]:
    """Those endings, and one for each dimension that moves."""
    return [*horizons(robot), *(f".{robot.dimensions[index].name}" for index in robot.moving)]


def _distances(name: str, a: np.ndarray, b: np.ndarray, block: Block, dimensions: Sequence[int]) -> Columns:
    """The mean over the draws of a distance: whole, over the first steps, and in each of `dimensions`."""
    robot = block.robot
    squared = squares(a, b, robot)
    columns = {}
    for ending, steps in horizons(robot).items():
        columns[name + ending] = root_mean(squared[..., : steps or block.horizon, robot.moving]).mean(axis=1)
    by_dimension = np.sqrt(np.nanmean(squared[..., : block.horizon, :], axis=-2)).mean(axis=1)
    for index in dimensions:
        columns[f"{name}.{robot.dimensions[index].name}"] = by_dimension[:, index]
    return columns


def error(block: Block) -> Columns:
    """The distance from the recorded actions. Idle dimensions get a column each, but are not in the whole."""
    predicted, recorded = block.chunks[:, :, : block.span], block.recorded_over(block.span)
    return _distances("error", predicted, recorded, block, range(len(block.robot.dimensions)))


def errors_of_guesses(block: Block) -> Columns:
    """The errors of the guesses that need no model."""
    mean = np.array([dimension.mean for dimension in block.robot.dimensions])
    previous = np.stack([state.previous for state in block.states])[:, None, None]
    recorded, columns = block.recorded_over(block.span), Columns()
    for name, guess in zip(BASELINES, (block.still, mean, previous), strict=True):
        columns |= _distances(f"baseline.{name}", guess, recorded, block, block.robot.moving)
    return columns


def floor(block: Block) -> Columns:
    """How far the policy differs from itself: between draws, or, if it is deterministic, between two plans."""
    kind, offset = parse_set(block.name)
    if kind == LATER:
        first, second = overlap(block.unchanged, block.chunks, int(offset), block.horizon)
    elif any(parse_set(name).kind == LATER for name in block.sets):
        return {}
    else:
        first, second = pairs_of_draws(block.chunks[:, :, : block.span])
    return _distances("floor", first, second, block, block.robot.moving)


def effect(block: Block) -> Columns:
    """How far a condition moves the actions, under the same noise."""
    changed, unchanged = block.chunks[:, :, : block.span], block.unchanged[:, :, : block.span]
    return _distances(f"{block.name}.effect", changed, unchanged, block, block.robot.moving)


def error_change(block: Block) -> Columns:
    """How much a condition raises the error."""
    changed = distance(block.predicted, block.recorded, block.robot).mean(axis=1)
    unchanged = distance(block.unchanged[:, :, : block.horizon], block.recorded, block.robot).mean(axis=1)
    return {f"{block.name}.error_change": changed - unchanged}


def motion(block: Block) -> Columns:
    """Each dimension's root mean square distance from standing still, in its own unit."""
    moves = block.robot.difference(block.predicted, block.still)
    sizes = np.sqrt(np.square(moves).mean(axis=2)).mean(axis=1)
    return {f"motion.{dimension.name}": sizes[:, index] for index, dimension in enumerate(block.robot.dimensions)}


def motion_at_the_start(block: Block) -> Columns:
    """The joints' root mean square distance from standing still, at an episode's first step."""
    robot = block.robot
    moves = robot.difference(block.predicted, block.still)[..., robot.joints or robot.moving]
    is_start = np.array([state.phase == START for state in block.states])
    return {"motion.start": np.where(is_start, root_mean(np.square(moves)).mean(axis=1), np.nan)}


def frozen(block: Block) -> Columns:
    """1 where the recording moves and every draw stands still, or holds one action that the recording does not."""
    robot, predicted, recorded = block.robot, block.predicted, block.recorded

    def reach(actions: np.ndarray, centre: np.ndarray) -> np.ndarray:
        return root_mean(squares(actions, centre, robot)[..., robot.joints or robot.moving]).max(axis=1)

    recorded_motion = reach(recorded, block.still)
    recorded_spread = reach(recorded, recorded[:, :, :1])
    stands_still = reach(predicted, block.still) < _FROZEN * recorded_motion
    holds = (reach(predicted, predicted[:, :, :1]) < _CONSTANT * recorded_spread) & (recorded_spread > _MOVING)
    return {"frozen": np.where(recorded_motion > _MOVING, stands_still | holds, np.nan)}


def along(block: Block) -> Columns:
    """The mean product of the predicted move with the recorded one, in which noise cancels."""
    return _products("along", block, _move(block, block.recorded))


def behind(block: Block) -> Columns:
    """The mean product of the predicted move with what a delay would add to the recorded one."""
    return _products("behind", block, lateness(_move(block, block.recorded)))


def lateness(moves: np.ndarray) -> np.ndarray:
    """What one step of delay adds to (states, steps, dimensions), from a quarter of the chunk before and after."""
    steps = np.arange(moves.shape[1])
    last = np.isfinite(moves[..., 0]).sum(axis=1, keepdims=True) - 1
    reach = max(1, len(steps) // 4)
    states = np.arange(len(moves))[:, None]
    earlier = moves[states, np.clip(steps - reach, 0, last)]
    later = moves[states, np.clip(steps + reach, 0, last)]
    return np.where(np.isnan(moves), np.nan, (earlier - later) / (2 * reach))


def _move(block: Block, actions: np.ndarray) -> np.ndarray:
    """The mean over the draws of the actions minus standing still: (states, steps, moving dimensions), in scales."""
    robot = block.robot
    return (robot.difference(actions, block.still) / robot.scales)[..., robot.moving].mean(axis=1)


def _products(name: str, block: Block, pattern: np.ndarray) -> Columns:
    products = np.nanmean(_move(block, block.predicted) * pattern, axis=1)
    dimensions = [block.robot.dimensions[index] for index in block.robot.moving]
    return {f"{name}.{dimension.name}": products[:, place] for place, dimension in enumerate(dimensions)}


def turns(verb: str, block: Block) -> Columns:
    """The share of the draws that take each gripper to the side that the recording is about to take it to.

    A draw does so in order unless it runs from that side back to the other.
    """
    phases = np.array([state.phase for state in block.states])
    columns = {}
    for turn in block.robot.turns:
        if turn.measure != f"{block.robot.dimensions[turn.dimension].name}.{verb}":
            continue
        is_done = turn.is_done(block.predicted)
        reaches = is_done.any(axis=2)
        runs_backwards = is_done[:, :, 0] & ~is_done[:, :, -1]
        applies = phases == turn.phase
        columns[turn.measure] = np.where(applies, reaches.mean(axis=1), np.nan)
        columns[f"{turn.measure}.in_order"] = np.where(applies, (reaches & ~runs_backwards).mean(axis=1), np.nan)
    return columns
