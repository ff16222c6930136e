"""What the diagnosis predicts beyond the study's own sets. `probes.checks.diagnosis` makes it, and reads it."""

from dataclasses import dataclass

from pydantic import BaseModel

from probes.data.sample import Sample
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
    chunks: Chunks
    errors: Errors


@dataclass(frozen=True)
class Experiments:
    control: Control | None = None
