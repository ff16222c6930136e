"""One fault for each cause that the diagnosis tells apart, in any size and dimension.

The diagnosis was tuned on TUNING alone. HELD_OUT has other seeds, other joints and other sizes, some smaller than any
that tuning saw.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchmarks.faults import Fault, fault
from probes.robots.robot import Robot
from probes.support.hashing import seeded

Sizes = tuple[float, ...]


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


class Sized(NamedTuple):
    cause: str
    dimensions: list[int]
    size: float


def sized_causes(robot: Robot, split: Split, count: int) -> Iterator[Sized]:
    """So many of each cause, which take the split's joints and sizes in turn."""
    joints, grippers = robot.joints, robot.grippers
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
            ("lag", robot.moving, split.seconds),
            ("frozen", joints, split.frozen),
            ("noise", robot.moving, split.noise),
        ):
            place = turn
            if len(sizes) == len(own):  # or each joint would always get the same size
                place += turn // len(own)
            yield Sized(cause, dimensions, sizes[place % len(sizes)])


def fault_for(sized: Sized, robot: Robot) -> Fault:
    """The fault of the catalogue that is this cause, in this size."""
    cause, dims, size = sized
    match cause:
        case "reversed" | "dead" | "scaled" | "barely_moves":
            return fault("speed", times=size, dims=dims)
        case "offset":
            return fault("pushed", halves=size, dims=dims)
        case "exchanged":
            return fault("exchanged", among=dims)
        case "statistics":
            shifts = np.zeros(len(robot.dimensions))
            shifts[dims] = 0.2 * seeded(cause, size).normal(size=len(dims))
            return fault("wrong_statistics", times=size, halves=shifts, dims=dims)
        case "units":
            return fault("scaled", times=size, dims=dims)
        case "gripper_early":
            return fault("late", delay=-round(size * robot.rate), dims=dims)
        case "gripper_late" | "lag":
            return fault("late", delay=round(size * robot.rate), dims=dims)
        case "gripper_stuck":
            return fault("constant", value=[each.high if size else each.low for each in robot.dimensions], dims=dims)
        case "gripper_inverted":
            return fault("inverted", dims=dims)
        case "gripper_flickers":
            return fault("flickering", often=size, dims=dims)
        case "frozen":
            return fault("frozen", share=size, dims=dims)
        case "noise":
            return fault("noisy", halves=size, dims=dims)
    raise ValueError(cause)
