"""From predicted chunks to numbers for each state. Plain NumPy; no model."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from probes.data.sample import Sample
from probes.data.states import START, State
from probes.predictions.chunks import Chunks
from probes.robots.robot import Robot

BASELINES = ("zero_velocity", "mean_action", "previous_action")  # the first is standing still, on any robot
_MOVING = 0.05  # the least motion of a recording, in scales, that a chunk can freeze in
_FROZEN, _CONSTANT = 0.1, 0.01  # of the recording's distance from standing still, and of its spread over the steps

Columns = dict[str, np.ndarray]


def distance(a: np.ndarray, b: np.ndarray, robot: Robot) -> np.ndarray:
    """Root mean square over the steps and the dimensions that move, each in its scale."""
    return _root_mean(_squares(a, b, robot)[..., robot.moving])


def floor(draws: np.ndarray, robot: Robot) -> np.ndarray:
    """The mean distance between pairs of draws, for (states, draws, steps, dimensions)."""
    return distance(*_pairs(draws), robot).mean(axis=1)


def overlap(name: str, now: np.ndarray, later: np.ndarray, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """What two chunks say of the same steps. `name` is the later one's set."""
    offset = int(name.removeprefix("later:"))
    end = max(horizon, offset + 1)
    return now[:, :, offset:end], later[:, :, : end - offset]


def horizons(robot: Robot) -> dict[str, int | None]:
    """The first steps of a chunk that are also measured alone, by the ending of the measure's name."""
    return {"": None, ".steps_1": 1, f".steps_{robot.executed}": robot.executed}


def parts(robot: Robot) -> list[str]:
    """Those endings, and one for each dimension that moves."""
    return [*horizons(robot), *(f".{robot.dimensions[index].name}" for index in robot.moving)]


def standing_still(states: Sequence[State], robot: Robot) -> np.ndarray:
    return robot.standing_still(np.array([s.inputs.state for s in states]), np.array([s.previous for s in states]))


