"""A made-up rig: two cameras on a patterned table, and an arm that crosses it in fits and starts, past an object."""

from functools import cache

import numpy as np
from scipy import ndimage

NAMES, CAMERAS, LENGTH, MARGIN, RATE = ["pan", "lift", "parked", "grip"], ("top", "side"), 36, 12, 15


@cache
def table(seed):
    random = np.random.RandomState(seed)
    shade, hue = (ndimage.gaussian_filter(random.randn(72 + 2 * MARGIN, 96 + 2 * MARGIN), size) for size in (1.5, 5))
    return 120 + (22 * shade / shade.std())[..., None] + (12 * hue / hue.std())[..., None] * [1, 0, -1]


@cache
def _noise():
    return np.random.RandomState(0).normal(0, 1, (2 * LENGTH, 72, 96, 1)).astype(np.float32)


def recorded(episode, *, left=0, scene=0, idle=False):
    """The states and each camera's frames. `left` takes them so many pixels further left, so they move to the right."""
    random = np.random.RandomState(episode)
    pace = 0.3 + np.repeat(random.uniform(0, 1, LENGTH // 3), 3) ** 2
    time = np.zeros(LENGTH) if idle else (np.cumsum(pace) - pace[0]) / pace[1:].sum()
    reach = random.uniform(0.9, 1.1)
    states = np.column_stack([time * reach, 0.5 + 0.8 * time**2 * reach, 0 * time + 0.3, np.sin(np.pi * time)])
    frames = {}
    for place, camera in enumerate(CAMERAS):
        view = table(scene + place)[MARGIN:-MARGIN, MARGIN - left : MARGIN - left + 96].astype(np.float32)
        first = random.randint(LENGTH)
        pixels = view * random.uniform(0.98, 1.02) + _noise()[first : first + LENGTH]
        y, x = random.randint(5, 55), random.randint(5, 80)
        pixels[:, y : y + 12, x : x + 12] = random.uniform(30, 220, 3)
        for frame, column in zip(pixels, (10 + 60 * states[:, 0]).astype(int), strict=True):
            frame[30:, column : column + 9] = 40
        frames[camera] = pixels.clip(0, 255).astype(np.uint8)
    return states.astype(np.float32), frames
