"""The moments of an episode at which a policy is asked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from probes.data.inputs import Frame, Inputs
from probes.data.pauses import leading_pause
from probes.robots.robot import Robot

# The study has five states an episode, at these tenths of its length.
PHASES = {1: "early", 3: "early", 5: "middle", 7: "late", 9: "late"}
# The gate has more, and also one half a window before each gripper first acts and first returns.
START = "start"  # step 0
BETWEEN = "between"  # the five, where the episodes are few
COURSE = "course"  # at other points in each episode, so that between them they cover the whole course evenly

_LEAST_EPISODES = 5  # with fewer nothing is decided, so more states would be wasted
_GATES_STATES, _DENSER = 550, (45, 15)
_COURSE_STATES = 150  # of all episodes together; a twentieth of the course holds seven or eight
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples fill the unit interval evenly, however many are taken

Step = tuple[str, int]  # a state's phase and step


@dataclass(frozen=True)
class EpisodeFacts:
    id: str
    lab: str | None
    success: bool | None
    instructions: tuple[str, ...]
    feasible: tuple[str, ...]  # instructions for other tasks that the scene allows
    steps: int
    idle_steps: int
    wrong: tuple[str, ...] = ()  # instructions that the registration lists as wrong
    paraphrases: tuple[tuple[str, str], ...] = ()  # those that it lists, each after the `wording` of its task
    pause: int = 0  # the steps of stillness before its motion begins


@dataclass(frozen=True, eq=False, slots=True)
class State:
    episode: EpisodeFacts
    slot: int  # its place among the episode's states; partners lend at the same slot
    step: int
    phase: str  # of PHASES, BETWEEN, START, COURSE or a turn's
    inputs: Inputs
    instructions: tuple[str, ...]  # of this step; the first is the prompt
    views: dict[str, Frame]  # that may take the swapped camera's place, where they differ from it
    recorded: np.ndarray  # (window, dimensions), NaN past the episode's end
    previous: np.ndarray  # (dimensions,)
    pictures: dict[str, str]  # a sketch of each camera and view: see `probes.data.pictures`
    view_difference: float | None  # mean absolute, between the two cameras of `camera_swap`

    @property
    def is_moment(self) -> bool:
        """Whether it is asked only with its inputs unchanged."""
        return self.phase != BETWEEN and self.phase not in PHASES.values()

    @property
    def is_paused(self) -> bool:
        """Whether it lies in its episode's leading pause, where to stand still is no merit."""
        return self.step < self.episode.pause and (self.phase == COURSE or not self.is_moment)


def states_each(episodes: int) -> int:
    """Evenly spaced states an episode for a gate, within the cost of about 100 episodes.

    An odd multiple of five holds the study's five.
    """
    for each in _DENSER:
        if episodes >= _LEAST_EPISODES and each * episodes <= _GATES_STATES:
            return each
    return len(PHASES)


def course_each(episodes: int) -> int:
    """States of the course an episode."""
    if episodes < _LEAST_EPISODES:
        return 2
    return max(2, math.ceil(_COURSE_STATES / episodes))


@dataclass(frozen=True)
class Sampling:
    """How the states of an episode are chosen."""

    each: int = len(PHASES)  # evenly spaced ones
    course: int = 0
    given: Mapping[str, Sequence[Step]] | None = None  # a baseline's own by episode, in place of both

    def steps(self, episode: str, place: int, actions: np.ndarray, robot: Robot) -> list[Step]:
        """The states of the episode that is read in this place, counted from 0."""
        length = len(actions)
        if self.given is not None:
            return [(phase, min(step, length - 1)) for phase, step in self.given[episode]]
        steps = chosen_steps(actions, robot, self.each)
        offset = (0.5 + place * _GOLDEN) % 1
        for part in range(self.course):
            steps.append((COURSE, int(length * (part + offset) / self.course)))
        return steps


def chosen_steps(actions: np.ndarray, robot: Robot, each: int = len(PHASES)) -> list[Step]:
    """The states that every episode has at the same points. Those between the five begin where the motion does."""
    length, pause = len(actions), leading_pause(actions, robot)
    steps = [(phase, tenths * length // 10) for tenths, phase in PHASES.items()]
    for odd in range(1, 2 * each, 2):
        is_one_of_the_five = odd * len(PHASES) % each == 0
        if not is_one_of_the_five:
            steps.append((BETWEEN, pause + odd * (length - pause) // (2 * each)))
    steps.append((START, 0))
    lead = robot.window // 2
    for turn in robot.turns:
        crossings = np.flatnonzero(np.diff(turn.is_done(actions).astype(int)) == 1) + 1
        if len(crossings) and crossings[0] >= lead:
            steps.append((turn.phase, int(crossings[0]) - lead))
    return steps


def wording(instruction: str) -> str:
    """Instructions that differ only in case, spacing or a full stop are the same one."""
    return " ".join(instruction.casefold().split()).rstrip(". ")
