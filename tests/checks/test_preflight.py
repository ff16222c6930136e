"""Preflight and properties, each on a policy that has the mistake and on one that has not."""

import arm
import numpy as np
import pytest

from benchmarks.faults import fault
from probes.analysis.rules import finds_nothing
from probes.checks import preflight, properties
from probes.checks.properties import Example
from probes.policies.protocol import CheckpointFacts
from probes.robots.droid import DROID

POSE = np.array([0.2, 0.15, 0, -2, 0, 2, 0, 0.5])


def ranged(centre, reach):
    centre, reach = centre * np.ones(8), reach * np.ones(8)
    return {"mean": list(centre), "std": list(reach / 2), "q01": list(centre - reach), "q99": list(centre + reach)}


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({}, None),
        ({"actions": None}, "actions are missing"),
        ({"actions": ranged(0, np.array([1, 1, 0, 1, 1, 1, 1, 1]))}, "actions are degenerate for joint 3"),
        ({"actions": ranged(POSE, 1)}, "actions are far from the data for joint 4, joint 6"),
        ({"actions": ranged(0, 57)}, "actions are over 20 times as wide"),
        ({"state": ranged(0, 1)}, "state are far from the data"),
    ],
)
def test_statistics(study_of, changes, problem):
    statistics = {"actions": ranged(0, 1), "state": ranged(POSE, 1)} | changes
    statistics = {key: value for key, value in statistics.items() if value}
    facts = CheckpointFacts(statistics=statistics, statistics_path="", dropped_weights=[], cut_prompts=[])
    found = preflight.bad_statistics(study_of(None, examine=lambda *_: facts), 0.5)
    assert [problem in each for each in found] == ([True] if problem else [])
    assert [(each.cause, each.proven) for each in finds_nothing(found).findings] == [("statistics", True)] * len(found)


def positions_of_the_joints(call):
    return 0.2 * call.actions + np.append(call.state[:7], 0)


def findings_of(study):
    """By the check that found them."""
    found = {}
    for check, limit in ((preflight.positions, 0.5), (preflight.other_units, 0.5), (preflight.constant_output, 0.001)):
        if findings := finds_nothing(check(study, limit)).findings:
            found[check.__name__] = findings
    return found


@pytest.mark.parametrize(
    ("injected", "failing"),
    [
        (None, []),
        (fault(positions_of_the_joints), ["positions"]),
        (fault("constant", value=0), ["constant_output"]),
        (fault("only_noise", halves=0.1), ["constant_output"]),
    ],
)
def test_outputs_are_judged_from_a_few_states(droid_study, injected, failing):
    study = droid_study([], episodes=40, fault=injected)
    assert list(findings_of(study)) == failing
    assert sum(len(chunks.states) for chunks in study.predictions.sets.values()) <= 40


@pytest.mark.parametrize(
    ("injected", "about"),
    [
        (fault("scaled", times=57, dims=arm.JOINTS), arm.NAMES[:3]),
        (fault("wrong_statistics", times=0.01, dims=arm.JOINTS), arm.NAMES[:3]),
        (fault("pushed", halves=2, dims=arm.JOINTS), arm.NAMES[:3]),
        (fault("scaled", times=0.01, dims=[arm.GRIPPER]), ["gripper.pos"]),
        (fault("offset", by=30, dims=[arm.PARKED]), ["parked.pos"]),
        (fault("scaled", times=57, dims=[arm.ELBOW]), None),
        (fault("wrong_statistics", times=0.5), None),
    ],
    ids=["too large", "too small", "shifted", "a gripper", "idle", "one joint of three", "only timid"],
)
def test_other_units_are_found_with_their_dimensions(arm_study, injected, about):
    findings = finds_nothing(preflight.other_units(arm_study([], fault=injected), 0.5)).findings
    assert [(each.cause, each.about, each.proven) for each in findings] == ([("units", about, True)] if about else [])
    assert not any("Check" in each.what for each in findings)


def test_a_released_program_gets_the_strings_that_it_got(arm_study):
    study = arm_study([], fault=fault("relative"), noise=0, error=0)
    problems = preflight.positions(study, 0.5) + preflight.other_units(study, 0.5)
    assert problems[0] == "in 100% of states the actions are nearer zero than the joint positions"
    assert "; ".join(problems).count(". Check the policy's statistics and output transform") == 1


def test_a_run_stores_what_preflight_found_as_fields_and_asks_for_few_predictions(probes):
    run = probes.run("-m", "preflight", "--episodes", 40, fault=fault(positions_of_the_joints))
    assert [case for case, verdict in run.verdicts.items() if verdict == "fail"] == ["preflight_actions.velocities"]
    assert probes.count("infer") <= 40 * 4
    (stored,) = run.tests["preflight_actions.velocities"]["findings"]
    (told,) = run.results["findings"]
    assert told["what"] == f"It fails preflight_actions.velocities: {stored['what']}."
    assert (told["cause"], told["about"]) == ("preflight", [f"joint_{number}" for number in range(1, 8)])
    assert told["check"] == "Check whether it was trained on positions, velocities or deltas."


class Answering:
    def __init__(self, answer):
        self.answer = answer

    def infer(self, obs, *, noise=None):
        return {"actions": np.full((15, 8), self.answer(obs))}


@pytest.mark.parametrize(
    ("answer", "smallest"),
    [
        (lambda obs: 0.0 if obs["observation/wrist_image_left"].any() else np.nan, "Example(wrist='black')"),
        (
            lambda obs: obs["observation/exterior_image_1_left"].reshape(180, 320, 3).mean() / 255,
            "Example(size=(224, 224))",
        ),
        (lambda obs: 10.0 * (obs["observation/gripper_position"][0] > 0.9), "Example(gripper=1.0)"),
        (lambda obs: 0.0 * len(obs["prompt"].encode("ascii")), "Example(text='\\x80')"),
    ],
)
def test_a_failing_property_shrinks_to_an_input_that_can_be_replayed(answer, smallest):
    (found,) = properties.implausible_actions(Answering(answer), 3, 50)
    assert f"probes.properties.{smallest}.actions(policy)" in found
    assert repr(eval(smallest, {"Example": Example})) == smallest


def test_properties_pass_a_sound_policy_and_fail_one_that_is_not_repeatable():
    assert properties.implausible_actions(Answering(lambda obs: 1.0), 3, 50) == []
    assert properties.unrepeatable_actions(Answering(lambda obs: 1.0), DROID, 0.005, 10) == []
    random = np.random.RandomState(0)
    assert properties.unrepeatable_actions(Answering(lambda obs: random.rand()), DROID, 0.005, 10)
