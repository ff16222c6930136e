"""A scripted operator, with a pace and an unsteady hand that differ between episodes."""

import math

import numpy as np

from probes.demo.tabletop import RADIANS_A_STEP, Scene, State, advance, hand_at, joints_at

_RETREAT = 9  # steps after letting go
_MAX_STEPS = 150


def demonstrate(
    scene: Scene, random: np.random.RandomState, *, miss: bool = False, disturbed: bool = False
) -> tuple[list[State], np.ndarray]:
    """The states and the (T, 8) actions of one attempt at the scene's task.

    With `miss` the block is put down away from the dish. With `disturbed` the arm is pushed about and the
    gripper sometimes closes too soon, neither of which is in the actions, so that they show how to recover.
    """
    pace = random.uniform(0.7, 0.9)
    wobbles = 0.08 * _smooth_noise(random)
    pushes = _draw_pushes(random) if disturbed else np.zeros((_MAX_STEPS, 8))
    drop = scene.dish_position - [miss * math.copysign(0.6, scene.dish_position[0]), 0, 0]
    states, actions, since_release = [scene.start], [], 0
    for wobble, push in zip(wobbles, pushes, strict=True):
        state = states[-1]
        goal, close = (drop + np.array([0, 0, 0.8]), False) if since_release else _intent(state, drop)
        since_release += bool(since_release or (state.held == 0 and not close))
        actions.append(np.append(_velocity(state, goal, pace, wobble), close))
        if since_release > _RETREAT:
            break
        states.append(advance(state, actions[-1] + (0 if since_release else push)))
    return states[: len(actions)], np.array(actions, np.float32)


def _intent(state: State, drop: np.ndarray) -> tuple[np.ndarray, bool]:
    """Where the hand should head, along an arc, and whether the gripper should be closed."""
    hand, carrying = hand_at(state.joints), state.held == 0
    target = drop if carrying else state.blocks[0]
    height = min(0.5, math.dist(hand[:2], target[:2]))
    arrived = math.dist(hand, target) < 0.07
    return np.array([target[0], target[1], height]), arrived != carrying


def _velocity(state: State, goal: np.ndarray, pace: float, wobble: np.ndarray) -> np.ndarray:
    velocity = 0.35 * (joints_at(goal) - state.joints) / RADIANS_A_STEP
    speed = math.hypot(*velocity) + 1e-9
    return min(speed, pace) * (velocity / speed + wobble)


def _draw_pushes(random: np.random.RandomState) -> np.ndarray:
    noise = _smooth_noise(random)
    early_grasp = _smooth_noise(random)[:, 0] > 1.7
    return np.column_stack([random.uniform(0, 0.2) * noise, early_grasp])


def _smooth_noise(random: np.random.RandomState) -> np.ndarray:
    """(steps, 7) of unit variance, correlated over about a second."""
    window = np.hanning(20) / np.linalg.norm(np.hanning(20))
    white = random.normal(size=(_MAX_STEPS + len(window) - 1, 7))
    return np.lib.stride_tricks.sliding_window_view(white, len(window), axis=0) @ window
