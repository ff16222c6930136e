"""The robot and the policies that this folder's runs were made with.

The arm crosses a patterned table under two cameras. The policies need the top camera, and ignore the side one.
"""

import os
from functools import cache
from pathlib import Path

import numpy as np

NAMES = ["pan.pos", "lift.pos", "gripper.pos"]
TOP, SIDE, STATE = "observation.images.top", "observation.images.side", "observation.state"
EPISODES, LENGTH, RATE, HORIZON = 10, 20, 10, 10
HEIGHT, WIDTH, MARGIN = 72, 96, 12
SCALES = np.array([30, 20, 50])


def commanded(episode, steps):
    reach, time = 0.9 + 0.03 * episode, np.clip(steps, 0, LENGTH - 1) / LENGTH
    gripper = 100 * ((time < 0.3) | (time > 0.7))
    return np.column_stack([60 * reach * time - episode, 10 + 40 * reach * time**2, gripper]).astype(np.float32)


@cache
def states(episode):
    return commanded(episode, np.arange(LENGTH) - 1)


@cache
def table(camera):
    """Blotches of 3 pixels, in whole numbers so that every machine draws the same."""
    coarse = np.random.RandomState(camera).randint(60, 180, (HEIGHT // 3, (WIDTH + 2 * MARGIN) // 3, 1))
    return (coarse.repeat(3, axis=0).repeat(3, axis=1) + np.array([20, 0, -20])).astype(np.uint8)


def picture(camera, episode, step, shift=0):
    image = table(camera)[:, MARGIN - shift : MARGIN - shift + WIDTH].copy()
    image[4:20, 10 + 7 * episode : 22 + 7 * episode] = (250, 25 * episode, 10)
    image[40:, 10 + 3 * step : 19 + 3 * step] = 40
    return image


def columns(episode, top_shift=0, side_shift=0):
    return {
        TOP: np.array([picture(0, episode, step, top_shift) for step in range(LENGTH)]),
        SIDE: np.array([picture(1, episode, step, side_shift) for step in range(LENGTH)]),
        STATE: states(episode),
        "action": commanded(episode, np.arange(LENGTH)),
        "task": "move the block",
    }


class Policy:
    """The recorded actions with errors of its own, and further off the further the top image shows the block moved."""

    def __init__(self, seed=0, samples=True, reversed_lift=False):
        self.seed, self.reversed_lift = seed, reversed_lift
        self.noise_shape = (HORIZON, 32) if samples else None
        self.known = np.concatenate([states(episode) for episode in range(EPISODES)])
        if log := os.environ.get("CONSTRUCTED_LOG"):
            with Path(log).open("a") as file:
                file.write("load\n")

    def infer(self, obs, *, noise=None):
        nearest = int(np.abs(self.known - obs[STATE]).sum(axis=1).argmin())
        episode, step = divmod(nearest, LENGTH)
        block = np.flatnonzero((obs[TOP][..., 0] > 4.0 * obs[TOP][..., 2]).any(axis=0))
        moved = abs(block.mean() - 15.5 - 7 * episode) if len(block) else WIDTH
        off = 0.011 * moved + 0.1 * np.random.default_rng([self.seed, nearest]).normal(size=(HORIZON, 3))
        if noise is not None:
            off += 0.04 * noise[:, :3]
        actions = commanded(episode, step + np.arange(HORIZON)) + SCALES * off
        if self.reversed_lift:
            actions[:, 1] = 2 * obs[STATE][1] - actions[:, 1]
        return {"actions": np.round(4 * actions) / 4}


def sampling():
    return Policy()


def another_seed():
    return Policy(seed=1)


def deterministic():
    return Policy(samples=False)


def reversed_lift():
    return Policy(reversed_lift=True)


sampling.fingerprint = "sampling"
