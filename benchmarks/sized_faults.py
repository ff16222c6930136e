"""One fault for each cause that the diagnosis tells apart, in any size and dimension.

The diagnosis was tuned on TUNING alone. HELD_OUT has other seeds, other joints and other sizes, some smaller than any
that tuning saw.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from probes.analysis.distances import standing_still
from probes.data.sample import Sample
from probes.predictions.chunks import Chunks
from probes.support.hashing import seeded

Sizes = tuple[float, ...]
Sets = dict[str, Chunks]


@dataclass(frozen=True)
class Split:
    seeds: tuple[int, ...]  # of the policies
    first_joint: int  # it takes every second joint from this one
    stale: bool  # an ignored input is always the first state's, and not blank
    dead: Sizes  # the share of a joint's motion that is left
    offset: Sizes  # in halves of the range
    scaled: Sizes
    statistics: Sizes  # how much too wide they are; each mean is off too
    units: Sizes
    barely_moves: Sizes  # the share of all joints' motion that is left
    seconds: Sizes  # early or late
    flickers: Sizes  # the share of the steps
    frozen: Sizes  # the share of the states
    noise: Sizes  # in halves of the range


TUNING = Split(
    seeds=(0, 1, 2),
    first_joint=0,
    stale=False,
    dead=(0, 0.03),
    offset=(0.35, -0.6),
    scaled=(0.4, 2, 3),
    statistics=(0.6, 1.4, 2),
    units=(57.3, 0.01),
    barely_moves=(0.05, 0.15),
    seconds=(0.27, 0.47),
    flickers=(0.15, 0.3),
    frozen=(0.15, 0.3),
    noise=(0.15, 0.3),
)
HELD_OUT = Split(
    seeds=(13, 14, 15, 16),
    first_joint=1,
    stale=True,
    dead=(0.015, 0.04),
    offset=(-0.32, 0.45, 0.75),
    scaled=(0.35, 1.85, 2.4, 3.7),
    statistics=(0.52, 1.55, 1.9),
    units=(0.02, 15, 500),
    barely_moves=(0.04, 0.12, 0.18),
    seconds=(0.17, 0.37, 0.5),
    flickers=(0.11, 0.22, 0.38),
    frozen=(0.11, 0.22, 0.38),
    noise=(0.14, 0.22, 0.38),
)


class SizedFaults:
    """Each method changes (states, draws, steps, dimensions) in place, for the states `at`."""

    def __init__(self, sample: Sample) -> None:
        self._robot = robot = sample.robot
        self._still = standing_still(sample.states, robot)[:, None, None]
        self._mean = np.array([dimension.mean for dimension in robot.dimensions])
        self._ends = np.array([(dimension.low, dimension.high) for dimension in robot.dimensions])

    def cases(self, split: Split, count: int) -> Iterator[tuple[str, list[int], float]]:
        """So many of each cause, with its dimensions and its size."""
        joints, grippers = self._robot.joints, self._robot.grippers
        own = joints[split.first_joint :: 2]
        for turn in range(count):
            one, other = own[turn % len(own)], own[(turn + 1) % len(own)]
            for cause, dimensions, sizes in (
                ("reversed", [one], (-1,)),
                ("dead", [one], split.dead),
                ("offset", [one], split.offset),
                ("scaled", [one], split.scaled),
                ("exchanged", [one, other], (0,)),
                ("statistics", joints, split.statistics),
                ("units", joints, split.units),
                ("barely_moves", joints, split.barely_moves),
                ("gripper_early", grippers, split.seconds),
                ("gripper_late", grippers, split.seconds),
                ("gripper_stuck", grippers, (0, 1)),
                ("gripper_inverted", grippers, (0,)),
                ("gripper_flickers", grippers, split.flickers),
                ("lag", self._robot.moving, split.seconds),
                ("frozen", joints, split.frozen),
                ("noise", self._robot.moving, split.noise),
            ):
                yield cause, dimensions, sizes[(turn + turn // len(own) * (len(sizes) == len(own))) % len(sizes)]

    def applied(self, sets: Sets, cause: str, dimensions: list[int], size: float) -> Sets:
        changed = {}
        for name, chunks in sets.items():
            actions = chunks.actions
            actions[..., dimensions] = self._changed(actions[..., dimensions], chunks.states, cause, dimensions, size)
            changed[name] = Chunks(chunks.states, actions)
        return changed

    def _changed(self, actions: np.ndarray, at: np.ndarray, cause: str, own: list[int], size: float) -> np.ndarray:
        still, mean, scales, ends = self._still[at][..., own], self._mean[own], self._robot.scales[own], self._ends[own]
        random, steps = seeded(cause, size), np.arange(actions.shape[2])
        for_each_draw = (len(self._still), *actions.shape[1:3])
        match cause:
            case "reversed" | "dead" | "scaled" | "barely_moves":
                return still + size * (actions - still)
            case "offset":
                return actions + size * scales
            case "exchanged":
                return actions[..., ::-1]
            case "statistics":
                return mean + size * (actions - mean) + 0.2 * scales * random.normal(size=len(own))
            case "units":
                return size * actions
            case "gripper_early" | "gripper_late" | "lag":
                delay = round(size * self._robot.rate) * (-1 if cause == "gripper_early" else 1)
                return actions[:, :, np.clip(steps - delay, 0, steps[-1])]
            case "gripper_stuck":
                return 0 * actions + ends[:, int(size)]
            case "gripper_inverted":
                return ends.sum(axis=1) - actions
            case "gripper_flickers":
                flips = random.uniform(size=for_each_draw)[at, ..., None] < size
                return np.where(flips, ends.sum(axis=1) - actions, actions)
            case "frozen":
                return np.where(random.uniform(size=len(self._still))[at, None, None, None] < size, still, actions)
            case "noise":
                return actions + size * scales * random.normal(size=(*for_each_draw, len(own)))[at]
        raise ValueError(cause)
