"""A candidate against a stored baseline."""

import json
import re
import shutil
from contextlib import nullcontext

import arm
import constructed
import lerobot_files
import numpy as np
import pytest
from gating import baseline_of, gated, recorded

from benchmarks.faults import fault
from probes import SetupError, open_study
from probes.data.episodes import decode_image, encode_png
from probes.data.states import Sampling
from probes.gate.baseline import Baseline
from probes.record import Results
from probes.record.measurements import data_record
from probes.session import Session, StudyOptions

OWN_NOISE = {"takes_no_noise": True, "own_noise": True}


@pytest.fixture(scope="module")
def candidate(droid_study):
    return lambda **settings: droid_study((), episodes=40, **settings)


@pytest.fixture(scope="module")
def baseline(candidate):
    return baseline_of(candidate())


def test_an_equal_policy_passes_every_rule_though_its_chunk_is_longer(candidate, baseline):
    run = gated(candidate(swap=0.16, exterior=1.05, horizon=16), baseline)
    assert (run.status, {test.verdict for test in run.tests.values()}) == (0, {"pass"})


def test_a_failure_reads_like_a_diagnosis_and_its_facts_are_fields(candidate, baseline):
    run = gated(candidate(wrist=0), baseline, ["other_wrist", "other_exterior"])
    test = run.tests["other_wrist"]
    assert (run.status, run.blocking) == (1, {"other_wrist"})
    assert "from 0.2 to 0: -100%, against a margin of -50%. Worst episodes: LAB" in test.reason
    assert (test.compared.before, test.compared.after, len(test.compared.worst)) == (pytest.approx(0.2), 0, 3)


def test_an_undecided_rule_blocks_with_exit_10(candidate, baseline):
    run = gated(candidate(wrist=1, spread=0.3), baseline, ["other_wrist", "error"])
    assert (run.status, run.tests["other_wrist"].verdict) == (10, "unclassified")


def test_a_measures_name_stands_for_its_rule_and_the_released_names_still_serve(candidate, baseline):
    study = candidate(wrist=0.5)
    change = baseline.change(study, "other_wrist.effect")
    assert (change.value, change.outside(-0.5), change.inside(-0.8)) == (pytest.approx(-0.75), True, True)
    found = baseline.compare(study, study.registration.cases["gate.other_wrist"])
    assert (found.change.value, found.within_margin, found.beyond_margin) == (change.value, False, True)
    with pytest.raises(SetupError, match="names no measure"):
        baseline.change(study, "error.joint_99")


def meaningless_words(call):
    """Words mean nothing to it, and any other words still move it."""
    random = np.random.RandomState(list(call.obs["prompt"].encode()) or 0)
    return call.given({"prompt": f"task {call.episode}"}) + 0.06 * random.normal(size=(15, 8))


@pytest.mark.parametrize(
    ("broken", "rules"),
    [
        (fault("frozen", dims=constructed.JOINTS, share=0.08), {"frozen"}),
        (fault("inverted", dims=[constructed.GRIPPER]), {"gripper_closes", "gripper_opens", "error_gripper"}),
        (fault(meaningless_words), {"instruction_helps"}),
    ],
)
def test_frozen_states_an_inverted_gripper_and_random_words_each_fail_a_rule(candidate, baseline, broken, rules):
    assert gated(candidate(fault=broken), baseline, rules).failed == rules


def test_a_candidate_that_samples_on_its_own_has_lost_rules_and_is_blocked(candidate, baseline):
    rules = ["other_exterior", "other_wrist", "other_state", "camera_swap"]
    run = gated(candidate(**OWN_NOISE), baseline, [*rules, "error"])
    assert (run.status, run.blocking) == (10, set(rules))
    assert "has lost it" in run.tests["other_wrist"].reason


def test_a_baseline_that_samples_on_its_own_cannot_check_the_effects(candidate):
    run = gated(candidate(wrist=0), baseline_of(candidate(**OWN_NOISE)), ["other_wrist"])
    assert (run.status, "samples on its own" in run.tests["other_wrist"].detail) == (10, True)


def test_a_sampling_candidate_passes_against_a_deterministic_baseline_that_is_as_accurate(arm_study):
    def steady(call):
        return arm.recorded(call.episode)[call.step : call.step + 30] + 0.03 * call.body.scales

    deterministic = baseline_of(arm_study((), episodes=5, gate=True, noise=0, fault=fault(steady)))
    run = gated(arm_study((), episodes=5, gate=True, error=0, noise=0.02), deterministic, ["floor", "error"])
    assert (run.status, run.tests["floor"].verdict) == (0, "skipped")


def test_a_shorter_horizon_is_refused(candidate, baseline):
    with pytest.raises(SetupError, match="this policy gives 10"):
        gated(candidate(horizon=10), baseline, ["error"])


