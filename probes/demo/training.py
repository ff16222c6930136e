"""Imitation of the operator by flow matching.

An auxiliary loss asks the encoder where the named block and the dish are, which teaches it to see within a
minute. Those positions are labels only: the policy is never given them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from probes.demo.cameras import draw_poses, exterior_image, wrist_image
from probes.demo.model import ACTION_SCALE, CHUNK, Inputs, Params, denoise, encode, initial_params, mlp, prepare
from probes.demo.recipe import Recipe
from probes.demo.tabletop import draw_scene, hand_at
from probes.demo.teleoperation import demonstrate
from probes.support.hashing import seeded
from probes.support.progress import progress

_EPISODES = 1500
_FRAMES = 10  # an episode
_FRAME_SIZE = (128, 72)  # cheaper to draw than a whole frame, and alike once shrunk
_UNPROMPTED = 0.05
_STEPS = 6000
_STEPS_A_CALL = 250
_BATCH = 64
_OPTIMISER = optax.chain(
    optax.clip_by_global_norm(1.0),
    optax.adam(optax.warmup_cosine_decay_schedule(0, 4e-3, 200, _STEPS), b2=0.99),
)


class Example(NamedTuple):
    inputs: Inputs
    chunk: Any  # (15, 8), scaled
    offsets: Any  # (4,): from the hand to the named block and to the dish


def train(recipe: Recipe) -> Params:
    examples = _record(recipe)
    random = seeded("demo weights", recipe.seed)
    params = initial_params(random)
    carry = params, _OPTIMISER.init(params)
    with progress("Training the demo policy", _STEPS) as advance:
        for keys in jax.random.split(jax.random.key(random.randint(2**31)), (_STEPS // _STEPS_A_CALL, _STEPS_A_CALL)):
            carry = jax.block_until_ready(_descend(carry, examples, keys))
            advance(_STEPS_A_CALL)
    return jax.device_get(carry[0])


def _record(recipe: Recipe) -> Example:
    examples: list[Example] = []
    with progress("Recording demonstrations", _EPISODES) as advance:
        for index in range(_EPISODES):
            examples += _examples(recipe, seeded("demo training", recipe.seed, index))
            advance(1)
    return jax.tree.map(lambda *rows: jnp.asarray(np.stack(rows)), *examples)


def _examples(recipe: Recipe, random: np.random.RandomState) -> Iterator[Example]:
    scene, poses = draw_scene(random, blocks=recipe.tasks), draw_poses(random, recipe.cameras)
    states, actions = demonstrate(scene, random, disturbed=True)
    actions = np.pad(actions / ACTION_SCALE, ((0, CHUNK), (0, 0)), "edge")
    for frame, draw in enumerate(random.uniform(size=_FRAMES)):
        step = int((frame + draw) / _FRAMES * len(states))
        state, pose = states[step], poses[f"exterior_{random.randint(1, 3)}"]
        inputs = prepare(
            exterior_image(scene, state, pose, _FRAME_SIZE),
            wrist_image(scene, state, _FRAME_SIZE),
            np.append(state.joints, state.gripper),
            "" if random.uniform() < _UNPROMPTED else scene.instructions(0)[random.randint(3)],
        )
        offsets = np.array([state.blocks[0], scene.dish_position]) - hand_at(state.joints)
        yield Example(inputs, actions[step : step + CHUNK], offsets[:, :2].ravel())


@jax.jit
def _descend(carry: tuple[Params, Any], examples: Example, keys: jax.Array) -> tuple[Params, Any]:
    def step(carry: tuple[Params, Any], key: jax.Array) -> tuple[tuple[Params, Any], None]:
        params, moments = carry
        updates, moments = _OPTIMISER.update(jax.grad(_batch_loss)(params, examples, key), moments)
        return (optax.apply_updates(params, updates), moments), None

    return jax.lax.scan(step, carry, keys)[0]


def _batch_loss(params: Params, examples: Example, key: jax.Array) -> jax.Array:
    row_key, noise_key, time_key = jax.random.split(key, 3)
    rows = jax.random.randint(row_key, (_BATCH,), 0, len(examples.chunk))
    batch = jax.tree.map(lambda array: array[rows], examples)
    noise, time = jax.random.normal(noise_key, batch.chunk.shape), jax.random.uniform(time_key, (_BATCH,))
    return jax.vmap(loss, (None, 0, 0, 0))(params, batch, noise, time).mean()


def loss(params: Params, example: Example, noise: jax.Array, time: jax.Array) -> jax.Array:
    context = encode(params, example.inputs)
    clean = denoise(params, context, time * example.chunk + (1 - time) * noise, time)
    misplaced = jnp.abs(mlp(params, "locator", context) - example.offsets)
    return jnp.mean((clean - example.chunk) ** 2) + misplaced.mean()
