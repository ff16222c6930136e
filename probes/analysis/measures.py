"""What is measured at each state. A measure is one entry of `MEASURES`, and needs predictions but no model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from numbers import Real

import numpy as np

from probes.analysis import accuracy, routes, smoothness
from probes.analysis.blocks import Block, Columns
from probes.conditions.names import RESERVED
from probes.data.sample import Sample
from probes.data.states import State
from probes.predictions.chunks import Chunks
from probes.predictions.requests import LATER, NEXT, WHOLE_COURSE, parse_set
from probes.support.errors import SetupError, users_code

CONDITION = "each condition"  # among a measure's sets


class Unit(StrEnum):
    SCALES = "scales"  # halves of each dimension's range
    DATASET = "the dataset's units"
    SHARE = "share"
    OWN = "its own unit"


class Expressed(StrEnum):
    """How a change in a measure's mean is given."""

    FRACTION = "fraction"  # of the baseline's mean
    BENEFIT = "benefit"  # likewise, but the mean is so small that without one episode it may change its sign
    POINTS = "points"  # the difference between two shares
    OUTLIERS = "outliers"  # the share of the states in which some dimension is far worse than the baseline's


class Subject(StrEnum):
    """What stands before a measure's name in its keys."""

    CONDITION = "condition"
    GRIPPER = "gripper"


@dataclass(frozen=True)
class Measure:
    name: str
    label: str  # for sentences and tables
    unit: Unit
    sets: tuple[str, ...]  # the kinds of predictions that it is computed on
    values: Callable[[Block], Columns]
    expressed: Expressed = Expressed.FRACTION
    subject: Subject | None = None
    has_parts: bool = False  # dimensions or steps, which stand after its name in its keys
    counts_in_pauses: bool = False  # it favours neither waiting nor starting, so the gate keeps those states
    module: str = ""  # that defined it, if it is a user's

    @property
    def is_the_users(self) -> bool:
        return bool(self.module)


GUESSES = Measure("baseline", "error of a guess", Unit.SCALES, (), accuracy.errors_of_guesses, has_parts=True)
ERROR = Measure("error", "error", Unit.SCALES, ("unchanged",), accuracy.error, has_parts=True)
MOTION = Measure("motion", "motion", Unit.DATASET, ("unchanged",), accuracy.motion, has_parts=True)
FROZEN = Measure("frozen", "frozen states", Unit.SHARE, ("unchanged",), accuracy.frozen, Expressed.POINTS)
ALONG = Measure("along", "move along the recorded one", Unit.SCALES, ("unchanged",), accuracy.along, has_parts=True)
BEHIND = Measure("behind", "move behind the recorded one", Unit.SCALES, ("unchanged",), accuracy.behind, has_parts=True)
FLOOR = Measure("floor", "floor", Unit.SCALES, ("unchanged", LATER), accuracy.floor, has_parts=True)
START = Measure("motion.start", "motion at the start", Unit.DATASET, ("moments",), accuracy.motion_at_the_start)
TURNS = tuple(
    Measure(verb, verb, Unit.SHARE, ("moments",), partial(accuracy.turns, verb), Expressed.POINTS, Subject.GRIPPER)
    for verb in ("closes", "opens", "acts", "returns")
)
EFFECT = Measure("effect", "effect", Unit.SCALES, (CONDITION,), accuracy.effect, subject=Subject.CONDITION)
ERROR_CHANGE = Measure(
    "error_change",
    "rise in the error",
    Unit.SCALES,
    (CONDITION,),
    accuracy.error_change,
    Expressed.BENEFIT,
    Subject.CONDITION,
)

_COURSE = (WHOLE_COURSE,)
RUN_ERROR = Measure(
    "run_error", "error over the steps that are run", Unit.SCALES, ("unchanged", WHOLE_COURSE), smoothness.run_error
)
ROUTE_ERROR = Measure("route_error", "route error", Unit.SHARE, RUN_ERROR.sets, routes.route_error)
WORST_MISS = Measure(
    "worst_miss",
    "worst miss",
    Unit.SCALES,
    _COURSE,
    smoothness.worst_miss,
    Expressed.OUTLIERS,
    has_parts=True,
    counts_in_pauses=True,
)
WORST_JOLT = Measure(
    "worst_jolt", "worst jolt", Unit.SCALES, _COURSE, smoothness.worst_jolt, Expressed.OUTLIERS, has_parts=True
)
LURCH = Measure("lurch", "lurch at the start of a chunk", Unit.SCALES, _COURSE, smoothness.lurch)
JUMP = Measure("jump", "jump between chunks", Unit.SCALES, (NEXT,), smoothness.jump)
LARGEST_STEP = Measure("largest_step", "largest step within a chunk", Unit.SCALES, _COURSE, smoothness.largest_step)

