"""Sampling noise that depends on where it is used, and on nothing else."""

from functools import lru_cache

import numpy as np

from probes.policies.protocol import Observation, Policy, check_width, infer, noise_shape
from probes.robots.robot import Robot
from probes.support.hashing import seeded_normal


@lru_cache(maxsize=256)  # a state's conditions share their draws
def draw_noise(shape: tuple[int, ...] | None, *where: object) -> np.ndarray | None:
    """Filled row by row, 32 wide or more, so that policies of other horizons and widths share their draws."""
    if shape is None:
        return None
    wide = seeded_normal((*shape[:-1], max(shape[-1], 32)), "noise", *where)
    return wide[..., : shape[-1]].astype(np.float32)


def infer_seeded(policy: Policy, observation: Observation, robot: Robot, *where: object) -> np.ndarray:
    """One chunk from a live policy, under the noise of `where`."""
    return check_width(infer(policy, observation, draw_noise(noise_shape(policy), *where)), robot)
