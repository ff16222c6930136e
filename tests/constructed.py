"""Episodes, and policies on them, whose answers are known by construction.

A frame's colour is (episode, camera, step), and the joints give the episode and the step too, so a policy can tell
exactly which input was changed. `constructed:policy` takes its settings from $CONSTRUCTED, as JSON.
"""

import json
import os
import time
from functools import cache, partial

import numpy as np
from recordings import Recording

from benchmarks.faults import Body, Call, Fault, answer, faults_in
from probes.data.episodes import encode_png
from probes.robots.droid import DROID

HALF_RANGE = DROID.scales
CAMERAS = ("exterior_1", "exterior_2", "wrist", "unseen")
LENGTH = 30
FLOOR = 0.1
EXTERIOR, WRIST = "observation/exterior_image_1_left", "observation/wrist_image_left"
JOINTS, GRIPPER = list(range(7)), 7
_ENDS = np.array([(dimension.low, dimension.high, dimension.mean) for dimension in DROID.dimensions]).T
BODY = Body(*_ENDS, HALF_RANGE, (EXTERIOR, WRIST))


@cache
def recorded(episode, length=LENGTH):
    steps = np.arange(length)
    velocities = 0.4 * np.sin(episode + steps[:, None] / 3 + np.arange(7))
    return np.column_stack([velocities, (steps >= 10) & (steps < 20)]).astype(np.float32)


def episodes(count, cameras=CAMERAS, annotated=True, length=LENGTH, labs=4, wording="task {}"):
    def episode(index):
        def frames(steps):
            colours = {name: [(index, CAMERAS.index(name), step) for step in steps] for name in cameras}
            return {name: [encode_png(np.full((4, 6, 3), c, np.uint8)) for c in each] for name, each in colours.items()}

        lab, success = f"LAB{index % labs}", index % 10 != 9
        joints = [[index / 100, step / 100, 0, -2, 0, 2, 0] for step in range(length)]
        return Recording(
            id=f"{lab}/{'success' if success else 'failure'}/2023-01-01/10:{index:03}/trajectory.h5",
            lab=lab,
            success=success,
            instructions=(wording.format(index), f"please do task {index}") if annotated else (),
            joints=np.array(joints, np.float32),
            gripper=recorded(index, length)[:, 7].copy(),
            actions=recorded(index, length).copy(),
            frames=frames,
        )

    return [episode(index) for index in range(count)]


@cache
def _opened(path):
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)


def as_json(settings):
    """A policy's settings, with any faults among them, as $CONSTRUCTED holds them."""
    return json.dumps(settings, default=lambda each: each.as_json() if isinstance(each, Fault) else each.tolist())


def log(event):
    if path := os.environ.get("CONSTRUCTED_LOG"):
        os.write(_opened(path), f"{event}\n".encode())


class Policy:
    """The recorded actions and noise, shifted by so many floors for each input that is not the state's own.

    `fault` is one fault of benchmarks/faults.py, or a list.
    """

    def __init__(self, fault=None, **settings):
        self.faults = faults_in(fault)
        ratios = {"swap": 0.15, "unseen": 0.5, "exterior": 2, "wrist": 2, "early": 3, "late": 1.5, "feasible": 5}
        self.is_set = ratios | {"paraphrase": 0.1, "spread": 0, "floor": FLOOR, "horizon": 15} | settings
        self.noise_shape = None if settings.get("takes_no_noise") else (self.is_set["horizon"], 32)
        log("load")

    def ratio(self, obs, episode, step):
        exterior, wrist = obs[EXTERIOR][0, 0], obs[WRIST][0, 0]
        prompt = obs["prompt"]
        changed = {
            "exterior": exterior[0] != episode and wrist[0] == episode,
            "wrist": wrist[0] != episode and exterior[0] == episode,
            "swap": exterior[1] == 1,
            "unseen": exterior[1] == 3,
            "paraphrase": prompt.startswith("please"),
            "feasible": prompt.startswith("undo"),
            "early" if step < 15 else "late": prompt.startswith("task") and prompt != f"task {episode}",
        }
        uneven = 1 + self.is_set["spread"] * np.sin(7 * episode)
        return uneven * sum(self.is_set[name] for name, is_changed in changed.items() if is_changed)

    def infer(self, obs, *, noise=None):
        log("infer")
        is_set = self.is_set
        if "seconds" in is_set:
            time.sleep(is_set["seconds"])
        if is_set.get("own_noise"):
            noise = np.random.default_rng().normal(size=(is_set["horizon"], 32))
        state = np.concatenate([obs["observation/joint_position"], obs["observation/gripper_position"]])
        still = np.array([0, 0, 0, 0, 0, 0, 0, state[-1]])
        call = Call(partial(self._act, noise), obs, noise, BODY, state, still, *_episode_and_step(obs), LENGTH)
        return {"actions": answer(call, self.faults)}

    def _act(self, noise, obs):
        is_set, (episode, step) = self.is_set, _episode_and_step(obs)
        noise = 0 if noise is None else noise[:, :8]
        shift = FLOOR * self.ratio(obs, episode, step) + is_set["floor"] / 2**0.5 * noise + is_set.get("bias", 0)
        return recorded(episode, 60)[step : step + is_set["horizon"]] + HALF_RANGE * shift


def _episode_and_step(obs):
    episode, step = obs["observation/joint_position"][:2].tolist()
    return round(100 * episode), round(100 * step)


def policy():
    return Policy(**json.loads(os.environ.get("CONSTRUCTED", "{}")))


def unnamed():
    return policy()


def view_bound():
    return Policy(swap=3)


policy.fingerprint = os.environ.get("CONSTRUCTED", "{}")
view_bound.fingerprint = "1"


class Environment:
    """A trial lasts 12 steps. The last action says what was done: the named task, the other, or neither."""

    def reset(self, *, seed, options):
        self.actions, self.observation = [], {"luck": np.random.RandomState(seed).uniform(), "view": options["view"]}
        return self.observation, {}

    def step(self, action):
        self.actions.append(action)
        done = {"is_success": action[0] > 0.5, "other_task_done": action[0] < -0.5}
        return self.observation, 0, False, len(self.actions) == 12, done

    def close(self):
        pass


class Actor:
    """Succeeds in a set share of `Environment`'s trials from each view, and does the other task in another share."""

    def __init__(self):
        self.shares = {"other": 0} | json.loads(os.environ["CONSTRUCTED"])

    def infer(self, obs, *, noise=None):
        done = int(obs["luck"] < self.shares[obs["view"]]) - int(obs["luck"] > 1 - self.shares["other"])
        return {"actions": np.full((15, 8), done)}
