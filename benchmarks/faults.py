"""Faults to inject into a working policy. `benchmarks.faults:demo.<fault>` is a `--policy`, as is `replay.<fault>`."""

import os
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.replay import ERROR, REGISTRATION, Replay
from probes import session  # noqa: F401  it registers the demo
from probes.data.sample import Sample, load_sample
from probes.demo.recipe import Recipe, load_policy
from probes.support.cache import Cache
from probes.support.hashing import digest, seeded

EXTERIOR, WRIST = "observation/exterior_image_1_left", "observation/wrist_image_left"
JOINTS, GRIPPER = "observation/joint_position", "observation/gripper_position"
DATASET_VARIABLE = "PROOF_DATASET"

Obs = dict[str, Any]
Act = Callable[[Obs], np.ndarray]  # the working policy, under the noise of this call
Fault = Callable[[Act, Obs, np.ndarray], np.ndarray]


@cache
def sample() -> Sample:
    return load_sample(os.environ[DATASET_VARIABLE], 100, REGISTRATION, Cache.at())


@cache
def _starts() -> set[tuple[float, ...]]:
    return {state.inputs.joints for state in sample().states if state.phase == "start"}


@cache
def _second_views() -> set[str]:
    return {state.views["exterior_2"].digest for state in sample().states if "exterior_2" in state.views}


def _one_in(count: int, obs: Obs) -> bool:
    return int(digest(obs[JOINTS]), 16) % count == 0


def before(change: Callable[[Obs], Obs]) -> Fault:
    return lambda act, obs, _: act(obs | change(obs))


def after(change: Callable[[np.ndarray, Obs], np.ndarray]) -> Fault:
    return lambda act, obs, _: change(act(obs), obs)


def velocities(change: Callable[[np.ndarray, Obs], np.ndarray]) -> Fault:
    return after(lambda actions, obs: np.column_stack([change(actions[:, :7], obs), actions[:, 7]]))


def gripper(change: Callable[[np.ndarray], np.ndarray]) -> Fault:
    return after(lambda actions, _: np.column_stack([actions[:, :7], change(actions[:, 7])]))


def blind(*keys: str) -> Fault:
    return before(lambda obs: {key: np.zeros_like(obs[key]) for key in keys})


FAULTS: dict[str, Fault] = {
    "none": lambda act, obs, _: act(obs),
    "wrong_statistics": velocities(lambda v, _: 1.4 * v + [0.05, -0.1, 0.05, 0.1, -0.05, 0.05, -0.1]),
    "positions": velocities(lambda v, obs: obs[JOINTS] + 0.2 * v),
    "frozen_at_start": velocities(lambda v, obs: v * (0.05 if tuple(obs[JOINTS].tolist()) in _starts() else 1)),
    "gripper_stuck_open": gripper(np.zeros_like),
    "gripper_stuck_closed": gripper(np.ones_like),
    "gripper_inverted": gripper(lambda g: 1 - g),
    "blind_to_exterior": blind(EXTERIOR),
    "blind_to_wrist": blind(WRIST),
    "blind_to_state": before(lambda _: {JOINTS: np.array([0, 0.1, 0, -2.1, 0, 2.3, 0.1]), GRIPPER: np.zeros(1)}),
    "deaf": before(lambda _: {"prompt": ""}),
    "tied_to_one_view": before(
        lambda obs: {EXTERIOR: obs[EXTERIOR][:, ::-1]} if digest(obs[EXTERIOR]) in _second_views() else {}
    ),
    "too_noisy": lambda act, obs, noise: act(obs) + 0.1 * noise[:, 8:16],
    "nan_in_1_of_50": after(lambda actions, obs: actions * (np.nan if _one_in(50, obs) else 1)),
    "reversed_in_1_of_5": velocities(lambda v, obs: -v if _one_in(5, obs) else v),
    # No rule was written with any of these in mind.
    "cameras_exchanged": before(lambda obs: {EXTERIOR: obs[WRIST], WRIST: obs[EXTERIOR]}),
    "bgr_images": before(lambda obs: {key: obs[key][..., ::-1] for key in (EXTERIOR, WRIST)}),
    "wrist_upside_down": before(lambda obs: {WRIST: obs[WRIST][::-1, ::-1]}),
    "state_in_degrees": before(lambda obs: {JOINTS: np.degrees(obs[JOINTS])}),
    "joints_5_and_7_exchanged": velocities(lambda v, _: v[:, [0, 1, 2, 3, 6, 5, 4]]),
    "joint_3_reversed": velocities(lambda v, _: v * [1, 1, -1, 1, 1, 1, 1]),
    "joint_7_dead": velocities(lambda v, _: v * [1, 1, 1, 1, 1, 1, 0]),
    "half_speed": velocities(lambda v, _: v / 2),
    "double_speed": velocities(lambda v, _: v * 2),
    "jitter": velocities(lambda v, _: v + 0.12 * (-1) ** np.arange(15)[:, None]),
    "chunk_backwards": after(lambda actions, _: actions[::-1]),
    "first_action_repeated": after(lambda actions, _: actions[[0] * 15]),
    "gripper_half_closes": gripper(lambda g: 0.45 * g),
    "gripper_8_steps_late": gripper(lambda g: g[np.maximum(np.arange(15) - 8, 0)]),
}
NAMES = [*FAULTS, "lost_adapter", "ignores_the_noise"]


class Faulty:
    def __init__(self, make: Callable[[bool], Any], fault: str) -> None:
        self._policy, self._fault = make(fault == "lost_adapter"), fault
        self._own_noise = seeded("own noise")

    def infer(self, obs: Obs, *, noise: np.ndarray) -> dict[str, np.ndarray]:
        if self._fault == "ignores_the_noise":
            noise = self._own_noise.standard_normal(noise.shape)
        fault = FAULTS.get(self._fault, FAULTS["none"])
        return {"actions": fault(lambda seen: self._policy.infer(seen, noise=noise)["actions"], obs, noise)}


def _demo(lost_adapter: bool) -> Any:
    policy = load_policy(Recipe(), Cache.at())
    if lost_adapter:  # as if a rank-4 part of one layer had been kept apart, and not loaded
        weight = np.asarray(policy.params["encoder.1.weight"])
        left, sizes, right = np.linalg.svd(weight)
        return type(policy)(policy.params | {"encoder.1.weight": weight - (left[:, :4] * sizes[:4]) @ right[:4]})
    return policy


def _replay(lost_adapter: bool, seed: int = 1) -> Replay:
    """Without its adapter, it has the errors of a model that was never fine-tuned."""
    return Replay(sample(), seed, ERROR * (2 if lost_adapter else 1))


demo = SimpleNamespace(baseline=partial(_demo, False), **{name: partial(Faulty, _demo, name) for name in NAMES})
# The baseline has other errors than the policy that the faults are put into.
replay = SimpleNamespace(baseline=partial(_replay, False, 0), **{n: partial(Faulty, _replay, n) for n in NAMES})
