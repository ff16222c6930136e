"""Changes that show what a policy makes of a camera: a part of its image from elsewhere, or no image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from probes.conditions.change import Change, Edit, recorded_inputs
from probes.data.inputs import Inputs
from probes.data.sample import Sample


@dataclass(frozen=True)
class Occlusion(Change):
    """A rectangle of one camera's image shows another state's pixels. Its edges are shares of the image's sides."""

    name: str
    camera: str
    top: float = 0
    bottom: float = 1
    left: float = 0
    right: float = 1

    def changed(self, sample: Sample, indices: Sequence[int], back: int) -> dict[int, Inputs]:
        """The lender is half the states away: in another episode, and as a rule at another point of the task."""
        count, changed = len(sample.states), {}
        for index in indices:
            lender = recorded_inputs(sample, (index + count // 2 + 1) % count)
            inputs = recorded_inputs(sample, index, back)
            frame = inputs.cameras[self.camera].map(partial(self._pasted, lender.cameras[self.camera].pixels()))
            changed[index] = inputs.replace(cameras={self.camera: frame})
        return changed

    def _pasted(self, lent: np.ndarray, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        rows = slice(round(self.top * height), round(self.bottom * height))
        columns = slice(round(self.left * width), round(self.right * width))
        pasted = image.copy()
        pasted[rows, columns] = _resized(lent, image.shape)[rows, columns]
        return pasted


def blackout(camera: str) -> Change:
    """The change that makes one camera's image black."""

    def blackened(inputs: Inputs) -> Inputs:
        return inputs.replace(cameras={camera: inputs.cameras[camera].map(np.zeros_like)})

    return Edit(f"{camera}.black", blackened)


def _resized(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize((shape[1], shape[0])))
