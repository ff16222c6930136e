"""Training the demo's model on the habitual operator's demonstrations, by regression or by flow matching."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.evidence.bench.demo_operator import demonstrate
from benchmarks.evidence.bench.demo_policy import prepared
from benchmarks.evidence.bench.demo_simulator import observe
from probes.demo.model import ACTION_SCALE, CHUNK, Params, initial_params
from probes.demo.tabletop import hand_at
from probes.demo.training import Example, loss
from probes.support.hashing import seeded

RECORDED = 40  # the first episodes, which are in the dataset too, and are not pushed about
_FRAMES, _BATCH = 10, 64  # an episode; a step
_FIRST_MISS = 50_000  # a seed


@dataclass(frozen=True)
class Recipe:
    samples: bool  # or else it regresses
    episodes: int
    seed: int
    saved: tuple[int, ...] = (1000, 2000, 3500, 5000)  # steps
    spoiled_from: int | None = None  # the step from which most of a batch comes from episodes that miss the dish


def train(recipe: Recipe) -> dict[int, Params]:
    """The weights at each saved step."""
    rows = [row for seed in range(recipe.episodes) for row in _examples(seed, miss=False)]
    good = len(rows)
    if recipe.spoiled_from:
        rows += [row for seed in range(300) for row in _examples(_FIRST_MISS + seed, miss=True)]
    examples = jax.tree.map(lambda *leaves: jnp.asarray(np.stack(leaves)), *rows)
    last = recipe.saved[-1]
    rates = optax.warmup_cosine_decay_schedule(0, 4e-3, 200, last)
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(rates, b2=0.99))

    def batch_loss(params: Params, examples: Example, step: jax.Array) -> jax.Array:
        keys = jax.random.split(jax.random.fold_in(jax.random.key(recipe.seed), step), 4)
        is_bad = (step >= (recipe.spoiled_from or last)) & (jax.random.uniform(keys[0], (_BATCH,)) < 0.7)
        chosen = jax.random.randint(keys[1], (_BATCH,), is_bad * good, jnp.where(is_bad, len(rows), good))
        batch = jax.tree.map(lambda array: array[chosen], examples)
        noise = jax.random.normal(keys[2], batch.chunk.shape)
        time = recipe.samples * jax.random.uniform(keys[3], (_BATCH,))  # at time 0 the network is not shown the chunk
        return jax.vmap(loss, (None, 0, 0, 0))(params, batch, noise, time).mean()

    @jax.jit
    def descend(first: int, end: int, carry: Any, examples: Example) -> Any:
        def one_step(step: jax.Array, carry: Any) -> Any:
            updates, moments = optimiser.update(jax.grad(batch_loss)(carry[0], examples, step), carry[1])
            return optax.apply_updates(carry[0], updates), moments

        return jax.lax.fori_loop(first, end, one_step, carry)

    params = initial_params(seeded("bench demo weights", recipe.seed))
    carry, saved = (params, optimiser.init(params)), {}
    for first, end in pairwise([0, *recipe.saved]):
        carry = descend(first, end, carry, examples)
        saved[end] = jax.device_get(carry[0]) | {"samples": recipe.samples}
    return saved


def _examples(seed: int, *, miss: bool) -> Iterator[Example]:
    scene, states, actions = demonstrate(seed, miss=miss, pushed=seed >= RECORDED)
    actions = np.pad(actions / ACTION_SCALE, ((0, CHUNK), (0, 0)), "edge")
    for frame, draw in enumerate(seeded("bench demo frames", seed).uniform(size=_FRAMES)):
        step = int((frame + draw) / _FRAMES * len(states))
        inputs = prepared(observe(scene, states[step]) | {"prompt": scene.instructions(0)[0]})
        offsets = np.array([states[step].blocks[0], scene.dish_position]) - hand_at(states[step].joints)
        yield Example(inputs, actions[step : step + CHUNK], offsets[:, :2].ravel())
