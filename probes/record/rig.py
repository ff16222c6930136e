"""`rig.json`: what `probes rig` found. Its page and its closing lines are made from this alone."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, computed_field

from probes.analysis.findings import Finding
from probes.record.decision import Decision
from probes.record.schema import Outcome, RegistrationRecord

RIG_RESULTS, RIG_PAGE = "rig.json", "rig.html"
STATE = "state"  # what a test or a finding is about, if not a camera; no camera has this name


class Drift(BaseModel):
    """How far an input is from training's, as a tolerance sheet counts it."""

    about: str  # a camera, or STATE
    name: str  # of the disturbance, or of the state's number
    size: float
    alarm: float  # up to this size it cannot be told from how the training episodes differ
    unit: Literal["%", "°", ""]  # "%" for a fraction, and "" for the state's own

    def __str__(self) -> str:
        return f"{self.label} {self.amount()} (alarm above {self.amount(self.alarm)})"

    @property
    def is_real(self) -> bool:
        return self.size > self.alarm

    @property
    def label(self) -> str:
        return self.name if self.about == STATE else self.name.replace("_", " ")

    def amount(self, size: float | None = None) -> str:
        """Its size in its unit, or another size in that unit."""
        if size is None:
            size = self.size
        if self.unit == "%":
            return f"{size:.1%}"
        if self.unit == "°":
            return f"{size:.1f}°"
        return f"{size:.3g}"


class RigOutcome(Outcome):
    about: str  # a camera, STATE, or "" for the whole recording


class FirstFrame(BaseModel):
    episode: str
    jpeg: str  # in base64


class CameraRecord(BaseModel):
    """One camera, in the first of today's episodes in which it has changed, or else in the first."""

    name: str
    today: FirstFrame | None  # None if the recording lacks the camera
    training: FirstFrame  # of the episode that is most like it
    blend: str | None  # the two laid over each other
    drifts: list[Drift]  # none if its picture could not be compared


class NumberRecord(BaseModel):
    """The low and the high end of one number of the state."""

    name: str
    today: tuple[float, float] | None  # None if it is never finite
    training: tuple[float, float]


class RigResults(BaseModel):
    format: Literal[1] = 1
    created: datetime
    today: str  # the recording's address
    dataset: str
    sheet: str | None  # the folder that was given as --tolerances
    episodes: list[str]  # those of today's that were compared
    training_episodes: list[str]
    registration: RegistrationRecord
    decision: Decision
    findings: list[Finding]  # the changes. One of the state is about STATE, and then about its numbers
    tolerated: list[Finding]  # the changes that the sheet allows
    tests: list[RigOutcome]
    cameras: list[CameraRecord]
    state: list[NumberRecord]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_status(self) -> int:
        return self.decision.exit_status
