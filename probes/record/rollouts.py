"""What `probes rig ROLLOUTS --policy` adds to `rig.json`."""

from pydantic import BaseModel

from probes.analysis.findings import Finding
from probes.record.rig import RigResults

COMPARED, REPLAY, COURSE = "rig_rollouts.compared", "rig_replay.checkpoint", "rig_course.near"  # its claims


class Ratio(BaseModel):
    """How far recorded actions are from the policy's, in floors. Too few chunks give no interval."""

    value: float
    low: float | None
    high: float | None
    chunks: int


class Trace(BaseModel):
    """One dimension at the steps that were replayed."""

    dimension: str
    steps: list[int]
    recorded: list[float]
    replayed: list[float]


class ReplayRecord(BaseModel):
    ratio: Ratio
    floor: float  # in scales
    schedule: str  # how the chunks seem to have been run
    trace: Trace  # of the dimension that differs most


class Swap(BaseModel):
    """One input, taken from the likest training frame."""

    input: str  # a camera, "state" or "prompt"
    effect: float  # how far that moves the policy, in floors
    share: float  # how much of the way to what it does on that frame


class Frames(BaseModel):
    """JPEG in base64."""

    camera: str
    rollout: str
    training: str


class DepartureRecord(BaseModel):
    step: int
    outside: list[str]  # the inputs that show what no demonstration did
    training_episode: str  # with the likest frame
    training_step: int
    frames: list[Frames]  # none past the first rollouts, which keeps the page small
    carrier: str | None  # the input that carried the policy away
    swapped_at: int | None  # a step; None if nothing was swapped, since the robot did not run this policy
    swaps: list[Swap]


class RolloutRecord(BaseModel):
    id: str
    replay: ReplayRecord | None  # None if it was not replayed
    steps: list[int]  # at which it was held against the demonstrations; none if it was not
    outside: list[float]  # how far out it is at each, where 1 is the alarm
    departure: DepartureRecord | None


class RolloutsRecord(BaseModel):
    policy: str
    demonstrations: int  # how many were looked at
    ratio: Ratio | None  # of all the replayed rollouts
    findings: list[Finding]  # the replay's, and then each rollout's
    episodes: list[RolloutRecord]


class RolloutsResults(RigResults):
    """`tests` and `decision` cover the rollouts too. `findings` has the rig's changes alone."""

    rollouts: RolloutsRecord
