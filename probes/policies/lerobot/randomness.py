"""A policy's randomness as a function of our noise, row by row, however the policy draws it."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from probes.support.hashing import digest

Noise = np.ndarray | None


def seed_of(noise: Noise) -> int:
    return 0 if noise is None else int(digest(np.asarray(noise, np.float32)), 16) >> 224  # its first 32 bits


class PairedDraws(TorchFunctionMode):
    """Answers the normal draws that have one row for each row of the batch.

    The first is the noise itself, as if it had been passed as `noise=`. Later ones, such as DDPM's at each step, come
    from a generator for each row that the noise seeds. They are made on the CPU, so they are the same on any device.
    """

    def __init__(self, noises: Sequence[Noise]) -> None:
        super().__init__()
        self._noises = noises
        self._generators = [torch.Generator().manual_seed(seed_of(noise)) for noise in noises]
        self.shapes: list[tuple[int, ...]] = []  # of one row of each draw

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = kwargs or {}
        if function not in _NORMAL or not _is_standard(function, args, options):
            return function(*args, **options)
        with torch.random.fork_rng(_gpus()):
            drawn = function(*args, **options)  # for its shape, type and device
        if drawn.shape[:1] != (len(self._noises),):
            return function(*args, **options)
        return drawn.copy_(self._rows(tuple(drawn.shape[1:])))

    def _rows(self, shape: tuple[int, ...]) -> torch.Tensor:
        self.shapes.append(shape)
        if len(self.shapes) == 1 and all(noise is not None and noise.shape == shape for noise in self._noises):
            return torch.from_numpy(np.array(self._noises, np.float32))
        return torch.stack([torch.randn(shape, generator=generator) for generator in self._generators])


_NORMAL = frozenset({torch.randn, torch.randn_like, torch.normal, torch.Tensor.normal_})


def _is_standard(function: Any, args: Sequence[Any], options: dict[str, Any]) -> bool:
    if function in (torch.randn, torch.randn_like):
        return True
    given = dict(zip(("mean", "std"), args if function is torch.normal else args[1:], strict=False)) | options
    mean, std = given.get("mean", 0), given.get("std", 1)
    return not torch.is_tensor(mean) and not torch.is_tensor(std) and (mean, std) == (0, 1)


@contextmanager
def seeded_globally(seed: int) -> Iterator[Callable[[], bool]]:
    """Seeds torch, NumPy and Python for the block alone. What it gives tells whether any has been drawn from."""
    python, numpy = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(_gpus()):
        # Another seed than that of a row's own generator, whose draws must not be repeated here.
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed ^ 1)
        if _gpus():
            torch.cuda.manual_seed(seed ^ 1)
        before = _states()
        try:
            yield lambda: _states() != before
        finally:
            random.setstate(python)
            np.random.set_state(numpy)


def _states() -> tuple[object, ...]:
    states = [torch.get_rng_state(), *map(torch.cuda.get_rng_state, _gpus())]
    _, keys, *position = np.random.get_state()
    return random.getstate(), np.asarray(keys).tobytes(), position, [state.numpy().tobytes() for state in states]


def _gpus() -> list[int]:
    return [torch.cuda.current_device()] if torch.cuda.is_available() else []
