"""The stored run: `results.json` and `examples.json`. Reports and baselines are made from these alone."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from probes.analysis.experiments import Errors
from probes.analysis.findings import Finding
from probes.predictions.chunks import Floor, Noise
from probes.record import migrations
from probes.record.decision import Decision, Reason
from probes.record.figures import Compared, Figure
from probes.record.sheets import Look, ToleranceRecord
from probes.robots import presets
from probes.robots.robot import Robot
from probes.support.errors import SetupError

RESULTS, EXAMPLES = "results.json", "examples.json"
RUN_FILES = ("report.html", "summary.md", "states.csv", "ranking.csv", EXAMPLES, RESULTS)  # all that a run writes

VerdictName = Literal["pass", "fail", "unclassified", "skipped", "error"]
SOUNDNESS = frozenset({"sanity", "preflight"})  # the markers of the tests that a baseline must not fail


class Outcome(BaseModel):
    """One test, for one policy."""

    id: str
    policy: str
    markers: list[str]
    verdict: VerdictName
    reason: str  # the figures, `detail` and the rule
    blocks: bool
    advisory: bool = False  # it could not have blocked
    case: str  # its name in the registration, or the test's own
    title: str
    claim: str
    rule: str = ""
    origin: str = ""
    thresholds: dict[str, Any] = {}
    figures: list[str] = []  # the names of those that the verdict rests on
    detail: str = ""
    precondition: bool = False  # it failed only because its policy broke one
    lacks: Literal["data", "baseline"] | None = None  # why it was skipped: no state, or no record in the baseline
    measure: str | None = None  # the one that its claim is about, for `Key.parse`
    condition: str | None = None
    compared: Compared | None = None
    findings: list[Finding] = []  # of a check

    @property
    def passed_the_gate(self) -> bool:
        return self.verdict == "pass" and "gate" in self.markers and not self.advisory


class StateRecord(BaseModel):
    episode: str
    step: int
    phase: str
    lab: str | None
    success: bool | None
    instruction: str
    digest: str  # of its state, actions, instructions and partners
    brightness: tuple[float, ...]  # of each camera
    paused: bool = False  # it lies in a leading pause, which most rules of the gate leave out
    pictures: dict[str, str] = {}  # see `probes.data.pictures`; the first release stored only the brightness


class DataRecord(BaseModel):
    address: str
    format: str
    name: str
    total: int  # episodes in the dataset
    is_droid_100: bool
    counts: dict[str, int]
    labs: dict[str, int]
    notes: list[str]
    findings: list[Finding] = []  # of glitches and copies
    states: list[StateRecord]


class Motion(BaseModel):
    """How abruptly one joint moves, in the dataset's units, beside how abruptly the demonstrations do."""

    measure: Literal["lurch", "jump", "largest_step"]
    dimension: str
    mean: float
    largest: float
    recorded_mean: float
    recorded_largest: float


class BySteps(BaseModel):
    """What the robot would meet if it ran so many steps of each chunk, in scales."""

    steps: int
    error: float
    jump: float
    recorded_jump: float


class PolicyRecord(BaseModel):
    name: str
    kind: str  # its family
    spec: str
    config: str | None
    released: bool
    fingerprint: str | None = None
    engine: str = ""
    device: str = ""
    noise: Noise | None = None
    floor: Floor | None = None  # the first release had only the sampling floor, which is 0 without noise
    horizon: int | None = None
    run_steps: int | None = None  # of a chunk, that the gate covers: all that the robot runs, or else the whole chunk
    trained_on: int = 0  # of the sampled episodes, as far as the checkpoint or --trained-on tells
    errors: Errors | None = None  # where the training episodes are known, and were predicted
    problem: str = ""  # the precondition that it broke
    predicted: list[str] = []  # the sets of predictions that were asked for
    motion: list[Motion] = []
    by_steps: list[BySteps] = []
    measures: dict[str, list[float | None]] = {}  # a value for each of `DataRecord.states`

    def columns(self) -> dict[str, np.ndarray]:
        """The measures, with NaN where a state has none."""
        return {name: np.array(values, float) for name, values in self.measures.items()}


class RegistrationRecord(BaseModel):
    path: str | None  # None for the suite's own
    sha256: str
    changed: list[str] | None  # the keys that differ from its lock; None where it has none
    content: dict[str, Any]
    added: list[str] = []  # the claims that can block, and that the suite has added since the lock

    @property
    def status(self) -> str:
        if self.changed:
            return f"CHANGED since it was locked: {', '.join(self.changed)}"
        return "the suite's own" if self.path is None else "not locked" if self.changed is None else "locked"


class ChangedVerdict(BaseModel):
    policy: str
    case: str
    before: VerdictName
    after: VerdictName


