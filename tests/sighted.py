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
    """It gives the recorded actions, moved by one `yardstick` when its reader finds a dose of `tolerates`.

    If it `follows`, its targets move with the joints' readings. It makes the share `gain` of every move.
    """

    def __init__(self, scales, yardstick, reads="shift", tolerates=0.03, spread=SPREAD, history=1, **settings):
        self._scales, self._slope, self._reads = np.array(scales), yardstick / tolerates, reads
        self._spread, self.history = spread, history
        self._settings = {"region": None, "follows": True, "gain": 1} | settings
        self.noise_shape = (30, 32)

    def infer(self, obs, *, noise):
        oldest = {key: value[0] if self.history > 1 and key != "prompt" else value for key, value in obs.items()}
        dose = READERS[self._reads](oldest[TOP].astype(np.float32), *oldest[STATE][-2:].round())
        if region := self._settings["region"]:
            dose = oldest[SIDE][region].mean() / 255 - 0.5
        state = obs[STATE][-1] if self.history > 1 else obs[STATE]
        episode, step = map(int, state[-2:].round())
        recorded = arm.recorded(episode)
        usual = recorded[max(step - arm.LAG, 0)]
        move = recorded[step : step + 30] - usual + self._scales * self._slope * dose
        start = state[:5] if self._settings["follows"] else usual
        return {"actions": start + self._settings["gain"] * move + self._scales * self._spread * noise[:, :5]}


def policy():
    return Policy(**{"scales": arm.SIZES, "yardstick": 0.1} | json.loads(os.environ.get("CONSTRUCTED", "{}")))