def _pairs(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first, second = zip(*combinations(range(draws.shape[1]), 2), strict=True)
    return draws[:, list(first)], draws[:, list(second)]


def _squares(a: np.ndarray, b: np.ndarray, robot: Robot) -> np.ndarray:
    return np.square(robot.difference(a, b) / robot.scales)


def _root_mean(squares: np.ndarray) -> np.ndarray:
    """Over steps and dimensions. Steps past an episode's end are NaN, and are left out."""
    return np.sqrt(np.nanmean(squares, axis=(-2, -1)) if np.isnan(squares).any() else squares.mean(axis=(-2, -1)))


def _by_part(name: str, a: np.ndarray, b: np.ndarray, robot: Robot, dimensions: Sequence[int]) -> Columns:
    """Means over the draws."""
    squares = _squares(a, b, robot)
    moving, each = squares[..., robot.moving], np.sqrt(np.nanmean(squares, axis=-2)).mean(axis=1)
    found = {name + end: _root_mean(moving[..., :steps, :]).mean(axis=1) for end, steps in horizons(robot).items()}
    return found | {f"{name}.{robot.dimensions[index].name}": each[:, index] for index in dimensions}


def measure(sample: Sample, chunks: Mapping[str, Chunks], horizon: int) -> Columns:
    """Every measure that `chunks` allows, over all of the sample's states, with NaN where it does not apply.

    `chunks` holds "unchanged", "moments" and conditions, or only some of them. With "later:STEPS", the floor is the
    replanning floor.
    """
    states, robot, columns = sample.states, sample.robot, Columns()
    recorded = np.stack([state.recorded[:horizon] for state in states])[:, None]
    still = standing_still(states, robot)[:, None, None]

    def add(at: np.ndarray, found: Columns) -> None:
        for name, values in found.items():
            columns.setdefault(name, np.full(len(states), np.nan))[at] = values

    is_replanned = any(name.startswith("later:") for name in chunks)
    at = np.array(sample.studied)
    mean, previous = [each.mean for each in robot.dimensions], np.stack([state.previous for state in states])
    for name, guess in zip(BASELINES, (still[at], np.array(mean), previous[at, None, None]), strict=True):
        add(at, _by_part(f"baseline.{name}", guess, recorded[at], robot, robot.moving))
    for name in sorted(chunks, key=lambda name: name not in ("moments", "unchanged")):
        for at, whole in chunks[name].blocks():
            actions = whole[:, :, :horizon]
            if name == "moments":
                add(at, _at_moments(actions, still[at], np.array([states[index].phase for index in at]), robot))
            elif name == "unchanged":
                add(at, _on_unchanged(actions, recorded[at], still[at], robot))
                if not is_replanned:
                    add(at, _by_part("floor", *_pairs(actions), robot, robot.moving))
            elif name.startswith("later:"):
                add(
                    at,
                    _by_part("floor", *overlap(name, chunks["unchanged"].at(at), whole, horizon), robot, robot.moving),
                )
            else:
                unchanged = chunks["unchanged"].at(at)[:, :, :horizon]
                add(at, _by_part(f"{name}.effect", actions, unchanged, robot, robot.moving))
                error = distance(actions, recorded[at], robot).mean(axis=1)
                add(at, {f"{name}.error_change": error - columns["error"][at]})
    return columns


def _on_unchanged(predicted: np.ndarray, recorded: np.ndarray, still: np.ndarray, robot: Robot) -> Columns:
    """A dimension's motion is in its own units."""
    motion = np.sqrt(np.square(predicted - still).mean(axis=2)).mean(axis=1)
    return (
        _by_part("error", predicted, recorded, robot, range(len(robot.dimensions)))
        | {f"motion.{dimension.name}": motion[:, index] for index, dimension in enumerate(robot.dimensions)}
        | {"frozen": _frozen(predicted, recorded, still, robot)}
        | _following(predicted, recorded, still, robot)
    )


def lateness(moves: np.ndarray) -> np.ndarray:
    """What one step of delay adds to (states, steps, dimensions), from a quarter of the chunk before and after."""
    steps, last = np.arange(moves.shape[1]), np.isfinite(moves[..., 0]).sum(axis=1, keepdims=True) - 1
    reach, states = max(1, len(steps) // 4), np.arange(len(moves))[:, None]
    earlier, later = (moves[states, np.clip(steps + shift, 0, last)] for shift in (-reach, reach))
    return np.where(np.isnan(moves), np.nan, (earlier - later) / (2 * reach))


def _following(predicted: np.ndarray, recorded: np.ndarray, still: np.ndarray, robot: Robot) -> Columns:
    """The mean product of the predicted move with the recorded one, and with its lateness. Noise cancels in both."""
    ours, theirs = (((each - still) / robot.scales)[..., robot.moving].mean(axis=1) for each in (predicted, recorded))
    return {
        f"{name}.{robot.dimensions[index].name}": values
        for name, pattern in (("along", theirs), ("behind", lateness(theirs)))
        for index, values in zip(robot.moving, np.nanmean(ours * pattern, axis=1).T, strict=True)
    }


def _frozen(predicted: np.ndarray, recorded: np.ndarray, still: np.ndarray, robot: Robot) -> np.ndarray:
    """1 where the recording moves and every draw stands still, or holds one action that the recording does not."""

    def reach(actions: np.ndarray, centre: np.ndarray) -> np.ndarray:
        return _root_mean(_squares(actions, centre, robot)[..., robot.joints or robot.moving]).max(axis=1)

    motion, spread = reach(recorded, still), reach(recorded, recorded[:, :, :1])
    holds = (reach(predicted, predicted[:, :, :1]) < _CONSTANT * spread) & (spread > _MOVING)
    return np.where(motion > _MOVING, (reach(predicted, still) < _FROZEN * motion) | holds, np.nan)


def _at_moments(predicted: np.ndarray, still: np.ndarray, phases: np.ndarray, robot: Robot) -> Columns:
    """A chunk makes a turn if it reaches the far side, and in order unless it runs from that side to the near one."""
    motion = _root_mean(np.square(predicted - still)[..., robot.joints or robot.moving])
    found = {"motion.start": np.where(phases == START, motion.mean(axis=1), np.nan)}
    for turn in robot.turns:
        done = turn.is_done(predicted)
        reaches, is_backwards = done.any(axis=2), done[:, :, 0] & ~done[:, :, -1]
        for name, draws in ((turn.measure, reaches), (f"{turn.measure}.in_order", reaches & ~is_backwards)):
            found[name] = np.where(phases == turn.phase, draws.mean(axis=1), np.nan)
    return found
