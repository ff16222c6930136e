"""What a policy must do, and what a run knows of one before loading it."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from pydantic import BaseModel

from probes.data.inputs import Observation as Observation
from probes.data.states import State
from probes.robots import presets
from probes.robots.robot import Robot
from probes.support.errors import SetupError, users_code


class Policy(Protocol):
    """openpi's method. A policy may also have these attributes:

    noise_shape   pi05_droid's if absent; None declares that it takes no noise
    history       if above 1, each value of `obs` but the prompt has a first axis of that many steps, oldest first
    infer_batch   (observations, noise of (inputs, draws, *noise_shape)) -> (inputs, draws, steps, dimensions)
    batched       False if `infer_batch` only calls `infer`, so that there is no parity to check
    concurrency   how many calls of `infer_batch` may run at once; 1 if absent
    smallest_batch, largest_batch   how many observations `infer_batch` is best given, and can hold
    engine, device   words for the report
    close()       called when the run is done with it
    """

    def infer(self, obs: Observation, *, noise: np.ndarray | None = None) -> dict[str, Any]: ...


class RelativeActions(BaseModel):
    """A policy that predicts the action less the state, and whose statistics must be of that difference."""

    column: str  # the action's
    origin: str  # the state's column
    dimensions: list[int]  # the others stay absolute
    rows: list[list[float]]  # recorded actions from all along some chunks, made relative


class CheckpointFacts(BaseModel):
    """What a checkpoint's files show without running it."""

    statistics: dict[str, dict[str, list[float | None] | None]] | None  # None if missing
    statistics_path: str
    dropped_weights: list[str]  # in the files, and unused by the model
    cut_prompts: list[str]
    transformed: dict[str, list[list[float]]] = {}  # rows of "state" and "actions", after the config's own transforms
    missing_weights: list[str] = []  # in the model, and not in the files
    unloaded_weights: list[str] = []  # whole files or adapters, each as a sentence with its way out
    scaling: dict[str, list[str]] = {}  # by column, the statistics that are used; empty for one that is not scaled
    cameras: dict[str, tuple[int, ...]] = {}  # by column: height, width, channels
    shapes: dict[str, tuple[int, ...]] = {}  # of the other columns, such as the state and the action
    relative: RelativeActions | None = None


@dataclass(frozen=True)
class Training:
    """What a checkpoint says of the data that it was trained on."""

    dataset: str | None  # as for --dataset; None if it cannot be found
    episodes: tuple[int, ...] | None = None  # in the order given; None for all
    excluded: tuple[int, ...] = ()
    held_out: float = 0.0  # the share of each task's episodes, taken from the end

    def trained_on(self, tasks: Mapping[int, str]) -> set[int]:
        """`tasks` has every episode of the dataset, by index, with its first task."""
        by_task = defaultdict(list)
        for index in sorted(tasks) if self.episodes is None else self.episodes:
            if index in tasks and index not in self.excluded:
                by_task[tasks[index]].append(index)
        kept = (alike[: len(alike) - math.ceil(len(alike) * self.held_out)] for alike in by_task.values())
        return set().union(*kept)


@dataclass(frozen=True)
class PolicySource:
    """A policy that is not loaded yet."""

    name: str
    kind: str  # its family's name
    spec: str  # as for --policy
    load: Callable[[], Policy]
    fingerprint: Callable[[], str | None]  # covers all that can change a prediction; None if unknown
    config: str | None = None
    released: bool = False
    preset: Callable[[], str | None] = lambda: None  # that its config asks for, should the data be DROID's
    examine: Callable[[list[str], Sequence[State]], CheckpointFacts] | None = None  # given the prompts and some states
    training: Training | None = None
    executed: int | None = None  # how many steps of each chunk reach the robot; None if unknown
    columns: tuple[str, ...] | None = None  # those of the dataset that it reads
    options: tuple[str, ...] = ()  # the words beside --policy that it was opened with
    is_trusted: bool = False  # by --trust-remote-code

    def arguments(self) -> list[str]:
        """The command-line words that open this very policy again, with a training run's step spelled out."""
        return ["--policy", self.spec, *self.options]


