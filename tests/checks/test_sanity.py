"""The sanity checks: what they find comes as findings, and no name of a camera misleads them."""

import arm
import pytest
from studies import Studies

from benchmarks.faults import fault
from probes.analysis.rules import finds_nothing
from probes.checks import sanity
from probes.conditions import CONDITIONS, condition

# Attributes of a policy's inputs, and words that conditions and measures use.
NAMES = ["robot", "digest", "replace", "observation", "differences", "cameras", "state", "prompt", "self", "values"]


def test_a_camera_may_have_any_name(tmp_path):
    def with_cameras(columns):
        return columns | {f"observation.images.{name}": columns[arm.TOP] for name in NAMES}

    study = Studies(arm.Policy, arm.write(tmp_path / "data", 2, with_cameras), tmp_path / "cache")([], episodes=2)
    assert len(study.sample.robot.cameras) == len(NAMES) + 2
    assert sanity.wrong_changes(study) == []


def test_a_condition_that_changes_another_input_than_it_names_is_found(arm_study):
    @condition("top")
    def shouting(state):
        return state.inputs.replace(prompt="STACK THE CUPS")

    try:
        verdict = finds_nothing(sanity.wrong_changes(arm_study([])))
    finally:
        del CONDITIONS["shouting"]
    assert verdict.detail.startswith("shouting changed prompt at step ")
    assert {(finding.cause, finding.proven) for finding in verdict.findings} == {("sanity", True)}


@pytest.mark.parametrize(
    ("check", "injected", "words"),
    [
        (sanity.not_finite, fault("not_finite", episodes=[3]), "of episode 3"),
        (sanity.identical_draws, fault("frozen"), "the draws give the same actions in 50 of 50 states"),
    ],
)
def test_a_check_gives_strings_that_hold_findings(arm_study, check, injected, words):
    assert check(arm_study()) == []
    problems = check(arm_study(fault=injected))
    assert problems[0].endswith(words)
    assert [finding.what for finding in finds_nothing(problems).findings] == problems
