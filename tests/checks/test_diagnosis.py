"""The diagnosis of a policy whose fault is known by construction."""

import arm
import numpy as np
import pytest
from arm import ELBOW, GRIPPER, JOINTS, MOVING, PARKED, SHOULDER, WRIST

from benchmarks.faults import fault
from probes.checks.diagnosis import diagnose_sweep, examine
from probes.record import Ranked, Results
from probes.record.measurements import policy_record

CAMERAS = ["other_top", "other_side"]
NEGATED = fault("negated", dims=[ELBOW])
SHIFTED = fault("offset", by=4, dims=[ELBOW])
TWICE_AS_FAR = fault("speed", times=2, dims=[SHOULDER])
PROVEN = {"units", "exchanged", "reversed", "gripper_inverted", "backwards"}

FAULTS = [
    ("reversed", [ELBOW], fault("reversed_motion", dims=[ELBOW])),
    ("reversed", [ELBOW], NEGATED),
    ("dead", [WRIST], fault("frozen", dims=[WRIST])),
    ("dead", [WRIST], fault("constant", value=0, dims=[WRIST])),
    ("offset", [ELBOW], SHIFTED),
    ("scaled", [SHOULDER], TWICE_AS_FAR),
    ("scaled", [GRIPPER], fault("scaled", times=0.5, about=100, dims=[GRIPPER])),
    ("exchanged", [ELBOW, WRIST], fault("exchanged", among=[ELBOW, WRIST])),
    ("exchanged", JOINTS, fault("exchanged", among=JOINTS)),
    ("statistics", JOINTS, fault("scaled", times=1.6, dims=JOINTS)),
    ("units", JOINTS, fault("scaled", times=1 / 57, dims=JOINTS)),
    ("barely_moves", JOINTS, fault("speed", times=0.1, dims=JOINTS)),
    ("not_idle", [PARKED], fault("offset", by=30, dims=[PARKED])),
    ("gripper_inverted", [GRIPPER], fault("inverted", dims=[GRIPPER])),
    ("gripper_stuck", [GRIPPER], fault("constant", value=100, dims=[GRIPPER])),
    ("gripper_flickers", [GRIPPER], fault("flickering", often=0.12, dims=[GRIPPER])),
    ("gripper_late", [GRIPPER], fault("late", delay=8, dims=[GRIPPER])),
    ("gripper_early", [GRIPPER], fault("late", delay=-8, dims=[GRIPPER])),
    ("lag", MOVING, fault("late", delay=6)),
    ("backwards", MOVING, fault("backwards")),
    ("unrelated", range(5), fault("unrelated", dims=JOINTS)),
    ("frozen", JOINTS, fault("frozen", dims=JOINTS, at=[27])),
    ("noise", MOVING, fault("noisy", halves=1, dims=MOVING)),
]


@pytest.fixture(scope="module")
def baseline(arm_study):
    return policy_record(arm_study(CAMERAS, seed=1))


def causes(findings):
    return [finding.cause for finding in findings]


@pytest.mark.parametrize(("cause", "dimensions", "injected"), FAULTS, ids=[each[0] for each in FAULTS])
def test_one_fault_is_one_short_finding_with_or_without_a_baseline(arm_study, baseline, cause, dimensions, injected):
    study = arm_study(fault=injected)
    for against in (None, baseline):
        (finding,) = examine(study, against)
        assert (finding.cause, set(finding.about)) == (cause, {arm.NAMES[index] for index in dimensions})
        assert (finding.policy, finding.proven) == ("it", cause in PROVEN)
        assert len(finding.what) <= 130
        assert finding.nature == ("fault" if finding.proven else "symptom")
        assert finding.likely[:1] == ([] if finding.proven else [cause])


@pytest.mark.parametrize(
    "weakness",
    [
        {"error": 1},
        {"fault": fault("wrong_statistics", times=0.1)},
        {"fault": fault("wrong_statistics", times=0), "error": 0},
        {"fault": [fault("wrong_statistics", times=0.05), fault("noisy", halves=0.5)]},
        {"fault": [fault("speed", times=0.3), fault("late", delay=9)]},
    ],
    ids=["inaccurate", "near the mean", "the mean", "noise about the mean", "slow and late"],
)
def test_a_policy_that_is_only_weak_has_no_proven_fault(arm_study, weakness):
    findings = examine(arm_study(**weakness))
    assert findings
    assert [finding.cause for finding in findings if finding.proven] == []