class BaselineRecord(BaseModel):
    path: str
    policy: str
    changed: list[ChangedVerdict]
    rules: list[str] = []  # all of the gate's, of which `Results.tests` has those that were selected
    unchecked: list[str] = []  # the selected ones that the baseline was recorded without


class Ranked(BaseModel):
    """A checkpoint's place in a sweep."""

    policy: str
    rank: int | None  # None for one that could not be run
    tied_with_best: bool = False
    blocked: bool = False
    why: str = ""  # it is blocked
    unsound: bool = False  # `why` is a fault of its own, which `Results.findings` has too
    steps: int | None = None  # of a chunk, that `error` is over
    run: str = ""  # its name without the step
    step: int | None = None
    error: float | None = None  # the mean, over the steps that the robot runs
    above_best: Figure | None = None  # the error, as a fraction of the best one's; it may be negative
    route_error: float | None = None  # the mean, by which they are ordered
    route_above_best: Figure | None = None
    shortlisted: bool = False  # it is worth the robot's time
    fails: list[str] = []  # the measures of the rules that block it against the best


class Spread(BaseModel):
    """How far checkpoints that are trusted equally differ under one rule of the gate."""

    rule: str  # its key
    measure: str
    in_points: bool = False  # see `Compared`
    margin: float
    largest: float  # the change toward the margin
    blocked: int  # of the ordered pairs
    pairs: int
    offered: float | None  # a margin that blocks none; None if none would do


class Results(BaseModel):
    format: Literal[1] = 1
    created: datetime
    exit_status: int
    decision: Decision = Decision(reason=Reason.NOTHING_BLOCKS)
    arguments: list[str]  # for `probes run`
    versions: dict[str, str]
    registration: RegistrationRecord
    baseline: BaselineRecord | None
    tests: list[Outcome]
    figures: list[Figure]
    policies: list[PolicyRecord]
    data: DataRecord | None  # None if no selected test read the dataset
    robot: Robot = presets.default().robot
    ranking: list[Ranked] = []  # of a sweep, best first
    spreads: list[Spread] | None = None  # of a sweep with --margins
    tolerances: list[ToleranceRecord] = []
    findings: list[Finding] = []  # worst first

    @model_validator(mode="before")
    @classmethod
    def _corrected(cls, stored: Any) -> Any:
        return migrations.corrected(stored) if isinstance(stored, dict) else stored

    @model_validator(mode="after")
    def _completed(self) -> Self:
        migrations.complete(self)
        return self

    def figure(self, name: str, policy: str) -> Figure | None:
        return next((f for f in self.figures if (f.name, f.policy) == (name, policy)), None)


class Shown(BaseModel):
    """What the policy was given, and what it answered. Each camera's name holds a small JPEG, in base64."""

    model_config = ConfigDict(extra="allow")

    prompt: str
    actions: list[list[list[float]]]  # (draws, steps, dimensions)

    @property
    def images(self) -> dict[str, str]:
        return self.model_extra or {}


class Example(BaseModel):
    """A state that a condition moved much."""

    policy: str
    condition: str
    changes: list[str]  # the inputs that differ
    episode: str
    step: int
    effect: float
    floor: float
    before: Shown
    after: Shown
    recorded: list[list[float]]  # (steps, dimensions)


class PredictedChunk(BaseModel):
    step: int
    error: float  # in the dimensions that findings are about, or else in all
    prompt: str
    actions: list[list[list[float]]]  # (draws, steps, dimensions)
    frames: dict[str, str] = {}  # for the worst chunks, a small JPEG in base64 for each camera


class EpisodeTrace(BaseModel):
    """An episode's recorded actions, and some of the chunks that a policy predicted along it."""

    episode: str
    steps: int
    error: float  # the mean over its states
    stride: int  # the steps from one entry of `recorded` to the next
    recorded: list[list[float] | None]  # None where the action is not at hand
    chunks: list[PredictedChunk]  # worst first


class Traces(BaseModel):
    policy: str
    standing_still: list[float]  # its mean error in each dimension
    episodes: list[EpisodeTrace]  # those with the largest error, worst first


class Examples(BaseModel):
    format: Literal[1] = 1
    examples: list[Example] = []
    traces: list[Traces] = []
    looks: list[Look] = []


Stored = TypeVar("Stored", bound=BaseModel)


def read(kind: type[Stored], path: Path) -> Stored:
    try:
        return kind.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        first = error.errors()[0]
        cause = "a newer release wrote it" if first["loc"] == ("format",) else f"{first['msg']} {first['loc'] or ''}"
        raise SetupError(
            f"{path} is not a stored run that this release can read: {cause.strip()}. "
            "Upgrade policy-probes, or make the run again."
        ) from error
    except (OSError, ValueError) as error:
        raise SetupError(
            f"{path} cannot be read ({error}). Give the --out folder of an earlier run of `probes run`. "
            "`probes run --policy CHECKPOINT --record --out DIR` makes a baseline."
        ) from error
