"""A tolerance sheet as it is stored."""

from pydantic import BaseModel, computed_field

from probes.analysis.reliance import Reliance
from probes.record.figures import Figure


class Dosed(BaseModel):
    """A dose that was tried, with how far it moved the actions as a ratio to the floor."""

    dose: float
    ratio: Figure


class ToleranceRecord(BaseModel):
    """One line of a tolerance sheet."""

    policy: str
    name: str  # "<camera>.<disturbance>" or "state.<dimension>"
    unit: str  # "°" or "s"; "%" where a dose is a fraction; "" for the state's own, or the user's
    within: float | None  # the largest dose that stays within the floor, or 0; None if no interval can be trusted
    beyond: float | None  # the smallest dose that is clearly past the floor; None if none is
    reliance: Reliance | None = None  # on this line's camera. An ignored one has no doses tried
    needed: float | None = None  # by the registration
    tried: list[Dosed] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ignored(self) -> bool:
        """Whether the policy is known to ignore this line's camera."""
        return self.reliance is Reliance.IGNORED

    @property
    def target(self) -> str:
        """The input that is disturbed: a camera's name, "state" or "prompt"."""
        first = self.name.partition(".")[0]
        return first if first in ("state", "prompt") else self.name.rpartition(".")[0]

    @property
    def what(self) -> str:
        """The disturbance's name, or that of the dimension whose reading is off."""
        return self.name.removeprefix(f"{self.target}.")

    @property
    def is_decided(self) -> bool:
        """Whether it gives a tolerance, or shows that none is needed."""
        return self.within is not None or self.ignored


class Look(BaseModel):
    """Which regions of one frame move the actions."""

    policy: str
    camera: str
    episode: str
    step: int
    image: str  # a small JPEG, in base64
    ratios: list[list[float | None]]  # to the floor, for each cell by row and column
