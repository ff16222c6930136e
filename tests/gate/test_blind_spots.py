"""Two properties on generated robots and faults. `make blind-spots` tries many more seeds."""

import os
from dataclasses import dataclass, replace
from functools import cached_property

import made_up_robots
import numpy as np
import pytest
from gating import agreed, baseline_of, gated, swept
from made_up_robots import RATE, STATE
from studies import Studies

FIRST, LAST = map(int, os.environ.get("PROBES_SEEDS", "0 3").split())


@dataclass(frozen=True)
class Fault:
    push: np.ndarray  # (steps, dimensions), in the dataset's units
    course: tuple[float, float] = (0, 1)


@dataclass(frozen=True)
class Replay:
    """A policy that knows the demonstrations as they were made, but for an error of its own and its noise."""

    robot: made_up_robots.MadeUp
    horizon: int
    seed: int = 0
    error: float = 0.03  # halves of a range
    noise: float = 0.02
    fault: Fault | None = None
    wrong: object = None  # a change of the actions as they were made
    pauses: tuple[int, ...] = ()  # the steps of each episode's leading pause, which it does not wait through
    executed: int | None = None

    @property
    def noise_shape(self):
        return (self.horizon, 32) if self.noise else None

    def infer(self, obs, *, noise=None):
        episode, step = map(int, obs[STATE][-2:])
        if noise is not None:
            return {"actions": self._chunk(episode, step, noise)}
        if (episode, step) not in self._answered:
            self._answered[episode, step] = self._chunk(episode, step, None)
        return {"actions": self._answered[episode, step]}

    @cached_property
    def _answered(self):
        return {}

    def _chunk(self, episode, step, noise):
        made = self.robot.made[episode]
        start = max(step, self.pauses[episode]) if self.pauses else step
        actions = made[np.minimum(start + np.arange(self.horizon), len(made) - 1)]
        random = np.random.default_rng([self.seed, episode, step])
        off = self.error * np.linspace(*random.normal(size=(2, made.shape[1])), self.horizon)
        if noise is not None:
            off = off + self.noise * noise[:, : made.shape[1]]
        actions = actions + off * np.ptp(self.robot.made[0], axis=0) / 2
        actions = self.robot.convert(self.wrong(actions) if self.wrong else actions)
        if self.fault and self.fault.course[0] <= step / len(made) < self.fault.course[1]:
            actions = actions + self.fault.push
        return actions


def studies_of(robot, folder):
    """Makes the gate's study of a policy, with two draws."""
    studies = Studies(None, robot.write(folder / "data"), folder)
    design = studies.registration.study.model_copy(update={"draws": 2})
    studies.registration = studies.registration.model_copy(update={"study": design})
    episodes = len(robot.made)
    return lambda policy: studies((), episodes=episodes, gate=True, policy=policy, executed=policy.executed)


def drawn_robot(random):
    episodes = int(np.exp(random.uniform(np.log(5), np.log(101))))
    seed, steps = random.integers(1000), random.integers(100, 300)
    robot = [
        lambda: made_up_robots.arm(seed, episodes, steps, joints=random.integers(2, 13)),
        lambda: made_up_robots.so_101(seed, episodes, 450, arms=random.integers(1, 3)),
        lambda: made_up_robots.hand(seed, episodes, steps).spelled("euler"),
    ][random.integers(3)]()
    return robot.with_parked() if random.random() < 0.5 else robot


def drawn_fault(random, robot, horizon, run_steps):
    """Just gross, and as often as not in one dimension, the fewest steps and the shortest stretch."""
    width = len(robot.dimensions)
    dimensions = random.choice(width, random.choice([1, random.integers(1, width + 1)]), replace=False)
    fewest = RATE // 2 if set(dimensions) & set(robot.grippers) else 1
    count = random.choice([fewest, random.integers(fewest, run_steps + 1)])
    first = random.choice([0, run_steps - count, random.integers(run_steps - count + 1)])
    push = np.zeros((horizon, width))
    push[first : first + count, dimensions] = robot.scales[dimensions] * random.choice([-1, 1], len(dimensions))
    stretch = random.choice([0.05, random.uniform(0.05, 1)])
    begins = random.choice([0, 1 - stretch, random.uniform(0, 1 - stretch)])
    return Fault(push, (begins, begins + stretch))


