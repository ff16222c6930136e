"""A robot with textured images, and policies whose tolerances are known by construction.

`sighted:policy` takes its settings from $CONSTRUCTED, as JSON.
"""

import json
import os

import arm
import numpy as np
from arm import SIDE, STATE, TOP

HEIGHT, WIDTH, SPREAD = 32, 48, 0.1
_X = np.arange(WIDTH) - (WIDTH - 1) / 2
_WAVE = 24  # pixels


def _textured(columns):
    """Red is a ramp from left to right, and blue a wave. Green tells the step. The side camera sees static."""
    episode, steps = int(columns[STATE][0, -2]), np.arange(len(columns[STATE]))
    top = np.zeros((len(steps), HEIGHT, WIDTH, 3))
    top[..., 0], top[..., 2] = 100 + episode + 4 * _X, 120 + 100 * np.cos(2 * np.pi * _X / _WAVE)
    top[..., 1] = 140 + steps[:, None, None]
    side = np.random.RandomState(episode).randint(256, size=top.shape)
    return columns | {TOP: top.round().astype(np.uint8), SIDE: side.astype(np.uint8)}


def write(folder, episodes):
    return arm.write(folder, episodes, _textured)


def _slopes(image):
    red = image[10:22, 18:30, 0]
    return (red[:, -1] - red[:, 0]).mean() / 11, (red[-1] - red[0]).mean() / 11


def _blur(image):
    wave = abs((image[:, 12:36, 2] * np.exp(2j * np.pi * _X[12:36] / _WAVE)).mean()) / 50
    return np.sqrt(max(-2 * np.log(max(wave, 1e-9)), 0)) * _WAVE / (2 * np.pi) / WIDTH


# Each reads the dose of one disturbance back from the top image, the episode and the step.
READERS = {
    "shift": lambda image, episode, step: (image[14:18, 22:26, 0].mean() - 100 - episode) / 4 / WIDTH,
    "rotation": lambda image, episode, step: np.degrees(np.arctan2(*_slopes(image)[::-1])) + 90 * (not image.any()),
    "zoom": lambda image, episode, step: max(slope := max(_slopes(image)[0] / 4, 0.1), 1 / slope) - 1,
    "brightness": lambda image, episode, step: 1 - image[..., 1].mean() / (140 + step),
    "white_balance": lambda image, episode, step: image[..., 0].mean() / (100 + episode) - 1,
    "blur": lambda image, episode, step: _blur(image),
    "cover": lambda image, episode, step: (image[..., 1] <= 128).mean(),
    "delay": lambda image, episode, step: (140 + step - image[..., 1].mean()) / 30,
}


class Policy:
    """Its actions move by one floor when its reader finds a dose of `tolerates`. They follow the state."""

    def __init__(self, scales, reads="shift", tolerates=0.03, spread=SPREAD, region=None, history=1, follows=True):
        self._scales, self._reads, self._tolerates, self._region = np.array(scales), reads, tolerates, region
        self._spread, self._follows, self.history = spread, follows, history
        self.noise_shape = (30, 32)

    def infer(self, obs, *, noise):
        oldest = {key: value[0] if self.history > 1 and key != "prompt" else value for key, value in obs.items()}
        episode, step = oldest[STATE][-2:].round()
        dose = READERS[self._reads](oldest[TOP].astype(np.float32), episode, step)
        if self._region:
            dose = oldest[SIDE][self._region].mean()
        off = 2**0.5 * SPREAD * dose / self._tolerates + self._spread * noise[:, :5]
        return {"actions": self._follows * oldest[STATE][:5] + self._scales * off}


def policy():
    return Policy(**{"scales": arm.SIZES} | json.loads(os.environ.get("CONSTRUCTED", "{}")))
