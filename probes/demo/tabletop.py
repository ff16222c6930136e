"""The world: coloured blocks, a dish and an arm. The table is 2 units wide, with its centre at the origin.

A scene holds two blocks, of six colours, and a plate or a bowl. That makes 12 tasks, two of them feasible in each
scene. Two exterior cameras move between episodes, a third stands where none does in training, and the wrist camera sees
only near the hand.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

COLOURS = ("red", "green", "blue", "yellow", "purple", "cyan")
DISHES = ("on the plate", "in the bowl")
LABS = ("ASH", "BIRCH", "CEDAR", "ELM", "MAPLE", "OAK")
_PHRASES = (
    "Put the {} block {}",
    "Pick up the {} block and place it {}",
    "Take the {} cube and set it down {}",
)

RADIANS_A_STEP = 0.2 / 3  # a velocity of 1 is a target 0.2 rad away, and a step goes a third of the way
DISH_RADIUS = 0.22
_REACH = 0.17  # from the hand to a block that it can grasp
_HOME = np.array([0.0, 0.1, 0.0, -2.1, 0.0, 2.3, 0.1])
_JOINTS_PER_UNIT = np.array(  # made-up linear kinematics: a row each for the hand's x, y and z
    [
        [0.40, 0.15, 0.35, -0.15, -0.50, 0.10, 0.60],
        [0.10, 0.80, -0.15, 0.85, 0.20, -0.25, 0.25],
        [0.05, -0.55, 0.10, 0.35, -0.20, -0.70, -0.20],
    ]
)
_UNITS_PER_JOINT = np.linalg.pinv(_JOINTS_PER_UNIT)


def joints_at(hand: np.ndarray) -> np.ndarray:
    return _HOME + hand @ _JOINTS_PER_UNIT


def hand_at(joints: np.ndarray) -> np.ndarray:
    return (joints - _HOME) @ _UNITS_PER_JOINT


class State(NamedTuple):
    joints: np.ndarray  # (7,)
    gripper: float
    blocks: np.ndarray  # (blocks, 3)
    held: int | None = None


@dataclass(frozen=True)
class Scene:
    """A task is to put one block in the dish. The task that is asked for is that of block 0."""

    lab: str
    colours: tuple[str, ...]  # one a block
    dish: str
    dish_position: np.ndarray  # (3,)
    start: State

    def instructions(self, block: int) -> tuple[str, ...]:
        return tuple(phrase.format(self.colours[block], self.dish) for phrase in _PHRASES)

    def is_done(self, state: State, block: int) -> bool:
        distance = np.linalg.norm(state.blocks[block] - self.dish_position)
        return state.held != block and bool(distance < DISH_RADIUS)


def draw_scene(random: np.random.RandomState, *, blocks: int = 2, lab: str | None = None) -> Scene:
    """The options change nothing else in the scene, and no later draw."""
    any_lab = LABS[random.randint(len(LABS))]
    colours = tuple(COLOURS[index] for index in random.permutation(len(COLOURS))[:blocks])
    places = _draw_places(random)
    hand = places[3] + [0, 0, random.uniform(0.4, 0.7)]
    start = State(joints_at(hand) + random.normal(0, 0.08, 7), 0.0, places[1 : 1 + blocks])
    return Scene(lab or any_lab, colours, DISHES[random.randint(len(DISHES))], places[0], start)


def _draw_places(random: np.random.RandomState) -> np.ndarray:
    """For the dish, two blocks and the hand: one in each quarter of the table."""
    quarters = np.array([[-1, -1, 0], [-1, 1, 0], [1, -1, 0], [1, 1, 0]])
    return random.permutation(quarters) * random.uniform([0.3, 0.27, 0], [0.8, 0.55, 0], (4, 3))


def advance(state: State, action: np.ndarray) -> State:
    """One fifteenth of a second later."""
    joints = state.joints + RADIANS_A_STEP * action[:7].clip(-1, 1)
    gripper = state.gripper + 0.5 * (min(max(float(action[7]), 0), 1) - state.gripper)
    hand = hand_at(joints)
    held = _grasped(state, hand) if action[7] > 0.5 else None
    blocks = state.blocks * [1, 1, 0]  # whatever is not held falls
    if held is not None:
        blocks[held] = hand
    return State(joints, gripper, blocks, held)


def _grasped(state: State, hand: np.ndarray) -> int | None:
    if state.held is not None:
        return state.held
    distances = np.linalg.norm(state.blocks - hand, axis=1)
    return int(distances.argmin()) if distances.min() < _REACH else None
