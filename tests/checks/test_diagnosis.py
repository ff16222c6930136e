"""The diagnosis of a policy whose fault is known by construction."""

import arm
import pytest

from probes.analysis.study import Study
from probes.checks.diagnosis import diagnose_sweep, examine
from probes.data.sample import load_sample
from probes.policies.protocol import PolicySource
from probes.predictions.predictor import Predictor
from probes.record import Ranked, Results
from probes.record.measurements import policy_record
from probes.registration.files import read_template
from probes.support.cache import Cache

SHOULDER, ELBOW, WRIST, PARKED, GRIPPER = arm.NAMES
JOINTS = [SHOULDER, ELBOW, WRIST]


@pytest.fixture(scope="module")
def studied(arm_dataset, tmp_path_factory):
    cache, template = Cache.at(tmp_path_factory.mktemp("cache")), read_template()
    samples = {}

    def make(needs=("unchanged",), episodes=10, name="it", **settings):
        sample = samples.get(episodes) or load_sample(str(arm_dataset), episodes, template.generic, cache)
        samples[episodes] = sample
        source = PolicySource(name, "own", "", lambda: arm.Policy(**settings), lambda: repr(settings))
        study = Study(Predictor(source, cache), sample, template.for_robot(sample.robot))
        study.prepare(needs)
        return study

    return make


@pytest.fixture(scope="module")
def baseline(studied):
    return policy_record(studied(["other_top", "other_side"], seed=1))


def only(index, changed):
    return f"np.where(np.isin(np.arange(5), {index}), {changed}, actions)"


def late(steps):
    return f"actions[np.clip(np.arange(30) - {steps}, 0, 29)]"


FAULTS = [
    ("reversed", [ELBOW], only(1, "2 * state - actions")),
    ("reversed", [ELBOW], only(1, "-actions")),
    ("dead", [WRIST], only(2, "state")),
    ("dead", [WRIST], only(2, "0")),
    ("offset", [ELBOW], only(1, "actions + 4")),
    ("scaled", [SHOULDER], only(0, "state + 2 * (actions - state)")),
    ("scaled", [GRIPPER], only(4, "50 + actions / 2")),
    ("exchanged", [ELBOW, WRIST], "actions[:, [0, 2, 1, 3, 4]]"),
    ("exchanged", JOINTS, "actions[:, [1, 2, 0, 3, 4]]"),
    ("statistics", JOINTS, only([0, 1, 2], "actions * 1.6")),
    ("units", JOINTS, only([0, 1, 2], "actions / 57")),
    ("barely_moves", JOINTS, only([0, 1, 2], "state + (actions - state) / 10")),
    ("not_idle", [PARKED], only(3, "actions + 30")),
    ("gripper_inverted", [GRIPPER], only(4, "100 - actions")),
    ("gripper_stuck", [GRIPPER], only(4, "100")),
    ("gripper_flickers", [GRIPPER], only(4, "np.where(noise[:, :1] > 1.2, 100 - actions, actions)")),
    ("gripper_late", [GRIPPER], only(4, late(8))),
    ("gripper_early", [GRIPPER], only(4, late(-8))),
    ("lag", [*JOINTS, GRIPPER], late(6)),
    ("backwards", [*JOINTS, GRIPPER], "actions[::-1]"),
    ("unrelated", arm.NAMES, only([0, 1, 2], "state + own[0] * [40, 8, 0.3, 0, 0] * np.linspace(0, 1, 30)[:, None]")),
    ("frozen", JOINTS, only([0, 1, 2], "state if step == 27 else actions")),
    ("noise", [*JOINTS, GRIPPER], "actions + noise[:, 5:10] * [40, 8, 0.3, 0, 50]"),
]


