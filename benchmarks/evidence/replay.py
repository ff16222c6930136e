"""Simulated policies on real episodes: the recorded actions, plus errors of their own.

One seed is one policy. All have errors of the same size, drawn independently. The sizes follow the figures
published for pi05_droid on droid_100: a floor near 0.16, an error near 0.19, and a swap ratio near 0.15.
"""

from functools import cached_property
from typing import Any

import numpy as np

from probes.data.inputs import Inputs
from probes.data.states import State
from probes.robots import presets
from probes.support.hashing import digest, seeded

HALF_RANGE = presets.named("droid").robot.scales
# In halves of the registered range, for a typical state.
NOISE, ERROR, SWAP, WORDS = 0.11, 0.13, 0.023, 0.08
SHARES = np.array([0.35, 0.4, 0.25])  # of the answer that come from the exterior image, the wrist's and the joints


def _smooth(white: np.ndarray) -> np.ndarray:
    """Unit variance, and correlated along the chunk."""
    return 0.8 * white[..., :1, :] + 0.6 * np.roll(white, -1, axis=-2)


class Replay:
    """Each input recalls the state that it was recorded in. An input that it does not know recalls standing still."""

    noise_shape = (15, 32)

    def __init__(self, states: list[State], seed: int, error: float = ERROR) -> None:
        self._states, random = states, seeded("replay", seed)
        episode = np.unique([state.episode.id for state in states], return_inverse=True)[1]

        def uneven(source: np.random.RandomState, spread: float) -> np.ndarray:
            """A factor for each state, half of whose variance its episode shares."""
            shared, own = source.normal(size=(2, len(states)))
            return np.exp(spread * (shared[episode] + own) / 2**0.5)[:, None, None]

        def pattern(size: float, spread: float) -> np.ndarray:
            shared, own = _smooth(random.normal(size=(2, len(states), 15, 8)))
            return size * HALF_RANGE * uneven(random, spread) * (shared[episode] + own) / 2**0.5

        difficulty = uneven(seeded("difficulty"), 0.4)  # the same for every policy
        recorded = np.array([_held(state.recorded, random.randint(-2, 3)) for state in states])
        self._answers = np.concatenate([recorded + difficulty * pattern(error, 0.3), np.zeros((1, 15, 8))])
        self._floors = NOISE * HALF_RANGE * difficulty * uneven(random, 0.3)
        self._swaps, self._words = pattern(SWAP, 0.6), pattern(WORDS, 0.9)

    def _actions(self, recalled: np.ndarray, swapped: np.ndarray, misled: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """For (inputs, 3) states recalled, and (inputs, draws, 15, 8) noise."""
        at = recalled[:, 2]
        centre = np.einsum("k,nkij->nij", SHARES, self._answers[recalled])
        centre += swapped[:, None, None] * self._swaps[at] + misled[:, None, None] * self._words[at]
        return centre[:, None] + self._floors[at, None] * _smooth(noise)

    @cached_property
    def _known(self) -> dict[Any, list[int]]:
        known: dict[Any, list[int]] = {}
        for index, state in enumerate(self._states):
            views = [(0, frame.digest) for frame in state.views.values()]
            for key in (*enumerate(_keys(state.inputs)), *views):
                known.setdefault(key, []).append(index)
        return known

    def infer(self, obs: dict[str, Any], *, noise: np.ndarray) -> dict[str, np.ndarray]:
        pose = (*obs["observation/joint_position"].tolist(), *obs["observation/gripper_position"].tolist())
        keys = (digest(obs["observation/exterior_image_1_left"]), digest(obs["observation/wrist_image_left"]), pose)
        candidates = [self._known.get(key, [-1]) for key in enumerate(keys)]
        own = max(candidates[2], key=lambda index: sum(index in each for each in candidates))
        recalled = [own if own in each else each[0] for each in candidates]
        seen, felt = (self._states[index] for index in recalled[::2])
        swapped = recalled[0] >= 0 and keys[0] != seen.inputs.exterior.digest
        misled = obs["prompt"] not in (felt.episode.instructions or ("",))
        actions = self._actions(
            np.array([recalled]), np.array([swapped]), np.array([misled]), noise.reshape(1, -1, 15, 32)[..., :8]
        )
        return {"actions": actions.reshape(*noise.shape[:-1], 8)}


def _keys(inputs: Inputs) -> tuple[Any, ...]:
    return inputs.exterior.digest, inputs.wrist.digest, (*inputs.joints, inputs.gripper)


def _held(recorded: np.ndarray, delay: int) -> np.ndarray:
    """A chunk a few steps early or late, with its last action held past the episode's end."""
    return recorded[np.clip(np.arange(15) - delay, 0, (~np.isnan(recorded[:, 0])).sum() - 1)]
