"""Running requests through a loaded policy, in batches that are stored as they finish."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

import numpy as np

from probes.policies.protocol import Policy, infer_each, infer_many
from probes.predictions.requests import Request
from probes.support.errors import SetupError, one_line

LARGEST = 64
_SECONDS = 20  # batches grow until one takes about this long, which is the most that a kill loses

Keep = Callable[[list[Request], np.ndarray], None]


def run_batches(policy: Policy, noise_shape: tuple[int, ...] | None, requests: list[Request], keep: Keep) -> None:
    """All of `requests` are made the same way."""
    batched = hasattr(policy, "infer_batch") and requests[0].way != "reference"
    size = 1

    def run(batch: list[Request]) -> None:
        nonlocal size
        start = time.monotonic()
        keep(batch, _predicted(policy, noise_shape, batch, batched))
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


def _predicted(policy: Policy, shape: tuple[int, ...] | None, batch: list[Request], batched: bool) -> np.ndarray:
    observations = [request.inputs.observation() for request in batch]
    try:
        return (infer_many if batched else infer_each)(policy, observations, [r.noise(shape) for r in batch])
    except SetupError:
        raise
    except Exception as error:
        state = batch[0].state
        raise SetupError(
            f"The policy raised {one_line(error)} (at step {state.step} of episode {state.episode.id}). "
            "Mend that and run the same command again."
        ) from error
