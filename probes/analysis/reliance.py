"""Whether a policy relies on an input: the one answer, and the one set of limits.

The evidence is a ratio: how far changing the input moves the actions, over the policy's floor.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from probes.analysis.estimates import Estimate
from probes.robots.robot import Robot

NEGLIGIBLE = 0.1  # an effect under this share of the floor is next to nothing
LOST = 0.5  # a policy that keeps less than this share of another's effect makes less use of the input


class Reliance(StrEnum):
    USED = "used"  # changing the input moves the actions clearly more than the floor
    WEAK = "weak"  # clearly less than the floor
    IGNORED = "ignored"  # clearly next to nothing
    UNDECIDED = "undecided"  # the evidence allows both use and neglect, so nothing may rest on either

    @property
    def is_slight(self) -> bool:
        """Whether the input clearly moves the actions less than the floor."""
        return self in (Reliance.WEAK, Reliance.IGNORED)


@dataclass(frozen=True)
class Input:
    """One input of a policy, with the condition that shows whether it is relied on."""

    name: str  # a camera's name, "state" or "prompt"
    label: str  # for a sentence
    condition: str
    is_camera: bool = False


def inputs_of(robot: Robot) -> list[Input]:
    """Each camera, then the state, then the instruction."""
    inputs = []
    for camera in robot.cameras:
        inputs.append(Input(camera.name, f"the {camera.name} camera", f"other_{camera.name}", is_camera=True))
    inputs.append(Input("state", "the state", "other_state"))
    inputs.append(Input("prompt", "the instruction", "wrong_instruction"))
    return inputs


def reliance(low: float | None, high: float | None, *, doubtful: bool = False, largest: float = 0) -> Reliance:
    """The answer from the ends of the ratio's interval, which are None or NaN where it has none.

    `largest` is the ratio in the state that moved most, if that is known. An input that matters only at the grasp
    leaves a median at 0, and is not therefore ignored.
    """
    if doubtful or low is None or high is None:
        return Reliance.UNDECIDED
    if low > 1:
        return Reliance.USED
    if largest > 1:
        return Reliance.UNDECIDED
    if high < NEGLIGIBLE:
        return Reliance.IGNORED
    if high < 1:
        return Reliance.WEAK
    return Reliance.UNDECIDED


def reliance_of(ratio: Estimate, largest: float = 0) -> Reliance:
    """The answer from an estimate of the ratio."""
    return reliance(ratio.low, ratio.high, doubtful=bool(ratio.doubt), largest=largest)


def overall(answers: Iterable[Reliance]) -> Reliance:
    """The answer from several changes of one input: one can show that it is used, and only all that it is not."""
    given = set(answers)
    for answer in (Reliance.USED, Reliance.UNDECIDED, Reliance.WEAK, Reliance.IGNORED):
        if answer in given:
            return answer
    return Reliance.UNDECIDED


def has_effect(effect: float, floor: float) -> bool:
    """Whether an effect is large enough to be compared with another. A smaller one doubles or halves by chance."""
    return effect >= NEGLIGIBLE * floor


def uses_less(effect: float, other: float, floor: float) -> bool:
    """Whether a policy has lost most of the effect that the input has on another, whose floor is given."""
    return has_effect(other, floor) and effect < LOST * other
