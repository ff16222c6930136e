"""The staged engine beside the stock loop, on π0.5's full-size architecture with random weights.

A GPU runs the whole mix of a study of droid_100. A CPU runs one pair of states with that mix.
"""

import argparse
import os
import resource
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import jax
import numpy as np
from openpi.models import model as models
from openpi.policies import policy_config
from openpi.training import config as configs

from benchmarks import random_openpi
from benchmarks.machine import hardware
from probes import session  # noqa: F401  it registers the demo
from probes.analysis.distances import distance, floor
from probes.checks.sanity import allowed_gap
from probes.data.sample import Sample, load_sample
from probes.policies.devices import device_words, share_the_gpu
from probes.policies.openpi.engine import Engine
from probes.policies.protocol import PolicySource, infer
from probes.predictions.predictor import Predictor
from probes.predictions.requests import Request, requests_for, sharing_order
from probes.registration.files import load_registration
from probes.robots import presets
from probes.support.cache import Cache

REGISTRATION = load_registration()
IMAGE_CONDITIONS = ("unchanged", "camera_swap", "other_exterior", "other_wrist")
LANGUAGE_CONDITIONS = ("wrong_instruction", "no_instruction", "paraphrase")
ANNOTATED = 0.46  # of droid_100


def stock_policy(folder: Path, small: bool) -> Any:
    """Made by openpi's own function, which is handed random weights in place of reading them."""
    os.environ["OPENPI_DATA_HOME"] = str(folder)
    random_openpi.write_tokenizer(folder)
    random_openpi.write_statistics(folder)
    config = random_openpi.SMALL_PI05 if small else configs.get_config("pi05_droid")
    with mock.patch.object(models, "restore_params", return_value=random_openpi.random_params(config.model)):
        return policy_config.create_trained_policy(config, folder)


def study_mix(sample: Sample, whole: bool) -> dict[str, list[Request]]:
    """Each state under the image conditions, and about 46% of them under the language conditions too."""
    sets = {name: requests_for(name, sample, REGISTRATION.study) for name in IMAGE_CONDITIONS + LANGUAGE_CONDITIONS}
    spoken = list(sets["wrong_instruction"])[: round(ANNOTATED * len(sample.studied)) if whole else 1]
    first = sample.states[spoken[0]]
    pair = (first.episode, sample.pairings["scene"].donor[first.episode.id])
    seen = [i for i in sample.studied if whole or (sample.states[i].episode in pair and sample.states[i].slot == 0)]
    return {name: [each[i] for i in (seen if name in IMAGE_CONDITIONS else spoken)] for name, each in sets.items()}


def time_engine(engine: Engine, requests: list[Request]) -> tuple[float, dict[str, np.ndarray]]:
    """As a study runs it: from encoded frames to predictions in an empty cache."""
    predictor = Predictor(PolicySource("random π0.5", "openpi", "", lambda: engine, lambda: None), Cache.at())
    start = time.perf_counter()
    with predictor.turn():
        predictor.predict(requests)
    found = {request.key: predictor.read(request.key) for request in requests}
    return time.perf_counter() - start, found


def time_stock(engine: Engine, requests: list[Request]) -> tuple[list[float], list[np.ndarray]]:
    seconds, chunks = [], []
    for request in requests:
        observation, noise = request.inputs.observation(), request.noise(engine.noise_shape)[0]
        start = time.perf_counter()
        chunks.append(infer(engine, observation, noise))
        seconds.append(time.perf_counter() - start)
    return seconds, chunks


def print_parity(compared: dict[str, Request], stock: list[np.ndarray], found: dict[str, np.ndarray]) -> bool:
    """The study's rule for parity, on the first draw."""
    rule, scale = REGISTRATION.cases["sanity_parity.engine"], presets.named("droid").robot
    typical = float(np.median(floor(np.stack(list(found.values())), scale)))
    holds = True
    for (name, request), chunk in zip(compared.items(), stock, strict=False):
        gap, effect = distance(found[request.key][0], chunk, scale), distance(chunk, stock[0], scale)
        holds &= bool(gap <= allowed_gap(rule.limit * typical, effect, rule.effect_limit))
        print(
            f"Parity, {name}: {gap / typical:.2%} of the floor from Policy.infer; the effect is {effect / typical:.1%}"
        )
    return holds


def print_memory() -> None:
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB on the host", end="")
    stats = jax.local_devices()[0].memory_stats()
    print(f", {stats['peak_bytes_in_use'] / 1e9:.1f} GB on the device" if stats else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="try the benchmark itself on a 17M-parameter model")
    parser.add_argument("--whole", action="store_true", help="the whole mix, even on a CPU")
    options = parser.parse_args()
    share_the_gpu()
    whole = options.whole or jax.default_backend() != "cpu"
    durations: Counter[str] = Counter()
    jax.monitoring.register_event_duration_secs_listener(lambda event, seconds, **_: durations.update({event: seconds}))
    sample = load_sample("demo", 100 if whole else 4, REGISTRATION, Cache.at())
    mix = study_mix(sample, whole)
    requests = sharing_order([request for each in mix.values() for request in each], sample)
    with TemporaryDirectory() as folder:
        engine = Engine(stock_policy(Path(folder), options.small))

    durations.clear()
    spare = requests_for("moments", sample, REGISTRATION.study)
    time_engine(engine, [*requests, *spare.values()] if whole else list(spare.values())[:1])
    compiling = sum(seconds for event, seconds in durations.items() if "/compile/" in event)
    seconds, found = time_engine(engine, requests)
    print(f"{hardware()}; device {device_words()}; jax {jax.__version__}; {'small' if options.small else 'full'} size")
    chunks = len(found) * REGISTRATION.study.draws
    print(f"Engine: {len(found)} inputs, {chunks} chunks in {seconds:.1f} s: {chunks / seconds:.3g} chunks a second")
    print(f"Compiling the engine: {compiling:.1f} s")
    print_memory()

    state = mix["paraphrase"][0].state
    names = ("unchanged", "camera_swap", "other_wrist", "wrong_instruction")
    compared = {name: next(request for request in mix[name] if request.state is state) for name in names}
    calls, stock = time_stock(engine, [*compared.values(), *requests[: 97 if whole else 0]])
    call = float(np.mean(calls[1:]))  # the first one compiles
    print(f"Stock loop: {call:.3g} s a call, scaled from {len(calls) - 1} timed calls: {1 / call:.3g} chunks a second")
    print(f"Ratio: the engine is {call * chunks / seconds:.2f} times as fast")
    parity = print_parity(compared, stock, found)
    print_memory()
    sys.exit(0 if parity else "Parity does not hold.")


if __name__ == "__main__":
    main()
