"""A study's mix of predictions through our engine, against one call of LeRobot for each, with parity.

    python -m benchmarks.speed.lerobot_engine [--states N] [--calls N] [--repeats N] [--profile] CHECKPOINT...

`pi05` and `smolvla` stand for made-up checkpoints of full size. It runs on a CUDA GPU if there is one. On a CPU it uses
one thread and gives CPU time, which other work on the machine disturbs least. It exits 1 if parity fails.
"""

import argparse
import cProfile
import pstats
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from lerobot.policies.utils import populate_queues, prepare_observation_for_inference

from benchmarks.machine import hardware
from benchmarks.speed.torch_models import FULL_SIZE, full_size
from probes.policies.lerobot.checkpoint import locate
from probes.policies.lerobot.engine import Engine
from probes.policies.lerobot.loading import load
from probes.policies.lerobot.precision import robots_precision
from probes.policies.lerobot.randomness import seed_of
from probes.policies.protocol import Observation
from probes.policies.trial import agree

DRAWS = 4


@dataclass(frozen=True)
class Cost:
    seconds: float
    operations: float  # of the linear layers and convolutions


@dataclass(frozen=True)
class Result:
    """For one input, with all its draws."""

    lerobot: Cost
    engine: Cost
    difference: float  # the largest, in the actions' units
    has_parity: bool

    @property
    def speed(self) -> float:
        return self.lerobot.seconds / self.engine.seconds

    @property
    def limit(self) -> float:
        """The speed, if every operation cost the same and nothing else took any time."""
        return self.lerobot.operations / self.engine.operations


def study(policy: Any, states: int, seed: int) -> tuple[list[Observation], np.ndarray]:
    """Each state unchanged, then with each camera, the state and the prompt changed in turn."""
    random = np.random.default_rng(seed)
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
    """The least that LeRobot must do for one chunk, with none of our code."""
    model, network = policy.model, policy.model.network
    network.reset()
    for step in range(policy.history):
        frame = {c.key: obs[c.name][step] if policy.history > 1 else obs[c.name] for c in model.inputs}
        batch = model.preprocessor(prepare_observation_for_inference(frame, model.device, obs["prompt"]))
        if network.name == "diffusion":
            batch.pop("action", None)
            batch["observation.images"] = torch.stack([batch[key] for key in network.config.image_features], -4)
            populate_queues(network._queues, batch)
    options = {} if noise is None else {"noise": torch.from_numpy(noise)[None].to(model.device)}
    return model.postprocessor(network.predict_action_chunk(batch, **options))[0].float().numpy()


def stock_calls(policy: Any, rows: list[tuple[Observation, np.ndarray | None]]) -> np.ndarray:
    chunks = []
    with torch.inference_mode(), robots_precision(policy.model.device, use_amp=policy.model.network.config.use_amp):
        for obs, draw in rows:
            torch.default_generator.manual_seed(seed_of(draw))
            chunks.append(stock(policy, obs, draw))
    return np.array(chunks)


def costed(network: torch.nn.Module, work: Callable[[], np.ndarray], inputs: float) -> tuple[Cost, np.ndarray]:
    """What `work` costs for each of so many inputs, and what it returns."""
    operations = []

    def count(layer: Any, _: Any, output: torch.Tensor) -> None:
        operations.append(2 * output.numel() * layer.weight.shape[1:].numel())

    kinds = (torch.nn.Linear, torch.nn.Conv1d, torch.nn.Conv2d)
    hooks = [layer.register_forward_hook(count) for layer in network.modules() if isinstance(layer, kinds)]
    clock = time.perf_counter if torch.cuda.is_available() else time.process_time
    start = clock()
    actions = work()
    seconds = clock() - start
    for hook in hooks:
        hook.remove()
    return Cost(seconds / inputs, sum(operations) / inputs), actions


def measure(policy: Any, *, states: int, calls: int | None, repeats: int, profile: bool = False) -> Result:
    """The best of the repeats, of which the first warms a GPU up.

    Each of LeRobot's calls does the same work, so `calls` of them may stand for all.
    """
    network, draws = policy.model.network, DRAWS if policy.noise_shape else 1
    # A run pays for the engine's trial once, and at full size it would double the time. Parity is checked below.
    policy.fallbacks.has_passed_trial = True
    theirs, ours, expected, found = [], [], [], []
    profiler = cProfile.Profile(time.process_time)
    for repeat in range(1, repeats + 1):
        inputs, noise = study(policy, states, seed=repeat)  # new images, of which the engine has kept none
        with profiler if profile else nullcontext():
            cost, actions = costed(network, partial(policy.infer_batch, inputs, noise), len(inputs))
        ours.append(cost)
        total = len(inputs) * draws
        places = [divmod(row, draws) for row in np.linspace(total - 1, 0, min(calls or total, total)).astype(int)]
        rows = [(inputs[index], noise[index, draw]) for index, draw in places]
        cost, chunks = costed(network, partial(stock_calls, policy, rows), len(rows) / draws)
        theirs.append(cost)
        expected.extend(chunks)
        found.extend(actions[place] for place in places)
    if profile:
        pstats.Stats(profiler).strip_dirs().sort_stats("tottime").print_stats(10)
    return Result(
        lerobot=min(theirs, key=lambda cost: cost.seconds),
        engine=min(ours, key=lambda cost: cost.seconds),
        difference=float(np.abs(np.subtract(found, expected)).max()),
        has_parity=agree(np.array(found), np.array(expected), policy.rounding),
    )


def report(spec: str, options: dict[str, Any]) -> bool:
    """Whether the checkpoint has parity."""
    with TemporaryDirectory() as folder:
        policy = Engine(full_size(spec, Path(folder)) if spec in FULL_SIZE else load(locate(spec)))
        result = measure(policy, **options)
    print(f"{spec} on {policy.device}, engine {policy.engine}. For one input:")
    for name, cost in (("LeRobot", result.lerobot), ("engine", result.engine)):
        print(f"  {name:8} {cost.seconds:.3g} s, {cost.operations / 1e9:.4g} GFLOP")
    print(f"  {result.speed:.2f} times as fast, where counting operations allows {result.limit:.2f}")
    print(f"  actions within {result.difference:.0e}: parity {'holds' if result.has_parity else 'FAILS'}")
    return result.has_parity


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("checkpoints", nargs="+")
    parser.add_argument("--states", type=int, default=8)
    parser.add_argument("--calls", type=int, help="how many of LeRobot's to make; default: all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--profile", action="store_true")
    options = vars(parser.parse_args())
    checkpoints = options.pop("checkpoints")
    torch.set_num_threads(1)
    print(f"LeRobot {version('lerobot')}, torch {version('torch')}, one thread on {hardware()}")
    parities = [report(checkpoint, options) for checkpoint in checkpoints]
    sys.exit(0 if all(parities) else 1)


if __name__ == "__main__":
    main()
