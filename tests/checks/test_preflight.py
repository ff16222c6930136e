"""Preflight and properties, each on a policy that has the mistake and on one that has not."""

import numpy as np
import pytest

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


@pytest.mark.parametrize(
    ("output", "failing"),
    [
        ("actions", []),
        ("0.2 * actions + np.append(obs['observation/joint_position'], 0)", ["preflight_actions.velocities"]),
        ("np.zeros((15, 8))", ["preflight_output.varies"]),
        ("0.1 * noise", ["preflight_output.varies"]),
    ],
)
def test_outputs_are_judged_from_a_few_states(probes, output, failing):
    run = probes.run("-m", "preflight", "--episodes", 40, output=output)
    assert [case for case, verdict in run.verdicts.items() if verdict == "fail"] == failing
    assert probes.count("infer") <= 40 * 4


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
