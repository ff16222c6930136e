"""Families of equally good policies, which differ only in their seed, and the pools that they are tried on."""

from typing import Any

import jax
import numpy as np
from PIL import Image

from benchmarks.evidence import learned
from benchmarks.evidence.pools import Pool
from benchmarks.evidence.replay import ERROR, Replay
from benchmarks.faults import Observation
from probes.data.recordings import open_recordings
from probes.data.sample import sample_of
from probes.data.states import course_each, states_each
from probes.demo import model
from probes.demo.recipe import Recipe, load_policy
from probes.registration.files import read_template
from probes.session import formats  # noqa: F401  importing the session registers the demo
from probes.support.cache import Cache
from probes.support.hashing import seeded

FAMILIES = ("demo", "replay", "learned")
FEWEST, HELD_OUT, MOST = 5, 30, 100  # episodes


def pools(family: str, address: str) -> list[Pool]:
    """30 episodes with the most states, annotated ones as in a user's own; and 100, where the data has them."""
    cache, template = Cache.at(), read_template()
    generic = template.generic
    recordings = open_recordings(address, generic, cache)
    registration = template.for_robot(recordings.robot)
    everything = sample_of(recordings, MOST, generic, cache)
    annotated = [episode.id for episode in everything.episodes if episode.instructions]
    ids = [annotated[place] for place in seeded("held out").permutation(len(annotated))[:HELD_OUT]]
    listing = generic.model_copy(update={"data": generic.data.model_copy(update={"episode_ids": ids})})
    few = sample_of(recordings, HELD_OUT, listing, cache, states_each(FEWEST), course=course_each(FEWEST))
    if family == "learned":
        return [Pool(few, registration, _learned)]
    make = _demo if family == "demo" else _replay
    return [Pool(few, registration, make), Pool(everything, registration, make)]


def _without_adapter(weight: np.ndarray) -> np.ndarray:
    """As if a rank-4 part of one layer had been kept apart, and not loaded."""
    left, sizes, right = np.linalg.svd(weight)
    return weight - (left[:, :4] * sizes[:4]) @ right[:4]


def _learned(pool: Pool, seed: int, lost_adapter: bool) -> Any:
    sample = pool.sample
    policy = learned.trained(sample.recordings, [episode.id for episode in sample.episodes], seed, Cache.at())
    if lost_adapter:
        policy.weights["weight1"] = _without_adapter(policy.weights["weight1"])
    return policy


def _replay(pool: Pool, seed: int, lost_adapter: bool) -> Any:
    """Without its adapter, it has the errors of a model that was never fine-tuned."""
    return Replay([*pool.sample.states, *pool.following.values()], seed, ERROR * (2 if lost_adapter else 1))


class _DemoDraws:
    """The demo's policy, for all of an input's draws in one call."""

    _sample = staticmethod(jax.jit(jax.vmap(model.sample_chunk, (None, None, 0))))

    def __init__(self, params: dict[str, Any]) -> None:
        self._params = params

    def infer(self, obs: Observation, *, noise: np.ndarray) -> dict[str, np.ndarray]:
        exterior, wrist, joints, gripper, prompt = obs.values()
        inputs = model.prepare(Image.fromarray(exterior), Image.fromarray(wrist), np.append(joints, gripper), prompt)
        return {"actions": np.asarray(self._sample(self._params, inputs, noise[..., :8]))}


def _demo(_: Pool, seed: int, lost_adapter: bool) -> Any:
    params = load_policy(Recipe(seed=seed), Cache.at()).params
    if lost_adapter:
        params = params | {"encoder.1.weight": _without_adapter(np.asarray(params["encoder.1.weight"]))}
    return _DemoDraws(params)