_OF_THE_STUDY = (GUESSES, ERROR, MOTION, FROZEN, ALONG, BEHIND, FLOOR, START, *TURNS, EFFECT, ERROR_CHANGE)
_OF_EVERY_STEP = (RUN_ERROR, ROUTE_ERROR, WORST_MISS, WORST_JOLT, LURCH, JUMP, LARGEST_STEP)
MEASURES = {each.name: each for each in (*_OF_THE_STUDY, *_OF_EVERY_STEP)}
# A user's measure names a figure and a column of states.csv, beside these.
_RESERVED = {"data", "gate", "policy", "episode", "step", "phase", "lab", "success", "instruction", "tolerance"}


@dataclass(frozen=True)
class Key:
    """The name of one column, such as `error`, `error.steps_1`, `camera_swap.effect` or `claw.acts`."""

    measure: Measure
    subject: str = ""  # the condition or the gripper
    part: str = ""  # a dimension, `steps_<n>`, a guess or `in_order`

    @classmethod
    def parse(cls, name: str) -> "Key | None":
        """None if it names no measure. Subjects and parts are users' words, and may hold dots."""
        if name in MEASURES and not MEASURES[name].subject:
            return cls(MEASURES[name])
        words = name.split(".")
        is_a_conditions = words[1:2] in ([EFFECT.name], [ERROR_CHANGE.name]) and words[0] not in RESERVED
        if words[0] in MEASURES and MEASURES[words[0]].has_parts and not is_a_conditions:
            return cls(MEASURES[words[0]], part=".".join(words[1:]))
        for place, word in enumerate(words[1:], 1):
            if word in MEASURES and MEASURES[word].subject:
                return cls(MEASURES[word], ".".join(words[:place]), ".".join(words[place + 1 :]))
        return None

    @classmethod
    def of(cls, name: str) -> "Key":
        if (key := cls.parse(name)) is None:
            raise SetupError(
                f"There is no measure called {name!r}. "
                "docs/reference.md#measures lists them, and @measure in a probe adds one."
            )
        return key

    @property
    def condition(self) -> str | None:
        return self.subject if self.measure.subject is Subject.CONDITION else None

    @property
    def needs(self) -> set[str]:
        """The sets of predictions that it is made from."""
        return {self.condition} if self.condition else set(self.measure.sets) - {LATER}

    def __str__(self) -> str:
        return ".".join(filter(None, [self.subject, self.measure.name, self.part]))


def columns_of(sample: Sample, sets: Mapping[str, Chunks], horizon: int, run_steps: int | None = None) -> Columns:
    """Every measure that these sets allow, over all of the sample's states, with NaN where it does not apply.

    The study compares `horizon` steps, and the robot runs `run_steps`, by default as many. A set that no measure
    names is taken to be a condition's.
    """
    columns, run_steps = Columns(), run_steps or horizon

    def add(measure: Measure, block: Block) -> None:
        for name, values in measure.values(block).items():
            if name not in columns:
                columns[name] = np.full(len(sample.states), np.nan)
            columns[name][block.at] = values

    add(GUESSES, Block(sample, sets, "", np.array(sample.studied), np.empty(0), horizon, run_steps))
    own_kinds = {kind for measure in MEASURES.values() for kind in measure.sets}
    for name, chunks in sets.items():
        kind = parse_set(name).kind
        kind = kind if kind in own_kinds else CONDITION
        for at, actions in chunks.blocks():
            block = Block(sample, sets, name, at, actions, horizon, run_steps)
            for measure in MEASURES.values():
                if kind in measure.sets:
                    add(measure, block)
    return columns


OfAChunk = Callable[[np.ndarray, State], float]


def measure(function: OfAChunk) -> OfAChunk:
    """Register a function as the measure of its name.

    It takes the steps of a chunk that the robot runs, as (steps, dimensions) in the dataset's units, and the `State`
    that they were predicted at. It returns a number, or NaN where it does not apply.
    A state's value is the mean over the draws.
    """
    name = function.__name__
    known = MEASURES.get(name)
    if name in _RESERVED or not name.isidentifier() or (known and known.module != function.__module__):
        raise SetupError(f"A measure cannot be called {name}: that name is taken. Give yours another.")
    values = partial(_users_values, function)
    MEASURES[name] = Measure(name, name.replace("_", " "), Unit.OWN, RUN_ERROR.sets, values, module=function.__module__)
    return function


def _users_values(function: OfAChunk, block: Block) -> Columns:
    name = function.__name__
    values = np.empty(block.chunks.shape[:2])
    for row, state in enumerate(block.states):
        who = f"The measure {name}, at step {state.step} of episode {state.episode.id},"
        for draw, chunk in enumerate(block.run[row]):
            with users_code(who):
                value = function(chunk.copy(), state)
            if not isinstance(value, Real | np.bool_) or np.isinf(float(value)):
                raise SetupError(f"{who} returned {value!r:.80}. It must return one finite number, or NaN.")
            values[row, draw] = value
    return {name: values.mean(axis=1)}
