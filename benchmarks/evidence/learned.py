"""A small flow-matching policy that learns from a real dataset of joint positions, in seconds on a CPU.

It sees its cameras at 16 by 12 pixels, and predicts a few cosine terms of each dimension's distance from the state.
"""

import io
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from probes.data.episodes import decode_image
from probes.data.recordings import Recordings, selection_of
from probes.robots.robot import Robot
from probes.support.cache import Cache
from probes.support.hashing import digest, files_digest, seeded

RETINA, SEEN, TERMS, WIDTH = (16, 12), 24, 5, 256
STEPS, BATCH, EVERY, FLOW_STEPS = 4000, 128, 4, 4

Arrays = dict[str, np.ndarray]


def glimpse(images: list[np.ndarray]) -> np.ndarray:
    small = [Image.fromarray(image).resize(RETINA, Image.Resampling.BOX, reducing_gap=1) for image in images]
    return np.concatenate([np.asarray(image).ravel() for image in small]).astype(np.float32) / 255


def cosines(steps: int) -> np.ndarray:
    """(steps, terms), orthonormal."""
    return np.linalg.qr(np.cos(np.outer(np.arange(steps) + 0.5, np.arange(TERMS)) * np.pi / steps))[0]


def denoise(weights: Any, context: Any, noisy: Any, time: Any, xp: Any = np) -> Any:
    x = xp.concatenate([context, time * noisy, time], axis=-1)
    for layer in range(3):
        x = (xp.maximum(x, 0) if layer else x) @ weights[f"weight{layer}"] + weights[f"bias{layer}"]
    return x


class Learned:
    def __init__(self, weights: Arrays, robot: Robot) -> None:
        self.weights, self._robot, self._cosines = weights, robot, cosines(robot.window)
        self.noise_shape = (robot.window, max(32, len(robot.dimensions)))

    def infer(self, obs: dict[str, Any], *, noise: np.ndarray) -> dict[str, np.ndarray]:
        """`noise` may have a first axis of draws."""
        robot, weights, draws = self._robot, self.weights, noise.shape[:-2]
        state = np.concatenate([obs[part.key] for part in robot.state])
        context = _context(weights, glimpse([obs[camera.key] for camera in robot.cameras]), state)
        terms = noise[..., :TERMS, : len(robot.dimensions)].reshape(*draws, -1)
        context = np.broadcast_to(context, (*draws, len(context)))
        for step in range(FLOW_STEPS):
            time = np.full((*draws, 1), step / FLOW_STEPS, np.float32)
            terms = terms + (denoise(weights, context, terms, time) - terms) / (FLOW_STEPS - step)
        moves = self._cosines @ (terms.reshape(*draws, TERMS, -1) * weights["spread"])
        return {"actions": robot.standing_still(state, np.zeros(len(robot.dimensions))) + moves}


def _context(weights: Arrays, pixels: np.ndarray, state: np.ndarray) -> np.ndarray:
    seen = (pixels - weights["mean_pixels"]) @ weights["components"]
    felt = (state - weights["mean_state"]) / weights["state_scale"]
    return np.clip(np.concatenate([seen, felt], axis=-1), -5, 5).astype(np.float32)


def trained(recordings: Recordings, held_out: Collection[str], seed: int, cache: Cache, steps: int = STEPS) -> Learned:
    """On all the episodes but `held_out`."""
    key = digest(recordings.dataset.fingerprint, sorted(held_out), files_digest([Path(__file__)]))
    examples = _cached(cache / "demo" / key, "examples", lambda: _examples(recordings, held_out))
    return Learned(
        _cached(cache / "demo" / key, f"{seed}-{steps}", lambda: _train(examples, seed, steps)), recordings.robot
    )


def _cached(cache: Cache, key: str, make: Any) -> Arrays:
    if (stored := cache.get(key)) is None:
        np.savez(buffer := io.BytesIO(), **make())
        cache.put(key, stored := buffer.getvalue())
    return dict(np.load(io.BytesIO(stored), allow_pickle=False))


def _examples(recordings: Recordings, held_out: Collection[str]) -> Arrays:
    robot, wiring, rows = recordings.robot, recordings.wiring, []
    for episode in recordings.dataset.episodes(0, lambda name: name not in held_out, selection_of(wiring)):
        states, actions = wiring.track(episode.numbers)
        at = list(range(0, len(actions), EVERY))
        frames, padded = episode.frames(at), np.pad(actions, ((0, robot.window), (0, 0)), "edge")
        for place, step in enumerate(at):
            moves = padded[step : step + robot.window] - robot.standing_still(states[step], actions[step])
            pixels = glimpse([decode_image(frames[column][place]) for column in wiring.cameras.values()])
            rows.append((pixels, states[step], cosines(robot.window).T @ moves))
    return dict(zip(("pixels", "states", "terms"), map(np.array, zip(*rows, strict=True)), strict=True))


def _train(examples: Arrays, seed: int, steps: int) -> Arrays:
    import jax
    import jax.numpy as jnp
    import optax

    pixels, states, terms = (examples[name] for name in ("pixels", "states", "terms"))
    variances, directions = np.linalg.eigh(np.cov(pixels.T))
    fixed = {
        "mean_pixels": pixels.mean(axis=0),
        "components": directions[:, -SEEN:] / np.sqrt(variances[-SEEN:]),
        "mean_state": states.mean(axis=0),
        "state_scale": states.std(axis=0) + 1e-6,
        "spread": terms[:, :2].std(axis=(0, 1)) + 1e-6,
    }
    contexts, targets = (
        jnp.asarray(_context(fixed, pixels, states)),
        jnp.asarray((terms / fixed["spread"]).reshape(len(terms), -1)),
    )
    random, widths = seeded("learned", seed), (contexts.shape[1] + targets.shape[1] + 1, WIDTH, WIDTH, targets.shape[1])
    weights = {
        f"weight{i}": jnp.asarray(random.normal(0, a**-0.5, (a, b))) for i, (a, b) in enumerate(pairwise(widths))
    }
    weights |= {f"bias{i}": jnp.zeros(width) for i, width in enumerate(widths[1:])}
    optimiser = optax.adamw(optax.warmup_cosine_decay_schedule(0, 2e-3, steps // 20, steps), weight_decay=0.1)

    def loss(weights: Any, key: Any) -> Any:
        keys = jax.random.split(key, 4)
        rows = jax.random.randint(keys[0], (BATCH,), 0, len(targets))
        context = contexts[rows] + 0.4 * jax.random.normal(keys[1], (BATCH, contexts.shape[1]))  # against overfitting
        time, noise = jax.random.uniform(keys[2], (BATCH, 1)), jax.random.normal(keys[3], (BATCH, targets.shape[1]))
        return jnp.square(
            denoise(weights, context, time * targets[rows] + (1 - time) * noise, time, jnp) - targets[rows]
        ).mean()

    def step(carry: Any, key: Any) -> Any:
        updates, moments = optimiser.update(jax.grad(loss)(carry[0], key), carry[1], carry[0])
        return (optax.apply_updates(carry[0], updates), moments), None

    (weights, _), _ = jax.lax.scan(
        step, (weights, optimiser.init(weights)), jax.random.split(jax.random.key(seed), steps)
    )
    return fixed | jax.device_get(weights)
