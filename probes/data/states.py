"""The moments of an episode at which a policy is asked, and what it is shown there."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from probes.support.hashing import digest

# Five states an episode, at these tenths of its length.
PHASES = {1: "early", 3: "early", 5: "middle", 7: "late", 9: "late"}
# Three more for the gate: step 0, and shortly before the gripper first closes and first opens.
MOMENTS = ("start", "closing", "opening")
LEAD = 7  # steps
CLOSED = 0.5


@dataclass(frozen=True)
class Frame:
    """An image, known by its pixels and decoded only when they are needed."""

    digest: str
    pixels: Callable[[], np.ndarray] = field(compare=False, repr=False)

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "Frame":
        """This image after `change`, which takes and returns uint8 (height, width, 3) and is not random."""

        def pixels() -> np.ndarray:
            return np.clip(change(self.pixels()), 0, 255).astype(np.uint8)

        return Frame(digest(pixels()), pixels)


@dataclass(frozen=True)
class Inputs:
    """All that a policy is given, but the noise."""

    exterior: Frame
    wrist: Frame
    joints: tuple[float, ...]
    gripper: float
    prompt: str

    def replace(self, **changes: Any) -> "Inputs":
        return dataclasses.replace(self, **changes)

    def differences(self, other: "Inputs") -> set[str]:
        return {name for name, value in vars(self).items() if not np.array_equal(value, getattr(other, name))}

    @property
    def digest(self) -> str:
        numbers = [float(number) for number in (*self.joints, self.gripper)]
        return digest(self.exterior.digest, self.wrist.digest, numbers, self.prompt)

    def observation(self) -> dict[str, Any]:
        """Under openpi's keys for DROID."""
        return {
            "observation/exterior_image_1_left": self.exterior.pixels(),
            "observation/wrist_image_left": self.wrist.pixels(),
            "observation/joint_position": np.array(self.joints, np.float32),
            "observation/gripper_position": np.array([self.gripper], np.float32),
            "prompt": self.prompt,
        }


@dataclass(frozen=True)
class EpisodeFacts:
    id: str
    lab: str | None
    success: bool | None
    instructions: tuple[str, ...]
    feasible: tuple[str, ...]  # instructions for other tasks that the scene allows
    steps: int
    idle_steps: int


@dataclass(frozen=True, eq=False)
class State:
    episode: EpisodeFacts
    slot: int  # its place among the episode's states; partners lend at the same slot
    step: int
    phase: str  # of PHASES or MOMENTS
    inputs: Inputs
    views: dict[str, Frame]  # the other exterior cameras, where they differ from the first
    recorded: np.ndarray  # (15, 8), NaN past the episode's end
    previous: np.ndarray  # (8,)
    brightness: tuple[float, float]  # of the two images
    view_difference: float | None  # mean absolute, between exterior cameras 1 and 2
    instructions: tuple[str, ...] = ()  # of this step; the first is the prompt


def chosen_steps(actions: np.ndarray) -> list[tuple[str, int]]:
    """Each state's phase and step."""
    steps = [(phase, tenths * len(actions) // 10) for tenths, phase in PHASES.items()]
    steps.append(("start", 0))
    turns = np.diff((actions[:, -1] > CLOSED).astype(int))
    for moment, direction in (("closing", 1), ("opening", -1)):
        crossings = np.flatnonzero(turns == direction) + 1
        if len(crossings) and crossings[0] >= LEAD:
            steps.append((moment, int(crossings[0]) - LEAD))
    return steps


def idle_steps(actions: np.ndarray) -> int:
    """Steps in the runs that openpi's idle filter drops: 7 or more in which no velocity changes by 0.001."""
    idle = np.all(np.abs(np.diff(actions[:, :-1], axis=0)) < 1e-3, axis=1)
    edges = np.flatnonzero(np.diff(np.concatenate([[0], idle, [0]])))
    runs = edges[1::2] - edges[::2]
    return int(runs[runs >= 7].sum())


def wording(instruction: str) -> str:
    """Instructions that differ only in case, spacing or a full stop are the same one."""
    return " ".join(instruction.casefold().split()).rstrip(". ")
