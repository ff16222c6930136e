"""A small policy that learns in a second or two, through the pipeline that large ones have.

It normalises its state and its actions by a dataset's statistics, sees its cameras, and predicts a second of actions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.evidence.learned import TERMS, cosines
from benchmarks.evidence.mistakes.takes import ACTION, FOLDER, STATE, Takes
from probes.support.hashing import digest, seeded

_WIDTH, _LAYERS, _SEEN, _BATCH, _FLOW_STEPS = 128, 3, 40, 128, 4
_PEAK_RATE, _WARM_UP = 3e-3, 100

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Recipe:
    seed: int
    steps: int = 2000
    samples: bool = False  # by flow matching; if not, it regresses with an absolute error, as ACT does
    is_relative: bool = False  # it predicts the action less the state, which takes a robot of positions


@dataclass(frozen=True)
class Learner:
    recipe: Recipe
    weights: Arrays
    statistics: Arrays
    cameras: Sequence[str]
    horizon: int
    fed: Callable[[dict[str, Any]], dict[str, Any]] = lambda observation: observation  # the robot's client
    adds_the_state: bool = True  # to relative actions

    @property
    def noise_shape(self) -> tuple[int, int] | None:
        return (TERMS, len(self.statistics["action_mean"])) if self.recipe.samples else None

    def infer(self, obs: dict[str, Any], *, noise: np.ndarray | None = None) -> dict[str, np.ndarray]:
        return {"actions": self.infer_batch([obs], np.array([[noise]]))[0, 0]}

    def infer_batch(self, observations: Sequence[dict[str, Any]], noise: np.ndarray) -> np.ndarray:
        observations = [self.fed(observation) for observation in observations]
        columns = {key: np.stack([each[key] for each in observations]) for key in (STATE, *self.cameras)}
        count, draws = noise.shape[:2]
        context = np.repeat(self.context(columns), draws, axis=0)
        if self.recipe.samples:
            terms = noise.reshape(count * draws, -1)
            for step in range(_FLOW_STEPS):
                time = np.full((len(terms), 1), step / _FLOW_STEPS, np.float32)
                clean = _activations(self.weights, np.hstack([context, time * terms, time]))[-1]
                terms = terms + (clean - terms) / (_FLOW_STEPS - step)
        else:
            terms = np.repeat(_activations(self.weights, context[::draws].astype(float))[-1], draws, axis=0)
        normalised = np.sqrt(self.horizon) * cosines(self.horizon) @ terms.reshape(count, draws, TERMS, -1)
        actions = normalised * self.statistics["action_std"] + self.statistics["action_mean"]
        if self.recipe.is_relative and self.adds_the_state:
            actions += columns[STATE][:, None, None, : actions.shape[-1]]
        return actions

    def context(self, columns: Arrays) -> np.ndarray:
        parts = [(columns[STATE] - self.statistics["state_mean"]) / self.statistics["state_std"]]
        if self.cameras:
            parts.append((_pixels(columns, self.cameras) - self.weights["mean_pixels"]) @ self.weights["components"])
        return np.hstack(parts).clip(-8, 8).astype(np.float32)


def statistics_of(takes: Takes, recipe: Recipe) -> Arrays:
    columns, chunks = _examples(takes, recipe)
    return {
        "state_mean": columns[STATE].mean(axis=0),
        "state_std": columns[STATE].std(axis=0) + 1e-6,
        "action_mean": chunks.mean(axis=(0, 1)),
        "action_std": chunks.std(axis=(0, 1)) + 1e-6,
    }


def trained(takes: Takes, recipe: Recipe) -> Learner:
    """The policy that these episodes give. Its weights are kept."""
    untrained = Learner(recipe, {}, statistics_of(takes, recipe), takes.cameras, round(takes.rate))
    file = FOLDER / "weights" / f"{digest(takes.fingerprint, repr(recipe))}.npz"
    if not file.exists():
        weights = _train(untrained, takes)
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, **weights)  # type: ignore[arg-type]
    return replace(untrained, weights=dict(np.load(file)))


def _examples(takes: Takes, recipe: Recipe) -> tuple[Arrays, np.ndarray]:
    """The inputs and the chunks, at about ten steps a second."""
    horizon, every = round(takes.rate), max(1, int(takes.rate // 10))
    columns = {key: np.concatenate([take[key][::every] for take in takes.takes]) for key in (STATE, *takes.cameras)}
    ahead = []
    for take in takes.takes:
        steps = np.arange(0, len(take[ACTION]), every)[:, None] + np.arange(horizon)
        ahead.append(take[ACTION].take(steps, axis=0, mode="clip"))
    chunks = np.concatenate(ahead)
    if recipe.is_relative:
        chunks = chunks - columns[STATE][:, None, : chunks.shape[-1]]
    return columns, chunks


def _pixels(columns: Arrays, cameras: Sequence[str]) -> np.ndarray:
    """Every camera at half its size, as a row a step."""
    rows = []
    for key in cameras:
        images = columns[key]
        summed = images[:, ::2, ::2].astype(np.float32) + images[:, 1::2, 1::2]
        rows.append(summed.reshape(len(images), -1) / 510)
    return np.hstack(rows)


def _activations(weights: Arrays, inputs: np.ndarray) -> list[np.ndarray]:
    """The input of each layer, and then the output."""
    found = [inputs]
    for layer in range(_LAYERS):
        output = found[-1] @ weights[f"weight{layer}"] + weights[f"bias{layer}"]
        found.append(output if layer == _LAYERS - 1 else np.maximum(output, 0))
    return found


def _encoder(pixels: np.ndarray, random: np.random.Generator) -> Arrays:
    """The leading principal components, found by power iteration, and partly whitened."""
    pixels = pixels[random.permutation(len(pixels))[:1500]]
    centred = pixels - pixels.mean(axis=0)
    basis = random.standard_normal((pixels.shape[1], _SEEN), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    spread = (centred @ basis).std(axis=0) + 1e-3
    components = basis / np.sqrt(spread * spread.mean()) * (np.ptp(pixels) > 0)
    return {"mean_pixels": pixels.mean(axis=0), "components": components}


def _train(untrained: Learner, takes: Takes) -> Arrays:
    """Adam, with a warm-up and a cosine decay. A short run is all warm-up, as is a long one that was stopped early."""
    recipe, statistics, horizon = untrained.recipe, untrained.statistics, untrained.horizon
    random = np.random.default_rng(seeded("learner", recipe.seed).randint(2**31))
    columns, chunks = _examples(takes, recipe)
    encoder = _encoder(_pixels(columns, takes.cameras), random) if takes.cameras else {}
    contexts = replace(untrained, weights=encoder).context(columns)
    terms = cosines(horizon).T @ ((chunks - statistics["action_mean"]) / statistics["action_std"]) / np.sqrt(horizon)
    targets = terms.reshape(len(terms), -1).astype(np.float32)

    inputs = contexts.shape[1] + (targets.shape[1] + 1 if recipe.samples else 0)
    weights = {}
    for layer, shape in enumerate(pairwise([inputs, *[_WIDTH] * (_LAYERS - 1), targets.shape[1]])):
        size = shape[0] ** -0.5 * (0.1 if layer == _LAYERS - 1 else 1)
        weights[f"weight{layer}"] = size * random.standard_normal(shape, np.float32)
        weights[f"bias{layer}"] = np.zeros(shape[1], np.float32)
    moments = {name: np.zeros((2, *values.shape), np.float32) for name, values in weights.items()}

    for step in range(1, recipe.steps + 1):
        rows = random.integers(len(targets), size=_BATCH)
        given, wanted = contexts[rows], targets[rows]
        if recipe.samples:
            time = random.random((_BATCH, 1), np.float32)
            noisy = time * wanted + (1 - time) * random.standard_normal(wanted.shape, np.float32)
            given = np.hstack([given, time * noisy, time])
        *activations, output = _activations(weights, given)
        slope = (output - wanted if recipe.samples else np.sign(output - wanted)) / _BATCH
        rate = (
            _PEAK_RATE * min(step / _WARM_UP, 1) * float(1 + np.cos(np.pi * step / max(recipe.steps, Recipe.steps))) / 2
        )
        for layer in reversed(range(_LAYERS)):
            gradients = {f"weight{layer}": activations[layer].T @ slope, f"bias{layer}": slope.sum(axis=0)}
            if layer:
                slope = slope @ weights[f"weight{layer}"].T * (activations[layer] > 0)
            for name, gradient in gradients.items():
                mean, square = moments[name]
                mean += 0.1 * (gradient + 1e-12 - mean)  # the small terms keep both from denormal numbers
                square += 0.01 * (gradient**2 + 1e-16 - square)
                weights[name] -= rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step) * mean / np.sqrt(square)
    return encoder | weights
