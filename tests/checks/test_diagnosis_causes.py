"""What the training episodes, the datasets' own facts and the repairs make of a policy's symptoms."""

from dataclasses import replace

import arm
import lerobot_files
import numpy as np
import pytest
from arm import ELBOW, JOINTS, SIDE, SIZES, STATE, TOP

from benchmarks.faults import fault
from probes.checks.diagnosis import examine, experiment
from probes.data.recordings import open_recordings
from probes.policies.protocol import CheckpointFacts
from probes.record.measurements import policy_record
from probes.support.cache import Cache

TRAINING = range(20, 32)  # those under test are 0 to 9


def held_out(change):
    """A fault that shows only on the episodes under test."""
    return fault(lambda call: change(call) if call.episode < 10 else call.actions)


@pytest.fixture(scope="module")
def diagnosed(arm_study, tmp_path_factory):
    """Gives a study of a policy and its findings. `training` names one of the copies below, or is None."""
    folder = tmp_path_factory.mktemp("causes")
    cache, opened = Cache.at(folder), {}

    def moved_elbow(columns):
        shift = np.float32(6) * (np.arange(7) == ELBOW)
        return columns | {STATE: columns[STATE] - shift, "action": columns["action"] - shift[:5]}

    def in_other_units(columns):
        times = np.float32([1 / 57] * 5 + [1, 1])
        return columns | {STATE: columns[STATE] * times, "action": columns["action"] * times[:5]}

    def late_actions(columns):
        return columns | {"action": columns["action"][np.maximum(np.arange(arm.LENGTH) - 12, 0)]}

    def paused(columns):
        steps = np.maximum(np.arange(-45, arm.LENGTH), 0)
        return {key: value if key == "task" else value[steps] for key, value in columns.items()}

    def training_of(name):
        if name not in opened:
            edit = {each.__name__: each for each in (moved_elbow, in_other_units, late_actions, paused)}.get(name, dict)
            episodes = [edit(arm.columns(episode)) for episode in TRAINING]
            options = {"fps": 15 if name == "slow" else 30, "names": {"action": arm.NAMES}, "per_file": 20}
            written = lerobot_files.write_columns(folder / name, episodes, "v3.0", **options)
            own = open_recordings(str(written), arm_study.registration, cache)
            robot = arm_study.sample().robot.model_copy(update={"rate": own.robot.rate})
            opened[name] = replace(own, robot=robot)
        return opened[name]

    def diagnose(training="plain", facts=None, **settings):
        study = arm_study(**{"noise": 0} | settings)
        study.training = training_of(training) if training else None
        experiment(study, cache, facts)
        return study, examine(study)

    return diagnose


def told(findings):
    return [(each.cause, each.nature, each.likely) for each in findings]


def test_a_good_policy_has_no_finding_and_both_its_errors_are_stored(diagnosed):
    study, findings = diagnosed()
    errors = policy_record(study).errors
    assert (findings, errors.training_episodes) == ([], 12)
    assert errors.held_out == pytest.approx(0.1, rel=0.05) == errors.training
    assert min(errors.still_held_out, errors.still_training) > 0.5


def test_a_bias_on_held_out_episodes_alone_is_few_demonstrations_and_no_fault(diagnosed):
    lost = held_out(lambda call: call.actions - 1.2 * SIZES * (np.arange(5) < 2))
    _, (finding,) = diagnosed(fault=lost)
    assert told([finding]) == [("few_demonstrations", "weakness", [])]
    assert "0.1 on those that it trained on" in finding.what

    _, (finding,) = diagnosed(None, fault=lost, top=0, side=0)
    assert (finding.nature, finding.likely) == ("symptom", ["offset", "few_demonstrations"])
    assert "--trained-on" in finding.check


def test_the_same_bias_on_the_training_episodes_too_is_a_fault(diagnosed):
    assert told(diagnosed(fault=fault("offset", by=4, dims=[ELBOW]))[1]) == [("offset", "fault", [])]
    everywhere = fault(lambda call: call.actions + 0.5 * SIZES)
    assert told(diagnosed(fault=everywhere)[1]) == [("statistics", "fault", [])]


