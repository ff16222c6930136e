"""Policies whose ratios are known by construction get those ratios, and the verdicts that follow."""

import constructed
import numpy as np
import pytest
from analysis.test_rules import verdict

from benchmarks.faults import fault
from probes import BrokenPolicyError, open_study
from probes.checks.sanity import identical_draws


@pytest.fixture
def study(droid_study):
    return lambda episodes=40, **settings: droid_study((), episodes=episodes, **settings)


def test_ratios_are_those_built_in(study):
    made = study(swap=0.4, exterior=1.7, wrist=2.6, early=3.2, late=0.7, paraphrase=0.2)
    built = {
        ("camera_swap",): 0.4,
        ("other_exterior",): 1.7,
        ("other_wrist",): 2.6,
        ("wrong_instruction", "early"): 3.2,
        ("wrong_instruction", "late"): 0.7,
        ("paraphrase",): 0.2,
    }
    assert {key: made.ratio_to_floor(*key).value for key in built} == pytest.approx(built, rel=0.015)


@pytest.mark.parametrize(
    ("case", "settings", "expected"),
    [
        ("h1.camera_swap", {"swap": 1}, "pass"),
        ("h1.camera_swap", {"swap": 1.35}, "fail"),
        ("h1.camera_swap", {"swap": 0.7}, "unclassified"),
        ("h2.wrong_instruction", {"early": 1.4, "late": 1.2}, "pass"),
        ("h2.wrong_instruction", {"early": 1.15, "late": 0.1}, "fail"),
        ("h2.wrong_instruction", {"early": 2, "late": 3}, "fail"),
        ("h2.wrong_instruction", {"early": 2, "late": 2}, "unclassified"),
        ("h2.wrong_instruction", {"early": 1.25, "late": 0.1, "spread": 0.5}, "unclassified"),
        ("view.camera_swap", {"swap": 1.15}, "pass"),
        ("view.camera_swap", {"swap": 1.35}, "fail"),
        ("view.camera_swap", {"swap": 1.25, "spread": 0.5}, "unclassified"),
        ("view.camera_swap", {"swap": 0, "exterior": 0}, "unclassified"),
        ("scene.other_wrist", {"wrist": 1.1}, "pass"),
        ("scene.other_wrist", {"wrist": 0.9}, "fail"),
        ("scene.other_exterior", {"exterior": 1, "spread": 0.5}, "unclassified"),
        ("language_error.wrong_instruction", {}, "pass"),
        ("language_error.wrong_instruction", {"early": 0, "late": 0}, "fail"),
        ("language_paraphrase.paraphrase", {"paraphrase": 0.9}, "pass"),
        ("language_paraphrase.paraphrase", {"paraphrase": 1.1}, "fail"),
        ("language_paraphrase.paraphrase", {"paraphrase": 0, "early": 0, "late": 0}, "unclassified"),
        ("open_loop.previous_action", {}, "pass"),
        ("open_loop.zero_velocity", {"bias": 2}, "fail"),
    ],
)
def test_each_rule_gives_the_verdict_built_in(study, case, settings, expected):
    assert verdict(study(**settings), case) == expected


def test_the_published_ratios_leave_h1_unclassified_and_fail_h2(study):
    published = study(swap=0.15, early=0.51, late=0.82, spread=0.3)
    assert [verdict(published, case) for case in ("h1.camera_swap", "h2.wrong_instruction")] == ["unclassified", "fail"]


def test_fewer_than_5_pairs_decide_nothing(study):
    assert study(9).ratio_to_floor("other_wrist").doubt == "it takes 5 pairs of episodes, not 4"


def test_a_blind_policy_that_draws_its_own_noise_passes_nothing_even_as_a_baseline(probes):
    run = probes.run("-m", "h1", "--record", "--episodes", 2, swap=0, own_noise=True)
    assert (run.status, run.verdicts) == (1, {"h1.camera_swap": "fail"})
    assert "same input and noise gave other actions" in run.output


def test_one_nan_stops_every_claim(study):
    broken = study(swap=1, fault=fault("not_finite", episodes=[7]))
    for case in ("h1.camera_swap", "open_loop.mean_action"):
        with pytest.raises(BrokenPolicyError, match="10:007"):
            verdict(broken, case)


def test_a_deterministic_policy_has_no_sampling_noise_to_test_but_the_rest_runs(probes):
    run = probes.run("--episodes", 10, takes_no_noise=True)
    assert run.status == 0
    assert run.verdicts["h1.camera_swap"] == run.verdicts["sanity_draws.differ"] == "skipped"
    assert run.verdicts["language_error.wrong_instruction"] == run.verdicts["open_loop.mean_action"] == "pass"


def test_a_policy_that_says_it_samples_on_its_own_gets_no_paired_test(probes):
    run = probes.run("--episodes", 10, takes_no_noise=True, own_noise=True)
    assert run.status == 0
    assert run.verdicts["h1.camera_swap"] == run.verdicts["language_error.wrong_instruction"] == "skipped"
    assert run.verdicts["open_loop.mean_action"] == "pass"
    assert not any(name.startswith("camera_swap") for name in run.figures)


def test_a_policy_that_takes_noise_and_does_not_use_it_fails_sanity(study):
    silent = study(floor=0)
    assert (verdict(silent, "h1.camera_swap"), bool(identical_draws(silent))) == ("unclassified", True)


H3_AND_H4 = f"""
[data]
feasible_pairs = {[[f"Task {index}.", f"undo task {index}"] for index in range(40)]}
columns.unseen = "observation.images.side"
"""


def wins_in_some_episodes(call):
    return call.actions + call.obs["prompt"].startswith("undo") * 0.03 * np.cos(3 * call.episode)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"unseen": 1, "feasible": 3.5}, "pass"),
        ({"unseen": 1.5, "feasible": 1}, "fail"),
        (
            {
                "unseen": 1.25,
                "feasible": 2,
                "late": 2,
                "early": 2,
                "spread": 0.4,
                "fault": fault(wins_in_some_episodes),
            },
            "unclassified",
        ),
    ],
)
def test_h3_and_h4_on_lerobot_data_through_the_registration_alone(dataset, sampled_cache, tmp_path, settings, expected):
    (tmp_path / "mine.toml").write_text(H3_AND_H4)
    policy = constructed.Policy(**settings)
    study = open_study(policy, dataset, registration=tmp_path / "mine.toml", prediction_cache=sampled_cache)
    assert [verdict(study, case) for case in ("h3.unseen_camera", "h4.feasible_instruction")] == [expected] * 2


def test_h3_and_h4_say_what_to_record(probes):
    run = probes.run("-m", "h3 or h4", "--episodes", 4)
    assert (run.status, set(run.verdicts.values())) == (10, {"skipped"})
    assert "data.columns.unseen" in run.output
    assert "data.feasible_pairs" in run.output


def test_short_silent_one_camera_episodes_are_ordinary(probes, dataset_of):
    probes.dataset = dataset_of(constructed.episodes(10, ("exterior_1", "wrist"), annotated=False, length=4, labs=1))
    run = probes.run("--record")
    assert run.status == 0
    assert run.verdicts["h1.camera_swap"] == run.verdicts["h2.wrong_instruction"] == "skipped"
    assert run.verdicts["scene.other_wrist"] == "pass"
    assert any("All episodes are from one lab" in note for note in run.results["data"]["notes"])
