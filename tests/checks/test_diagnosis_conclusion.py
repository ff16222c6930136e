"""Which verdicts a finding accounts for, and what a whole run stores."""

import pytest

from probes.checks.diagnosis import Cause
from probes.checks.diagnosis.conclusion import conclude
from probes.record import Outcome
from probes.robots.droid import DROID

REVERSED = Cause.REVERSED.found("it", "Joint 3 moves the wrong way.", ["joint_3"])
UNITS = Cause.UNITS.found("it", "The joints are too large.", ["joint_3"])


def outcome(case, verdict="fail", figure=None, detail=""):
    marker = case.partition(".")[0]
    marker = "preflight" if marker.startswith("preflight") else marker
    words = {"id": case, "policy": "it", "reason": "", "title": "", "claim": "", "detail": detail}
    figures = [figure] if figure else []
    return Outcome(case=case, markers=[marker], verdict=verdict, blocks=verdict != "pass", figures=figures, **words)


def rule(measure, verdict="fail"):
    return outcome(f"gate.{measure}", verdict, f"gate.{measure}")


def concluded(symptoms, tests, problem=""):
    return [(each.cause, each.explains) for each in conclude("it", problem, symptoms, tests, DROID)]


def test_one_cause_takes_the_rules_that_it_trips_and_no_others():
    tripped = [rule("error"), rule("error.steps_8", "unclassified"), rule("error.joint_3")]
    others = [rule("error.joint_5", "unclassified"), rule("floor", "pass"), rule("gripper.opens")]
    assert concluded([REVERSED], tripped + others) == [
        ("reversed", [test.case for test in tripped]),
        ("unknown", ["gate.gripper.opens"]),
    ]


def test_an_ignored_camera_does_not_account_for_another_one():
    blind = Cause.CAMERA_IGNORED.found("it", "", ["wrist"])
    tests = [rule("error.joint_1"), rule("other_wrist.effect"), rule("other_exterior.effect", "unclassified")]
    assert concluded([blind], tests) == [("camera_ignored", ["gate.error.joint_1", "gate.other_wrist.effect"])]


def test_a_failed_gate_is_worse_and_an_undecided_one_is_not():
    assert concluded([], [rule("error", "unclassified")]) == []
    (finding,) = conclude("it", "", [], [rule("error"), rule("floor", "unclassified")], DROID)
    assert finding.what == "Worse than the baseline, cause unknown: it fails gate.error."


def test_without_a_baseline_losing_to_standing_still_is_worse():
    assert concluded([], [outcome("open_loop.previous_action"), outcome("h2.wrong_instruction")]) == []
    assert concluded([], [outcome("open_loop.zero_velocity")]) == [("unknown", ["open_loop.zero_velocity"])]


def test_a_broken_precondition_is_the_only_finding():
    assert concluded([REVERSED], [rule("error")], "Not finite.") == [("precondition", ["gate.error"])]


@pytest.mark.parametrize(("symptoms", "cause"), [([UNITS], "units"), ([], "units"), ([REVERSED], "reversed")])
def test_a_preflight_test_that_sees_a_symptom_is_not_told_twice(symptoms, cause):
    tests = [outcome("preflight_units.fit"), rule("error")]
    assert concluded(symptoms, tests) == [(cause, ["preflight_units.fit", "gate.error"])]


def test_exchanged_positions_are_not_taken_for_velocities():
    exchanged = Cause.EXCHANGED.found("it", "", ["joint_2", "joint_4"])
    tests = [outcome("preflight_actions.velocities")]
    assert concluded([exchanged], tests) == [("exchanged", ["preflight_actions.velocities"])]


def test_dropped_weights_account_for_all_that_follows():
    tests = [rule("error"), outcome("preflight_weights.kept", detail="12 weights are dropped")]
    (finding,) = conclude("it", "", [REVERSED], tests, DROID)
    assert (finding.cause, finding.explains) == ("preflight", ["preflight_weights.kept", "gate.error"])
    assert "12 weights are dropped" in finding.what


def test_a_gate_stores_the_cause_of_its_block(on_the_arm):
    first = on_the_arm.run("--record", "--episodes", 5, "-k", "finite", seed=1)
    assert (first.status, first.results["findings"]) == (0, [])
    output = "np.where(np.arange(5) == 1, 2 * state - actions, actions)"
    run = on_the_arm.run("--baseline", first.folder, "--episodes", 5, "-m", "gate", output=output)
    (finding,) = run.results["findings"]
    assert (run.status, finding["cause"], finding["about"]) == (1, "reversed", ["elbow.pos"])
    assert {case for case, verdict in run.verdicts.items() if verdict == "fail"} <= set(finding["explains"])
