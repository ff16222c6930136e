"""Outcomes, JUnit, exit statuses and messages, from real pytest runs."""

import json
import re

import constructed
import pytest
from command import ROOT

from benchmarks.faults import fault
from probes import open_study

H1 = "test_camera_swap_is_about_as_large_as_sampling_noise[constructed:policy-camera_swap]"


@pytest.mark.parametrize(
    ("swap", "options", "status", "tag", "verdict", "count"),
    [
        (1, (), 0, None, "pass", "1 passed"),
        (3, ("--episodes", 5), 1, "failure", "fail", "1 failed"),
        (0.2, ("--episodes", 5), 0, "skipped", "unclassified", "1 unclassified"),
        (0.2, ("--fail-unclassified", "--episodes", 5), 10, "failure", "unclassified", "1 unclassified"),
        (3, ("--record", "--episodes", 5), 0, "skipped", "fail", "1 failed without blocking"),
    ],
)
def test_each_verdict_shows_everywhere(probes, swap, options, status, tag, verdict, count):
    run = probes.run("-m", "h1", "-v", *options, swap=swap)
    ending, message, properties = run.junit[H1]
    assert (run.status, ending, run.verdicts) == (status, tag, {"h1.camera_swap": verdict})
    assert count in run.output.splitlines()[-1]
    assert (message or properties["reason"]).startswith(f"{verdict}: camera_swap.ratio = ")
    assert "overlaps [0.8, 1.25]" in properties["reason"]
    assert properties["registration"] == run.results["registration"]["sha256"]


def test_results_have_the_promised_fields_and_every_figure_of_the_protocol(probes):
    run = probes.run()
    assert run.results["format"] == 1
    assert {"id", "policy", "markers", "verdict", "reason"} <= run.results["tests"][0].keys()
    assert run.results["figures"][0].keys() >= {"name", "policy", "value", "low", "high", "states", "episodes"}
    named = """data.episodes data.annotated data.failed data.labs data.pixel_difference floor camera_swap.effect
        camera_swap.ratio camera_swap.ratio.middle camera_swap.ratio.lab.LAB2 camera_swap.above_floor
        camera_swap.error_change other_exterior.effect other_wrist.ratio wrong_instruction.ratio.early
        wrong_instruction.ratio.late wrong_instruction.above_twice_floor wrong_instruction.max_ratio
        no_instruction.error_change paraphrase.ratio error error.ratio error.success error.failure error.joint_7
        error.steps_8 error.spearman_with_floor baseline.zero_velocity baseline.previous_action.difference.steps_1"""
    assert set(named.split()) <= {name for name, value in run.figures.items() if value is not None}
    assert (run.figures["camera_swap.above_floor"], run.figures["wrong_instruction.above_floor"]) == (0, 1)
    assert run.figures["wrong_instruction.above_twice_floor"] == pytest.approx(0.4)
    table = run.output.rpartition("\n\n")[2].splitlines()
    assert len(table) <= 25
    assert max(map(len, table[:-1])) <= 80


def test_nothing_selected_exits_5(probes):
    run = probes.run("-k", "nothing_is_called_this")
    assert (run.status, "No test was selected" in run.output) == (5, True)


def test_h1_computes_only_its_share_and_h2_reuses_it(probes):
    inputs, draws, repeats = 20, 4, 8
    probes.run("-m", "h1", "--episodes", 4)
    assert (probes.count("load"), probes.count("infer")) == (1, (2 * inputs + repeats) * draws)
    probes.run("-m", "h1 or h2", "--episodes", 4)
    assert (probes.count("load"), probes.count("infer")) == (1, inputs * draws)
    probes.run("-m", "h1 or h2", "--episodes", 4)
    assert (probes.count("load"), probes.count("infer")) == (0, 0)


def test_a_factory_with_no_fingerprint_is_never_read_from_an_earlier_run(dataset, sampled_cache, monkeypatch):
    for swap in (1, 3):
        monkeypatch.setenv("CONSTRUCTED", json.dumps({"swap": swap}))
        study = open_study("constructed:unnamed", dataset, episodes=3, prediction_cache=sampled_cache)
        assert study.ratio_to_floor("camera_swap").value == pytest.approx(swap, rel=0.05)


@pytest.mark.slow
def test_workers_load_each_model_once_and_give_the_serial_run(probes):
    policies = ("--policy", "constructed:unnamed", "--policy", "constructed:view_bound")
    parallel = probes.run(*policies, "-n", 4)
    assert probes.count("load") == 2
    serial = probes.run(*policies, "--prediction-cache", "another")
    assert parallel.status == serial.status == 1
    assert parallel.junit == serial.junit
    assert [parallel.results[key] == serial.results[key] for key in ("tests", "figures", "policies")] == [True] * 3


