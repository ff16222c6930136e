"""A small PushT policy that reads the state alone. It regresses a chunk, or samples one by flow matching.

Each saved checkpoint is a factory of this module, named `<run>_<step>`.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.evidence.bench.runs import BUILT
from probes.support.hashing import files_digest

HAND, BLOCK = "observation.state", "observation.environment_state"
HORIZON, EXECUTED = 10, 5  # steps
FLOW_STEPS, LAYERS = 6, 4
MOVE = 50  # pixels; the network's unit of a move
_CORNERS = np.array([[-60, 15], [60, 15], [0, 120], [0, 30]])  # of the T, in its own frame

Weights = dict[str, np.ndarray]


def features(states: np.ndarray) -> np.ndarray:
    """(rows, features) from (rows, history, 5): where things are, and how far the hand and the block have moved."""
    hand, block, angle = states[..., :2], states[..., 2:4], states[..., 4:]
    cos, sin = np.cos(angle), np.sin(angle)
    xs = block[..., :1] + cos * _CORNERS[:, 0] - sin * _CORNERS[:, 1]
    ys = block[..., 1:] + sin * _CORNERS[:, 0] + cos * _CORNERS[:, 1]
    places = np.concatenate([hand, xs, ys], axis=-1)
    from_hand = np.concatenate([xs - hand[..., :1], ys - hand[..., 1:]], axis=-1)
    parts = [(places[:, -1] - 256) / 100, from_hand[:, -1] / 80, cos[:, -1], sin[:, -1]]
    parts.append(np.diff(places, axis=1).reshape(len(states), -1) / 15)
    return np.concatenate(parts, axis=-1).astype(np.float32)


def network(weights: Any, inputs: Any, xp: Any = np) -> Any:
    for layer in range(LAYERS):
        inputs = (xp.maximum(inputs, 0) if layer else inputs) @ weights[f"weight{layer}"] + weights[f"bias{layer}"]
    return inputs


class StatePolicy:
    executed = EXECUTED

    def __init__(self, weights: Weights) -> None:
        self.weights, self.history = weights, int(weights["history"])
        self.noise_shape = (HORIZON, 2) if weights["samples"] else None

    def chunks(self, states: np.ndarray, noise: np.ndarray | None) -> np.ndarray:
        """(rows, HORIZON, 2) from states of (rows, history, 5)."""
        context = features(states)
        if noise is None:
            moves = network(self.weights, context)
        else:
            moves = noise.reshape(len(noise), -1).astype(np.float32)
            for step in range(FLOW_STEPS):
                time = np.full((len(moves), 1), step / FLOW_STEPS, np.float32)
                clean = network(self.weights, np.concatenate([context, moves, time], axis=-1))
                moves = moves + (clean - moves) / (FLOW_STEPS - step)
        return np.clip(states[:, -1:, :2] + MOVE * moves.reshape(-1, HORIZON, 2), 0, 512)

    def infer(self, obs: dict[str, Any], *, noise: np.ndarray | None = None) -> dict[str, np.ndarray]:
        return {"actions": self.chunks(self._states([obs]), None if noise is None else noise[None])[0]}

    def infer_batch(self, observations: Sequence[dict[str, Any]], noise: np.ndarray) -> np.ndarray:
        inputs, draws = noise.shape[:2]
        states = self._states(observations)
        if not self.noise_shape:
            return np.repeat(self.chunks(states, None)[:, None], draws, axis=1)
        chunks = self.chunks(np.repeat(states, draws, axis=0), noise.reshape(-1, HORIZON, 2))
        return chunks.reshape(inputs, draws, HORIZON, 2)

    def _states(self, observations: Sequence[dict[str, Any]]) -> np.ndarray:
        states = [np.concatenate([obs[HAND], obs[BLOCK]], axis=-1) for obs in observations]
        return np.reshape(states, (len(observations), self.history, 5))


def file_of(checkpoint: str) -> Path:
    return BUILT / "pusht" / f"{checkpoint}.npz"


def __getattr__(checkpoint: str) -> Callable[[], StatePolicy]:
    if not (file := file_of(checkpoint)).exists():
        raise AttributeError(checkpoint)

    def load() -> StatePolicy:
        return StatePolicy(dict(np.load(file)))

    load.fingerprint, load.executed = files_digest([file, Path(__file__)]), EXECUTED
    return load
