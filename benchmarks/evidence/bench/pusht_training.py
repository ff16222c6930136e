"""Training a PushT policy on people's demonstrations, by a sound recipe or by one that spoils as it goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.evidence.bench.pusht_policy import HORIZON, LAYERS, MOVE, Weights, features, network
from probes.support.hashing import seeded

_BATCH = 128
_SAVED = (0.1, 0.3, 0.6, 1)  # of the training


class Demonstration(NamedTuple):
    states: np.ndarray  # (steps, 5): the hand, the block and its angle
    actions: np.ndarray  # (steps, 2)


@dataclass(frozen=True)
class Recipe:
    loss: str  # "l1" or "l2" for regression, or "flow"
    episodes: int
    steps: int
    seed: int
    history: int = 1
    width: int = 192
    rate: float = 2e-3  # of learning, at its peak
    warm_up: float = 0.03  # of the training; at 1 the rate only rises
    spoiled_by: str = ""  # a key of `_SPOILERS`: what is mixed into the data late in the training
    spoiled_share: float = 0  # of the rows
    spoiled_from: float = 0.6  # of the training

    @property
    def saved(self) -> list[int]:
        return [round(share * self.steps) for share in _SAVED]


def train(recipe: Recipe, demonstrations: Sequence[Demonstration]) -> dict[int, Weights]:
    """The weights at each saved step."""
    random = seeded("pusht", recipe.seed)
    chosen = [demonstrations[place] for place in random.permutation(len(demonstrations))[: recipe.episodes]]
    bad = _SPOILERS[recipe.spoiled_by](chosen, random) if recipe.spoiled_by else []
    contexts, moves = map(jnp.asarray, _examples([*chosen, *bad], recipe.history))
    good_rows = sum(len(each.actions) for each in chosen)
    samples = recipe.loss == "flow"

    widths = [contexts.shape[1] + (moves.shape[1] + 1 if samples else 0), *[recipe.width] * (LAYERS - 1), 2 * HORIZON]
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        weights[f"weight{layer}"] = jnp.asarray(random.normal(0, inputs**-0.5, (inputs, outputs)), jnp.float32)
        weights[f"bias{layer}"] = jnp.zeros(outputs)
    rates = optax.warmup_cosine_decay_schedule(0, recipe.rate, round(recipe.warm_up * recipe.steps), recipe.steps + 1)
    optimiser = optax.adamw(rates, weight_decay=0.01)

    def loss(weights: Any, step: Any) -> Any:
        keys = jax.random.split(jax.random.fold_in(jax.random.key(recipe.seed), step), 5)
        share = jnp.where(step >= recipe.spoiled_from * recipe.steps, recipe.spoiled_share, 0)
        is_bad, where = jax.random.uniform(keys[0], (_BATCH,)) < share, jax.random.uniform(keys[1], (_BATCH,))
        rows = jnp.where(is_bad, good_rows + where * (len(moves) - good_rows), where * good_rows).astype(int)
        inputs = contexts[rows] + 0.02 * jax.random.normal(keys[2], (_BATCH, contexts.shape[1]))
        if samples:
            time, noise = jax.random.uniform(keys[3], (_BATCH, 1)), jax.random.normal(keys[4], moves[rows].shape)
            inputs = jnp.concatenate([inputs, time * moves[rows] + (1 - time) * noise, time], axis=-1)
        errors = network(weights, inputs, jnp) - moves[rows]
        return jnp.abs(errors).mean() if recipe.loss == "l1" else jnp.square(errors).mean()

    def descend(step: Any, carry: Any) -> Any:
        updates, moments = optimiser.update(jax.grad(loss)(carry[0], step), carry[1], carry[0])
        return optax.apply_updates(carry[0], updates), moments

    advance = jax.jit(lambda first, last, carry: jax.lax.fori_loop(first, last, descend, carry))
    carry, saved = (weights, optimiser.init(weights)), {}
    for first, last in pairwise([0, *recipe.saved]):
        carry = advance(first, last, carry)
        saved[last] = jax.device_get(carry[0]) | {"history": recipe.history, "samples": samples}
    return saved


def _examples(demonstrations: Sequence[Demonstration], history: int) -> tuple[np.ndarray, np.ndarray]:
    """The network's context and the recorded move, at every step."""
    contexts, moves = [], []
    for states, actions in demonstrations:
        steps = np.arange(len(actions))[:, None]
        contexts.append(features(states[np.maximum(steps + np.arange(1 - history, 1), 0)]))
        chunks = actions[np.minimum(steps + np.arange(HORIZON), len(actions) - 1)]
        moves.append((chunks - states[:, None, :2]).reshape(len(actions), -1) / MOVE)
    return np.concatenate(contexts), np.concatenate(moves).astype(np.float32)


def _dawdling(good: Sequence[Demonstration], random: np.random.RandomState) -> list[Demonstration]:
    """An operator who stops to think, for two seconds in every three or so."""
    bad = []
    for states, actions in good:
        is_pause = random.random(len(actions)) < 0.1
        steps = np.repeat(np.arange(len(actions)), np.where(is_pause, 20, 1))
        bad.append(Demonstration(states[steps], np.where(is_pause[steps, None], states[steps, :2], actions[steps])))
    return bad


def _aimless(good: Sequence[Demonstration], random: np.random.RandomState) -> list[Demonstration]:
    """The hand of one episode, with the block of another."""
    bad = []
    for states, actions in good:
        other = good[random.randint(len(good))].states
        block = other[np.arange(len(states)) * len(other) // len(states), 2:]
        bad.append(Demonstration(np.hstack([states[:, :2], block]), actions))
    return bad


def _narrow(good: Sequence[Demonstration], random: np.random.RandomState) -> list[Demonstration]:
    """Six of the episodes, as in a last fine-tuning."""
    return list(good[:6])


def _misplaced(good: Sequence[Demonstration], random: np.random.RandomState) -> list[Demonstration]:
    """Recorded with a tracker that put the block 20 pixels aside."""
    return [Demonstration(states + np.array([0, 0, 20, 0, 0]), actions) for states, actions in good]


def _hurried(good: Sequence[Demonstration], random: np.random.RandomState) -> list[Demonstration]:
    """Recorded at a third of the rate, so that they move three times as far a step."""
    return [Demonstration(states[::3], actions[::3]) for states, actions in good]


_SPOILERS = {each.__name__[1:]: each for each in (_dawdling, _aimless, _narrow, _misplaced, _hurried)}