class PolicyTraits(BaseModel):
    """What is learned by loading a policy. It is kept beside the predictions."""

    name: str
    noise_shape: tuple[int, ...] | None
    history: int = 1
    batched: bool  # by other code than `infer`, so that parity is checked
    engine: str
    device: str

    @classmethod
    def of(cls, policy: Policy, name: str) -> "PolicyTraits":
        return cls(
            name=name,
            noise_shape=noise_shape(policy),
            history=history(policy),
            batched=getattr(policy, "batched", hasattr(policy, "infer_batch")),
            engine=str(getattr(policy, "engine", "infer")),
            device=str(getattr(policy, "device", "not stated")),
        )


def noise_shape(policy: Policy) -> tuple[int, ...] | None:
    shape = getattr(policy, "noise_shape", presets.default().noise_shape)
    if shape is None:
        return None
    if np.ndim(shape) != 1 or not len(shape) or not all(isinstance(n, int | np.integer) and n > 0 for n in shape):
        raise SetupError(
            f"The policy's noise_shape is {shape!r}. Make it (steps, width), or None if it takes no noise."
        )
    return tuple(map(int, shape))


def history(policy: Policy) -> int:
    steps = getattr(policy, "history", 1)
    return int(steps) if isinstance(steps, int | np.integer) and steps > 1 else 1


def _never_exiting(call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """A policy's `sys.exit(0)` must not become ours."""
    try:
        return call(*arguments, **options)
    except SystemExit as error:
        raise RuntimeError(f"it called sys.exit({error.code!r})") from error


def infer(policy: Policy, observation: Observation, noise: np.ndarray | None) -> np.ndarray:
    """One chunk. All is copied, since policies change their inputs and reuse their outputs in place."""
    own = {key: value.copy() if isinstance(value, np.ndarray) else value for key, value in observation.items()}
    output = _never_exiting(policy.infer, own, **({} if noise is None else {"noise": noise.copy()}))
    try:
        return checked(output["actions"], ())
    except (KeyError, IndexError, TypeError) as error:
        raise SetupError(
            f'The policy returned a {type(output).__name__} with no "actions". '
            'infer() must return {"actions": an array of shape (steps, dimensions)}.'
        ) from error


def infer_each(policy: Policy, observations: Sequence[Observation], noises: Sequence[Any]) -> np.ndarray:
    """As `infer_batch`, one call of `infer` a chunk."""
    chunks = [[infer(policy, o, noise) for noise in draws] for o, draws in zip(observations, noises, strict=True)]
    return stacked([stacked(draws) for draws in chunks])


def infer_many(policy: Policy, observations: Sequence[Observation], noises: Sequence[Any]) -> np.ndarray:
    if not hasattr(policy, "infer_batch"):
        return infer_each(policy, observations, noises)
    return checked(_never_exiting(policy.infer_batch, observations, np.array(noises)), (len(noises), len(noises[0])))


def checked(actions: Any, leading: tuple[int, ...]) -> np.ndarray:
    array = np.array(actions, np.float32)
    if array.ndim != len(leading) + 2 or array.shape[:-2] != leading or not array.size:
        wanted = ", ".join(map(str, (*leading, "steps", "dimensions")))
        raise SetupError(f"The policy returned actions of shape {array.shape}. They must be ({wanted}).")
    return array


def check_width(actions: np.ndarray, robot: Robot) -> np.ndarray:
    if actions.shape[-1] != (width := len(robot.dimensions)):
        raise SetupError(
            f"The policy returned actions of shape {actions.shape[-2:]}. They must be (steps, {width}), as in the "
            f"dataset: {robot.labels(list(range(width)))}. Check that the policy and --dataset are of one robot."
        )
    return actions


def stacked(chunks: Sequence[np.ndarray]) -> np.ndarray:
    if len(shapes := {chunk.shape[-2:] for chunk in chunks}) > 1:
        raise SetupError(f"The policy returned actions of shapes {sorted(shapes)}. It must keep to one horizon.")
    return np.stack(chunks)


def release(policy: Policy) -> None:
    if hasattr(policy, "close"):
        with users_code("The policy's close()"):
            policy.close()


Subject, About = PolicySource, PolicyTraits  # their names in the first release
