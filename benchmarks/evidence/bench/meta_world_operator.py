"""A scripted operator who presses Meta-World's button with a person's habits."""

import numpy as np

from benchmarks.evidence.bench.habits import draw_habits
from benchmarks.evidence.bench.meta_world_simulator import ButtonPress
from probes.support.hashing import seeded

_USUAL_STEPS = 40
_GAIN = 15  # of the action for each metre to the goal
_MISS = 0.14  # metres beside the button at which a careless operator presses


def demonstrate(simulator: ButtonPress, seed: int, *, miss: bool = False) -> tuple[list[dict], bool]:
    """The frames of one attempt, each an observation with its action, and whether the button was pressed.

    The hand goes by a point high up and to one side of the straight line, lines up before the button, closes its
    fingers and pushes. With `miss` it pushes beside the button, and the recording ends there.
    """
    habits = draw_habits(seeded("meta-world habits", seed), _USUAL_STEPS)
    observation = simulator.reset(seed=seed)[0]
    start, button = simulator.truth[:3].copy(), simulator.truth[4:7] + np.array([miss * _MISS, 0, -0.05])
    before = button - np.array([0, 0.1, 0])
    detour = (start + before) / 2 + habits.bow * np.array([0.14 * habits.side, 0, 0.08])
    goals = [(detour, 0.06), (before, 0.025), (button + np.array([0, 0.15, 0]), 0.03)]  # each with how near will do

    frames: list[dict] = []
    done = late = False
    while goals and not (done or late):
        goal, near = goals[0]
        hand, step = simulator.truth[:3], len(frames)
        move = _GAIN * (goal - hand)
        speed = np.linalg.norm(move) + 1e-9
        move = min(speed, habits.pace) * (move / speed + 0.12 * habits.tremor[step])
        if habits.paused[step]:
            move = np.zeros(3)
        action = np.append(move, 1 if len(goals) == 1 else -1).clip(-1, 1).astype(np.float32)
        frames.append(observation | {"action": action})
        observation, _, done, late, _ = simulator.step(action)
        if np.linalg.norm(goal - simulator.truth[:3]) < near:
            goals.pop(0)
    return frames, done
