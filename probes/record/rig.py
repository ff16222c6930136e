"""`rig.json`: what `probes rig` found. Its page and its closing lines are made from this alone."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, computed_field

from probes.analysis.findings import Finding
from probes.record.decision import Decision
from probes.record.schema import Outcome, RegistrationRecord
from probes.support.text import number

RIG_RESULTS, RIG_PAGE = "rig.json", "rig.html"
STATE = "state"  # what a test or a finding is about, if not a camera; no camera has this name
SECONDS = "seconds"
_MOST_POINTS = 600  # of a chart


class Moment(BaseModel):
    """Where in one episode a finding shows."""

    model_config = ConfigDict(frozen=True)

    episode: str
    start: int  # a step
    stop: int  # the step after the last
    what: str  # the finding's sentence, with this episode's own figures


class Chart(BaseModel):
    """The evidence for a finding, as a line or two."""

    across: str  # what `xs` count
    xs: list[float]
    lines: dict[str, list[float | None]]  # by label

    @classmethod
    def of(cls, across: str, xs: np.ndarray, lines: Mapping[str, np.ndarray]) -> Self:
        """A long chart is thinned."""
        stride = 1 + len(xs) // _MOST_POINTS
        kept: dict[str, list[float | None]] = {}
        for label, values in lines.items():
            kept[label] = [float(f"{value:.5g}") if np.isfinite(value) else None for value in values[::stride]]
        return cls(across=across, xs=np.round(xs[::stride], 3).tolist(), lines=kept)

    @classmethod
    def over_time(cls, rate: float, lines: Mapping[str, np.ndarray]) -> Self:
        """The chart of lines that have a value for each step."""
        steps = len(next(iter(lines.values())))
        return cls.of(SECONDS, np.arange(steps) / rate, lines)


class Shot(BaseModel):
    """A frame that shows a finding, or how things are without it."""

    camera: str
    episode: str
    step: int
    role: Literal["before", "at", "sound"]  # just before the moment, at it, or in an episode without the finding
    jpeg: str  # in base64


class Defect(Finding):
    """A finding about a recording, with its moments. The chart and the shots are of its first episode."""

    moments: list[Moment] = Field(default_factory=list)
    chart: Chart | None = None
    shots: list[Shot] = Field(default_factory=list)
    leave_out: list[str] = Field(default_factory=list)  # of an audit: the episodes without which it is gone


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
        return number(size)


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


class Checked(BaseModel):
    """What `rig.json` and `audit.json` both hold."""

    format: Literal[1] = 1
    created: datetime
    dataset: str
    rate: float  # steps a second, by which moments are told
    episodes: list[str]  # those that were compared
    registration: RegistrationRecord
    decision: Decision
    findings: list[Defect]  # one of the state is about STATE, and then about its numbers
    tolerated: list[Defect]  # what was seen, and fails no test
    tests: list[RigOutcome]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_status(self) -> int:
        return self.decision.exit_status


class RigResults(Checked):
    today: str  # the recording's address
    sheet: str | None  # the folder that was given as --tolerances
    training_episodes: list[str]
    cameras: list[CameraRecord]
    state: list[NumberRecord]
