"""Faults to put into a working policy, on any robot. Actions and noise may have a first axis of draws."""

from collections.abc import Callable
from typing import Any

import numpy as np

from probes.data.sample import Sample
from probes.data.states import START
from probes.robots.robot import Kind
from probes.support.hashing import digest, seeded

Obs = dict[str, Any]
Act = Callable[[Obs], np.ndarray]  # the working policy, under the noise of this call
Fault = Callable[[Act, Obs, np.ndarray], np.ndarray]
Change = Callable[[np.ndarray, Obs], np.ndarray]

IN_FEW_STATES = ("nan_in_1_of_50", "frozen_in_1_of_20", "reversed_in_1_of_5")


def before(change: Callable[[Obs], Obs]) -> Fault:
    return lambda act, obs, _: act(obs | change(obs))


def after(change: Change) -> Fault:
    return lambda act, obs, _: change(act(obs), obs)


class Faults:
    def __init__(self, sample: Sample) -> None:
        self._sample, self._robot = sample, sample.robot
        self._scales = self._robot.scales[self._robot.joints]

    def all(self) -> dict[str, Fault]:
        """Those that apply to this robot and its data."""
        return self._of_joints() | self._of_chunks() | self._of_grippers() | self._of_images() | self._of_the_rest()

    def _state(self, obs: Obs) -> np.ndarray:
        return np.concatenate([obs[part.key] for part in self._robot.state])

    def _one_in(self, count: int, obs: Obs) -> bool:
        return int(digest(self._state(obs)), 16) % count == 0

    def _at(self, dimensions: list[int], change: Change) -> Fault:
        def changed(actions: np.ndarray, obs: Obs) -> np.ndarray:
            result = actions.copy()
            result[..., dimensions] = change(actions[..., dimensions], obs)
            return result

        return after(changed)

    def _still(self, obs: Obs) -> np.ndarray:
        return self._robot.standing_still(self._state(obs), np.zeros(len(self._robot.dimensions)))[self._robot.joints]

    def _moves(self, change: Change) -> Fault:
        """A change of the joints' actions, counted from standing still."""
        return self._at(self._robot.joints, lambda a, obs: self._still(obs) + change(a - self._still(obs), obs))

    def _of_joints(self) -> dict[str, Fault]:
        robot, moves, one_in, places = self._robot, self._moves, self._one_in, np.arange(len(self._robot.joints))
        starts = {state.inputs.state for state in self._sample.states if state.phase == START}
        followed = [robot.dimensions[index].follows for index in robot.joints]
        is_rate = robot.dimensions[robot.joints[0]].kind is Kind.RATE
        mean = np.array([robot.dimensions[index].mean for index in robot.joints])
        exchanged = [{4: 6, 6: 4}.get(place, place) for place in places]
        zigzag = 0.2 * self._scales * (-1) ** np.arange(robot.window)[:, None]
        return {
            "wrong_statistics": self._at(
                robot.joints, lambda a, _: mean + 1.4 * (a - mean) + 0.12 * self._scales * (-1) ** places
            ),
            "other_kind": self._at(
                robot.joints, lambda a, o: self._state(o)[followed] + 0.2 * a if is_rate else a - self._still(o)
            ),
            "frozen_at_start": moves(lambda m, obs: m * (0.05 if tuple(self._state(obs).tolist()) in starts else 1)),
            "frozen_in_1_of_20": moves(lambda m, obs: 0 * m if one_in(20, obs) else m),
            "reversed_in_1_of_5": moves(lambda m, obs: -m if one_in(5, obs) else m),
            "joints_5_and_7_exchanged": self._at(robot.joints, lambda a, _: a[..., exchanged]),
            "joint_3_reversed": moves(lambda m, _: np.where(places == 2, -m, m)),
            "joint_7_dead": moves(lambda m, _: np.where(places == 6, 0, m)),
            "half_speed": moves(lambda m, _: m / 2),
            "double_speed": moves(lambda m, _: m * 2),
            "jitter": moves(lambda m, _: m + zigzag),
        }

    def _of_chunks(self) -> dict[str, Fault]:
        steps, scales = self._robot.window, self._robot.scales
        return {
            "too_noisy": lambda act, obs, noise: act(obs) + 0.15 * scales * noise[..., ::-1, -len(scales) :],
            "nan_in_1_of_50": after(lambda actions, obs: actions * (np.nan if self._one_in(50, obs) else 1)),
            "chunk_backwards": after(lambda actions, _: actions[..., ::-1, :]),
            "first_action_repeated": after(lambda actions, _: actions[..., [0] * steps, :]),
        }

    def _of_grippers(self) -> dict[str, Fault]:
        robot, at = self._robot, self._robot.grippers
        ends = [(d.low, d.high) if d.grip.rests_low else (d.high, d.low) for d in (robot.dimensions[i] for i in at)]
        rest, far = np.array(ends).T
        late = np.maximum(np.arange(robot.window) - robot.executed, 0)
        return {
            "gripper_stuck_at_rest": self._at(at, lambda g, _: 0 * g + rest),
            "gripper_stuck_acting": self._at(at, lambda g, _: 0 * g + far),
            "gripper_inverted": self._at(at, lambda g, _: rest + far - g),
            "gripper_goes_half_way": self._at(at, lambda g, _: rest + 0.45 * (g - rest)),
            "gripper_half_a_second_late": self._at(at, lambda g, _: g[..., late, :]),
        }

    def _of_images(self) -> dict[str, Fault]:
        cameras = {camera.name: camera.key for camera in self._robot.cameras}
        first, last = next(iter(cameras.values())), list(cameras.values())[-1]
        found = {f"blind_to_{name}": before(lambda obs, key=key: {key: 0 * obs[key]}) for name, key in cameras.items()}
        found["bgr_images"] = before(lambda obs: {key: obs[key][..., ::-1] for key in cameras.values()})
        found["camera_upside_down"] = before(lambda obs: {last: obs[last][::-1, ::-1]})
        if first != last:
            found["cameras_exchanged"] = before(lambda obs: {first: obs[last], last: obs[first]})
        view = self._robot.views.get("camera_swap")
        if others := {state.views[view].digest for state in self._sample.states if view in state.views}:
            found["tied_to_one_view"] = before(
                lambda obs: {first: obs[first][:, ::-1]} if digest(obs[first]) in others else {}
            )
        return found

    def _of_the_rest(self) -> dict[str, Fault]:
        robot, arm = self._robot, self._robot.state[0].key
        usual = np.median([state.inputs.state for state in self._sample.states], axis=0).astype(np.float32)
        constant = {
            part.key: usual[place] for part, place in zip(robot.state, robot.state_slices.values(), strict=True)
        }
        found = {
            "blind_to_state": before(lambda _: constant),
            "state_in_degrees": before(lambda obs: {arm: np.degrees(obs[arm])}),
        }
        if robot.idle:
            sweep = robot.scales[robot.idle] * np.linspace(0, 1, robot.window)[:, None]
            found["idle_arm_moves"] = self._at(robot.idle, lambda actions, _: actions + sweep)
        if self._sample.pairings["instruction"].donor:
            found |= {"deaf": before(lambda _: {"prompt": ""}), "random_text_embeddings": self._random_words}
        return found

    def _random_words(self, act: Act, obs: Obs, _: np.ndarray) -> np.ndarray:
        """Words mean nothing to it, and yet any other words move it about as much as they should."""
        heard = [episode.instructions[0] for episode in self._sample.episodes if episode.instructions]
        taken_for = heard[int(digest(obs["prompt"]), 16) % len(heard)]
        push = 0.05 * self._robot.scales * seeded(obs["prompt"]).normal(size=len(self._robot.dimensions))
        return act(obs | {"prompt": f"{taken_for} "}) + push if obs["prompt"] else act(obs)


class Faulty:
    """A policy with a fault, for `probes run`."""

    def __init__(self, policy: Any, fault: Fault) -> None:
        self._policy, self._fault, self.noise_shape = policy, fault, policy.noise_shape

    def infer(self, obs: Obs, *, noise: np.ndarray) -> dict[str, np.ndarray]:
        return {"actions": self._fault(lambda seen: self._policy.infer(seen, noise=noise)["actions"], obs, noise)}