def statistics(shift):
    actions = np.concatenate([arm.columns(episode)["action"] for episode in TRAINING])
    stated = {"action": {"mean": (actions.mean(axis=0) + shift * SIZES).tolist(), "std": actions.std(axis=0).tolist()}}
    empty = {"statistics_path": "", "dropped_weights": [], "cut_prompts": []}
    return CheckpointFacts(statistics=stated, scaling={"action": ["mean", "std"]}, **empty)


def test_a_policy_that_misses_its_training_episodes_is_weak_unless_its_statistics_are_not_theirs(diagnosed):
    near_the_mean = fault("wrong_statistics", times=0.1)
    _, (finding,) = diagnosed(fault=near_the_mean)
    assert (finding.nature, finding.likely[:2]) == ("symptom", ["undertrained", "statistics"])
    _, (finding,) = diagnosed(fault=near_the_mean, facts=statistics(0))
    assert (finding.cause, "statistics" in finding.likely) == ("undertrained", False)
    assert told(diagnosed(fault=near_the_mean, facts=statistics(1))[1]) == [("statistics", "fault", [])]


def test_a_stated_rate_comes_before_any_guess(diagnosed):
    _, (finding,) = diagnosed("slow", fault=fault("scaled", times=1.6, dims=JOINTS))
    assert told([finding]) == [("rate", "fault", [])]
    assert "trained at 15 steps a second, and this dataset has 30" in finding.what


