"""A study's mix of predictions through our engine, against one call of LeRobot for each.

    python -m benchmarks.lerobot_speed [--states N] [--profile] CHECKPOINT...

On a CPU it uses one thread and gives CPU time, which other work on the machine disturbs least.
"""

import argparse
import cProfile
import pstats
import time
from collections.abc import Callable
from importlib.metadata import version
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from lerobot.policies.utils import populate_queues, prepare_observation_for_inference

from benchmarks.machine import hardware
from probes.policies.lerobot.randomness import seed_of
from probes.policies.lerobot.source import checkpoint_source
from probes.policies.protocol import Observation
from probes.support.cache import Cache

DRAWS, REPEATS = 4, 3


def study(policy: Any, states: int) -> tuple[list[Observation], np.ndarray]:
    """Each state unchanged, then with each camera, the state and the prompt changed in turn."""
    random = np.random.default_rng(0)
    steps = (policy.history,) if policy.history > 1 else ()

    def observation(prompt: str) -> Observation:
        return {"prompt": prompt} | {
            column.name: random.integers(256, size=steps + column.shape, dtype=np.uint8)
            if column.is_camera
            else random.normal(column.statistics["mean"], column.statistics["std"], steps + column.shape).astype("f")
            for column in policy.model.inputs
        }

    inputs, noise = [], []
    for _ in range(states):
        own, other = observation("pick up the cup"), observation("open the drawer")
        draws = [policy.noise_shape and random.standard_normal(policy.noise_shape, np.float32) for _ in range(DRAWS)]
        inputs += [own, *(own | {key: other[key]} for key in own)]
        noise += [draws] * (len(own) + 1)
    return inputs, np.array(noise)


def stock(policy: Any, obs: Observation, noise: np.ndarray | None) -> np.ndarray:
    """The least that LeRobot must do for one chunk of ACT or Diffusion, with none of our code."""
    model, network = policy.model, policy.model.network
    network.reset()
    for step in range(policy.history):
        frame = {c.name: obs[c.name][step] if policy.history > 1 else obs[c.name] for c in model.inputs}
        batch = model.preprocessor(prepare_observation_for_inference(frame, model.device, obs["prompt"]))
        if network.name == "diffusion":
            batch.pop("action", None)
            batch["observation.images"] = torch.stack([batch[key] for key in network.config.image_features], -4)
            populate_queues(network._queues, batch)
    options = {} if noise is None else {"noise": torch.from_numpy(noise)[None].to(model.device)}
    return model.postprocessor(network.predict_action_chunk(batch, **options))[0].numpy()


def stock_study(policy: Any, inputs: list[Observation], noise: np.ndarray) -> np.ndarray:
    """A deterministic policy is called once an input, not once a draw."""

    def seeded(obs: Observation, draw: np.ndarray | None) -> np.ndarray:
        torch.default_generator.manual_seed(seed_of(draw))
        return stock(policy, obs, draw)

    noise = noise if policy.noise_shape else noise[:, :1]
    with torch.inference_mode():
        return np.array([[seeded(obs, draw) for draw in draws] for obs, draws in zip(inputs, noise, strict=True)])


def fastest(work: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    clock = time.perf_counter if torch.cuda.is_available() else time.process_time
    seconds = []
    for _ in range(REPEATS):
        start = clock()
        actions = work()
        seconds.append(clock() - start)
    return min(seconds), actions


def measure(spec: str, states: int, *, profile: bool) -> None:
    with TemporaryDirectory() as cache:
        source = checkpoint_source(spec, Cache.at(cache), engine=True)
    policy: Any = source.load()
    inputs, noise = study(policy, states)
    theirs, expected = fastest(lambda: stock_study(policy, inputs, noise))
    ours, actions = fastest(lambda: policy.infer_batch(inputs, noise))
    weights = sum(tensor.numel() for tensor in policy.model.network.parameters())
    print(
        f"{source.name} ({weights / 1e6:.0f}M weights, {policy.device}), {len(inputs)} inputs: LeRobot {theirs:.2f} s, "
        f"engine {ours:.2f} s, {theirs / ours:.1f} times as fast; actions within {np.abs(actions - expected).max():.0e}"
    )
    if profile:
        with cProfile.Profile(time.process_time) as profiler:
            policy.infer_batch(inputs, noise)
        pstats.Stats(profiler).strip_dirs().sort_stats("tottime").print_stats(10)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("checkpoints", nargs="+")
    parser.add_argument("--states", type=int, default=8)
    parser.add_argument("--profile", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print(f"LeRobot {version('lerobot')}, torch {version('torch')}, one thread on {hardware()}")
    for checkpoint in arguments.checkpoints:
        measure(checkpoint, arguments.states, profile=arguments.profile)
