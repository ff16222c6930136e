"""Frames in the cache, each under the digest of its pixels: an encoded image, or a pointer into a run of video."""

from collections.abc import Iterable, Mapping

import numpy as np

from probes.data.episodes import Encoded, decode_image
from probes.data.excerpts import Excerpt, Run
from probes.support.cache import Cache
from probes.support.errors import SetupError
from probes.support.hashing import digest

_POINTER = b"excerpt-1 "  # then the run's key and the frame's time


def keep_frames(frames: Mapping[str, Encoded], cache: Cache) -> None:
    """`frames` are by the digests of their pixels. Those of one run of video share one copy of it."""
    runs = {frame.run.key: frame.run for frame in frames.values() if isinstance(frame, Excerpt)}
    for key, run in runs.items():
        cache.put(key, run.content)
    for key, frame in frames.items():
        if isinstance(frame, Excerpt):
            cache.put(key, _POINTER + f"{frame.run.key} {frame.time}".encode())
        else:
            cache.put(key, frame)


def are_kept(keys: Iterable[str], cache: Cache) -> bool:
    """Whether all these frames are in the cache, and whole."""
    runs = set()
    for key in set(keys):
        entry = cache.get(key)
        if entry is None:
            return False
        if entry.startswith(_POINTER):
            runs.add(_pointed_at(entry)[0])
    return all(cache.get(run) is not None for run in runs)


def kept_pixels(key: str, cache: Cache) -> np.ndarray:
    """The frame with this digest, as uint8 (height, width, 3)."""
    entry = _entry(key, cache)
    if not entry.startswith(_POINTER):
        return decode_image(entry)
    run, time = _pointed_at(entry)
    pixels = Run(_entry(run, cache)).pixels(time)
    if digest(pixels) != key:  # predictions are stored under the digest, so other pixels must never pass for it
        raise SetupError(
            f"A frame in {cache.folder} decodes to other pixels than when it was stored, as it may on another kind "
            "of processor. Run `probes cache clear states`, and then the same command again."
        )
    return pixels


def _entry(key: str, cache: Cache) -> bytes:
    entry = cache.get(key)
    if entry is None:
        raise SetupError(f"{cache.folder} was cleared during this run. Run the same command again.")
    return entry


def _pointed_at(entry: bytes) -> tuple[str, int]:
    run, time = entry.removeprefix(_POINTER).decode().split()
    return run, int(time)
