"""Encoding each distinct image of a batch once. Draws share all their images, and conditions most."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import torch

# By class, the method that encodes each image by itself.
_ENCODERS = {
    "IntermediateLayerGetter": "forward",  # ACT's backbone
    "DiffusionRgbEncoder": "forward",
    "SmolVLMWithExpertModel": "embed_image",
}
_CPU_VALUES = 2**20  # images are encoded in groups of about this size, since large ones leave the CPU's cache
_PADDED_IMAGES = 16


@contextmanager
def sharing_images(network: torch.nn.Module, *, padded: bool) -> Iterator[None]:
    """With `padded`, every group of images has one size, so that an image's rounding does not depend on the rest."""
    with ExitStack() as stack:
        for module in network.modules():
            if method := _ENCODERS.get(type(module).__name__):
                once_each = partial(_once_each, getattr(module, method), padded)
                stack.enter_context(patch.object(module, method, once_each))
        yield


def _once_each(encode: Callable[[torch.Tensor], Any], padded: bool, images: torch.Tensor) -> Any:
    distinct, places = torch.tensor(_first_equals(images), device=images.device).unique(return_inverse=True)
    if padded:
        size = _PADDED_IMAGES
        distinct = torch.cat([distinct, distinct[-1:].repeat(-len(distinct) % size)])
    else:
        size = max(1, _CPU_VALUES // images[0].numel())
    parts = [encode(images[some]) for some in distinct.split(size)]
    if isinstance(parts[0], Mapping):
        return {key: torch.cat([part[key] for part in parts])[places] for key in parts[0]}
    return torch.cat(parts)[places]


def _first_equals(images: torch.Tensor) -> list[int]:
    """For each image, the index of the first that equals it."""
    by_sum: dict[float, list[int]] = defaultdict(list)
    firsts = []
    for index, total in enumerate(images.flatten(1).sum(1).tolist()):
        first = next((other for other in by_sum[total] if torch.equal(images[other], images[index])), index)
        if first == index:
            by_sum[total].append(index)
        firsts.append(first)
    return firsts
