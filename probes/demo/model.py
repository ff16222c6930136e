"""A flow-matching policy: the words choose what to look for, and what is found conditions the flow."""

import re
import zlib
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from PIL import Image

from probes.policies.devices import device_words

CHUNK = 15  # steps
RETINA = (32, 18)  # pixels that the policy sees of an image
ACTION_SCALE = np.array([0.25] * 7 + [0.5], np.float32)
_JOINT_MEAN = np.array([0.0, -0.1, 0.0, -2.0, -0.1, 2.1, 0.0], np.float32)
_BUCKETS = 256  # for hashed words
_KEYPOINTS = 6  # a camera
_COLOUR_TERMS = 9
_FLOW_STEPS = 5
_LAYERS = {
    "encoder": (2 * _KEYPOINTS * 3 + 8, 192, 192, 96),
    "flow": (96 + CHUNK * 8 + 1, 192, 192, CHUNK * 8),
    "locator": (96, 4),  # for training's auxiliary loss
}

Params = dict[str, Any]


class Inputs(NamedTuple):
    """One observation, or a batch of them."""

    images: Any  # (2, 3, pixels) uint8: exterior, wrist
    state: Any  # (8,)
    words: Any  # (buckets,) bool


def prepare(exterior: Image.Image, wrist: Image.Image, state: np.ndarray, prompt: str) -> Inputs:
    small = [image.resize(RETINA, Image.Resampling.BOX, reducing_gap=1) for image in (exterior, wrist)]
    images = np.stack([np.asarray(image).reshape(-1, 3).T for image in small])
    words = np.zeros(_BUCKETS, bool)
    words[[zlib.crc32(word.encode()) % _BUCKETS for word in re.findall(r"\w+", prompt.lower())]] = True
    return Inputs(images, state.astype(np.float32), words)


def initial_params(random: np.random.RandomState) -> Params:
    queries = _KEYPOINTS * _COLOUR_TERMS
    params = {"queries": random.normal(0, 0.1, queries), "words": np.zeros((_BUCKETS, queries))}
    for name, widths in _LAYERS.items():
        for layer, shape in enumerate(pairwise(widths)):
            params[f"{name}.{layer}.weight"] = random.normal(0, shape[0] ** -0.5, shape)
            params[f"{name}.{layer}.bias"] = np.zeros(shape[1])
    return {name: array.astype(np.float32) for name, array in params.items()}


def mlp(params: Params, name: str, x: jax.Array) -> jax.Array:
    for layer in range(len(_LAYERS[name]) - 1):
        x = (jax.nn.relu(x) if layer else x) @ params[f"{name}.{layer}.weight"]
        x += params[f"{name}.{layer}.bias"]
    return x


def encode(params: Params, inputs: Inputs) -> jax.Array:
    joints = jnp.clip((inputs.state[:7] - _JOINT_MEAN) / 0.3, -5, 5)
    features = [_keypoints(params, inputs).ravel(), joints, 2 * inputs.state[7:] - 1]
    return mlp(params, "encoder", jnp.concatenate(features))


def _keypoints(params: Params, inputs: Inputs) -> jax.Array:
    """Spatial softmaxes over learned quadratics of a pixel's colour: the x, y and spread of each."""
    colour = inputs.images / 127.5 - 1
    terms = jnp.concatenate([colour, colour * colour, colour * jnp.roll(colour, 1, axis=1)], axis=1)
    queries = (3 * params["queries"] + inputs.words @ params["words"]).reshape(_KEYPOINTS, _COLOUR_TERMS)
    # The cameras share the queries, so that colours learned close up are also found from afar.
    attention = jax.nn.softmax(jnp.stack([8 * queries] * 2) @ terms)
    x, y = np.meshgrid(np.linspace(-3, 3, RETINA[0]), np.linspace(-2, 2, RETINA[1]))
    moments = attention @ np.stack([x, y, x * x + y * y], axis=-1).reshape(-1, 3)
    spread = moments[..., 2:] - jnp.sum(moments[..., :2] ** 2, axis=-1, keepdims=True)
    return jnp.concatenate([moments[..., :2], spread / 4], axis=-1)


def denoise(params: Params, context: jax.Array, noisy: jax.Array, time: ArrayLike) -> jax.Array:
    """The clean chunk, from one that is all noise at time 0 and clean at time 1."""
    features = jnp.concatenate([context, time * noisy.ravel(), jnp.atleast_1d(time)])
    return mlp(params, "flow", features).reshape(noisy.shape)


@jax.jit
def sample_chunk(params: Params, inputs: Inputs, chunk: jax.Array) -> jax.Array:
    context = encode(params, inputs)
    for step in range(_FLOW_STEPS):
        chunk += (denoise(params, context, chunk, step / _FLOW_STEPS) - chunk) / (_FLOW_STEPS - step)
    return jnp.clip(chunk * ACTION_SCALE, -1.5, 1.5)


class DemoPolicy:
    noise_shape = (CHUNK, 32)  # as pi0.5's, of which 8 columns are used

    def __init__(self, params: Params) -> None:
        self.params = {name: jnp.asarray(array) for name, array in params.items()}
        self.device = device_words()

    def infer(self, obs: Mapping[str, Any], *, noise: np.ndarray | None = None) -> dict[str, np.ndarray]:
        if noise is None:
            noise = np.random.default_rng().normal(size=self.noise_shape)
        inputs = prepare(
            Image.fromarray(obs["observation/exterior_image_1_left"]),
            Image.fromarray(obs["observation/wrist_image_left"]),
            np.append(obs["observation/joint_position"], obs["observation/gripper_position"]),
            obs["prompt"],
        )
        return {"actions": np.array(sample_chunk(self.params, inputs, np.asarray(noise, np.float32)[:, :8]))}