def test_a_finding_gives_its_evidence_in_the_datas_units(arm_study):
    (finding,) = examine(arm_study(fault=fault("offset", by=-4, dims=[ELBOW]), error=0))
    assert finding.what == "elbow.pos sits off the recording by -4 (25% of the range)."


@pytest.mark.parametrize(("steps", "seconds"), [(6, "0.2"), (9, "0.3"), (12, "0.4")])
def test_a_delay_is_given_at_its_true_length(arm_study, baseline, steps, seconds):
    for delay, dims in ((steps, None), (steps, [GRIPPER]), (-steps, [GRIPPER])):
        study = arm_study(fault=fault("late", delay=delay, dims=dims))
        for against in (None, baseline):
            (finding,) = examine(study, against)
            assert f" about {seconds} s " in finding.what


def test_a_delay_has_its_true_length_in_a_policy_that_foresees_only_the_first_steps(arm_study):
    short_sighted = fault("held", after=8, dims=[GRIPPER])
    on_time = policy_record(arm_study(fault=short_sighted, seed=1))
    (finding,) = examine(arm_study(fault=[short_sighted, fault("late", delay=6, dims=[GRIPPER])]), on_time)
    assert finding.what == "gripper.pos acts about 0.2 s later than in the recording."


def test_a_good_policy_has_no_finding(arm_study, baseline):
    study = arm_study(CAMERAS)
    assert examine(study) == examine(study, baseline) == []


@pytest.mark.parametrize("effect", [0, 0.03], ids=["no effect", "next to none"])
def test_a_camera_that_is_ignored_is_named_once(arm_study, baseline, effect):
    study = arm_study(CAMERAS, side=effect)
    for against in (None, baseline):
        (finding,) = examine(study, against)
        assert (finding.cause, finding.about) == ("camera_ignored", ["side"])
        assert "ignores the side camera" in finding.what
    assert examine(study, policy_record(study)) == []


def test_a_camera_that_is_used_weakly_is_a_finding_only_against_a_baseline_that_used_it_more(arm_study, baseline):
    study = arm_study(CAMERAS, side=0.5)
    assert examine(study) == []
    (finding,) = examine(study, baseline)
    assert finding.what.startswith("The policy makes less use of the side camera")


def test_an_effect_that_was_next_to_nothing_cannot_be_lost(arm_study):
    assert examine(arm_study(CAMERAS, side=0), policy_record(arm_study(CAMERAS, side=0.03, seed=1))) == []


def test_the_input_that_lost_most_comes_first_and_hides_the_subtle_faults(droid_study):
    needs = ["other_wrist", "wrong_instruction"]
    before = policy_record(droid_study(needs, bias=0.01))
    after = droid_study(needs, wrist=0.6, early=0, late=0, fault=fault("pushed", halves=0.5, dims=[2]))
    assert causes(examine(after, before)) == ["instruction_ignored", "camera_ignored"]


def test_noise_that_is_no_jitter_shows_only_against_a_baseline(arm_study, baseline):
    study = arm_study(fault=fault(lambda call: call.actions + call.noise[0, 5:10] * arm.SIZES / 5))
    assert (causes(examine(study, baseline)), examine(study)) == (["noise"], [])


def test_a_floor_of_sampling_is_not_compared_with_one_of_replanning(arm_study):
    assert examine(arm_study(noise=0.2, error=0.02), policy_record(arm_study(noise=0, error=0.02, seed=1))) == []


def test_what_the_baseline_has_too_is_left_out(arm_study):
    study = arm_study(fault=[SHIFTED, fault("negated", dims=[WRIST])])
    assert causes(examine(study)) == ["reversed", "offset"]
    assert causes(examine(study, policy_record(arm_study(fault=SHIFTED, seed=1)))) == ["reversed"]


@pytest.mark.parametrize(("cause", "injected"), [("lag", fault("late", delay=6)), ("scaled", TWICE_AS_FAR)])
def test_a_baseline_of_an_earlier_release_serves(arm_study, baseline, cause, injected):
    kept = {name: values for name, values in baseline.measures.items() if name.startswith(("error", "motion"))}
    old = baseline.model_copy(update={"measures": kept | {"floor": baseline.measures["floor"]}, "floor": None})
    assert causes(examine(arm_study(fault=injected), old)) == [cause]
    assert examine(arm_study(), old) == []


