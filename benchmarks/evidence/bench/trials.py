"""Closed-loop trials of an image policy, plain or with one input disturbed, in the simulator itself where it can be."""

from collections import deque
from inspect import signature
from typing import Any

import gymnasium
import numpy as np

from benchmarks.evidence.bench.runs import Run, keep_score, unscored
from probes import open_study
from probes.checks.closed_loop import Loop
from probes.conditions.disturbed import Delay, DisturbedInput, Offset, disturbed_input
from probes.policies.protocol import Policy
from probes.robots.robot import Robot

_FIRST_SEED = 100_000  # beyond those of any demonstration


class Disturbed(gymnasium.Wrapper):
    """For a policy without a history, whose actions are no positions.

    The simulator's `disturb(name, dose, way)` holds from the next reset, and returns False for what it cannot do.
    It may leave out the frames of the steps for which its `is_seen` is false.
    """

    def __init__(self, simulator: Any, found: DisturbedInput, dose: float, way: int) -> None:
        super().__init__(simulator)
        self._found, self._dose, self._way = found, dose, way
        self._is_real = simulator.disturb(found.name, dose, way)
        late = found.steps_back(dose)
        simulator.is_seen = lambda step: step % found.robot.executed in (0, -late % found.robot.executed)
        self._frames: deque[np.ndarray] = deque(maxlen=late + 1)

    def reset(self, **arguments: Any) -> tuple[dict, dict]:
        observation, info = self.env.reset(**arguments)
        self._steps = 0
        self._frames.clear()
        return self._changed(observation), info

    def step(self, action: np.ndarray) -> tuple:
        observation, *rest = self.env.step(action)
        self._steps += 1
        return self._changed(observation), *rest

    def _changed(self, observation: dict) -> dict:
        found, robot = self._found, self._found.robot
        if isinstance(found, Offset):
            state = np.concatenate([observation[part.key] for part in robot.state])
            state[found.number] += self._dose * (-1) ** self._way
            return observation | {part.key: state[robot.state_slices[part.name]] for part in robot.state}
        key = next(camera.key for camera in robot.cameras if camera.name == found.target)
        if isinstance(found, Delay):
            self._frames.append(observation[key])
            return observation | {key: self._frames[0]}
        if self._is_real or self._steps % robot.executed:
            return observation
        return observation | {key: _on_the_image(observation[key], found, self._dose, self._way)}


def _on_the_image(image: np.ndarray, found: DisturbedInput, dose: float, way: int) -> np.ndarray:
    change = found.disturbance.change
    ways = {"way": way} if "way" in signature(change).parameters else {}
    return np.rint(change(image, dose, **ways)).clip(0, 255).astype(np.uint8)


def successes(policy: Policy, simulator: Any, robot: Robot, trials: int, name: str = "", dose: float = 0) -> list[bool]:
    """Each trial's outcome, undisturbed if there is no name. Every policy and dose has the same seeds and noise."""

    def environment(way: int) -> Any:
        if name:
            return Disturbed(simulator, disturbed_input(name, robot), dose, way)
        simulator.disturb("", 0, way)
        simulator.is_seen = lambda step: step % robot.executed == 0
        return simulator

    seeds = range(_FIRST_SEED, _FIRST_SEED + trials)
    return [Loop(policy, environment(way=seed), robot).trial(seed, "trained")[0] for seed in seeds]


def score(run: Run, simulator: Any, trials: int) -> None:
    for step in unscored(run):
        study = open_study(run.checkpoints[step], run.dataset, episodes=5)
        keep_score(run, step, successes(study.predictor.policy, simulator, study.sample.robot, trials))