@pytest.mark.parametrize(("cause", "about", "output"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_one_fault_is_one_short_finding_with_or_without_a_baseline(studied, baseline, cause, about, output):
    study = studied(output=output)
    for against in (None, baseline):
        (finding,) = examine(study, against)
        assert (finding.cause, sorted(finding.about)) == (cause, sorted(about))
        assert len(finding.what + finding.check) < 190


def test_a_finding_gives_its_evidence_in_the_datas_units(studied):
    (finding,) = examine(studied(output=only(1, "actions - 4"), error=0))
    assert finding.what == "elbow.pos sits off the recording by -4 (25% of the range)."


@pytest.mark.parametrize(("steps", "seconds"), [(6, "0.2"), (9, "0.3"), (12, "0.4")])
def test_a_delay_is_given_at_its_true_length(studied, baseline, steps, seconds):
    for output in (late(steps), only(4, late(steps)), only(4, late(-steps))):
        for against in (None, baseline):
            (finding,) = examine(studied(output=output), against)
            assert f" about {seconds} s " in finding.what


def test_a_delay_has_its_true_length_in_a_policy_that_foresees_only_the_first_steps(studied):
    on_time, delayed = (only(4, f"actions[np.clip(np.arange(30) - {steps}, 0, 8)]") for steps in (0, 6))
    (finding,) = examine(studied(output=delayed), policy_record(studied(output=on_time, seed=1)))
    assert finding.what == "gripper.pos acts about 0.2 s later than in the recording."


def test_a_good_policy_has_no_finding(studied, baseline):
    study = studied(["other_top", "other_side"])
    assert examine(study) == examine(study, baseline) == []


def test_a_camera_that_is_ignored_is_named(studied, baseline):
    study = studied(["other_top", "other_side"], side=0)
    for against in (None, baseline):
        assert [(each.cause, each.about) for each in examine(study, against)] == [("camera_ignored", ["side"])]
    assert examine(study, policy_record(study)) == []


def test_noise_that_is_no_jitter_shows_only_against_a_baseline(studied, baseline):
    study = studied(output="actions + noise[0, 5:10] * [8, 1.6, 0.06, 0, 10]")
    assert ([each.cause for each in examine(study, baseline)], examine(study)) == (["noise"], [])


def test_what_the_baseline_has_too_is_left_out(studied):
    shared = "(actions + [0, 4, 0, 0, 0])"
    study = studied(output=f"{shared} * [1, 1, -1, 1, 1]")
    assert [each.cause for each in examine(study)] == ["reversed", "offset"]
    assert [each.cause for each in examine(study, policy_record(studied(output=shared, seed=1)))] == ["reversed"]


@pytest.mark.parametrize(("cause", "output"), [("lag", late(6)), ("scaled", FAULTS[5][2])], ids=["lag", "scaled"])
def test_a_baseline_of_an_earlier_release_serves(studied, baseline, cause, output):
    kept = {name: values for name, values in baseline.measures.items() if name.startswith(("error", "motion"))}
    old = baseline.model_copy(update={"measures": kept | {"floor": baseline.measures["floor"]}, "floor": None})
    assert [each.cause for each in examine(studied(output=output), old)] == [cause]
    assert examine(studied(), old) == []


@pytest.mark.parametrize(
    "settings",
    [{"needs": ["glance"]}, {"noise": 0}, {"output": "(actions * [1, -1, 1, 1, 1])[:1]"}, {"episodes": 5}],
    ids=["preflight alone", "deterministic", "one step", "five episodes"],
)
def test_it_works_on_whatever_was_predicted(studied, settings):
    study = studied(**{"output": "actions * [1, -1, 1, 1, 1]"} | settings)
    asked = study.predictions.asked
    assert [(each.cause, each.about) for each in examine(study)] == [("reversed", [ELBOW])]
    assert study.predictions.asked == asked


@pytest.mark.parametrize("settings", [{"needs": []}, {"episodes": 1}, {"output": "actions * np.nan"}])
def test_nothing_is_read_from_no_predictions_one_episode_or_a_broken_policy(studied, settings):
    assert examine(studied(**{"output": "-actions"} | settings)) == []


def test_a_longer_chunk_is_examined_over_the_baselines_steps(studied):
    short = policy_record(studied(output="actions[:10]", seed=1))
    assert examine(studied(output="np.where(np.arange(30)[:, None] < 10, actions, -actions)"), short) == []


@pytest.mark.parametrize("output", ["0 * actions", "actions * 1e30"])
def test_degenerate_actions_get_a_finding_in_finite_numbers(studied, baseline, output):
    for against in (None, baseline):
        findings = examine(studied(["other_top"], output=output), against)
        assert findings[0].cause == ("dead" if output == "0 * actions" else "units")
        assert not any("nan" in each.what or "inf" in each.what or len(each.what) > 130 for each in findings)


@pytest.mark.parametrize("grip", [True, False], ids=["only grippers", "no gripper"])
def test_a_robot_may_lack_joints_or_grippers_and_cameras(studied, monkeypatch, grip):
    study = studied(output="actions * [1, -1, 1, 1, 1]")
    robot = study.sample.robot
    dimensions = [d.model_copy(update={"grip": robot.dimensions[4].grip if grip else None}) for d in robot.dimensions]
    other = robot.model_copy(update={"dimensions": dimensions, "cameras": ()})
    monkeypatch.setattr(type(study.sample), "robot", other)
    assert [each.about for each in examine(study)] == [[ELBOW]]


def test_in_a_sweep_the_best_is_examined_alone_and_the_blocked_against_it(studied):
    shifted = "(actions + [0, 4, 0, 0, 0])"
    outputs = {"best": shifted, "tied": shifted, "wrong": f"{shifted} * [1, 1, -1, 1, 1]", "odd": shifted}
    studies = {name: studied(name=name, output=output) for name, output in outputs.items()}
    results = Results.model_construct(
        policies=[policy_record(study) for study in studies.values()],
        ranking=[Ranked(policy=name, rank=1, blocked=name in ("wrong", "odd")) for name in studies],
        robot=studies["best"].sample.robot,
        tests=[],
    )
    found = [(each.policy, each.cause) for each in diagnose_sweep(results, studies)]
    assert found == [("best", "offset"), ("wrong", "reversed"), ("odd", "unknown")]
