"""One disturbance of one input of a robot: a line of its tolerance sheet."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from probes.conditions.disturbances import DELAY, DISTURBANCES, Disturbance
from probes.data.inputs import Inputs
from probes.robots.robot import Kind, Robot
from probes.support.errors import NotApplicableError, SetupError
from probes.support.text import some_of

_RUNGS = 7  # three halvings search them

Seen = Callable[[int], Inputs]  # the inputs of one state, so many steps before it


@dataclass(frozen=True)
class DisturbedInput:
    """A registered disturbance of a camera, the state or the prompt."""

    name: str
    target: str
    unit: str
    robot: Robot
    disturbance: Disturbance | None = None

    def apply(self, seen: Seen, dose: float, way: int) -> Inputs:
        assert self.disturbance
        return self.disturbance.apply(seen(0), self.target, dose, way)

    def ladder(self, registered: Sequence[float]) -> list[float]:
        """The doses to try, ascending."""
        if not registered:
            raise SetupError(f"The registration gives {self.name} no doses. Add some, as in doses = [0.1, 0.2, 0.4].")
        return sorted(set(map(self.possible, registered)))

    def possible(self, dose: float) -> float:
        """The least dose from this one on that the data can show."""
        if self.unit == "%" and dose > 1:
            raise SetupError(f"A dose of {self.name} is a fraction up to 1. Write {dose:g}% as {dose / 100:g}.")
        return dose

    def steps_back(self, dose: float) -> int:
        return 0

    def action_offset(self, dose: float, way: int) -> np.ndarray | float:
        """What the robot takes off the policy's actions."""
        return 0


@dataclass(frozen=True)
class Delay(DisturbedInput):
    """One camera's frames arrive late."""

    def apply(self, seen: Seen, dose: float, way: int) -> Inputs:
        return seen(0).replace(cameras={self.target: seen(self.steps_back(dose)).cameras[self.target]})

    def possible(self, dose: float) -> float:
        return round(self.steps_back(dose) / self.robot.rate, 3)

    def steps_back(self, dose: float) -> int:
        return max(1, math.ceil((dose - 0.001) * self.robot.rate))  # 0.067 s is two steps of 30 a second


@dataclass(frozen=True)
class Offset(DisturbedInput):
    """A joint reads another value, as after a new calibration. A position that it is sent is then off by as much."""

    dimension: int = 0
    number: int = 0  # of the state

    def apply(self, seen: Seen, dose: float, way: int) -> Inputs:
        state = np.array(seen(0).state)
        state[self.number] += dose * (-1) ** way
        return seen(0).replace(state=state)

    def ladder(self, registered: Sequence[float]) -> list[float]:
        """Without any, round doses up to a quarter of the range that the state has in the data."""
        if registered:
            return super().ladder(registered)
        low, high = [span for part in self.robot.state for span in part.spans][self.number]
        most = (high - low or 2 * self.robot.scales[self.dimension]) / 4
        decades = range(math.floor(math.log10(most)) - 3, math.floor(math.log10(most)) + 1)
        return [dose for decade in decades for m in (1, 2, 5) if (dose := float(f"{m}e{decade}")) <= most][-_RUNGS:]

    def action_offset(self, dose: float, way: int) -> np.ndarray | float:
        is_position = self.robot.dimensions[self.dimension].kind is Kind.POSITION
        return is_position * dose * (-1) ** way * np.eye(len(self.robot.dimensions))[self.dimension]


def disturbed_input(name: str, robot: Robot) -> DisturbedInput:
    """By its name: "<camera>.<disturbance>", "state.<dimension>", or a user's own "state.<name>" or "prompt.<name>"."""
    target, _, what = name.partition(".")
    cameras = [camera.name for camera in robot.cameras]
    if target == "state" and what in (dimensions := [dimension.name for dimension in robot.dimensions]):
        if (number := robot.dimensions[dimensions.index(what)].follows) is None:
            raise NotApplicableError(f"no number of the state is known to belong to {what}")
        return Offset(name, target, "", robot, dimension=dimensions.index(what), number=number)
    if target not in ("state", "prompt"):
        target, _, what = name.rpartition(".")
    if target in cameras and what == DELAY:
        return Delay(name, target, "s", robot)
    if target not in (*cameras, "state", "prompt"):
        inputs = some_of([*cameras, "state", "prompt"])
        raise SetupError(f'The tolerance {name!r} names no input. Write "<input>.<disturbance>", with one of {inputs}.')
    known = {key: each for key, each in DISTURBANCES.items() if each.of == ("cameras" if target in cameras else target)}
    if what not in known:
        raise SetupError(
            f"There is no disturbance of {target} called {what!r}. There are: {', '.join(known) or 'none'}. "
            "Your own goes in a probe_*.py beside the registration, under @disturbance."
        )
    return DisturbedInput(name, target, known[what].unit, robot, known[what])