@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_no_gross_fault_gets_through_the_gate_agreement_or_a_sweep(seed, tmp_path):
    random = np.random.default_rng(seed)
    made = drawn_robot(random)
    study = studies_of(made, tmp_path)
    horizon = int(random.choice([16, 30, 50, 100]))
    executed = random.choice([None, horizon, max(RATE // 2, horizon // 2)])
    trusted = Replay(made, horizon, noise=random.choice([0, 0.02]), executed=executed)
    first, sound = study(trusted), study(replace(trusted, seed=1))
    baseline = baseline_of(first)
    run = gated(sound, baseline)
    assert (run.status, agreed(first, study(trusted))) == (0, "pass"), run.blocking

    for _ in range(2):
        fault = drawn_fault(random, first.sample.robot, horizon, first.run_steps)
        struck = f"steps and dimensions {np.argwhere(fault.push)[[0, -1]].tolist()}, course {fault.course}"
        faulty = study(replace(trusted, fault=fault))
        assert gated(faulty, baseline_of(sound)).status != 0, struck
        assert agreed(first, faulty) != "pass", struck
        assert swept(faulty=faulty, sound=sound).ranking.best == "sound", struck


def with_pauses(robot, random):
    """2 to 4 seconds of stillness before each take, with a sensor's noise."""
    pauses = tuple(random.integers(2 * RATE, 4 * RATE, len(robot.made)))
    made = []
    for pause, actions in zip(pauses, robot.made, strict=True):
        still = actions[0] + random.normal(0, 3e-4, (pause, actions.shape[1])) * np.ptp(actions, axis=0)
        made.append(np.vstack([still, actions]))
    return replace(robot, made=made), pauses


def rewritten(robot, random):
    """The same hand in another spelling, other units, origins and places, and with a parked joint."""
    robot = robot.spelled(random.choice(list(made_up_robots.SPELLINGS)))
    robot = robot.in_unit([random.integers(3)], 10 ** random.uniform(-3, 3)).from_origin([random.integers(3)], 50)
    width = len(robot.names)
    robot = robot.in_unit([width - 1], random.choice([100, -1]))
    return robot.in_order([width - 1, *range(3, width - 1), *random.permutation(3)]).with_parked()


def one_reversed(dimension):
    return lambda actions: np.where(np.arange(7) == dimension, 2 * actions[:1] - actions, actions)


@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_the_exit_status_does_not_depend_on_how_the_robot_is_written_down(seed, tmp_path):
    random = np.random.default_rng(seed)
    plain = made_up_robots.hand(seed, episodes=random.integers(5, 9))
    other, pauses = with_pauses(plain, random) if seed % 2 else (plain, ())
    wrong = one_reversed(random.integers(6))
    statuses = []
    for name, robot, skipped in (("plain", plain, ()), ("other", rewritten(other, random), pauses)):
        study, trusted = studies_of(robot, tmp_path / name), Replay(robot, 30, noise=0)
        baseline = baseline_of(study(trusted))
        candidates = (replace(trusted, seed=1, pauses=skipped), replace(trusted, seed=1, wrong=wrong))
        statuses.append([gated(study(candidate), baseline).status for candidate in candidates])
    assert statuses == [[0, 1], [0, 1]]


def test_in_a_leading_pause_a_policy_may_start_and_is_preferred_but_may_not_be_wild(tmp_path):
    robot, pauses = with_pauses(made_up_robots.arm(episodes=5), np.random.default_rng(0))
    study = studies_of(robot, tmp_path)
    waits = study(Replay(robot, 30, noise=0, error=0.028))
    starts = study(Replay(robot, 30, noise=0, seed=1, pauses=pauses))
    assert (gated(starts, baseline_of(waits)).status, swept(waits=waits, starts=starts).ranking.best) == (0, "starts")

    wild = study(Replay(robot, 30, noise=0, fault=Fault(np.full((30, 6), waits.sample.robot.scales), (0, 0.05))))
    assert gated(wild, baseline_of(waits)).blocking >= {"far_off"}
