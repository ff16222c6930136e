"""`make proof` takes short cuts. They must give the states and the measures of a real gate."""

from collections import Counter
from importlib import import_module
from types import SimpleNamespace

import arm
import numpy as np
import pytest

from benchmarks.evidence.pools import NOT_FINITE, Pool
from benchmarks.evidence.trials import Trials
from benchmarks.faults import fault
from probes.data.states import COURSE


def for_all_draws(_pool, seed, _lost_adapter):
    policy = arm.Policy(seed=seed)
    return SimpleNamespace(
        infer=lambda obs, noise: {"actions": np.array([policy.infer(obs, noise=n)["actions"] for n in noise])}
    )


@pytest.fixture(scope="module")
def pool(arm_study):
    return Pool(arm_study.sample(5), arm_study.registration, for_all_draws)


@pytest.fixture(scope="module")
def healthy(pool):
    return pool.good(0)


def test_a_pool_measures_a_faulty_policy_as_a_study_does(pool, healthy, arm_study):
    given = fault("reversed_motion", dims=[arm.ELBOW], course=(0.2, 0.6))
    columns = pool.columns(pool.predict(for_all_draws(pool, 0, False), given, healthy))
    study = arm_study([], episodes=5, fault=given)
    study.prepare(study.needs_of(pool.rules))
    assert {"jump", "worst_miss.elbow.pos", "other_top.effect"} <= columns.keys()
    for name in columns.keys() - {NOT_FINITE}:
        at = ~np.isnan(study.columns[name])
        assert columns[name][at] == pytest.approx(study.columns[name][at], abs=1e-5), name
    trial = next(Trials(pool.sample, pool.rules, 5).draws())
    assert abs(trial.has_next.sum() - np.isfinite(study.columns["jump"]).sum()) <= 10  # some lie too near an end


def test_trials_pass_another_seed_and_fail_a_fault(pool, healthy):
    old, trials = pool.columns(healthy), Trials(pool.sample, pool.rules, 5)
    seeded = pool.columns(pool.good(1))
    broken = pool.columns(pool.predict(None, fault("inverted", dims=[arm.GRIPPER]), healthy))
    tally = trials.tally([(seeded, old), (broken, old), (broken, old)], 3)
    assert (tally.trials, tally.blocked, tally.failed) == (3, 2, 2)


@pytest.mark.parametrize("count", [20, 40])
def test_a_trial_keeps_the_states_that_a_gate_on_so_many_episodes_has(droid_study, count):
    densest, real = droid_study.sample(10, gate=True), droid_study.sample(count, gate=True)
    kept = Trials(densest, [], count).fixed_states
    shared = kept.keys() & {episode.id for episode in real.episodes}
    assert shared
    for episode in shared:
        steps = {densest.states[index].step for index in kept[episode]}
        assert steps == {state.step for state in real.states if state.episode.id == episode and state.phase != COURSE}


def test_a_trial_on_a_gates_own_sample_keeps_each_state_once(droid_study):
    sample = droid_study.sample(10, gate=True)
    trial = next(Trials(sample, [], 10).draws())
    assert Counter(sample.states[index] for index in trial.at) == Counter(sample.states)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["proof", "bench.choice", "mistakes.runs", "audit", "rig", "tolerance_proof", "experiment", "coverage"]
)
def test_each_proof_finds_what_it_imports(name):
    assert import_module(f"benchmarks.evidence.{name}").__doc__
