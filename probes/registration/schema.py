"""The registration: all that is fixed before a policy is run."""

from string import Template
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from probes.support.hashing import digest

Number = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
PerDimension = Annotated[list[Number], Field(min_length=8, max_length=8)]
Pair = Field(min_length=2, max_length=2)
Role = Literal[
    "exterior_1",
    "exterior_2",
    "wrist",
    "unseen",
    "joint_position",
    "gripper_position",
    "joint_velocity",
    "gripper_action",
    "episode_path",
    "success",
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Design(Section):
    seed: int
    draws: int = Field(ge=2, le=64)
    resamples: int = Field(ge=100, le=100_000)
    min_units: int = Field(ge=2)


class Actions(Section):
    low: PerDimension
    high: PerDimension
    mean: PerDimension

    @model_validator(mode="after")
    def _ranges_are_wide(self) -> Self:
        if any(high <= low for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("each `high` must be above its `low`")
        return self


class Data(Section):
    successful_only: bool = False
    labs: list[str] = []
    episode_ids: list[str | int] = []
    columns: dict[Role, str] = {}
    feasible_pairs: list[Annotated[list[str], Pair]] = []
    scenes: list[list[str | int]] = []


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
    trials: int | None = Field(default=None, ge=1, le=100_000)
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


def sets_for(measure: str) -> set[str]:
    """The predictions that a measure is made from."""
    first, _, rest = measure.partition(".")
    if rest.startswith(("effect", "error_change")):
        return {first}
    return {"moments" if measure.endswith((".start", ".closes", ".opens")) else "unchanged"}


class Case(Thresholds):
    """One claim: what it is about, the thresholds that its test reads, and where it comes from."""

    name: str  # "<group>.<key>", from its place in the file
    claim: str
    title: str = ""  # a short form of it, for tables
    rule: str  # in words; $key stands for a threshold
    origin: str
    advisory: bool = False  # it never blocks
    only_fail_blocks: bool = False  # unclassified does not, even in the gate
    released_only: bool = False
    condition: str | None = None
    against: str | None = None  # a second condition
    measure: str | None = None
    needs: list[str] = []  # predictions besides those of the conditions
    requires: str | None = None  # another claim that this one's rule leans on

    @property
    def group(self) -> str:
        return self.name.partition(".")[0]

    @property
    def key(self) -> str:
        return self.name.partition(".")[2]

    @property
    def wording(self) -> str:
        shown = {key: f"{value:g}" if isinstance(value, float) else value for key, value in self.thresholds.items()}
        return Template(self.rule).safe_substitute(shown)


class Registration(Section):
    format: Literal[1]
    study: Design
    actions: Actions
    data: Data = Data()
    claims: dict[str, dict[str, Case]]

    @property
    def content(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    @property
    def sha256(self) -> str:
        """Of the content, so comments, order and line ends do not count."""
        return digest(self.content)

    @property
    def cases(self) -> dict[str, Case]:
        return {case.name: case for group in self.claims.values() for case in group.values()}

    def required_by(self, case: Case) -> Case:
        return self.cases[str(case.requires)]

    def needs(self, *cases: Case) -> set[str]:
        """The sets of predictions that these cases' tests read."""
        leaned_on = [self.required_by(case) for case in cases if case.requires]
        measured = (name for case in cases if case.margin and case.measure for name in sets_for(case.measure))
        return {*measured, *(name for c in (*cases, *leaned_on) for name in (c.condition, c.against, *c.needs) if name)}