@pytest.mark.slow
def test_two_runs_share_a_cache_and_do_the_work_once(probes):
    runs = [probes.start("run", *probes.study_arguments("-m", "h1")[0], swap=1) for _ in range(2)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0]
    assert (probes.count("load"), probes.count("infer")) == (1, 408 * 4)


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        (("--dataset", "nowhere"), {}, ["nowhere does not exist"]),
        (("--dataset", "."), {}, ["is not a dataset"]),
        pytest.param(("--dataset", "nowhere", "-n", 2), {}, ["nowhere does not exist"], marks=pytest.mark.slow),
        (("--policy", "no/such/checkpoint"), {}, ["no/such/checkpoint is not a folder"]),
        (("--policy", "."), {}, ["has no params folder"]),
        (("--policy", "demo:nope"), {}, ["no demo policy 'nope'"]),
        (("--policy", "absent.module:make"), {}, ["absent.module:make cannot be imported"]),
        (("--policy", "builtins:dict"), {}, ["has no infer"]),
        (("--episodes", 0), {}, ["--episodes must be"]),
        (("--episodes", 10**9), {}, ["--episodes must be"]),
        (("--openpi-config", "pi05_droid"), {}, ["no --policy is one"]),
        ((), {"fault": fault("too_narrow", width=7)}, ["shape (15, 7)"]),
        ((), {"fault": fault("cut_short", length=10, share=0.5)}, ["one horizon"]),
        pytest.param(
            ("-n", 2), {"fault": fault("raises", episodes=[9])}, ["10:009", "The policy raised"], marks=pytest.mark.slow
        ),
    ],
)
def test_a_broken_set_up_is_one_message(probes, arguments, settings, words):
    assert probes.run("-m", "h1 or h2", *arguments, **settings).is_one_message(*words)
    assert probes.count("load") <= 1


def test_a_broken_set_up_is_an_error_in_junit_and_keeps_the_earlier_results(probes):
    earlier = probes.run("-m", "h1", "--episodes", 2)
    before = earlier.results
    broken = probes.run("-m", "h1", "--dataset", "nowhere", "--out", earlier.folder)
    assert broken.junit[H1][0] == "error"
    assert earlier.results == before


@pytest.mark.slow
def test_a_worker_that_dies_in_a_users_probe_is_no_bad_checkpoint(probes):
    (probes.folder / "preregistration.toml").touch()
    (probes.folder / "probe_mine.py").write_text("import os\ndef test_mine(study): os._exit(1)")
    assert probes.run("-k", "mine", "-n", 1).is_one_message("A worker process died")


def test_a_missing_optional_package_is_named(probes):
    probes.environment["PYTHONDONTWRITEBYTECODE"] = "yes"  # a changed environment gets a new interpreter
    (probes.folder / "pyarrow.py").write_text("raise ImportError('not here')")
    assert probes.run("-m", "h1", "--prediction-cache", "empty").is_one_message("pyarrow", ".[lerobot]")


def test_a_checkpoint_without_openpi_is_refused_before_any_data_is_read(probes):
    (probes.folder / "step" / "params").mkdir(parents=True)
    (probes.folder / "openpi.py").touch()  # as the empty package of that name is
    run = probes.run("--policy", "step", "--openpi-config", "pi05_droid", "--dataset", "nowhere")
    assert run.is_one_message("needs openpi")


def test_users_text_cannot_break_junit_or_the_terminal(probes, dataset_of):
    episodes = constructed.episodes(2)
    vars(episodes[0])["id"] = "LAB0/success/<b>&\x1b[31m\x00/]]>/trajectory.h5"
    probes.dataset = dataset_of(episodes)
    run = probes.run("-m", "h1", fault=fault("not_finite", episodes=[0]))
    assert "<b>&\\x1b[31m\\x00/]]>" in run.junit[H1][1]
    assert "\x1b" not in run.output


@pytest.mark.parametrize("where", [(), (".",)])
def test_pytest_in_the_clone_runs_the_study_alone_even_with_a_path_from_outside(probes, where):
    (probes.dataset.parent / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    words, out = probes.study_arguments(*where, "-m", "not gate", "--episodes", 10)
    run = probes(*words, program=("pytest",), cwd=ROOT, out=out)
    assert run.status == 0, run.output
    assert all(test["id"].startswith("tests_behavioral/") for test in run.results["tests"])
    assert len(run.junit) == len(run.results["tests"])
    assert re.search(r"^U\.s +\[", run.output, re.MULTILINE)
