"""From an observation to what the model reads: openpi's own transforms, with each distinct image resized once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from openpi import transforms
from openpi.models.model import IMAGE_KEYS

from probes.policies.protocol import Observation
from probes.support.hashing import digest

KEPT_IMAGES = 128
_BLIND = (transforms.TokenizePrompt, transforms.PadStatesAndActions)  # they neither read nor change an image


@dataclass(frozen=True)
class Picture:
    key: str  # equal keys, equal pixels
    pixels: np.ndarray


class _Pixels:
    """An image as a cache's key. Comparing two is many times faster than taking one's digest."""

    def __init__(self, image: Any) -> None:
        self.image = np.array(image)

    def __hash__(self) -> int:
        return hash(self.image[::16, ::16].tobytes())

    def __eq__(self, other: Any) -> bool:
        return self.image.dtype == other.image.dtype and np.array_equal(self.image, other.image)


@dataclass(frozen=True)
class Prefix:
    """One observation after openpi's transforms, without its masked cameras."""

    images: list[Picture]
    prompt: np.ndarray
    prompt_mask: np.ndarray
    state: np.ndarray


class Prefixes:
    """Resizing is put off to the end, if no later step can tell. Any other chain runs as it is."""

    def __init__(self, steps: Sequence[Any]) -> None:
        seeing = [index for index, step in enumerate(steps) if type(step) not in _BLIND]
        last = seeing[-1] if seeing and type(steps[seeing[-1]]) is transforms.ResizeImages else None
        self._transform = transforms.compose([step for index, step in enumerate(steps) if index != last])
        self._resize = transforms.compose([] if last is None else [steps[last]])
        self._picture = lru_cache(KEPT_IMAGES)(self._resized)

    def of(self, observation: Observation) -> Prefix:
        inputs = self._transform(dict(observation))
        images = [_Pixels(inputs["image"][key]) for key in IMAGE_KEYS if inputs["image_mask"].get(key, True)]
        return Prefix(
            [self._picture(image) for image in images],
            inputs["tokenized_prompt"].astype(np.int32),
            inputs["tokenized_prompt_mask"],
            np.asarray(inputs["state"], np.float32),
        )

    def _resized(self, pixels: _Pixels) -> Picture:
        return Picture(digest(pixels.image), self._resize({"image": {"only": pixels.image}})["image"]["only"])
