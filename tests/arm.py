"""A robot that is not DROID, and a policy for it whose answers are known by construction.

It has joint positions at 30 Hz, two cameras and one task. Its state also tells the episode and the step, and so does
each frame's colour. `arm:policy` takes its settings from $CONSTRUCTED, as JSON.
"""

import json
import os
from functools import cache
from typing import ClassVar

import gymnasium
import numpy as np
from constructed import log

NAMES = ["shoulder.pos", "elbow.pos", "wrist.pos", "parked.pos", "gripper.pos"]
TOP, SIDE, STATE = "observation.images.top", "observation.images.side", "observation.state"
LENGTH, LAG = 90, 3
SIZES = np.array([40, 8, 0.3, 0, 50])  # each in a unit of its own


@cache
def recorded(episode, length=LENGTH + 60):
    steps = np.arange(length)
    actions = [100, -20, 1, 5 + episode % 3, 0] + SIZES * np.sin(
        episode + steps[:, None] / [9, 7, 11, 1, 1] + [0, 2, 4, 0, 0]
    )
    actions[:, 4] = 100 * (abs(steps - 45) > 20)  # high is open
    return actions.astype(np.float32)


def columns(episode, task="stack the cups", length=LENGTH):
    steps, actions = np.arange(length), recorded(episode)[:length]
    state = np.column_stack([actions[np.maximum(steps - LAG, 0)], np.full(length, episode), steps]).astype(np.float32)
    frames = {key: np.zeros((length, 6, 8, 3), np.uint8) for key in (TOP, SIDE)}
    for camera, pixels in enumerate(frames.values()):
        pixels[:] = np.column_stack([np.full(length, episode), np.full(length, camera), steps])[:, None, None]
        pixels[:, 0, 0] = 255  # shows a flip
    return {**frames, STATE: state, "action": actions, "observation.effort": 0 * state, "task": task}


def write(folder, episodes, edit=lambda each: each, **options):
    import lerobot_files

    written = [edit(columns(episode)) for episode in range(episodes)]
    return lerobot_files.write_columns(folder, written, "v3.0", fps=30, names={"action": NAMES}, per_file=20, **options)


class Policy:
    """The recorded actions and noise, shifted by so many tenths of the range for each input that is not its own."""

    def __init__(self, **settings):
        self.is_set = {"top": 3, "side": 2, "words": 3, "noise": 0.07, "error": 0.1, "seed": 0} | settings
        self.noise_shape = (30, 32) if self.is_set["noise"] else None
        self.history = settings.get("history", 1)
        log("load")

    def infer(self, obs, *, noise=None):
        is_set = self.is_set
        obs = eval(is_set.get("input", "obs"), {"np": np, "TOP": TOP, "SIDE": SIDE}, {"obs": obs})
        now = {key: value[-1] if self.history > 1 and key != "prompt" else value for key, value in obs.items()}
        episode, step = now[STATE][-2:].astype(int)
        seen = {"top": now[TOP][-1, -1], "side": now[SIDE][-1, -1]}
        shift = sum(is_set[name] for camera, name in enumerate(seen) if tuple(seen[name][:2]) != (episode, camera))
        shift += is_set["words"] * ("cups" not in obs["prompt"])
        own = np.random.RandomState([is_set["seed"], episode, step]).normal(size=(30, 5))
        off = 0.1 * shift + is_set["error"] * own + (0 if noise is None else is_set["noise"] * noise[:, :5])
        actions, state = recorded(episode)[step : step + 30] + SIZES * off, now[STATE][:5]
        return {"actions": eval(is_set.get("output", "actions"), {"np": np}, locals() | {"TOP": TOP, "STATE": STATE})}


def _factory(number):
    def make():
        settings = json.loads(os.environ.get("CONSTRUCTED", "{}"))
        return Policy(**settings.get("each", [settings] * 9)[number])

    make.fingerprint = os.environ.get("CONSTRUCTED", "{}")
    return make


policy, second, third, fourth = map(_factory, range(4))


class Environment(gymnasium.Env):
    """It knows nothing of views, tasks or prompts. A trial succeeds if every action was inside its action space."""

    action_space = gymnasium.spaces.Box(np.float32([70, -30, 0, 0, 0]), np.float32([120, 0, 2, 9, 100]))
    sent: ClassVar = []

    def reset(self, *, seed=None, options=None):
        self._columns, self._step, self._inside = columns(seed % 5), 0, True
        return self._seen(), {}

    def step(self, action):
        self._step, self._inside = self._step + 1, self._inside and self.action_space.contains(action)
        self.sent.append(action)
        return self._seen(), 0, False, self._step == 20, {"success": self._inside}

    def _seen(self):
        return {key: self._columns[key][self._step] for key in (TOP, SIDE, STATE)}
