"""The usual mistakes between a robot and its policy, each as a change that can be tried.

Whoever finds a policy's actions unlike some others tries these, and names the one under which the two are alike.
The others are a copy's actions for agreement, a rollout's for the rig, and the demonstrations' for the diagnosis.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import combinations

import numpy as np
from PIL import Image

from probes.conditions.change import Change, recorded_inputs
from probes.data.inputs import Inputs
from probes.data.sample import Sample
from probes.robots.robot import Kind, Robot

_PACES = (1 / 3, 1 / 2, 2 / 3, 3 / 2, 2, 3)  # the ratios between rates of 10, 15, 20 and 30 Hz
_NARROWER = 3 / 4  # 4:3 against 16:9, and a square against 4:3
_CORRELATED = 0.7  # one dimension follows another if their correlation is larger


class Mistake(StrEnum):
    EXCHANGED = "exchanged"
    FLIPPED = "flipped"
    BGR = "bgr"
    SQUASHED = "squashed"
    PACE = "pace"


@dataclass(frozen=True)
class Repair(Change):
    """A change of the inputs, or of the pace at which a chunk is played. An image keeps its size."""

    name: str  # it fits after "with"
    mistake: Mistake
    cameras: tuple[str, ...] = ()  # those that it changes
    edit: Callable[[Inputs], Inputs] = lambda inputs: inputs
    pace: float = 1  # steps of the chunk to one of the robot's

    def changed(self, sample: Sample, indices: Sequence[int], back: int) -> dict[int, Inputs]:
        return {index: self.edit(recorded_inputs(sample, index, back)) for index in indices}

    def played(self, chunks: np.ndarray, robot: Robot) -> np.ndarray:
        """(..., steps, dimensions) at this repair's pace. A faster chunk has fewer steps, and a slower one more.

        A rate is taken to be per step, so that it covers the same way in the new time.
        """
        if self.pace == 1:
            return chunks
        last = chunks.shape[-2] - 1
        times = np.arange(int(last / self.pace + 1e-9) + 1) * self.pace
        before = np.minimum(times.astype(int), last)
        after = np.minimum(before + 1, last)
        change = robot.difference(chunks[..., after, :], chunks[..., before, :])
        played = chunks[..., before, :] + (times - before)[:, None] * change
        for index in robot.joints:
            if robot.dimensions[index].kind is Kind.RATE:
                played[..., index] *= self.pace
        return played


def repairs(robot: Robot) -> list[Repair]:
    """Every repair that this robot allows. Those of its pace come last, and need no new prediction."""
    names = tuple(camera.name for camera in robot.cameras)
    found = []
    for one, other in combinations(names, 2):
        edit = partial(_exchanged, one, other)
        found.append(Repair(f"the cameras {one} and {other} exchanged", Mistake.EXCHANGED, (one, other), edit))
    for name in names:
        found.append(_of_images(f"the {name} image upside down", Mistake.FLIPPED, (name,), _upside_down))
        found.append(_of_images(f"the {name} image mirrored", Mistake.FLIPPED, (name,), _mirrored))
    if names:
        found.append(_of_images("red and blue exchanged (BGR)", Mistake.BGR, names, _in_bgr))
        found.append(_of_images("the images squashed in height", Mistake.SQUASHED, names, _letterboxed))
        found.append(_of_images("the images squashed sideways", Mistake.SQUASHED, names, _pillarboxed))
        found.append(_of_images("the images stretched sideways", Mistake.SQUASHED, names, _stretched_sideways))
        found.append(_of_images("the images stretched in height", Mistake.SQUASHED, names, _stretched_in_height))
    for pace in _PACES:
        found.append(Repair(f"its chunks played at {pace:.2g} times the pace", Mistake.PACE, pace=pace))
    return found


@dataclass(frozen=True)
class Rescaling:
    """What other statistics do to a policy's actions: a scale and an offset in each dimension."""

    slope: np.ndarray
    offset: np.ndarray

    @classmethod
    def fitted(cls, actions: np.ndarray, wanted: np.ndarray) -> "Rescaling":
        """The one that takes `actions` nearest to `wanted`, both (..., dimensions), by least squares.

        A dimension in which the two do not go together is left as it is, since a flat line explains nothing.
        """
        x, y = actions.reshape(-1, actions.shape[-1]), wanted.reshape(-1, wanted.shape[-1])
        variance = x.var(axis=0)
        covariance = ((x - x.mean(axis=0)) * y).mean(axis=0)
        slope = np.divide(covariance, variance, out=np.ones_like(covariance), where=variance > 0)
        offset = y.mean(axis=0) - slope * x.mean(axis=0)
        follows = np.abs(slope) * x.std(axis=0) > _CORRELATED * y.std(axis=0)
        return cls(np.where(follows, slope, 1), np.where(follows, offset, 0))

    def applied(self, actions: np.ndarray) -> np.ndarray:
        return self.slope * actions + self.offset


def _exchanged(one: str, other: str, inputs: Inputs) -> Inputs:
    cameras = {}
    for name, source in ((one, other), (other, one)):
        height, width = inputs.cameras[name].pixels().shape[:2]
        cameras[name] = inputs.cameras[source].map(partial(_resized, height=height, width=width))
    return inputs.replace(cameras=cameras)


def _of_images(
    name: str, mistake: Mistake, cameras: tuple[str, ...], change: Callable[[np.ndarray], np.ndarray]
) -> Repair:
    def edit(inputs: Inputs) -> Inputs:
        return inputs.replace(cameras={camera: inputs.cameras[camera].map(change) for camera in cameras})

    return Repair(name, mistake, cameras, edit)


def _upside_down(image: np.ndarray) -> np.ndarray:
    return image[::-1, ::-1]


def _mirrored(image: np.ndarray) -> np.ndarray:
    return image[:, ::-1]


def _in_bgr(image: np.ndarray) -> np.ndarray:
    return image[..., ::-1]


def _letterboxed(image: np.ndarray) -> np.ndarray:
    """As if it had been padded where it should have been resized."""
    height, width = image.shape[:2]
    bar = _margin(height)
    return np.pad(_resized(image, height - 2 * bar, width), ((bar, bar), (0, 0), (0, 0)))


def _pillarboxed(image: np.ndarray) -> np.ndarray:
    return _letterboxed(image.swapaxes(0, 1)).swapaxes(0, 1)


def _stretched_sideways(image: np.ndarray) -> np.ndarray:
    """As if the camera had been in a narrower mode, or its image cropped where it should have been resized."""
    height, width = image.shape[:2]
    return _resized(image[:, _margin(width) : width - _margin(width)], height, width)


def _stretched_in_height(image: np.ndarray) -> np.ndarray:
    """As if it had been resized where it should have been padded, but for the rows that this pushes out."""
    height, width = image.shape[:2]
    return _resized(image[_margin(height) : height - _margin(height)], height, width)


def _margin(side: int) -> int:
    return int(side * (1 - _NARROWER) / 2)


def _resized(image: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize((width, height)))
