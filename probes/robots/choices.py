"""What a user may say of a robot, under [robot] in a registration. Each key overrides that key alone."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from probes.robots.robot import Kind
from probes.robots.rotation import WIDTHS, Spelling

# One name, or a list of them.
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Section(BaseModel):
    """A table of a registration."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class DimensionChoices(Section):
    kind: Annotated[Kind, Field(strict=False)] | None = None
    moves: bool | None = None
    idle_scale: float | None = Field(default=None, gt=0, allow_inf_nan=False)  # half its range, were it to work


class RotationChoice(Section):
    spelling: Annotated[Spelling, Field(strict=False)]
    dimensions: Names
    degrees: bool | None = None  # by default, the size of the numbers tells
    axes: str = Field(default="xyz", pattern="^([xyz]{3}|[XYZ]{3})$")  # of Euler angles, as SciPy writes them

    @model_validator(mode="after")
    def _is_a_rotation(self) -> Self:
        width = WIDTHS[self.spelling]
        if not len(self.dimensions) == len(set(self.dimensions)) == width:
            raise ValueError(f'the spelling "{self.spelling}" takes {width} different dimensions')
        if self.axes[1] in (self.axes[0], self.axes[2]):
            raise ValueError("two axes in a row must differ")
        return self


class RobotChoices(Section):
    preset: Literal["droid", "droid_position", "none"] | None = None
    rate: float | None = Field(default=None, gt=0, le=10_000)
    executed: int | None = Field(default=None, ge=1, le=100_000)  # the steps of a chunk that the robot runs
    action: Names | None = Field(default=None, min_length=1)  # columns, joined in this order
    state: Names | None = None
    cameras: Names | None = None  # names or columns
    interchangeable: list[str] | None = Field(default=None, min_length=2, max_length=2)
    grippers: Names | None = None  # dimensions
    rotations: list[RotationChoice] | None = None  # all of them
    dimensions: dict[str, DimensionChoices] = {}
