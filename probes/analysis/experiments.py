"""What the diagnosis predicts beyond the study's own sets. `probes.checks.diagnosis` makes it, and reads it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from probes.analysis.estimates import Estimate
from probes.data.sample import Sample
from probes.policies.protocol import CheckpointFacts
from probes.predictions.chunks import Chunks


class Errors(BaseModel):
    """A policy's mean error on the episodes under test, beside that on some of its training episodes. In scales."""

    trained_on: str  # the dataset's address
    training_episodes: int  # that were predicted
    held_out: float | None  # None if the policy was trained on every episode under test
    training: float
    still_held_out: float | None  # the error of standing still, on the same states
    still_training: float


@dataclass(frozen=True)
class Control:
    """The policy on some of the episodes that it was trained on."""

    sample: Sample
    chunks: Chunks  # whole, at every state of the sample
    errors: Errors


@dataclass(frozen=True)
class Trial:
    """What came of one repair."""

    name: str  # it fits after "with"
    cause: str  # the name of the cause that it would undo
    about: Sequence[str]  # the cameras or the dimension
    error: Estimate  # with the repair, as a share of that without
    is_on_training: bool = False  # whether that was measured on the training episodes
    unlikeness: float = 1  # the images' distance from training's, likewise; 1 where those are not known


@dataclass(frozen=True)
class Experiments:
    control: Control | None = None
    trials: Sequence[Trial] = ()
    starts: Chunks | None = None  # at the first step of some episodes under test
    facts: CheckpointFacts | None = None
