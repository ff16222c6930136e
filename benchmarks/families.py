"""Sets of equally good policies, and their measures with and without faults, computed in this process."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import jax
import numpy as np
from PIL import Image

from benchmarks import learned
from benchmarks.gate_faults import Fault, Faults, Obs
from benchmarks.replay import ERROR, Replay
from probes.analysis.blocks import Columns
from probes.analysis.measures import columns_of
from probes.data.recordings import open_recordings
from probes.data.sample import Sample, sample_of
from probes.data.states import states_each
from probes.demo import model
from probes.demo.recipe import Recipe, load_policy
from probes.predictions.chunks import Chunks
from probes.predictions.requests import requests_for
from probes.registration.files import read_template
from probes.session import formats  # noqa: F401  importing the session registers the demo
from probes.support.cache import Cache
from probes.support.hashing import seeded

HELD_OUT = 30
TEMPLATE = read_template()

Make = Callable[[Sample, int, bool], Any]  # from the sample, a seed and whether its adapter is lost


@dataclass(frozen=True)
class Pool:
    """Episodes that trials draw from, with one policy for each seed."""

    sample: Sample
    make: Make

    @cached_property
    def registration(self) -> Any:
        return TEMPLATE.for_robot(self.sample.robot)

    @cached_property
    def _sets(self) -> dict[str, list[tuple[int, Obs, np.ndarray]]]:
        """Each input, decoded once, with its state's index and its draws."""
        sample, design, pixels, noises = self.sample, self.registration.study, {}, {}
        shape = (sample.robot.window, 32)
        found: dict[str, list[tuple[int, Obs, np.ndarray]]] = {}
        for name in self.registration.needs(*self.registration.claims["gate"].values()):
            for index, request in requests_for(name, sample, design).items():
                frames = request.inputs.cameras.items()
                shared = {n: pixels.get(f) or pixels.setdefault(f, _decoded(f)) for n, f in frames}
                noise = noises[index] if index in noises else noises.setdefault(index, np.array(request.noise(shape)))
                found.setdefault(name, []).append((index, request.inputs.replace(cameras=shared).observation(), noise))
        return found

    def good(self, seed: int, *, lost_adapter: bool = False) -> Columns:
        policy = self.make(self.sample, seed, lost_adapter)
        return self._measured(lambda obs, noise: policy.infer(obs, noise=noise)["actions"])

    def faulty(self, seed: int) -> Iterator[tuple[str, Columns]]:
        policy, known = self.make(self.sample, seed, False), {}

        def answer(fault: Fault, obs: Obs, noise: np.ndarray) -> np.ndarray:
            def act(seen: Obs) -> np.ndarray:
                if seen is not obs:
                    return policy.infer(seen, noise=noise)["actions"]
                return known[id(obs)] if id(obs) in known else known.setdefault(id(obs), act(dict(obs)))

            return fault(act, obs, noise)

        for name, fault in Faults(self.sample).all().items():
            yield name, self._measured(partial(answer, fault))
        yield "lost_adapter", self.good(seed, lost_adapter=True)

    def _measured(self, answer: Callable[[Obs, np.ndarray], np.ndarray]) -> Columns:
        """With one more column, "not_finite", for the precondition."""
        chunks, broken = {}, np.zeros(len(self.sample.states))
        for name, rows in self._sets.items():
            actions = np.array([answer(obs, noise) for _, obs, noise in rows], np.float32)
            chunks[name] = Chunks(np.array([index for index, _, _ in rows]), actions)
            broken[chunks[name].not_finite] = 1
            np.nan_to_num(actions, copy=False)
        return columns_of(self.sample, chunks, self.sample.robot.window) | {"not_finite": broken}


def _decoded(frame: Any) -> Any:
    pixels = frame.pixels()
    return type(frame)(frame.digest, lambda: pixels)


def pools(family: str, address: str) -> list[Pool]:
    """30 episodes with the most states, annotated ones as in a user's own; and 100, where the data has them."""
    cache, generic = Cache.at(), TEMPLATE.generic
    recordings = open_recordings(address, generic, cache)
    everything = sample_of(recordings, 100, generic, cache)
    annotated = [episode.id for episode in everything.episodes if episode.instructions]
    ids = [annotated[place] for place in seeded("held out").permutation(len(annotated))[:HELD_OUT]]
    listing = generic.model_copy(update={"data": generic.data.model_copy(update={"episode_ids": ids})})
    few = sample_of(recordings, HELD_OUT, listing, cache, states_each(5))
    if family == "learned":
        return [Pool(few, _learned)]
    return [Pool(sample, {"demo": _demo, "replay": _replay}[family]) for sample in (few, everything)]


def _without_adapter(weight: np.ndarray) -> np.ndarray:
    """As if a rank-4 part of one layer had been kept apart, and not loaded."""
    left, sizes, right = np.linalg.svd(weight)
    return weight - (left[:, :4] * sizes[:4]) @ right[:4]


def _learned(sample: Sample, seed: int, lost_adapter: bool) -> Any:
    policy = learned.trained(sample.recordings, [episode.id for episode in sample.episodes], seed, Cache.at())
    if lost_adapter:
        policy.weights["weight1"] = _without_adapter(policy.weights["weight1"])
    return policy


def _replay(sample: Sample, seed: int, lost_adapter: bool) -> Any:
    """Without its adapter, it has the errors of a model that was never fine-tuned."""
    return Replay(sample, seed, ERROR * (2 if lost_adapter else 1))


class _DemoDraws:
    """The demo's policy, for all of an input's draws in one call."""

    _sample = staticmethod(jax.jit(jax.vmap(model.sample_chunk, (None, None, 0))))

    def __init__(self, params: dict[str, Any]) -> None:
        self._params = params

    def infer(self, obs: Obs, *, noise: np.ndarray) -> dict[str, np.ndarray]:
        exterior, wrist, joints, gripper, prompt = obs.values()
        inputs = model.prepare(Image.fromarray(exterior), Image.fromarray(wrist), np.append(joints, gripper), prompt)
        return {"actions": np.asarray(self._sample(self._params, inputs, noise[..., :8]))}


def _demo(_: Sample, seed: int, lost_adapter: bool) -> Any:
    params = load_policy(Recipe(seed=seed), Cache.at()).params
    if lost_adapter:
        params = params | {"encoder.1.weight": _without_adapter(np.asarray(params["encoder.1.weight"]))}
    return _DemoDraws(params)