def gate_session(baseline, dataset, folder, registration="", **options):
    (folder / "mine.toml").write_text(registration)
    given = StudyOptions(("constructed:policy",), (), str(dataset), registration=folder / "mine.toml", **options)
    return Session(given, baseline=baseline)


@pytest.fixture
def sample_for(baseline, dataset, tmp_path, sample, sampled_cache):
    """The sample of a gate on this baseline."""

    def make(registration="", on=dataset, against=baseline, **options):
        return gate_session(against, on, tmp_path, registration, cache=sampled_cache, **options).sample

    return make


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"episodes": 3}, "it has 40 episodes and this run 3"),
        ({"registration": "study.draws = 3"}, "study.draws differs"),
        ({"registration": "study.seed = 1"}, "study.seed differs"),
        ({"registration": "actions.low = [-1, -1, -1, -1, -1, -1, -1, -1]"}, "actions.low differs"),
    ],
)
def test_a_baseline_that_does_not_fit_is_refused(sample_for, options, words):
    with pytest.raises(SetupError, match=words):
        sample_for(**options)


def test_other_data_under_the_same_ids_is_refused(sample_for, dataset_of):
    with pytest.raises(SetupError, match="instructions or partners differ"):
        sample_for(on=dataset_of(constructed.episodes(40, wording="job {}")))


def test_a_gate_takes_its_baselines_episodes_and_steps_from_a_dataset_that_has_grown(sample_for, baseline, dataset_of):
    assert sample_for(on=dataset_of(constructed.episodes(44))).steps == baseline.steps


def test_a_gate_on_a_few_episodes_samples_no_others(probes):
    baseline = probes.run("--record", "-m", "sanity", "--episodes", 5).folder
    shutil.rmtree(probes.folder / "cache")
    run = probes.run("-m", "gate", "--baseline", baseline)
    assert (run.status, re.findall(r"Sampling episodes: 0/(\d+)", run.output)) == (0, ["5"])


def test_a_step_past_the_end_of_an_episode_is_clamped_so_that_the_check_can_refuse_it(sample):
    steps = Sampling(given={"it": [("late", 99)]}).steps("it", 0, np.zeros((30, 8)), sample.robot)
    assert steps == [("late", 29)]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda run: run["policies"][0].update(predicted=["unchanged"]), "did not select `gate`"),
        (lambda run: run["policies"][0].update(problem="NaN"), "broke a precondition"),
        (lambda run: run.update(policies=run["policies"] * 2), "holds 2 policies"),
        (lambda run: run.update(format=99), "a newer release wrote it"),
        (lambda run: None, ""),
    ],
)
def test_results_json_alone_is_a_baseline_as_windows_saves_it_unless_it_has_a_flaw(baseline, tmp_path, edit, words):
    stored = json.loads(baseline.results.model_dump_json())
    edit(stored)
    (tmp_path / "results.json").write_bytes(json.dumps(stored, indent=1).replace("\n", "\r\n").encode("utf-8-sig"))
    with pytest.raises(SetupError, match=words) if words else nullcontext():
        assert Baseline.load(tmp_path / "results.json").results == baseline.results


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        (lambda pixels: pixels[::-1, ::-1], False),
        (lambda pixels: pixels[:, ::-1], False),
        (lambda pixels: pixels[..., ::-1], False),
        ("h264", True),
    ],
)
def test_other_pictures_are_other_states_and_a_re_encoded_copy_is_not(baseline, tmp_path, change, is_same):
    def sample_of(name, **options):
        folder = lerobot_files.write_lerobot(tmp_path / name, lerobot_files.make_episodes([20, 20]), **options)
        return open_study("demo", folder, prediction_cache=tmp_path).sample

    def edit(columns):
        images = [encode_png(change(decode_image(image))) for image in columns["wrist_image_left"]]
        return columns | {"wrist_image_left": images}

    stored = baseline.results.model_copy(update={"data": data_record(sample_of("old"))})
    copy = sample_of("new", **{"video": change} if is_same else {"edit": edit})
    with nullcontext() if is_same else pytest.raises(SetupError, match="the images differ"):
        Baseline(tmp_path, stored).check(copy)


def test_few_episodes_give_more_states_and_the_study_keeps_its_five(arm_study):
    dense, plain = (arm_study(["other_top"], episodes=6, gate=gate) for gate in (True, False))
    assert sum(state.phase == "between" for state in dense.sample.states) == 6 * 40
    assert dense.ratio_to_floor("other_top") == plain.ratio_to_floor("other_top")


@pytest.mark.parametrize("count", [1, 6])
def test_episodes_of_one_step_can_be_recorded(dataset_of, tmp_path, count):
    study = open_study(
        constructed.Policy(), dataset_of(constructed.episodes(count, length=1)), prediction_cache=tmp_path
    )
    stored = Results.model_validate_json(recorded(study).model_dump_json())
    assert not np.isnan(stored.policies[0].columns()["run_error"]).all()
