"""The parts of an episode, and how far the demonstrations differ in each. No policy is asked."""

import numpy as np

from probes.analysis.distances import root_mean, standing_still
from probes.data.likeness import neighbours
from probes.data.sample import Sample
from probes.data.states import PHASES, State
from probes.robots.robot import Robot
from probes.support.errors import NotApplicableError

FIFTHS = ("at the start", "early on", "in the middle", "late on", "at the end")
TURNS = ("before a grasp", "before a release")  # before a gripper leaves its resting side, and before it returns

_MOST_STATES = 3000  # that are compared with each other
_OF_THE_MOTION = (0.25, 1)  # the least and the most that demonstrations are taken to differ by
_LEAST_OF_THE_WHOLE = 0.5  # for one part


def part_of(state: State, robot: Robot) -> str:
    """One of TURNS for a state that was sampled for a gripper's turn, and else one of FIFTHS."""
    for number, turn in enumerate(robot.turns):
        if state.phase == turn.phase:
            return TURNS[number % len(TURNS)]
    if state.phase in PHASES.values():
        return FIFTHS[state.slot]
    return FIFTHS[len(FIFTHS) * state.step // state.episode.steps]


def differences(sample: Sample, steps: int) -> dict[str, float]:
    """For each part, the mean distance in scales between the recorded moves of like states of two episodes.

    Three bounds keep it honest. Few episodes have no like states, so the whole counts for no more than the recorded
    motion. A script repeats itself exactly, so no part counts for less than a quarter of that. And a part counts for
    between half of the whole and all of it: people may take any route to an object, or all wait alike.
    """
    robot, states = sample.robot, sample.states[:_MOST_STATES]
    recorded = np.array([state.recorded[:steps] for state in states])
    moves = robot.difference(recorded, standing_still(states, robot)[:, None]) / robot.scales
    motion = float(np.nanmean(_sizes(moves, robot)))
    if not motion > 0:
        raise NotApplicableError("the recorded actions do not move, so there is nothing to measure a tolerance against")

    likest = neighbours(states, robot)
    apart = _sizes(moves - moves[likest[:, 0]], robot) if likest.size else _sizes(moves, robot)
    whole = float(np.clip(np.nanmean(apart) / motion, *_OF_THE_MOTION)) * motion
    least = max(_LEAST_OF_THE_WHOLE * whole, _OF_THE_MOTION[0] * motion)
    parts = np.array([part_of(state, robot) for state in states])
    found = dict.fromkeys((*FIFTHS, *TURNS), whole)
    for part in set(parts.tolist()):
        found[part] = float(np.clip(np.nanmean(apart[parts == part]), least, whole))
    return found


def _sizes(moves: np.ndarray, robot: Robot) -> np.ndarray:
    return root_mean(np.square(moves)[..., robot.moving])
