"""The host's share of a study: from encoded frames to stored predictions, with the model stubbed out.

The frames are the demo's, as 180x320 JPEG like DROID's, with grain so that they are no easier to decode.
"""

import dataclasses
import io
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.machine import hardware
from benchmarks.speed.engine import REGISTRATION, stock_policy, study_mix, time_engine
from probes.data import sample as sampling
from probes.data.episodes import Episode, decode_image
from probes.data.stored import store
from probes.policies.openpi import engine as engines
from probes.predictions.requests import sharing_order
from probes.support.cache import Cache
from probes.support.hashing import seeded

BATCH_SECONDS = 0.064  # assumed: a device that does a default study in 11 s
GRAIN = seeded("grain").normal(scale=4, size=(180, 320, 3))


def like_droid(episode: Episode) -> Episode:
    def jpeg(encoded: bytes) -> bytes:
        buffer = io.BytesIO()
        Image.fromarray(np.clip(decode_image(encoded) + GRAIN, 0, 255).astype(np.uint8)).save(
            buffer, "JPEG", quality=95
        )
        return buffer.getvalue()

    def frames(steps: Sequence[int]) -> dict[str, list[bytes]]:
        return {camera: [jpeg(each) for each in images] for camera, images in episode.frames(steps).items()}

    return dataclasses.replace(episode, frames=frames)


class Device:
    """Stands for the two compiled programs. Like a GPU it takes time, and none of the host's."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self.busy = seconds, 0.0

    def sample(self, *arguments: Any) -> np.ndarray:
        start = time.perf_counter()
        time.sleep(self._seconds)
        self.busy += time.perf_counter() - start
        return arguments[-1]


def stubbed(policy: Any, device: Device) -> engines.Engine:
    """All else of the engine runs, as it does beside a GPU."""
    with mock.patch.object(engines, "ON_CPU", engines.ON_GPU):
        engine = engines.Engine(policy)
    for replica in engine.replicas:
        replica._embed, replica._sample = lambda weights, images: [None] * len(images), device.sample
    return engine


def main() -> None:
    with TemporaryDirectory() as folder:
        with mock.patch.object(sampling, "store", lambda episode, *rest: store(like_droid(episode), *rest)):
            sample = sampling.load_sample("demo", 100, REGISTRATION, Cache.at(folder))
        policy = stock_policy(Path(folder), small=True)
        print(hardware())
        for batch_seconds in (0, BATCH_SECONDS, BATCH_SECONDS):
            requests = sharing_order([r for each in study_mix(sample, whole=True).values() for r in each], sample)
            device = Device(batch_seconds)
            engine, start = stubbed(policy, device), time.process_time()
            seconds, found = time_engine(engine, requests)
            cpu, idle = (1000 * each / len(found) for each in (time.process_time() - start, seconds - device.busy))
            print(
                f"{len(found)} inputs in {seconds:.1f} s, the device taking {1000 * batch_seconds:.0f} ms a batch. "
                f"For each input: {cpu:.2f} ms of CPU time, and the device waits {idle:.2f} ms"
            )


if __name__ == "__main__":
    main()
