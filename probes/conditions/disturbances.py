"""A disturbance is a change that a real rig suffers, at a dose in units that a person can check."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from probes.conditions.names import name_of
from probes.data.inputs import Frame, Inputs
from probes.support.errors import SetupError, users_code

Function = TypeVar("Function", bound=Callable[..., Any])

DELAY = "delay"  # it takes an earlier frame, and so is no function of this one
_INPUTS = ("cameras", "state", "prompt")


@dataclass(frozen=True)
class Disturbance:
    name: str
    change: Callable[..., Any]
    of: str  # one of `_INPUTS`
    unit: str

    def apply(self, inputs: Inputs, target: str, dose: float, way: int) -> Inputs:
        """`target` is a camera's name, "state" or "prompt"."""
        ways = {"way": way} if "way" in inspect.signature(self.change).parameters else {}

        def changed(value: Any) -> Any:
            with users_code(f"The disturbance {self.name}, at a dose of {dose:g},"):
                result = self.change(value, dose, **ways)
            if np.shape(result) != np.shape(value) or isinstance(result, str) != isinstance(value, str):
                raise SetupError(f"The disturbance {self.name} must return what it was given, in the same shape.")
            return result

        if self.of == "cameras":
            image = np.asarray(changed(inputs.cameras[target].pixels().copy()))
            image = image if image.dtype == np.uint8 else np.rint(image).clip(0, 255).astype(np.uint8)
            return inputs.replace(cameras={target: Frame.of(image)})
        if self.of == "state":
            return inputs.replace(state=changed(np.array(inputs.state)))
        return inputs.replace(prompt=changed(inputs.prompt))


DISTURBANCES: dict[str, Disturbance] = {}


def disturbance(of: str = "cameras", *, unit: str = "") -> Callable[[Function], Function]:
    """Register a function of an input and a dose as the disturbance of its name.

    `of` says what it is given, and returns changed: "cameras" for one camera's image, uint8 (height, width, 3);
    "state" for the state as one array; or "prompt". It must not be random. If it has a parameter `way`, that is
    another integer for each state, to choose a direction by. `unit` follows a dose; "%" shows 0.05 as 5%.
    An image that it returns is rounded and clipped. Its line is "<camera>.<name>", "state.<name>" or "prompt.<name>".
    """
    if of not in _INPUTS:
        raise SetupError('Write @disturbance("cameras"), @disturbance("state") or @disturbance("prompt").')

    def register(change: Function) -> Function:
        name = name_of(change, "disturbance")
        if name == DELAY or (name in DISTURBANCES and DISTURBANCES[name].change.__module__ != change.__module__):
            raise SetupError(f"There is already a disturbance called {name}. Give yours another name.")
        DISTURBANCES[name] = Disturbance(name, change, of, unit)
        return change

    return register