@pytest.mark.parametrize(
    "settings",
    [{"needs": ["glance"]}, {"noise": 0}, {"horizon": 1}, {"episodes": 5}],
    ids=["preflight alone", "deterministic", "one step", "five episodes"],
)
def test_it_works_on_whatever_was_predicted(arm_study, settings):
    study = arm_study(fault=NEGATED, **settings)
    asked = study.predictions.asked
    assert [(each.cause, each.about) for each in examine(study)] == [("reversed", ["elbow.pos"])]
    assert study.predictions.asked == asked


@pytest.mark.parametrize("settings", [{"needs": []}, {"episodes": 1}, {"fault": fault("not_finite")}])
def test_nothing_is_read_from_no_predictions_one_episode_or_a_broken_policy(arm_study, settings):
    assert examine(arm_study(**{"fault": fault("negated")} | settings)) == []


def test_a_longer_chunk_is_examined_over_the_baselines_steps(arm_study):
    short = policy_record(arm_study(horizon=10, seed=1))
    assert examine(arm_study(fault=fault("negated", steps=(10, 30))), short) == []


@pytest.mark.parametrize(("times", "cause"), [(0, "dead"), (1e30, "units")])
def test_degenerate_actions_get_a_finding_in_finite_numbers(arm_study, baseline, times, cause):
    study = arm_study(["other_top"], fault=fault("scaled", times=np.float64(times)))
    for against in (None, baseline):
        findings = examine(study, against)
        assert findings[0].cause == cause
        assert not any("nan" in each.what or "inf" in each.what or len(each.what) > 130 for each in findings)


@pytest.mark.parametrize("grip", [True, False], ids=["only grippers", "no gripper"])
def test_a_robot_may_lack_joints_or_grippers_and_cameras(arm_study, monkeypatch, grip):
    study = arm_study(fault=NEGATED)
    robot = study.sample.robot
    dimensions = [d.model_copy(update={"grip": robot.dimensions[4].grip if grip else None}) for d in robot.dimensions]
    other = robot.model_copy(update={"dimensions": dimensions, "cameras": ()})
    monkeypatch.setattr(type(study.sample), "robot", other)
    assert [each.about for each in examine(study)] == [["elbow.pos"]]


def swept(studies, *places):
    results = Results.model_construct(
        policies=[policy_record(study) for study in studies.values()],
        ranking=list(places),
        robot=studies["best"].sample.robot,
        tests=[],
    )
    return diagnose_sweep(results, studies)


def test_in_a_sweep_the_best_is_examined_alone_and_the_blocked_against_it(arm_study):
    faults = {"best": [], "tied": [], "wrong": [fault("negated", dims=[WRIST])], "odd": []}
    studies = {name: arm_study(name=name, fault=[SHIFTED, *own]) for name, own in faults.items()}
    places = [Ranked(policy=name, rank=1, blocked=name in ("wrong", "odd")) for name in studies]
    found = [(each.policy, each.cause) for each in swept(studies, *places)]
    assert found == [("best", "offset"), ("wrong", "reversed"), ("odd", "unknown")]


def test_a_sweep_speaks_of_the_best_one_and_leaves_a_checkpoints_name_alone(arm_study):
    studies = {"best": arm_study(name="best", seed=1), "far": arm_study(name="far", fault=TWICE_AS_FAR)}
    studies["odd"] = arm_study(name="odd")
    far, odd = swept(
        studies,
        Ranked(policy="best", rank=1),
        Ranked(policy="far", rank=2, blocked=True),
        Ranked(policy="odd", rank=3, blocked=True, why="Against runs/the baseline it fails."),
    )
    assert far.what == "shoulder.pos moves 2 times as far as in the best one."
    assert odd.what == "Worse, cause unknown. Against runs/the baseline it fails."


def test_a_sweep_names_an_unsound_checkpoints_fault_even_if_the_best_has_more_error(arm_study):
    studies = {"best": arm_study(name="best", error=4), "wrong": arm_study(name="wrong", fault=FAULTS[0][2])}
    found = swept(studies, Ranked(policy="best", rank=1), Ranked(policy="wrong", rank=2, blocked=True, unsound=True))
    assert [each.cause for each in found if each.policy == "wrong"] == ["reversed"]
