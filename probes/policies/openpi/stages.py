"""openpi's π0 and π0.5 forward pass, cut where work can be shared. Both stages run openpi's own modules."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from openpi.models import model as models
from openpi.models.pi0 import make_attn_mask

FLOW_STEPS = 10  # the default of Pi0.sample_actions


def embed(graph: Any, weights: Any, images: jax.Array) -> list[jax.Array]:
    """From (batch, height, width, 3) to each image's (tokens, width)."""
    inputs = {"image": {"only": images}, "image_mask": {}, "state": jnp.zeros((len(images), 1))}
    observation = models.preprocess_observation(None, models.Observation.from_dict(inputs), image_keys=["only"])
    tokens, _ = nnx.merge(graph, weights).PaliGemma.img(observation.images["only"], train=False)
    return list(tokens)


def sample(
    graph: Any,
    weights: Any,
    images: list[list[jax.Array]],  # for each input, its unmasked cameras' embeddings
    prompt: jax.Array,  # (batch, tokens)
    prompt_mask: jax.Array,
    state: jax.Array,  # (batch, action_dim)
    noise: jax.Array,  # (batch, draws, horizon, action_dim)
) -> jax.Array:
    """Run each prefix once, then all its draws against that one key-value cache."""
    model = nnx.merge(graph, weights)
    seen = jnp.stack([jnp.concatenate(cameras) for cameras in images])
    prefix = jnp.concatenate([seen, model.PaliGemma.llm(prompt, method="embed")], axis=1)
    valid = jnp.concatenate([jnp.ones(seen.shape[:2], bool), prompt_mask], axis=1)
    _, kv_cache = model.PaliGemma.llm(
        [prefix, None], mask=valid[:, None, :] & valid[:, :, None], positions=jnp.cumsum(valid, axis=1) - 1
    )

    def step(carry: tuple[jax.Array, jax.Array], _: None) -> tuple[tuple[jax.Array, jax.Array], None]:
        actions, time = carry
        dt = -1.0 / FLOW_STEPS
        return (actions + dt * _velocity(model, kv_cache, valid, state, actions, time), time + dt), None

    (actions, _), _ = jax.lax.scan(step, (noise, jnp.float32(1.0)), length=FLOW_STEPS)
    return actions


def _velocity(
    model: Any, kv_cache: Any, valid: jax.Array, state: jax.Array, actions: jax.Array, time: jax.Array
) -> jax.Array:
    """The draws lie end to end on the sequence axis. Each sees the prefix and itself, at the same positions."""
    batch, draws, horizon, width = actions.shape
    observation = models.Observation(images={}, image_masks={}, state=jnp.repeat(state, draws, axis=0))
    tokens, present, causal, time_code = model.embed_suffix(
        observation, actions.reshape(-1, horizon, width), jnp.broadcast_to(time, batch * draws)
    )
    length = tokens.shape[1]  # π0 has a state token before the actions
    own = jnp.kron(jnp.eye(draws), make_attn_mask(present[:1], causal)[0]).astype(bool)
    mask = jnp.concatenate(
        [jnp.repeat(valid[:, None], draws * length, axis=1), jnp.broadcast_to(own, (batch, *own.shape))],
        axis=-1,
    )
    (_, out), _ = model.PaliGemma.llm(
        [None, tokens.reshape(batch, draws * length, -1)],
        mask=mask,
        positions=valid.sum(axis=1)[:, None] + jnp.tile(jnp.arange(length), draws),
        kv_cache=kv_cache,
        adarms_cond=[None, None if time_code is None else time_code[::draws]],
    )
    return model.action_out_proj(out.reshape(batch, draws, length, -1)[:, :, -horizon:])
