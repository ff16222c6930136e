"""What a person does differently from one demonstration to the next: the route, the speed, pauses and a tremor."""

from dataclasses import dataclass

import numpy as np

LONGEST = 300  # steps of an episode
_TREMOR_STEPS = 12  # over which the tremor is correlated


@dataclass(frozen=True)
class Habits:
    pace: float  # the top speed, as a share of the fastest operator's
    side: int  # -1 or 1: to which side the route bows
    bow: float  # how far, from 0.3 to 1 of the most that the task has room for
    paused: np.ndarray  # (steps,) bool: when the operator holds still
    tremor: np.ndarray  # (steps, 3) of unit variance


def draw_habits(random: np.random.RandomState, usual_steps: int) -> Habits:
    """One episode's habits. It has up to two pauses, each of a twentieth to an eighth of the usual episode."""
    paused = np.zeros(LONGEST, bool)
    for _ in range(random.randint(3)):
        start = random.randint(usual_steps)
        paused[start : start + round(usual_steps * random.uniform(1 / 20, 1 / 8))] = True

    window = np.hanning(_TREMOR_STEPS) / np.linalg.norm(np.hanning(_TREMOR_STEPS))
    white = random.normal(size=(LONGEST + _TREMOR_STEPS - 1, 3))
    tremor = np.lib.stride_tricks.sliding_window_view(white, _TREMOR_STEPS, axis=0) @ window
    return Habits(random.uniform(0.55, 1), int(random.choice([-1, 1])), random.uniform(0.3, 1), paused, tremor)
