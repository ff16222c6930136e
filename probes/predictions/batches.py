"""Running requests through a loaded policy, in batches that are stored as they finish."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from probes.data.inputs import Frame, Inputs, with_history
from probes.policies.protocol import Observation, Policy, check_width, infer_each, infer_many
from probes.predictions.repeats import twice
from probes.predictions.requests import Request
from probes.support.errors import SetupError, one_line

LARGEST = 64
_SECONDS = 20  # batches grow until one takes about this long, which is the most that a kill loses
_KEPT_FRAMES = 64  # decoded; requests that share a frame come together

Keep = Callable[[list[Request], np.ndarray], None]


def run_batches(policy: Policy, noise_shape: tuple[int, ...] | None, requests: list[Request], keep: Keep) -> None:
    """All of `requests` are made the same way."""
    batched = hasattr(policy, "infer_batch") and requests[0].way != "reference"
    decoded = lru_cache(_KEPT_FRAMES)(lambda frame: frame.pixels())
    size = getattr(policy, "smallest_batch", 1) if batched else 1  # the engine would pad a smaller one

    def predict(batch: list[Request], noises: list[Any]) -> np.ndarray:
        observations = [with_history([_observation(each, decoded) for each in (*r.earlier, r.inputs)]) for r in batch]
        with _blaming_the_policy(batch[0]):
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
            size = min(2 * size, LARGEST)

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
def _blaming_the_policy(request: Request) -> Iterator[None]:
    try:
        yield
    except SetupError:
        raise
    except Exception as error:
        state = request.state
        raise SetupError(
            f"The policy raised {one_line(error)} (at step {state.step} of episode {state.episode.id}). "
            "Mend that and run the same command again."
        ) from error
