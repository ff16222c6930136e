"""A tolerance sheet as it is stored."""

from pydantic import BaseModel, computed_field

from probes.analysis.reliance import Reliance
from probes.record.figures import Figure
from probes.support.text import number


class Dosed(BaseModel):
    """A dose that was tried, and how far it moved the actions. A sheet with no `yardstick` has only the ratio."""

    dose: float
    ratio: Figure  # to the line's yardstick
    part: str = ""  # of an episode, in which the ratio is largest
    dimension: str = ""  # that moves most there
    amount: float | None = None  # by which it does, in the dataset's units


class Refusal(BaseModel):
    """Why a policy gets no sheet. The errors are mean distances from the recorded actions, in scales."""

    error: float
    guess: str  # the better of those that need no model
    guess_error: float

    def __str__(self) -> str:
        """What follows the policy's name in a sentence."""
        errors = f"its error is {number(self.error, 2)}, and that of {self.guess} is {number(self.guess_error, 2)}"
        return f"has not learned the task: {errors}"


class ToleranceRecord(BaseModel):
    """One line of a tolerance sheet."""

    policy: str
    name: str  # "<camera>.<disturbance>" or "state.<dimension>"
    unit: str  # "°" or "s"; "%" where a dose is a fraction; "" for the state's own, or the user's
    within: float | None  # the largest dose that stays within the yardstick, or 0; None if no interval can be trusted
    beyond: float | None  # the smallest dose that is clearly past it; None if none is
    reliance: Reliance | None = None  # on this line's camera. An ignored one has no doses tried
    needed: float | None = None  # by the registration
    tried: list[Dosed] = []
    # As a share of how far the demonstrations differ at like states. Earlier releases took the policy's floor.
    yardstick: float | None = None
    refusal: Refusal | None = None  # a refused policy has no doses tried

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
    def at_the_tolerance(self) -> Dosed | None:
        """The largest dose that is tolerated, if any is."""
        for tried in self.tried:
            if tried.dose == self.within:
                return tried
        return None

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
