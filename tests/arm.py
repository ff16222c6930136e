"""A robot that is not DROID, and a policy for it whose answers are known by construction.

It has joint positions at 30 Hz, two cameras and one task. Its state also tells the episode and the step, and so does
each frame's colour. `arm:policy` takes its settings from $CONSTRUCTED, as JSON.
"""

import json
import os
from functools import cache, partial
from typing import ClassVar

import gymnasium
import numpy as np
from constructed import log

from benchmarks.faults import Body, Call, answer, faults_in

NAMES = ["shoulder.pos", "elbow.pos", "wrist.pos", "parked.pos", "gripper.pos"]
TOP, SIDE, STATE = "observation.images.top", "observation.images.side", "observation.state"
LENGTH, LAG = 90, 3
SIZES = np.array([40, 8, 0.3, 0, 50])  # each in a unit of its own
SHOULDER, ELBOW, WRIST, PARKED, GRIPPER = range(5)
JOINTS, MOVING = [SHOULDER, ELBOW, WRIST], [SHOULDER, ELBOW, WRIST, GRIPPER]
_MIDDLE = np.array([100, -20, 1, 6, 50])
BODY = Body(_MIDDLE - SIZES, _MIDDLE + SIZES, _MIDDLE, np.array([40, 8, 0.3, 8, 50]), (TOP, SIDE))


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


@cache
def _own_error(seed, episode, step, horizon):
    return np.random.RandomState([seed, episode, step]).normal(size=(horizon, 5))


class Policy:
    """The recorded actions and noise, shifted by so many tenths of the range for each input that is not its own.

    `fault` is one fault of benchmarks/faults.py, or a list. With `noise=0` the policy is deterministic.
    """

    def __init__(self, fault=None, **settings):
        usual = {"top": 3, "side": 2, "words": 3, "noise": 0.07, "error": 0.1, "seed": 0, "horizon": 30}
        self.is_set, self.faults = usual | settings, faults_in(fault)
        self.noise_shape = (self.is_set["horizon"], 32) if self.is_set["noise"] else None
        self.history = settings.get("history", 1)
        log("load")

    def infer(self, obs, *, noise=None):
        state = self._now(obs)[STATE]
        episode, step = map(int, state[-2:])
        call = Call(partial(self._act, noise), obs, noise, BODY, state, state[:5], episode, step, LENGTH)
        return {"actions": answer(call, self.faults)}

    def _now(self, obs):
        if self.history == 1:
            return obs
        return {key: value if key == "prompt" else value[-1] for key, value in obs.items()}

    def _act(self, noise, obs):
        is_set, horizon = self.is_set, self.is_set["horizon"]
        now = self._now(obs)
        episode, step = map(int, now[STATE][-2:])
        shift = is_set["words"] * ("cups" not in obs["prompt"])
        for camera, (name, key) in enumerate([("top", TOP), ("side", SIDE)]):
            if now[key][-1, -1, :2].tolist() != [episode, camera]:
                shift += is_set[name]
        own = _own_error(is_set["seed"], episode, step, horizon)
        off = 0.1 * shift + is_set["error"] * own + (0 if noise is None else is_set["noise"] * noise[:, :5])
        return recorded(episode, step + horizon)[step:] + SIZES * off


def _settings(number):
    """Those of one policy: the entry of `each`, where several policies differ."""
    settings = json.loads(os.environ.get("CONSTRUCTED", "{}"))
    each = settings.get("each", [])
    return each[number] if number < len(each) else settings


def _factory(number):
    def make():
        return Policy(**_settings(number))

    make.fingerprint = os.environ.get("CONSTRUCTED", "{}")
    if executed := _settings(number).get("executed"):
        make.executed = executed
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
