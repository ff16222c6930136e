"""A robot: its cameras, its state, the dimensions of its action and its rate."""

import math
from enum import StrEnum
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, computed_field

from probes.robots.rotation import Rotation
from probes.support.text import some_of

Span = tuple[float, float]
_JITTERS_IN_A_SCALE = 40  # at the least: a joint that jittered by more could not do its work


class Kind(StrEnum):
    POSITION = "position"  # it follows a number of the state, so standing still is that number
    RATE = "rate"  # standing still is 0
    COMMAND = "command"  # standing still is the last recorded action


def added(default: Any) -> Any:
    """A field that stays out of the repr. A preset's repr is in the keys of users' cached samples: see `Wiring`."""
    return Field(default=default, repr=False)


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Camera(_Value):
    name: str
    key: str  # in a policy's observation
    sizes: tuple[tuple[int, int], ...] = ()  # the heights and widths that a policy must take, the usual one first


class StatePart(_Value):
    """Numbers that a policy is given under one key."""

    name: str
    key: str
    spans: tuple[Span, ...]  # for each number, the values that a policy may meet
    home: tuple[float, ...]  # ordinary ones


class Grip(_Value):
    threshold: float  # between the two sides of a gripper's range
    rests_low: bool  # the side on which episodes begin


class Dimension(_Value):
    name: str
    kind: Kind
    low: float  # the 1st percentile
    high: float  # the 99th
    mean: float
    moves: bool = True  # if not, it is left out of distances
    follows: int | None = None  # the number of the state that it is the target or the rate of
    grip: Grip | None = None  # None unless it is a gripper
    label: str = ""  # what sentences call it, if not by its name
    evidence: str = ""  # for its kind
    doubt: str = ""  # what the data leaves open, and the key that settles it
    doubts: dict[str, str] = added(default={})  # the parts of `doubt`: on "kind", "moves", "gripper" or "rotation"
    jitter: float = added(default=0.0)  # the width of its noise, if that is all it shows
    idle_scale: float | None = added(default=None)  # its scale if it is idle, where its unit is known

    @computed_field  # type: ignore[prop-decorator]
    @property
    def scale(self) -> float:
        return (self.high - self.low) / 2

    def doubted(self, about: str, doubt: str) -> "Dimension":
        """This dimension with one more doubt."""
        return self._with_doubts(self.doubts | {about: doubt})

    def of_unclear_kind(self) -> "Dimension":
        """This dimension with a doubt on its kind."""
        way_out = f'Settle it with dimensions."{self.name}".kind under [robot].'
        return self.doubted("kind", f"The evidence is weak. {way_out}")

    def settled(self, *abouts: str) -> "Dimension":
        """This dimension without those doubts."""
        return self._with_doubts({about: doubt for about, doubt in self.doubts.items() if about not in abouts})

    def _with_doubts(self, doubts: dict[str, str]) -> "Dimension":
        return self.model_copy(update={"doubts": doubts, "doubt": " ".join(doubts.values())})


class Turn(NamedTuple):
    """A gripper leaving its resting side, or coming back to it."""

    measure: str
    phase: str  # of the state that is sampled shortly before
    dimension: int
    threshold: float
    upward: bool

    def is_done(self, actions: np.ndarray) -> np.ndarray:
        """For each action of (..., dimensions), whether the gripper is on the side that this turn leads to."""
        return (actions[..., self.dimension] > self.threshold) == self.upward


