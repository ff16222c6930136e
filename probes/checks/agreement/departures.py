"""Where a copy does something grossly other than the first policy. Plain NumPy; no model.

A median over states cannot see a fault in fewer than half of them, and a mean over a chunk hides one step or one
dimension. So each chunk is judged by its worst step and dimension, idle ones included, as a share of that range.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from probes.analysis.findings import Cause, Finding
from probes.registration.schema import Case
from probes.robots.robot import Robot
from probes.support.errors import SetupError

DEPARTS = Cause(
    "departs", "Run both policies at that step, and compare what each does before and after its model.", proven=True
)
MAY_DEPART = Cause(
    "may_depart", "One of the two samples on its own, so this may be chance. `probes serve` gives both the same noise."
)
SHORTER = Cause("shorter_chunk", "Check that the copy returns its whole chunk.", proven=True)
LONGER = Cause("longer_chunk", "If the robot runs fewer of them, give that number as `executed` under [robot].")


@dataclass(frozen=True)
class Limits:
    gap: float  # of a dimension's range: a chunk with a larger gap departs
    share: float  # of the chunks may depart in ways that rounding can cause
    slack: float  # seconds by which a gripper may act earlier or later

    @classmethod
    def of(cls, case: Case) -> Self:
        if case.gap_limit is None or case.gap_share is None or case.gripper_slack is None:
            raise SetupError(f"claims.{case.name} needs gap_limit, gap_share and gripper_slack, as agreement has.")
        return cls(case.gap_limit, case.gap_share, case.gripper_slack)

    def slack_steps(self, robot: Robot) -> int:
        return math.ceil(round(self.slack * robot.rate, 6))


class Place(NamedTuple):
    """Where a state lies."""

    episode: str
    step: int
    is_even: bool  # it is one of those that are spread evenly over the episodes' course


@dataclass(frozen=True)
class Gaps:
    """Between each of a copy's chunks and the first policy's, in ranges. The arrays are (states, draws, dimensions)."""

    largest: np.ndarray  # over the steps that are run
    step: np.ndarray  # of the chunk, at which it is largest
    steps_over: np.ndarray  # how many are past the limit
    own: np.ndarray  # the largest between this draw of the first policy and its others

    @classmethod
    def joined(cls, parts: Sequence["Gaps"]) -> Self:
        """The gaps of all these states, in this order."""
        return cls(
            largest=np.concatenate([part.largest for part in parts]),
            step=np.concatenate([part.step for part in parts]),
            steps_over=np.concatenate([part.steps_over for part in parts]),
            own=np.concatenate([part.own for part in parts]),
        )


def gaps_between(first: np.ndarray, copy: np.ndarray, robot: Robot, steps: int, limits: Limits, paired: bool) -> Gaps:
    """The gaps in the first `steps` of two policies' (states, draws, steps, dimensions).

    Rounding can tip a draw into another of the policy's modes, so each of the copy's chunks is held against the
    nearest of the first policy's draws. Unless both had the same noise, which is `paired`, no draw is the same as a
    whole, and the nearest is taken anew at each step and dimension.
    """
    length = min(first.shape[2], copy.shape[2])
    first, copy, slack = first[:, :, :length], copy[:, :, :length], limits.slack_steps(robot)
    nearest = np.full(copy[:, :, :steps].shape, np.inf)
    own = np.zeros(nearest[:, :, 0].shape)
    for draw in range(first.shape[1]):
        reference = first[:, draw : draw + 1]
        gaps = _gaps_at_each_step(copy, reference, robot, slack)[:, :, :steps]
        if paired:
            is_nearer = gaps.max(axis=(2, 3)) < nearest.max(axis=(2, 3))
            nearest[is_nearer] = gaps[is_nearer]
        else:
            nearest = np.minimum(nearest, gaps)
        own = np.maximum(own, _gaps_at_each_step(first, reference, robot, slack=0)[:, :, :steps].max(axis=2))
    return Gaps(nearest.max(axis=2), nearest.argmax(axis=2), (nearest > limits.gap).sum(axis=2), own)


def _gaps_at_each_step(actions: np.ndarray, reference: np.ndarray, robot: Robot, slack: int) -> np.ndarray:
    """In ranges. A gripper may be `slack` steps early or late, but neither may do what the other leaves out."""
    gaps = np.abs(robot.difference(actions, reference))
    if slack and robot.grippers:
        one, other = actions[..., robot.grippers], reference[..., robot.grippers]
        gaps[..., robot.grippers] = np.maximum(_to_neighbours(one, other, slack), _to_neighbours(other, one, slack))
    return gaps / (2 * robot.scales)


def _to_neighbours(values: np.ndarray, others: np.ndarray, slack: int) -> np.ndarray:
    """How far each value is from the nearest of `others` within `slack` steps. A gripper is never a rotation."""
    steps = np.arange(values.shape[2])
    nearest = np.array(np.inf)
    for shift in range(-slack, slack + 1):
        shifted = others[:, :, np.clip(steps + shift, 0, steps[-1])]
        nearest = np.minimum(nearest, np.abs(np.subtract(values, shifted, dtype=float)))
    return nearest


def departures(gaps: Gaps, places: Sequence[Place], robot: Robot, limits: Limits, paired: bool) -> list[Finding]:
    """The finding that the copy departs from the first policy, if it does.

    One chunk is enough if rounding cannot explain it. Those that rounding could explain count once they are frequent.
    """
    departs = gaps.largest > limits.gap
    if not paired:
        departs &= departs.all(axis=1, keepdims=True)  # one draw alone often finds a mode that the first's missed
    wild = gaps.largest > _own_spread(gaps, robot) + limits.gap
    departs |= wild
    if paired:
        is_found = wild.any() or _a_gripper_lasts(gaps, robot, limits) or _is_frequent(departs, places, limits)
        cause = DEPARTS
    else:
        is_found = wild.any() or _is_frequent(departs, places, limits)
        cause = DEPARTS if wild.all(axis=1).any() else MAY_DEPART
    if not is_found:
        return []
    return [_described(cause, np.where(departs, gaps.largest, 0), gaps.step, places, robot, limits)]


def _own_spread(gaps: Gaps, robot: Robot) -> np.ndarray:
    """For each dimension, the most that the first policy's draws ever differ. A gripper may always go either way."""
    spread = gaps.own.max(axis=(0, 1))
    spread[robot.grippers] = np.maximum(spread[robot.grippers], 1)
    return spread


