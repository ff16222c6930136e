"""The demo's operator, with a person's habits."""

import math

import numpy as np

from benchmarks.evidence.bench.habits import draw_habits
from probes.demo.tabletop import RADIANS_A_STEP, Scene, State, advance, draw_scene, hand_at, joints_at
from probes.support.hashing import seeded

_USUAL_STEPS, _MOST_STEPS = 70, 150
_RETREAT = 6  # steps after letting go
_PUSH = 0.12  # of the top speed


def demonstrate(seed: int, *, miss: bool = False, pushed: bool = False) -> tuple[Scene, list[State], np.ndarray]:
    """A scene, with the states and the (steps, 8) actions of one attempt at its task.

    With `miss` the block is put down beside the dish. With `pushed` the arm is pushed about and the gripper sometimes
    closes too soon, neither of which is in the actions, so that they show how to recover.
    """
    random = seeded("bench demo episode", seed)
    scene, habits, pushes = draw_scene(random), draw_habits(random, _USUAL_STEPS), draw_habits(random, _USUAL_STEPS)
    drop = scene.dish_position - np.array([miss * math.copysign(0.45, scene.dish_position[0]), 0, 0])
    states, actions, since_release = [scene.start], [], 0
    while since_release <= _RETREAT and len(actions) < _MOST_STEPS:
        state, step = states[-1], len(actions)
        hand, is_carrying = hand_at(state.joints), state.held == 0
        target = drop if is_carrying else state.blocks[0]
        ahead = target - hand
        aside = 0.5 * habits.side * habits.bow * np.array([-ahead[1], ahead[0], 0])  # so that it curves in
        goal = np.append((target + aside)[:2], min(0.5, math.hypot(*ahead[:2])))
        close = (np.linalg.norm(ahead) < 0.07) != is_carrying
        if since_release:
            goal, close = drop + np.array([0, 0, 0.8]), False
        if since_release or (is_carrying and not close):
            since_release += 1

        velocity = 0.35 * (joints_at(goal) - state.joints) / RADIANS_A_STEP
        speed = np.linalg.norm(velocity) + 1e-9
        velocity = min(speed, habits.pace) * (velocity / speed + 0.08 * _in_joints(habits.tremor[step]))
        actions.append(np.append(velocity * (not habits.paused[step]), close))
        push = np.append(_PUSH * _in_joints(pushes.tremor[step]), pushes.tremor[-1 - step, 0] > 1.7)
        states.append(advance(state, actions[-1] + push * (pushed and not since_release)))
    return scene, states[:-1], np.array(actions, np.float32)


def _in_joints(move: np.ndarray) -> np.ndarray:
    return joints_at(move) - joints_at(np.zeros(3))
