"""Running requests through a loaded policy, in batches that are stored as they finish."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from probes.data.episodes import Dataset
from probes.data.given import what_was_given
from probes.data.inputs import Frame, Inputs, with_history
from probes.policies.protocol import Observation, Policy, check_width, infer_each, infer_many
from probes.predictions.repeats import twice
from probes.predictions.requests import Request
from probes.support.errors import SetupError, one_line

LARGEST = 64
_SECONDS = 20  # batches grow until one takes about this long, which is the most that a kill loses
_BATCH_BYTES = 192 * 2**20  # of pixels: 64 observations of three 640x480 cameras, or 4 of five at 1080p
_KEPT_FRAMES, _KEPT_BYTES = 64, 128 * 2**20  # decoded; requests that share a frame come together

Keep = Callable[[list[Request], np.ndarray], None]


def run_batches(
    policy: Policy, noise_shape: tuple[int, ...] | None, requests: list[Request], keep: Keep, dataset: Dataset | None
) -> None:
    """All of `requests` are made the same way. `dataset` is where they come from, for the message if one fails."""
    batched = hasattr(policy, "infer_batch") and requests[0].way != "reference"
    kept_frames, largest = _within_memory(requests[0])
    largest = min(largest, getattr(policy, "largest_batch", LARGEST))
    decoded = lru_cache(kept_frames)(lambda frame: frame.pixels())
    size = getattr(policy, "smallest_batch", 1) if batched else 1  # the engine would pad a smaller one

    def predict(batch: list[Request], noises: list[Any]) -> np.ndarray:
        observations = [with_history([_observation(each, decoded) for each in (*r.earlier, r.inputs)]) for r in batch]
        with _saying_what_was_given(batch[0], dict(observations[0]), dataset):
            actions = (infer_many if batched else infer_each)(policy, observations, noises)
        return check_width(actions, batch[0].inputs.robot)

    if requests[0].way == "twice":
        keep(requests, twice(partial(predict, requests), [request.noise(noise_shape) for request in requests]))
        return

    def run(batch: list[Request]) -> None:
        nonlocal size
        start = time.monotonic()
        keep(batch, predict(batch, [request.noise(noise_shape) for request in batch]))
        if batched and time.monotonic() - start < _SECONDS / 2:
            size = min(2 * size, max(size, largest))

    def batches() -> Iterator[list[Request]]:
        done = 0
        while batch := requests[done : done + size]:
            done += len(batch)
            yield batch

    threads = getattr(policy, "concurrency", 1) if batched else 1
    if threads > 1:
        _in_threads(run, batches(), threads)
        return
    for batch in batches():
        run(batch)


def _within_memory(request: Request) -> tuple[int, int]:
    """How many decoded frames to keep, and the largest batch, for requests like this one."""
    sizes = [frame.pixels().nbytes for frame in request.inputs.cameras.values()] * (1 + len(request.earlier))
    if not sizes:
        return 0, LARGEST
    kept_frames = max(_KEPT_BYTES // max(sizes), 2 * len(sizes))  # at least a state's and its partner's
    largest = LARGEST
    while largest > 1 and largest * sum(sizes) > _BATCH_BYTES:
        largest //= 2
    return min(kept_frames, _KEPT_FRAMES), largest


def _in_threads(run: Callable[[list[Request]], None], batches: Iterator[list[Request]], threads: int) -> None:
    running: set[Future[None]] = set()
    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            running.add(pool.submit(run, batch))
            if len(running) == threads:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                for future in finished:
                    future.result()
    for future in running:
        future.result()


def _observation(inputs: Inputs, decoded: Callable[[Frame], np.ndarray]) -> Observation:
    """Each has its own copy of the pixels, since policies change their inputs in place."""

    def copied(frame: Frame) -> Frame:
        return Frame(frame.digest, lambda: decoded(frame).copy())

    return inputs.replace(cameras={name: copied(frame) for name, frame in inputs.cameras.items()}).observation()


@contextmanager
def _saying_what_was_given(request: Request, observation: Observation, dataset: Dataset | None) -> Iterator[None]:
    """Turn the policy's exception into a message. The fault may lie in what it was given, and not in the policy."""
    try:
        yield
    except SetupError:
        raise
    except Exception as error:
        state = request.state
        raise SetupError(
            f"The policy raised {one_line(error)} (at step {state.step} of episode {state.episode.id}). "
            f"{what_was_given(observation, dataset)} Mend the policy, or choose its inputs under [robot] in your "
            "registration, and run the same command again."
        ) from error
