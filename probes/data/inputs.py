"""All that a policy is shown at one step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from probes.robots import presets
from probes.robots.robot import Robot
from probes.support.hashing import digest

Observation = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Frame:
    """An image, known by its pixels and decoded only when they are needed."""

    digest: str
    pixels: Callable[[], np.ndarray] = field(compare=False, repr=False)

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Frame":
        """One that holds its pixels."""
        return cls(digest(pixels), pixels.copy)

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "Frame":
        """This image after `change`, which takes and returns uint8 (height, width, 3) and is not random."""

        def pixels() -> np.ndarray:
            return np.clip(change(self.pixels()), 0, 255).astype(np.uint8)

        return Frame(digest(pixels()), pixels)


@dataclass(frozen=True, slots=True, init=False)
class Inputs:
    """A camera, or a part of the state, can also be read and given under its own name: see `Robot.input_names`.

    Where that name is one of this class's own, such as `robot`, it means ours. `cameras` and `state` always serve.
    """

    cameras: Mapping[str, Frame]
    state: tuple[float, ...]
    prompt: str
    robot: Robot = field(compare=False, repr=False)

    def __init__(self, /, *values: Any, robot: Robot | None = None, **named: Any) -> None:
        """`values` are in the order of the robot's input names."""
        robot = robot or presets.default().robot
        cameras, state = dict(named.pop("cameras", {})), named.pop("state", ())
        named.update(zip(robot.input_names, values, strict=False))
        for camera in robot.cameras:
            if camera.name in named:
                cameras[camera.name] = named.pop(camera.name)
        if named.keys() & robot.state_slices.keys():
            parts = [np.ravel(named.pop(name, state[place])) for name, place in robot.state_slices.items()]
            state = np.concatenate(parts)
        prompt = named.pop("prompt")

        if unknown := [*named, *(cameras.keys() ^ {camera.name for camera in robot.cameras})]:
            raise TypeError(f"This robot's inputs are {', '.join(robot.input_names)}; `{unknown[0]}` does not fit.")
        width = sum(len(part.home) for part in robot.state)
        if len(state) != width:
            raise TypeError(f"This robot's state has {width} numbers, not {len(state)}.")
        fields = {"cameras": cameras, "state": tuple(map(float, state)), "prompt": prompt, "robot": robot}
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    def __getattr__(self, name: str) -> Any:
        if name in self.__slots__ or name not in self.robot.input_names:
            raise AttributeError(f"The robot has no input called {name!r}. See inputs.cameras and inputs.state.")
        if name in self.cameras:
            return self.cameras[name]
        numbers = self.state[self.robot.state_slices[name]]
        return numbers[0] if len(numbers) == 1 else numbers

    def __hash__(self) -> int:
        return hash(self.digest)

    def replace(self, /, *, cameras: Mapping[str, Frame] | None = None, **changes: Any) -> "Inputs":
        """These inputs with some changed. `cameras` may hold only those that change."""
        kept: dict[str, Any] = {"state": self.state, "prompt": self.prompt, "robot": self.robot}
        return Inputs(cameras={**self.cameras, **(cameras or {})}, **(kept | changes))

    def differences(self, other: "Inputs") -> set[str]:
        """The names of the cameras and the parts of the state that differ, and "prompt" if that does."""
        names = {name for name, frame in self.cameras.items() if frame != other.cameras[name]}
        for name, place in self.robot.state_slices.items():
            if self.state[place] != other.state[place]:
                names.add(name)
        if self.prompt != other.prompt:
            names.add("prompt")
        return names

    @property
    def digest(self) -> str:
        """A preset's keys are always the same. Another robot's are part of what its policy is given."""
        keys = [] if self.robot.preset else self.robot.keys
        return digest(
            *(self.cameras[camera.name].digest for camera in self.robot.cameras), self.state, self.prompt, *keys
        )

    def observation(self) -> Observation:
        robot, state = self.robot, np.array(self.state, np.float32)
        return {
            **{camera.key: self.cameras[camera.name].pixels() for camera in robot.cameras},
            **{part.key: state[place] for part, place in zip(robot.state, robot.state_slices.values(), strict=True)},
            "prompt": self.prompt,
        }


def with_history(observations: Sequence[Observation]) -> Observation:
    """From one observation a step, oldest first. With several, each value but the prompt gains a first axis."""
    *earlier, last = observations
    if not earlier:
        return dict(last)
    stacked = {key: np.stack([each[key] for each in observations]) for key in last if key != "prompt"}
    return last | stacked
