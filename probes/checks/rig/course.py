"""What a camera's picture does from step to step, in a few numbers a step."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from probes.checks.rig.limits import Limits

_AT_ONCE = 128  # thumbnails, so that a long episode takes no more memory than a short one
_FEWEST_CHANGES = 4
_STRONG = 0.8  # the largest changes, which make up this share of all change, show how long a picture is held


class Stretch(NamedTuple):
    """Some steps in a row, and the size of what happens in them."""

    size: float = 0
    start: int = 0
    stop: int = 0  # the step after the last


@dataclass(frozen=True, eq=False)
class Course:
    is_flat: np.ndarray  # for each step, whether the picture is one shade
    brightness: np.ndarray  # of each step, in grey levels
    change: np.ndarray  # from each step to the next: the mean over the pixels, without a codec's noise
    flow: np.ndarray  # (steps - 1, 2): how much of the picture goes to the right and down, and how fast
    stills: list[tuple[int, int]]  # the start and the stop of each stretch of three steps or more with one picture
    held: int | None  # the steps for which a moving picture stays; None if it hardly moves

    @classmethod
    def of(cls, thumbnails: np.ndarray, limits: Limits) -> Self:
        """The course of uint8 (steps, height, width)."""
        spreads, shades, changes, flows = [], [], [], []
        for start in range(0, len(thumbnails), _AT_ONCE):
            grey = thumbnails[start : start + _AT_ONCE + 1].astype(np.float32)
            spreads.append(grey[:_AT_ONCE].std(axis=(1, 2)))
            shades.append(grey[:_AT_ONCE].mean(axis=(1, 2)))
            gaps = np.abs(np.diff(grey, axis=0)) - limits.codec_noise / 2
            changes.append(np.maximum(gaps, 0).mean(axis=(1, 2)))
            flows.append(_flow(grey))
        change = np.concatenate(changes)
        stills = _stills(thumbnails, limits.codec_noise)
        moves = np.ones(len(change), bool)
        for start, stop in stills:
            moves[start : stop - 1] = False
        return cls(
            is_flat=np.concatenate(spreads) < limits.flat,
            brightness=np.concatenate(shades),
            change=change,
            flow=np.concatenate(flows),
            stills=stills,
            held=steps_held(change * moves, limits.repeat),
        )


def steps_held(change: np.ndarray, repeat: float) -> int | None:
    """The median number of steps from a strong change to the next, or None if they are too few.

    It is 1 for smooth motion, and 2 if every frame is written twice. A change under `repeat` of the last is none.
    """
    order = np.argsort(-change)
    strong = order[: np.searchsorted(np.cumsum(change[order]), _STRONG * change.sum()) + 1]
    waits = []
    for step in strong.tolist():
        later = np.flatnonzero(change[step + 1 :] > repeat * change[step])
        if len(later):
            waits.append(int(later[0]) + 1)
    return int(np.quantile(waits, 0.5, method="lower")) if len(waits) >= _FEWEST_CHANGES else None


def _flow(grey: np.ndarray) -> np.ndarray:
    """The change of each pixel times its gradient, summed. By brightness constancy that is linear in the velocity."""
    height, width = grey.shape[1] // 2 * 2, grey.shape[2] // 2 * 2
    if min(height, width) < 4:
        return np.zeros((len(grey) - 1, 2), np.float32)
    rows = grey[:, 0:height:2, :width] + grey[:, 1:height:2, :width]
    coarse = (rows[:, :, 0::2] + rows[:, :, 1::2]) / 4
    change = np.diff(coarse, axis=0)
    change -= change.clip(-1, 1)
    down, right = np.gradient(coarse[1:] + coarse[:-1], axis=(1, 2))
    return -np.column_stack([(change * right).mean(axis=(1, 2)), (change * down).mean(axis=(1, 2))])


def _stills(thumbnails: np.ndarray, noise: float) -> list[tuple[int, int]]:
    """Each frame is held against the first of its stretch, so that slow motion adds up."""
    stills, start = [], 0
    first = thumbnails[0].astype(np.int16)
    for step in range(1, len(thumbnails) + 1):
        if step < len(thumbnails) and np.abs(thumbnails[step] - first).max() <= noise:
            continue
        if step - start > 2:
            stills.append((start, step))
        if step < len(thumbnails):
            start, first = step, thumbnails[step].astype(np.int16)
    return stills
