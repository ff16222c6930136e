"""The policy in a Gymnasium environment, run as the robot's client runs it."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from probes.analysis.estimates import Estimate
from probes.analysis.proportions import paired_difference, share
from probes.data.inputs import Observation, with_history
from probes.policies.protocol import Policy, history
from probes.predictions.noise import infer_seeded
from probes.registration.schema import Design
from probes.robots import presets
from probes.robots.robot import Robot
from probes.support.errors import BrokenPolicyError, NotApplicableError, SetupError, users_code
from probes.support.hashing import seeded
from probes.support.progress import progress

LONGEST = 300  # seconds in a trial
_LEAST_TRIALS = 10  # for a verdict


@dataclass(frozen=True)
class Trials:
    """For each seed: whether the named task was done from each view, and whether another task was."""

    trained: np.ndarray
    unseen: np.ndarray | None  # None if the environment has one view
    other_task: np.ndarray | None  # from the trained view; None if the environment does not say
    min_trials: int

    def success(self, view: str) -> Estimate:
        return share(f"closed_loop.success.{view}", self._from(view), self.min_trials)

    def unseen_minus_trained(self) -> Estimate:
        name = "closed_loop.unseen_minus_trained"
        return paired_difference(name, self._from("unseen"), self.trained, self.min_trials)

    def named_task_share(self) -> Estimate:
        """Of the trials from the trained view in which any task was done."""
        if self.other_task is None:
            raise NotApplicableError("the environment's last `info` has no other_task_done")
        return share("closed_loop.named_task", self.trained[self.trained | self.other_task], self.min_trials)

    def _from(self, view: str) -> np.ndarray:
        if (done := getattr(self, view)) is None:
            raise NotApplicableError('the environment shows the same with reset(options={"view": "unseen"})')
        return done


@dataclass(frozen=True)
class Loop:
    policy: Policy
    environment: Any
    robot: Robot = field(default_factory=lambda: presets.default().robot)
    prompt: str = ""  # for an environment whose observations have none

    def trials(self, count: int, design: Design) -> Trials:
        """Both views get the same seeds and the same noise."""
        seeds = seeded(design.seed, "trials").randint(2**31 - 1, size=count).tolist()
        has_two = self._has_another_view(seeds[0])
        trained, unseen = [], []
        with progress("Closed-loop trials", count) as advance:
            for seed in seeds:
                trained.append(self.trial(seed, "trained"))
                if has_two:
                    unseen.append(self.trial(seed, "unseen")[0])
                advance(1)
        done, other = zip(*trained, strict=True)
        other_task = None if None in other else np.array(other)
        return Trials(
            np.array(done), np.array(unseen) if has_two else None, other_task, max(design.min_units, _LEAST_TRIALS)
        )

    def trial(self, seed: int, view: str) -> tuple[bool, bool | None]:
        """Whether the named task was done, and whether another was."""
        with users_code(f"The trial with seed {seed} and the {view} view"):
            info = self._rollout(seed, view)
        if (success := info.get("is_success", info.get("success"))) is None:
            raise SetupError("The environment's last `info` must say is_success, or success.")
        return bool(success), bool(info["other_task_done"]) if "other_task_done" in info else None

    def _has_another_view(self, seed: int) -> bool:
        """An environment that ignores the option would seem to cost the policy nothing."""
        with users_code("The environment's reset"):
            first, second = (self._reset(seed, view) for view in ("trained", "unseen"))
            return any(not np.array_equal(first[key], second[key]) for key in first)

    def _reset(self, seed: int, view: str) -> Observation:
        return self._seen(self.environment.reset(seed=seed, options={"view": view})[0])

    def _seen(self, observation: Observation) -> Observation:
        """A copy, since environments reuse their arrays."""
        return {"prompt": self.prompt} | {
            k: v.copy() if isinstance(v, np.ndarray) else v for k, v in observation.items()
        }

    def _rollout(self, seed: int, view: str) -> dict[str, Any]:
        recent = deque([self._reset(seed, view)] * history(self.policy), history(self.policy))
        waiting: list[np.ndarray] = []
        for step in range(longest := LONGEST * self.robot.window):
            if not waiting:
                chunk = infer_seeded(self.policy, with_history(list(recent)), self.robot, "trial", seed, step)
                waiting = list(self._as_the_client_sends(chunk))
            observation, _, terminated, truncated, info = self.environment.step(waiting.pop(0))
            if terminated or truncated:
                return info
            recent.append(self._seen(observation))
        raise SetupError(f"The environment did not end a trial in {longest} steps. Give it a time limit.")

    def _as_the_client_sends(self, chunk: np.ndarray) -> np.ndarray:
        if not np.isfinite(chunk).all():
            raise BrokenPolicyError(
                "The actions are not finite in a closed-loop trial. Run -m properties to find an input that does it."
            )
        robot, actions = self.robot, chunk[: self.robot.executed]
        if robot.clips_to:
            actions = np.clip(actions, -robot.clips_to, robot.clips_to)
            for turn in robot.turns:
                if turn.upward:
                    actions[:, turn.dimension] = turn.is_done(actions)
        space = getattr(self.environment, "action_space", None)
        if space is None or not hasattr(space, "low"):
            return actions
        return np.clip(actions, space.low, space.high).astype(space.dtype)
