"""Every frame of an episode, made small as it is read, so that no more than a few whole ones are held at once."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from PIL import Image

from probes.data.episodes import Episode, Footage, thumbnail_size
from probes.data.stored import decoded

_AT_ONCE = 256  # encoded frames of each camera


def read_footage(episode: Episode, cameras: Mapping[str, str], steps: Sequence[int]) -> dict[str, Footage]:
    """The footage of each camera, with whole frames at these rising steps. `cameras` has each one's column."""
    found = {}
    for camera, column in cameras.items():
        if footage := episode.scan(column, steps):
            found[camera] = footage
    stills = {camera: column for camera, column in cameras.items() if camera not in found}
    thumbnails: dict[str, list[np.ndarray]] = {camera: [] for camera in stills}
    frames: dict[str, list[np.ndarray]] = {camera: [] for camera in stills}
    length = len(episode.instructions)
    for start in range(0, length if stills else 0, _AT_ONCE):
        batch = range(start, min(start + _AT_ONCE, length))
        encoded = episode.frames(batch)
        for camera, column in stills.items():
            for step, image in zip(batch, encoded[column], strict=True):
                pixels = decoded(image, episode, camera, step)
                thumbnails[camera].append(_thumbnail(pixels, like=frames[camera][0] if frames[camera] else pixels))
                if step in steps:
                    frames[camera].append(pixels)
    for camera in stills:
        found[camera] = Footage(np.array(thumbnails[camera]), frames[camera])
    return {camera: found[camera] for camera in cameras}


def footage_of(frames: Sequence[np.ndarray] | np.ndarray, steps: Iterable[int]) -> Footage:
    """The same, of frames that are in memory."""
    thumbnails = [_thumbnail(frame, like=frames[0]) for frame in frames]
    return Footage(np.array(thumbnails), [frames[step] for step in steps])


def _thumbnail(pixels: np.ndarray, like: np.ndarray) -> np.ndarray:
    size = thumbnail_size(like.shape[1], like.shape[0])
    return np.asarray(Image.fromarray(pixels).convert("L").resize(size, Image.Resampling.BOX))
