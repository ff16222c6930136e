"""The moments of an episode at which a policy is asked."""

from dataclasses import dataclass

import numpy as np

from probes.data.inputs import Frame, Inputs
from probes.robots.robot import Robot

# Five states an episode, at these tenths of its length.
PHASES = {1: "early", 3: "early", 5: "middle", 7: "late", 9: "late"}
# The gate has more: step 0, half a window before each gripper first acts and first returns, and, where the episodes
# are few, states between the five.
START, BETWEEN = "start", "between"
_GATES_STATES, _DENSER = 550, (45, 15)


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


@dataclass(frozen=True, eq=False, slots=True)
class State:
    episode: EpisodeFacts
    slot: int  # its place among the episode's states; partners lend at the same slot
    step: int
    phase: str  # of PHASES, BETWEEN, START or a turn's
    inputs: Inputs
    instructions: tuple[str, ...]  # of this step; the first is the prompt
    views: dict[str, Frame]  # that may take the swapped camera's place, where they differ from it
    recorded: np.ndarray  # (window, dimensions), NaN past the episode's end
    previous: np.ndarray  # (dimensions,)
    pictures: dict[str, str]  # a sketch of each camera and view: see `probes.data.pictures`
    view_difference: float | None  # mean absolute, between the two cameras of `camera_swap`

    @property
    def is_moment(self) -> bool:
        return self.phase != BETWEEN and self.phase not in PHASES.values()


def states_each(episodes: int) -> int:
    """For a gate, within the cost of about 100 episodes. An odd multiple of five holds the study's five."""
    return next((each for each in _DENSER if episodes >= 5 and each * episodes <= _GATES_STATES), len(PHASES))


def chosen_steps(actions: np.ndarray, robot: Robot, each: int = len(PHASES)) -> list[tuple[str, int]]:
    """Each state's phase and step."""
    steps = [(phase, tenths * len(actions) // 10) for tenths, phase in PHASES.items()]
    steps += [(BETWEEN, odd * len(actions) // (2 * each)) for odd in range(1, 2 * each, 2) if odd * 5 % each]
    steps.append((START, 0))
    lead = robot.window // 2
    for turn in robot.turns:
        crossings = np.flatnonzero(np.diff(turn.is_done(actions).astype(int)) == 1) + 1
        if len(crossings) and crossings[0] >= lead:
            steps.append((turn.phase, int(crossings[0]) - lead))
    return steps


def idle_steps(actions: np.ndarray, robot: Robot) -> int:
    """Steps in runs of half a window or more in which no joint's action changes by 0.001: openpi's idle filter."""
    idle = np.all(np.abs(np.diff(actions[:, robot.joints], axis=0)) < 1e-3, axis=1)
    edges = np.flatnonzero(np.diff(np.concatenate([[0], idle, [0]])))
    runs = edges[1::2] - edges[::2]
    return int(runs[runs >= robot.window // 2].sum())


def wording(instruction: str) -> str:
    """Instructions that differ only in case, spacing or a full stop are the same one."""
    return " ".join(instruction.casefold().split()).rstrip(". ")
