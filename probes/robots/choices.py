"""What a user may say of a robot, under [robot] in a registration. Each key overrides that key alone."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from probes.robots.robot import Kind

# One name, or a list of them.
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Section(BaseModel):
    """A table of a registration."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class DimensionChoices(Section):
    kind: Annotated[Kind, Field(strict=False)] | None = None
    moves: bool | None = None


class RobotChoices(Section):
    preset: Literal["droid", "droid_position", "none"] | None = None
    rate: float | None = Field(default=None, gt=0, le=10_000)
    executed: int | None = Field(default=None, ge=1, le=100_000)  # the steps of a chunk that the robot runs
    action: Names | None = Field(default=None, min_length=1)  # columns, joined in this order
    state: Names | None = None
    cameras: Names | None = None  # names or columns
    interchangeable: list[str] | None = Field(default=None, min_length=2, max_length=2)
    grippers: Names | None = None  # dimensions
    dimensions: dict[str, DimensionChoices] = {}
