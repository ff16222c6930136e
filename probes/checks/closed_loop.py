"""The policy in a Gymnasium environment, run as the robot's client runs it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from probes.analysis.estimates import Estimate
from probes.analysis.measures import EXECUTED
from probes.analysis.proportions import paired_difference, share
from probes.data.states import CLOSED
from probes.policies.protocol import Policy
from probes.predictions.noise import infer_seeded
from probes.registration.schema import Design
from probes.support.errors import BrokenPolicyError, SetupError, users_code
from probes.support.hashing import seeded
from probes.support.progress import progress

LONGEST = 4_500  # steps in a trial: five minutes


@dataclass(frozen=True)
class Trials:
    """For each seed: whether the named task was done from each view, and whether another task was."""

    trained: np.ndarray
    unseen: np.ndarray
    other_task: np.ndarray  # from the trained view
    min_trials: int

    def success(self, view: str) -> Estimate:
        return share(f"closed_loop.success.{view}", getattr(self, view), self.min_trials)

    def unseen_minus_trained(self) -> Estimate:
        return paired_difference("closed_loop.unseen_minus_trained", self.unseen, self.trained, self.min_trials)

    def named_task_share(self) -> Estimate:
        """Of the trials from the trained view in which any task was done."""
        return share("closed_loop.named_task", self.trained[self.trained | self.other_task], self.min_trials)


def run_trials(policy: Policy, environment: Any, count: int, design: Design) -> Trials:
    """Both views get the same seeds and the same noise."""
    outcomes = []
    with progress("Closed-loop trials", count) as advance:
        for seed in seeded(design.seed, "trials").randint(2**31 - 1, size=count).tolist():
            outcomes.append([run_trial(policy, environment, seed, view) for view in ("trained", "unseen")])
            advance(1)
    done = np.array(outcomes)
    return Trials(done[:, 0, 0], done[:, 1, 0], done[:, 0, 1], design.min_units)


def run_trial(policy: Policy, environment: Any, seed: int, view: str) -> tuple[bool, bool]:
    """Whether the named task was done, and whether another was."""
    with users_code(f"The trial with seed {seed} and the {view} view"):
        info = _rollout(policy, environment, seed, view)
    if missing := {"is_success", "other_task_done"} - info.keys():
        raise SetupError(f"The environment's last `info` must say {' and '.join(sorted(missing))}.")
    return bool(info["is_success"]), bool(info["other_task_done"])


def _rollout(policy: Policy, environment: Any, seed: int, view: str) -> dict[str, Any]:
    observation, _ = environment.reset(seed=seed, options={"view": view})
    waiting: list[np.ndarray] = []
    for step in range(LONGEST):
        if not waiting:
            waiting = list(_as_the_client_sends(infer_seeded(policy, observation, "trial", seed, step)))
        observation, _, terminated, truncated, info = environment.step(waiting.pop(0))
        if terminated or truncated:
            return info
    raise SetupError(f"The environment did not end a trial in {LONGEST} steps. Give it a time limit.")


def _as_the_client_sends(chunk: np.ndarray) -> np.ndarray:
    if not np.isfinite(chunk).all():
        raise BrokenPolicyError("The actions are not finite in a closed-loop trial.")
    actions = np.clip(chunk[:EXECUTED], -1, 1)
    actions[:, -1] = actions[:, -1] > CLOSED
    return actions
