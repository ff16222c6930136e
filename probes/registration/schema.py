"""The registration: all that is fixed before a policy is run."""

from string import Template
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from probes.robots import presets
from probes.robots.choices import RobotChoices, Section
from probes.support.errors import SetupError

Number = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Pair = Field(min_length=2, max_length=2)


class Design(Section):
    seed: int
    draws: int = Field(ge=2, le=64)
    resamples: int = Field(ge=100, le=100_000)
    min_units: int = Field(ge=2)
    widen_intervals: bool = True  # as Student's is wider than the normal one; a preset's published figures have none


class Actions(Section):
    """For each dimension, what distances are scaled by and the mean action. The robot's own, unless given."""

    low: list[Number] = []
    high: list[Number] = []
    mean: list[Number] = []


class Data(Section):
    successful_only: bool = False
    labs: list[str] = []
    episode_ids: list[str | int] = []
    columns: dict[presets.RoleName, str] = {}
    feasible_pairs: list[Annotated[list[str], Pair]] = []
    scenes: list[list[str | int]] = []
    wrong_instructions: list[str] = []  # in place of other episodes'
    paraphrases: list[str] | dict[str, list[str]] = []  # of the one task, or for each task


class Thresholds(Section):
    band: Annotated[list[Number], Pair] | None = None
    min_episodes: int | None = Field(default=None, ge=1)
    pass_above: Number | None = None
    fail_below: Number | None = None
    pass_below: Number | None = None
    fail_above: Number | None = None
    margin: Annotated[Number, Field(gt=-1)] | None = None
    limit: Positive | None = None
    effect_limit: Positive | None = None
    gap_limit: Positive | None = None
    gap_share: Positive | None = None
    gripper_slack: Annotated[Number, Field(ge=0)] | None = None
    doses: Annotated[list[Positive], Field(max_length=32)] | None = None  # the ladder that a tolerance is sought on
    needed: Positive | None = None  # the dose that the rig needs
    demonstration_share: Positive | None = None  # a sheet's yardstick, of what demonstrations differ by at like states
    error_share: Positive | None = None  # of a guess's error, from which a policy has not learned its task
    trials: int | None = Field(default=None, ge=1, le=100_000)
    # Further limits, named by their units. A claim's rule says what each is of.
    max_episodes: int | None = Field(default=None, ge=1)
    seconds: Positive | None = None
    share: Annotated[Number, Field(ge=0, le=1)] | None = None
    times: Positive | None = None
    correlation: Annotated[Number, Field(gt=0, le=1)] | None = None
    levels: Positive | None = None  # of a pixel, from 0 to 255
    expected: int | Literal["pass", "fail", "unclassified"] | None = None

    @model_validator(mode="after")
    def _regions_are_apart(self) -> Self:
        if self.band is not None and self.band[0] > self.band[1]:
            raise ValueError("`band` must be [lower, upper]")
        if self.margin == 0:
            raise ValueError("`margin` must be above 0 (may rise) or below 0 (may fall)")
        for lower, upper in (("fail_below", "pass_above"), ("pass_below", "fail_above")):
            a, b = getattr(self, lower), getattr(self, upper)
            if a is not None and b is not None and a > b:
                raise ValueError(f"`{lower}` is above `{upper}`, so the pass and fail regions overlap")
        return self

    @property
    def thresholds(self) -> dict[str, Any]:
        return self.model_dump(include=set(Thresholds.model_fields), exclude_none=True)


class Case(Thresholds):
    """One claim: what it is about, the thresholds that its test reads, and where it comes from."""

    name: str  # "<group>.<key>", from its place in the file
    claim: str
    title: str = ""  # a short form of it, for tables
    rule: str  # in words; $key stands for a threshold
    origin: str
    enabled: bool = True  # if not, its test is skipped
    advisory: bool = False  # it never blocks
    undecided_blocks: Literal["always", "past_margin", "never"] = "always"  # where an unclassified test blocks at all
    yields_to: str | None = None  # the key of another rule of the gate; while that one passes, this does not block
    released_only: bool = False
    condition: str | None = None
    against: str | None = None  # a second condition
    measure: str | None = None
    negligible: Annotated[Number, Field(ge=0)] = (
        0  # a baseline's mean under this counts as this much; an outlier is more
    )
    needs: list[str] = []  # predictions besides those of the conditions
    requires: str | None = None  # another claim that this one's rule leans on

    @model_validator(mode="before")
    @classmethod
    def _a_tolerance_blocks_once_it_is_needed(cls, given: Any) -> Any:
        is_a_tolerance = isinstance(given, dict) and "doses" in given
        return {"advisory": "needed" not in given} | given if is_a_tolerance else given

    @property
    def group(self) -> str:
        return self.name.partition(".")[0]

    @property
    def key(self) -> str:
        return self.name.partition(".")[2]

    @property
    def may_rise(self) -> bool:
        """Whether its margin limits a rise, and not a fall."""
        return (self.margin or 0) > 0

    def is_past_margin(self, change: float) -> bool:
        return change > (self.margin or 0) if self.may_rise else change < (self.margin or 0)

    def blocks_undecided(self, estimate: float | None) -> bool:
        """`estimate` is the figure that its margin is for, if there is one to trust."""
        if self.undecided_blocks == "past_margin" and estimate is not None and self.margin:
            return self.is_past_margin(estimate)
        return self.undecided_blocks != "never"

    def as_lost(self) -> "Case":
        """The rule as it holds for a run that cannot compute it, which blocks."""
        return self.model_copy(update={"undecided_blocks": "always"})

    @property
    def wording(self) -> str:
        shown = {key: f"{value:g}" if isinstance(value, float) else value for key, value in self.thresholds.items()}
        return Template(self.rule).safe_substitute(shown)


class Registration(Section):
    format: Literal[1]
    study: Design
    robot: RobotChoices = RobotChoices()
    actions: Actions = Actions()
    data: Data = Data()
    claims: dict[str, dict[str, Case]]

    @property
    def content(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    @property
    def cases(self) -> dict[str, Case]:
        return {case.name: case for group in self.claims.values() for case in group.values()}

    def required_by(self, case: Case) -> Case:
        if case.requires not in self.cases:
            raise SetupError(
                f"claims.{case.name}.requires names no claim that this robot has: {case.requires!r}. "
                'Write it as "<group>.<name>", or remove the key.'
            )
        return self.cases[case.requires]

    def needs(self, *cases: Case) -> set[str]:
        """The sets of predictions that these cases name, and those of the claims that they lean on."""
        names: set[str] = set()
        for case in cases:
            if not case.enabled:
                continue
            for each in (case, self.required_by(case)) if case.requires else (case,):
                names.update(filter(None, [each.condition, each.against, *each.needs]))
        return names

    @property
    def gate(self) -> list[Case]:
        """The rules of the gate that are turned on."""
        return [rule for rule in self.claims["gate"].values() if rule.enabled]
