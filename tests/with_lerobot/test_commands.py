"""From a training run's folder to a report, a ranking and an agreement, as a user types them."""

import csv
import json
import re
import shlex
import shutil
import threading
from html import unescape

import lerobot_files
import numpy as np
import pytest
import small_lerobot
import torch
from command import Command
from safetensors.torch import load_file, save_file
from small_lerobot import HEIGHT, JOINTS, SIDE, STATE, TOP, WIDTH, edited

from probes import open_study
from probes.checks import preflight
from probes.checks.agreement import Agreement
from probes.policies.remote.server import open_server


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Twelve episodes that fit the tiny checkpoints' statistics."""

    def episode(random):
        state = 10 + np.arange(JOINTS) + 2 * np.sin(np.arange(20)[:, None] / 3 + random.uniform(0, 6, JOINTS))
        coarse = random.randint(256, size=(2, 20, HEIGHT // 8, WIDTH // 8, 3)).astype(np.uint8)
        top, side = coarse.repeat(8, axis=2).repeat(8, axis=3)
        return {STATE: state.astype("f4"), "action": 2 * state.astype("f4"), TOP: top, SIDE: side // 4, "task": "stack"}

    episodes = [episode(np.random.RandomState(seed)) for seed in range(12)]
    return lerobot_files.write_columns(tmp_path_factory.mktemp("data") / "mine", episodes, "v3.0", fps=10)


@pytest.fixture
def run_of(saved, recorded, tmp_path):
    def make(kind, steps=(100,), **data):
        for step in steps:
            folder = shutil.copytree(saved(kind), tmp_path / "run" / "checkpoints" / f"{step:06}" / "pretrained_model")
            (folder / "train_config.json").write_text(
                json.dumps({"dataset": {"repo_id": "me/mine", "root": str(recorded), **data}})
            )
        return tmp_path / "run"

    return make


@pytest.fixture
def command(tmp_path, recorded):
    return Command(tmp_path, recorded)


def test_a_run_goes_to_a_report_on_its_own_held_out_episodes(command, run_of):
    run = command("run", "--policy", run_of("act", episodes=list(range(7))))
    assert sorted({int(state["episode"]) for state in run.results["data"]["states"]}) == [7, 8, 9, 10, 11], run.output
    assert [run.results["policies"][0][key] for key in ("floor", "trained_on")] == ["replanning", 0]
    assert run.results["robot"]["executed"] == small_lerobot.EXECUTED
    assert run.figures["other_top.ratio"] > 0
    checks = ("sanity_repeat", "sanity_parity", "preflight_statistics", "preflight_weights", "preflight_inputs")
    assert [verdict for case, verdict in run.verdicts.items() if case.startswith(checks)] == ["pass"] * 5


def test_the_reports_command_runs_the_same_study_again(command, run_of):
    run = command("run", "--policy", run_of("act"), "-m", "open_loop", "--episodes", 2)
    program, *words = shlex.split(
        unescape(re.search("<pre>(probes run .*)</pre>", (run.folder / "report.html").read_text())[1])
    )
    again = command(*words, "--out", "again", out=command.folder / "again")
    assert (program, again.status, again.figures) == ("probes", run.status, run.figures), again.output


def test_where_none_was_held_out_every_output_says_so(command, run_of):
    run = command.run("--policy", run_of("ddpm"), "-m", "sanity", "--episodes", 2)
    files = [run.folder / "summary.md", run.folder / "report.html", run.folder.with_suffix(".xml")]
    texts = [" ".join(run.output.split()), *(file.read_text() for file in files)]
    assert (run.status, ["trained on 2 of these 2" in text and "eval_split" in text for text in texts]) == (
        0,
        [True] * 4,
    )


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (
            lambda each: {key: value for key, value in each.items() if key != SIDE},
            f"expects {SIDE} of shape (48, 64, 3), and the data has no such column",
        ),
        (
            lambda each: each | {key: each[key][:, :32] for key in (TOP, SIDE)},
            "of shape (48, 64, 3), and the data has (32",
        ),
    ],
)
def test_preflight_names_cameras_that_do_not_fit(command, saved, edit, words):
    frames = np.zeros((9, HEIGHT, WIDTH, 3), np.uint8)
    numbers = np.random.RandomState(0).normal(12, 1, (9, JOINTS)).astype("f4")
    columns = edit({STATE: numbers, "action": 2 * numbers, TOP: frames, SIDE: frames})
    command.dataset = lerobot_files.write_columns(command.folder / "other", [columns], fps=10)
    run = command.run("--policy", saved("act"), "-m", "preflight")
    assert (run.status, words in run.tests["preflight_inputs.fit"]["reason"]) == (1, True), run.output


def test_a_sweep_lists_a_damaged_step_and_ranks_the_rest(command, run_of):
    folder = run_of("act", (100, 200, 300, 400), episodes=list(range(10)))
    weights = folder / "checkpoints/000200/pretrained_model/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:999])
    (folder / "checkpoints/000400/pretrained_model/config.json").unlink()
    run = command("sweep", folder)
    rows = list(csv.DictReader((run.folder / "ranking.csv").read_text().splitlines()))
    expected = [("300", "1"), ("100", "2"), ("200", ""), ("400", "")]  # of two equal steps, the later is preferred
    assert [(row["step"], row["rank"]) for row in rows] == expected, run.output


@pytest.fixture(scope="module")
def agreement_of(saved, recorded, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")  # so that the original's predictions are made once

    def make(copy):
        return Agreement(
            *(open_study(each, recorded, episodes=5, prediction_cache=cache) for each in (saved("ddim"), copy))
        )

    return make


def test_a_copy_in_bfloat16_agrees(agreement_of, copy_of):
    weights = copy_of("ddim") / "model.safetensors"
    save_file(
        {
            name: each.to(torch.bfloat16) if each.is_floating_point() else each
            for name, each in load_file(weights).items()
        },
        weights,
    )
    ratio = agreement_of(weights.parent).ratio
    assert (ratio.value > 0, ratio.below(0.25)) == (True, True)


def test_a_served_copy_agrees(agreement_of, source_at, saved):
    with open_server(source_at(saved("ddim"), engine=False), "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        agreement = agreement_of(f"ws://127.0.0.1:{server.socket.getsockname()[1]}")
        try:
            assert agreement.ratio.value < 0.01
        finally:
            agreement.second.predictor.release()


def test_a_copy_with_exchanged_cameras_is_named(copy_of, recorded, tmp_path):
    weights = copy_of("ddpm") / "model.safetensors"
    # With random weights the cameras hardly matter, until what they see is made louder.
    save_file(
        {
            name: each * (30 if "rgb_encoder" in name and ".out." in name else 1)
            for name, each in load_file(weights).items()
        },
        weights,
    )
    copy = shutil.copytree(weights.parent, tmp_path / "exchanged")
    with edited(copy / "config.json") as config:  # the order of the cameras is the order of these keys
        config["input_features"] = dict(reversed(config["input_features"].items()))
    agreement = Agreement(
        *(open_study(each, recorded, episodes=5, prediction_cache=tmp_path) for each in (weights.parent, copy))
    )
    assert (agreement.ratio.above(0.25), "cameras top and side exchanged" in agreement.differences()) == (True, True)


def test_a_copy_with_other_statistics_is_named(agreement_of, copy_of):
    folder = copy_of("ddim")
    for file in folder.glob("policy_postprocessor*.safetensors"):
        save_file(
            {name: 1.3 * each if name.startswith("action") else each for name, each in load_file(file).items()}, file
        )
    agreement = agreement_of(folder)
    assert (agreement.ratio.above(0.25), "1.3 times the first's" in agreement.differences()) == (True, True)


def test_a_copy_that_lost_its_adapter_differs_and_preflight_names_it(adapted, recorded, tmp_path):
    whole, base, _ = adapted
    shutil.copy(whole / "config.json", lost := shutil.copytree(base, tmp_path / "lost"))
    studies = [open_study(each, recorded, episodes=5, prediction_cache=tmp_path) for each in (whole, lost)]
    assert Agreement(*studies).ratio.above(0.25)
    assert ["adapter" in " ".join(preflight.dropped_weights(study)) for study in studies] == [False, True]