def test_half_the_pace_is_no_lag(diagnosed):
    halved = fault(lambda call: call.actions[np.arange(30) // 2])
    _, (finding,) = diagnosed(None, fault=halved)
    assert (finding.cause, "0.5 times the recording's pace" in finding.what) == ("rate", True)


class KnowsTheOldZero(arm.Policy):
    """Its elbow read 6 less in training. It gives the targets that it learned, and is upset by other readings."""

    def infer(self, obs, *, noise=None):
        episode, step = map(int, obs[STATE][-2:])
        surprise = obs[STATE][ELBOW] - (arm.recorded(episode)[max(step - arm.LAG, 0), ELBOW] - 6)
        return {"actions": super().infer(obs)["actions"] + np.array([3 * surprise, -6, 0, 0, 0])}


def test_the_joint_that_was_recalibrated_is_named_and_not_the_one_that_suffers_most(diagnosed):
    _, (finding,) = diagnosed("moved_elbow", policy=KnowsTheOldZero(noise=0))
    assert (finding.cause, finding.nature, finding.about) == ("recalibrated", "fault", ["elbow.pos"])
    assert float(finding.what.split()[2]) == pytest.approx(6, abs=0.5)


@pytest.mark.parametrize(
    ("training", "learned", "cause", "words"),
    [
        ("in_other_units", fault("scaled", times=1 / 57), "units", "times larger than in training"),
        ("late_actions", fault("late", delay=12), "lag", "0.4 s later"),
    ],
)
def test_what_differs_between_the_datasets_is_named_unless_the_policy_converts(
    diagnosed, training, learned, cause, words
):
    _, (finding,) = diagnosed(training, fault=learned)
    assert (finding.cause, finding.nature, words in finding.what) == (cause, "fault", True)
    assert diagnosed(training)[1] == []


def test_a_joint_that_is_reversed_in_the_later_recording_alone_is_still_proven(diagnosed):
    reversed_elbow = held_out(lambda call: np.where(np.arange(5) == ELBOW, -40 - call.actions, call.actions))
    _, (finding,) = diagnosed(fault=reversed_elbow)
    assert (finding.cause, finding.proven, "the two recordings differ" in finding.what) == ("reversed", True, True)


def test_a_policy_that_learned_to_wait_is_told_of_its_pauses(diagnosed):
    assert diagnosed("paused")[1] == []
    waits = fault(lambda call: call.actions if call.step else np.tile(call.obs[STATE][:5], (30, 1)))
    assert told(diagnosed("paused", fault=waits)[1]) == [("pauses", "weakness", [])]


class Fed(arm.Policy):
    """It freezes unless `is_right` of what it is given."""

    def __init__(self, is_right):
        super().__init__(noise=0, top=0, side=0)
        self.is_right = is_right

    def infer(self, obs, *, noise=None):
        return super().infer(obs) if self.is_right(obs) else {"actions": np.tile(obs[STATE][:5], (30, 1))}


@pytest.mark.parametrize(
    ("cause", "about", "is_right"),
    [
        ("cameras_exchanged", {"top", "side"}, lambda obs: (obs[TOP][-1, -1, 1], obs[SIDE][-1, -1, 1]) == (1, 0)),
        ("image_flipped", {"side"}, lambda obs: obs[SIDE][-1, -1].min() == 255),
        ("image_squashed", {"top", "side"}, lambda obs: obs[TOP].max() < 255),
    ],
)
def test_the_repair_of_the_images_that_removes_the_error_is_named(diagnosed, cause, about, is_right):
    _, (finding,) = diagnosed(None, policy=Fed(is_right))
    assert (finding.cause, finding.nature, set(finding.about)) == (cause, "fault", about)


def test_video_that_was_late_in_training_is_the_likeliest_cause(diagnosed):
    _, (finding,) = diagnosed(None, policy=Fed(lambda obs: 0 < obs[STATE][-1] - obs[TOP][-1, -1, 2] <= 6))
    assert (finding.likely[0], "0.2 s older" in finding.what) == ("video_out_of_step", True)


def test_a_policys_own_rollouts_are_not_blamed_on_its_statistics(diagnosed):
    replans = fault(lambda call: call.actions + 0.5 * SIZES * (call.step > 0))
    _, (finding,) = diagnosed(None, fault=replans, error=0)
    assert (finding.cause, finding.nature, "probes rig" in finding.check) == ("rollouts", "symptom", True)


def test_a_fault_in_part_of_an_episode_is_not_taken_for_rollouts(diagnosed):
    findings = diagnosed(None, fault=fault("frozen", dims=JOINTS, at=[27]), error=0)[1]
    assert [each.cause for each in findings] == ["frozen"]


def test_a_dataset_that_is_named_as_rollouts_is_a_hint_only_where_something_is_off(arm_study, monkeypatch):
    monkeypatch.setattr(arm_study.sample().recordings.dataset, "name", "eval_cups")
    assert examine(arm_study()) == []
    findings = examine(arm_study(fault=fault("offset", by=4, dims=[ELBOW])))
    assert [each.cause for each in findings] == ["rollouts", "offset"]


def test_a_fault_after_the_first_second_is_named(arm_study):
    (finding,) = examine(arm_study(horizon=60, fault=fault("negated", dims=[ELBOW], steps=(30, 60))))
    assert (finding.cause, finding.about, finding.what[:5]) == ("reversed", ["elbow.pos"], "After")
    assert examine(arm_study(horizon=60, executed=30, fault=fault("negated", dims=[ELBOW], steps=(30, 60)))) == []


def test_a_policy_that_is_lost_in_every_dimension_has_no_proven_fault(arm_study):
    findings = examine(arm_study(fault=[fault("negated", dims=[ELBOW]), fault(lambda call: call.actions + 3 * SIZES)]))
    assert [each.cause for each in findings if each.nature == "fault"] == []
    assert "reversed" in [each.cause for each in findings]


def test_a_policy_that_raises_on_a_repair_keeps_its_verdicts_and_its_symptoms(diagnosed):
    class Picky(arm.Policy):
        def infer(self, obs, *, noise=None):
            assert obs[TOP][0, 0].min() == 255
            return super().infer(obs)

    study, findings = diagnosed(None, policy=Picky(noise=0, fault=fault("negated", dims=[ELBOW])))
    assert (study.problem, told(findings)) == ("", [("reversed", "fault", [])])


def test_the_experiments_cost_a_bounded_number_of_predictions(diagnosed, arm_study):
    def asked(study):
        return len(study.predictor._store.entries)

    assert 150 < asked(diagnosed(episodes=10)[0]) - asked(arm_study(noise=0)) < 400