def _a_gripper_lasts(gaps: Gaps, robot: Robot, limits: Limits) -> bool:
    """Whether one departs in every draw of some state, for longer than its timing can explain."""
    lasts = gaps.steps_over[..., robot.grippers] > 2 * limits.slack_steps(robot)
    return bool(lasts.all(axis=1).any())


def _is_frequent(departs: np.ndarray, places: Sequence[Place], limits: Limits) -> bool:
    """Whether too many chunks depart: of all, or of the evenly spread ones, which alone do justice to every stretch."""
    chunks = departs.max(axis=2)
    even = chunks[[place.is_even for place in places]]
    return bool(chunks.mean() > limits.share or (len(even) > 0 and even.mean() > limits.share))


def _described(
    cause: Cause, sizes: np.ndarray, steps: np.ndarray, places: Sequence[Place], robot: Robot, limits: Limits
) -> Finding:
    """`sizes` holds the gaps that depart, and 0 for the others."""
    by_state, by_dimension = sizes.max(axis=(1, 2)), sizes.max(axis=(0, 1))
    states, dimensions = _largest_first(by_state), _largest_first(by_dimension)
    worst = np.unravel_index(sizes.argmax(), sizes.shape)
    place, dimension = places[int(worst[0])], int(worst[2])
    what = (
        f"In {len(states)} of {len(places)} states it departs from the first policy by more than {limits.gap:.0%} "
        f"of a range, in {robot.labels(dimensions)}. At step {place.step} of episode {place.episode}, "
        f"{robot.labels([dimension])} is {sizes[worst] * 2 * robot.scales[dimension]:.3g} off "
        f"at step {steps[worst]} of the chunk."
    )
    return cause.found(
        what,
        about=[robot.dimensions[index].name for index in dimensions],
        episodes=dict.fromkeys(places[index].episode for index in states),
    )


def _largest_first(sizes: np.ndarray) -> list[int]:
    """The indices of those above 0."""
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()


def unlike_lengths(first: int, copy: int, run: int) -> list[Finding]:
    """The finding that one policy's chunk lacks steps that the robot runs of the other's, if it does."""
    lengths = f"Its chunk has {copy} step{'' if copy == 1 else 's'}, and the first policy's has {first}"
    if copy < min(first, run):
        return [SHORTER.found(f"{lengths}, of which the robot may run {min(first, run)}.")]
    if first < min(copy, run):
        return [LONGER.found(f"{lengths}, so the robot may run steps that cannot be compared.")]
    return []
