"""Which verdicts a finding explains, and what a whole run stores."""

import pytest

from benchmarks.faults import fault
from probes.analysis.findings import Cause
from probes.analysis.measures import MEASURES, Key
from probes.checks.diagnosis.causes import CAUSES, PREFLIGHT
from probes.checks.diagnosis.conclusion import conclude
from probes.record import Outcome
from probes.record.figures import Compared
from probes.registration.files import load_registration
from probes.robots.droid import DROID


def found(cause, *about):
    return Cause(cause, "Check it.").found("It is wrong.", about)


REVERSED, UNITS = found("reversed", "joint_3"), found("units", "joint_3")


def outcome(case, verdict="fail", **fields):
    marker = case.partition(".")[0].partition("_")[0].replace("open", "open_loop")
    fields = {"id": case, "policy": "it", "reason": "", "title": "", "claim": ""} | fields
    return Outcome(case=case, markers=[marker], verdict=verdict, blocks=verdict != "pass", **fields)


def rule(measure, verdict="fail"):
    name = f"gate.{measure}"
    return outcome(name, verdict, figures=[name], measure=measure, condition=Key.of(measure).condition)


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
    blind = found("camera_ignored", "wrist")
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
    tests = [outcome("preflight_units.fit", findings=[UNITS]), rule("error")]
    assert concluded(symptoms, tests) == [(cause, ["preflight_units.fit", "gate.error"])]


def test_exchanged_positions_are_not_taken_for_velocities():
    exchanged = found("exchanged", "joint_2", "joint_4")
    tests = [outcome("preflight_actions.velocities")]
    assert concluded([exchanged], tests) == [("exchanged", ["preflight_actions.velocities"])]


@pytest.mark.parametrize(
    ("finding", "measure", "is_explained"),
    [
        (found("units", "joint_3"), "floor", True),
        (found("units", "joint_3"), "other_wrist.effect", True),
        (found("noise", "joint_3"), "floor", True),
        (found("noise", "joint_3"), "other_wrist.effect", False),
        (REVERSED, "floor", False),
        (REVERSED, "lurch", True),
        (REVERSED, "run_error", True),
        (REVERSED, "wrong_instruction.error_change", True),
        (REVERSED, "motion.start", True),
        (found("gripper_stuck", "gripper"), "motion.start", False),
        (found("gripper_stuck", "gripper"), "gripper.opens", True),
        (found("camera_ignored", "exterior"), "camera_swap.effect", True),
        (found("state_ignored", "state"), "frozen", True),
    ],
)
def test_a_causes_record_says_which_measures_it_explains(finding, measure, is_explained):
    assert concluded([finding], [rule(measure)])[0][1] == [f"gate.{measure}"] * is_explained


@pytest.mark.parametrize(("dimensions", "cause"), [(["joint_3"], "reversed"), (["joint_5"], "unknown")])
def test_a_rule_on_outliers_needs_a_finding_about_where_they_are(dimensions, cause):
    far_off = rule("worst_miss")
    far_off.compared = Compared(measure="worst_miss", in_points=True, dimensions=dimensions)
    assert concluded([REVERSED], [far_off])[-1] == (cause, [far_off.case])


def test_outside_the_gate_a_claim_on_an_input_needs_a_finding_about_that_input():
    claim = outcome("scene.other_wrist", figures=["other_wrist.ratio"], condition="other_wrist")
    error = outcome("open_loop.zero_velocity", figures=["baseline.zero_velocity.difference"], measure="zero_velocity")
    assert concluded([UNITS, found("camera_ignored", "wrist")], [claim, error]) == [
        ("units", [error.case]),
        ("camera_ignored", [claim.case]),
    ]


def test_the_records_name_measures_and_tests_that_exist_and_agree_with_each_other():
    groups = load_registration().claims.keys()
    first = {}
    for cause in CAUSES:
        assert cause.measures <= MEASURES.keys()
        assert cause.preflight <= groups
        known = first.setdefault(cause.name, cause)
        assert (cause.check, cause.measures, cause.preflight) == (known.check, known.measures, known.preflight)


def test_dropped_weights_account_for_all_that_follows():
    dropped = [PREFLIGHT.found(f"the checkpoint lacks w{number}") for number in range(20)]
    weights = outcome("preflight_weights.kept", findings=dropped, detail="the checkpoint lacks w0; and 99 more")
    (finding,) = conclude("it", "", [REVERSED], [rule("error"), weights], DROID)
    assert (finding.cause, finding.explains) == ("preflight", ["preflight_weights.kept", "gate.error"])
    assert finding.what == "It fails preflight_weights.kept: the checkpoint lacks w0; and 99 more."


def test_a_failed_check_is_told_from_its_fields_whatever_its_words_are():
    words = "the tokens run out on 'Open it. Check the oven'"
    cut = [PREFLIGHT.found(words, ["prompt"], check="Shorten it.")]
    first, second = conclude("it", "", [REVERSED], [outcome("preflight_prompts.fit", findings=cut)], DROID)
    assert (first.what, first.check) == (f"It fails preflight_prompts.fit: {words}.", "Shorten it.")
    assert (first.policy, first.about, first.proven, second.cause) == ("it", ["prompt"], True, "reversed")


def test_a_users_check_that_gives_only_words_is_a_finding_too():
    (finding,) = conclude("it", "", [], [outcome("sanity_mine.own", detail="the clock runs backwards")], DROID)
    assert (finding.cause, finding.what) == ("sanity", "It fails sanity_mine.own: the clock runs backwards.")


def test_another_policys_tests_are_not_this_ones():
    assert concluded([], [outcome("open_loop.zero_velocity", policy="other")]) == []


TOY = """
from probes.checks.diagnosis.causes import CAUSES, Detectable
from probes.checks.diagnosis.evidence import Symptom


def trembles(evidence, earlier):
    for index in earlier.unnamed(evidence.robot.idle):
        if evidence.draws[..., index].std(axis=1).mean() > 0.01:
            yield Symptom(f"{evidence.clause([index], 'tremble')}.", [index])


CAUSES.append(Detectable("trembles", "Hold it still.", detect=trembles))
"""


def test_a_gate_stores_the_cause_of_its_block_and_a_cause_that_is_added_in_one_place(on_the_arm):
    first = on_the_arm.run("--record", "--episodes", 5, "-k", "finite", seed=1)
    assert (first.status, first.results["findings"]) == (0, [])

    (on_the_arm.folder / "probe_toy.py").write_text(TOY)
    (on_the_arm.folder / "own.toml").write_text("")
    faults = [fault("reversed_motion", dims=[1]), fault("noisy", halves=0.03, dims=[3])]
    options = ["--baseline", first.folder, "--episodes", 5, "-m", "gate", "--registration", "own.toml"]
    run = on_the_arm.run(*options, fault=faults)
    finding, toy = run.results["findings"]
    assert (run.status, finding["cause"], finding["about"], finding["proven"]) == (1, "reversed", ["elbow.pos"], True)
    assert {case for case, verdict in run.verdicts.items() if verdict == "fail"} <= set(finding["explains"])
    assert (toy["cause"], toy["what"], toy["check"]) == ("trembles", "parked.pos trembles.", "Hold it still.")
    assert "parked.pos trembles." in run.output
