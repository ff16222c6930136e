"""From predicted chunks to numbers for each state. Plain NumPy; no model."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from probes.data.episodes import JOINTS
from probes.data.states import CLOSED, State
from probes.predictions.chunks import Chunks
from probes.registration.schema import Actions

EXECUTED = 8  # the steps of a chunk that the robot's client runs
BASELINES = ("zero_velocity", "mean_action", "previous_action")
# The parts of a (steps, 8) chunk that are also measured alone, by the ending of the measure's name.
PARTS: dict[str, Any] = {
    "": np.s_[..., :, :],
    ".steps_1": np.s_[..., :1, :],
    f".steps_{EXECUTED}": np.s_[..., :EXECUTED, :],
    **{f".joint_{joint + 1}": np.s_[..., :, joint : joint + 1] for joint in range(JOINTS)},
    ".gripper": np.s_[..., :, JOINTS:],
}

# The share of chunks that move the gripper, and the moment at which each is measured.
GRIPPER_SHARES = {"gripper.closes": "closing", "gripper.opens": "opening"}

Columns = dict[str, np.ndarray]


def distance(a: np.ndarray, b: np.ndarray, actions: Actions) -> np.ndarray:
    """Root mean square over steps and dimensions, each in halves of its registered range."""
    return _root_mean(_squares(a, b, actions))


def floor(draws: np.ndarray, actions: Actions) -> np.ndarray:
    """The mean distance between pairs of draws, for (states, draws, steps, 8)."""
    return distance(*_pairs(draws), actions).mean(axis=1)


def _pairs(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first, second = zip(*combinations(range(draws.shape[1]), 2), strict=True)
    return draws[:, list(first)], draws[:, list(second)]


def _squares(a: np.ndarray, b: np.ndarray, actions: Actions) -> np.ndarray:
    half_range = np.subtract(actions.high, actions.low) / 2
    return np.square(np.subtract(a, b, dtype=float) / half_range)


def _root_mean(squares: np.ndarray) -> np.ndarray:
    return np.sqrt(squares.mean(axis=(-2, -1)))


def _by_part(name: str, a: np.ndarray, b: np.ndarray, actions: Actions) -> Columns:
    squares = _squares(a, b, actions)
    return {name + ending: _root_mean(squares[part]).mean(axis=1) for ending, part in PARTS.items()}


def _errors(name: str, predicted: np.ndarray, recorded: np.ndarray, actions: Actions) -> Columns:
    """As `_by_part`, without the steps past the episode's end."""
    squares = _squares(predicted, recorded[:, None], actions)
    return {
        name + ending: np.sqrt(np.nanmean(squares[part], axis=(-2, -1))).mean(axis=1) for ending, part in PARTS.items()
    }


def measure(
    states: list[State], studied: list[int], chunks: Mapping[str, Chunks], actions: Actions, horizon: int
) -> Columns:
    """Every measure that `chunks` allows, over all of `states`, with NaN where it does not apply.

    `chunks` holds "unchanged", "moments" and conditions, or only some of them.
    """
    recorded = np.stack([state.recorded[:horizon] for state in states])
    cut = {name: Chunks(c.states, c.actions[:, :, :horizon]) for name, c in chunks.items()}
    columns: Columns = {}

    def add(at: np.ndarray | list[int], found: Columns) -> None:
        for name, values in found.items():
            columns[name] = np.full(len(states), np.nan)
            columns[name][at] = values

    for name, guess in _baselines([states[index] for index in studied], actions).items():
        add(studied, _errors(f"baseline.{name}", guess[:, None, None], recorded[studied], actions))
    if moments := cut.pop("moments", None):
        phases = np.array([states[index].phase for index in moments.states])
        add(moments.states, _at_moments(moments.actions, phases))
    if unchanged := cut.pop("unchanged", None):
        add(unchanged.states, _on_unchanged(unchanged.actions, recorded[unchanged.states], actions))
        for name, changed in cut.items():
            at = changed.states
            add(at, _by_part(f"{name}.effect", changed.actions, unchanged.at(at), actions))
            error = _errors("error", changed.actions, recorded[at], actions)["error"]
            add(at, {f"{name}.error_change": error - columns["error"][at]})
    return columns


def _baselines(states: list[State], actions: Actions) -> Columns:
    """The one action that each baseline repeats, for each state."""
    still = np.array([[0.0] * JOINTS + [state.inputs.gripper] for state in states])
    guesses = (still, np.tile(actions.mean, (len(states), 1)), np.stack([state.previous for state in states]))
    return dict(zip(BASELINES, guesses, strict=True))


def _on_unchanged(predicted: np.ndarray, recorded: np.ndarray, actions: Actions) -> Columns:
    speeds = np.sqrt(np.square(predicted, dtype=float).mean(axis=2)).mean(axis=1)
    return (
        _by_part("floor", *_pairs(predicted), actions)
        | _errors("error", predicted, recorded, actions)
        | {f"motion.joint_{joint + 1}": speeds[:, joint] for joint in range(JOINTS)}
    )


def _at_moments(predicted: np.ndarray, phases: np.ndarray) -> Columns:
    closed = predicted[..., JOINTS] > CLOSED
    motion = _root_mean(np.square(predicted[..., :JOINTS], dtype=float))
    at = {"start": motion, "closing": closed.any(axis=2), "opening": (~closed).any(axis=2)}
    moments = {"motion.start": "start", **GRIPPER_SHARES}
    return {name: np.where(phases == moment, at[moment].mean(axis=1), np.nan) for name, moment in moments.items()}