class Robot(_Value):
    preset: str | None = None  # None where it was read from a dataset
    rate: float  # steps a second
    cameras: tuple[Camera, ...]  # those that a policy is given
    state: tuple[StatePart, ...]
    dimensions: tuple[Dimension, ...]
    rotations: tuple[Rotation, ...] = added(default=())  # the dimensions of each share one scale
    swapped: str | None = None  # the camera whose place other views may take
    views: dict[str, str] = {}  # the name of that other view, for `camera_swap` and for `unseen_camera`
    executed: int  # the steps of a chunk that the robot runs, which may be more than `window`
    executed_known: bool = added(default=False)  # if not, `executed` is a guess, and the whole chunk may be run
    turn_verbs: tuple[str, str] = ("acts", "returns")
    turn_phases: dict[str, str] = {}  # by measure, where the two names differ
    clips_to: float | None = None  # its client clips actions to this size, and sends a gripper to one end

    @property
    def window(self) -> int:
        """The steps of a chunk that are compared."""
        return window_at(self.rate)

    @property
    def input_names(self) -> tuple[str, ...]:
        return (*(camera.name for camera in self.cameras), *(part.name for part in self.state), "prompt")

    @property
    def keys(self) -> list[str]:
        """The keys of a policy's observation, but for the prompt."""
        return [camera.key for camera in self.cameras] + [part.key for part in self.state]

    @property
    def state_slices(self) -> dict[str, slice]:
        ends = [0, *accumulate(len(part.home) for part in self.state)]
        return {part.name: slice(ends[i], ends[i + 1]) for i, part in enumerate(self.state)}

    @property
    def moving(self) -> list[int]:
        return [index for index, dimension in enumerate(self.dimensions) if dimension.moves]

    @property
    def idle(self) -> list[int]:
        return [index for index, dimension in enumerate(self.dimensions) if not dimension.moves]

    @property
    def grippers(self) -> list[int]:
        return [index for index in self.moving if self.dimensions[index].grip]

    @property
    def joints(self) -> list[int]:
        """The dimensions that move and are no gripper, whether or not they drive one motor."""
        return [index for index in self.moving if not self.dimensions[index].grip]

    @property
    def turns(self) -> list[Turn]:
        """Each gripper's two turns."""
        turns = []
        for index, dimension in enumerate(self.dimensions):
            if not dimension.moves or dimension.grip is None:
                continue
            leaving, returning = self.turn_verbs
            for verb, upward in ((leaving, dimension.grip.rests_low), (returning, not dimension.grip.rests_low)):
                measure = f"{dimension.name}.{verb}"
                phase = self.turn_phases.get(measure, measure)
                turns.append(Turn(measure, phase, index, dimension.grip.threshold, upward))
        return turns

    @property
    def scales(self) -> np.ndarray:
        """What each dimension is divided by."""
        return np.array([each.scale if each.moves else self._idle_scale(each) for each in self.dimensions])

    def _idle_scale(self, idle: Dimension) -> float:
        """An idle dimension has next to no range, so it borrows that of a typical moving joint of its kind.

        That joint may be in a larger unit. The idle one's own jitter then keeps the scale from being too fine.
        """
        if idle.idle_scale is not None:
            return idle.idle_scale
        plain = [index for index in self.joints if self.rotation_of(index) is None]
        fellows = [self.dimensions[index] for index in plain or self.joints or self.moving]
        alike = [fellow for fellow in fellows if fellow.kind == idle.kind]
        borrowed = float(np.median([fellow.scale for fellow in alike or fellows]))
        return max(idle.scale, borrowed, _JITTERS_IN_A_SCALE * idle.jitter)

    def difference(self, actions: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """`actions` minus `reference`, both (..., dimensions), in the dataset's units.

        Two spellings of one rotation differ by 0: see `Rotation.difference`. NaN passes through.
        """
        difference = np.subtract(actions, reference, dtype=float)
        for rotation in self.rotations:
            difference[..., list(rotation.dimensions)] = rotation.difference(actions, reference)
        return difference

    def respelled(self, actions: np.ndarray, near: np.ndarray | None = None) -> np.ndarray:
        """The same actions, with each rotation spelled as near to `near` as it can be, or to the recorded mean.

        Do this before taking a mean or a spread of actions, or laying them beside `low` and `high`.
        """
        shape = np.broadcast_shapes(np.shape(actions), () if near is None else np.shape(near))
        result = np.array(np.broadcast_to(actions, shape), float)
        for rotation in self.rotations:
            result[..., list(rotation.dimensions)] = rotation.respelled(actions, near)
        return result

    def rotation_of(self, dimension: int) -> Rotation | None:
        """The rotation that this dimension helps to spell, if any."""
        for rotation in self.rotations:
            if dimension in rotation.dimensions:
                return rotation
        return None

    def standing_still(self, state: np.ndarray, previous: np.ndarray) -> np.ndarray:
        """The action that moves nothing, from (..., state) and the last actions (..., dimensions)."""
        still = np.array(previous, float)
        for index, dimension in enumerate(self.dimensions):
            if dimension.kind is Kind.RATE:
                still[..., index] = 0
            elif dimension.kind is Kind.POSITION and dimension.follows is not None:
                still[..., index] = state[..., dimension.follows]
        return still

    def labels(self, indices: list[int] | np.ndarray) -> str:
        """What a sentence calls these dimensions, as a short list."""
        return some_of([self.dimensions[index].label or self.dimensions[index].name for index in indices])


def window_at(rate: float) -> int:
    """The steps in one second."""
    return max(1, round(rate))


def half_window(rate: float) -> int:
    return math.ceil(window_at(rate) / 2)
