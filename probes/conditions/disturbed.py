"""One disturbance of one input of a robot: a line of its tolerance sheet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probes.conditions.change import Change, recorded_inputs
from probes.conditions.disturbances import DELAY, DISTURBANCES, Disturbance
from probes.data.inputs import Inputs
from probes.data.sample import Sample
from probes.robots.robot import Kind, Robot
from probes.support.errors import NotApplicableError, SetupError
from probes.support.text import some_of

_RUNGS = 7  # three halvings search them


@dataclass(frozen=True)
class DisturbedInput:
    """A registered disturbance of a camera, the state or the prompt."""

    name: str
    target: str
    unit: str
    robot: Robot
    disturbance: Disturbance | None = None

    def at(self, dose: float) -> Change:
        """The change that this dose makes."""
        return _Dosed(f"{self.name}.at_{dose:g}", self, dose)

    def disturb(self, inputs: Inputs, late: Inputs, dose: float, way: int) -> Inputs:
        """The disturbed inputs. `late` holds those of `steps_back` steps before, and `way` chooses a direction."""
        assert self.disturbance
        return self.disturbance.apply(inputs, self.target, dose, way)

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
        """How many steps before a state lie the frames that this dose needs."""
        return 0

    def action_offset(self, dose: float, way: int) -> np.ndarray | float:
        """What the robot takes off the policy's actions."""
        return 0


@dataclass(frozen=True)
class Delay(DisturbedInput):
    """One camera's frames arrive late."""

    def disturb(self, inputs: Inputs, late: Inputs, dose: float, way: int) -> Inputs:
        return inputs.replace(cameras={self.target: late.cameras[self.target]})

    def possible(self, dose: float) -> float:
        return round(self.steps_back(dose) / self.robot.rate, 3)

    def steps_back(self, dose: float) -> int:
        return max(1, math.ceil((dose - 0.001) * self.robot.rate))  # 0.067 s is two steps of 30 a second


@dataclass(frozen=True)
class Offset(DisturbedInput):
    """A joint reads another value, as after a new calibration. A position that it is sent is then off by as much."""

    dimension: int = 0
    number: int = 0  # of the state

    def disturb(self, inputs: Inputs, late: Inputs, dose: float, way: int) -> Inputs:
        state = np.array(inputs.state)
        state[self.number] += dose * (-1) ** way
        return inputs.replace(state=state)

    def ladder(self, registered: Sequence[float]) -> list[float]:
        """Without any, round doses up to a quarter of the range that the state has in the data."""
        if registered:
            return super().ladder(registered)
        spans = [span for part in self.robot.state for span in part.spans]
        low, high = spans[self.number]
        most = (high - low or 2 * self.robot.scales[self.dimension]) / 4
        last_decade = math.floor(math.log10(most))
        doses = []
        for decade in range(last_decade - 3, last_decade + 1):
            doses += [float(f"{digit}e{decade}") for digit in (1, 2, 5)]
        return [dose for dose in doses if dose <= most][-_RUNGS:]

    def action_offset(self, dose: float, way: int) -> np.ndarray | float:
        offset = np.zeros(len(self.robot.dimensions))
        if self.robot.dimensions[self.dimension].kind is Kind.POSITION:
            offset[self.dimension] = dose * (-1) ** way
        return offset


@dataclass(frozen=True)
class _Dosed(Change):
    """A state's index is its `way`, so the direction changes from one state to the next."""

    name: str
    disturbed: DisturbedInput
    dose: float

    def changed(self, sample: Sample, indices: Sequence[int], back: int) -> dict[int, Inputs]:
        changed = {}
        for index in indices:
            inputs = recorded_inputs(sample, index, back)
            late = recorded_inputs(sample, index, back + self.disturbed.steps_back(self.dose))
            changed[index] = self.disturbed.disturb(inputs, late, self.dose, way=index)
        return changed

    def action_offset(self, index: int) -> np.ndarray | float:
        return self.disturbed.action_offset(self.dose, way=index)


def disturbed_input(name: str, robot: Robot) -> DisturbedInput:
    """By its name: "<camera>.<disturbance>", "state.<dimension>", or a user's own "state.<name>" or "prompt.<name>"."""
    target, _, what = name.partition(".")
    if target == "state" and what in [dimension.name for dimension in robot.dimensions]:
        return _offset(what, robot)
    if target in ("state", "prompt"):
        return _registered(target, what, target, robot)
    target, _, what = name.rpartition(".")
    cameras = [camera.name for camera in robot.cameras]
    if target not in cameras:
        inputs = some_of([*cameras, "state", "prompt"])
        raise SetupError(f'The tolerance {name!r} names no input. Write "<input>.<disturbance>", with one of {inputs}.')
    if what == DELAY:
        return Delay(name, target, "s", robot)
    return _registered(target, what, "cameras", robot)


def _offset(name: str, robot: Robot) -> Offset:
    if name in DISTURBANCES and DISTURBANCES[name].of == "state":
        raise SetupError(f"The disturbance {name} has the name of one of the robot's dimensions. Give it another.")
    index = [dimension.name for dimension in robot.dimensions].index(name)
    number = robot.dimensions[index].follows
    if number is None:
        raise NotApplicableError(f"no number of the state is known to belong to {name}")
    return Offset(f"state.{name}", "state", "", robot, dimension=index, number=number)


def _registered(target: str, name: str, of: str, robot: Robot) -> DisturbedInput:
    known = {key: disturbance for key, disturbance in DISTURBANCES.items() if disturbance.of == of}
    if name not in known:
        offered = [*known, DELAY] if of == "cameras" else list(known)
        raise SetupError(
            f"There is no disturbance of {target} called {name!r}. There are: {', '.join(offered) or 'none'}. "
            "Your own goes in a probe_*.py beside the registration, under @disturbance."
        )
    return DisturbedInput(f"{target}.{name}", target, known[name].unit, robot, known[name])
