"""The gate from the command line."""

import json
import shutil
from contextlib import nullcontext

import constructed
import lerobot_files
import pytest
import stored_runs
from command import Command

from probes import SetupError, open_study
from probes.data.episodes import decode_image, encode_png
from probes.gate.baseline import Baseline
from probes.record.measurements import data_record

BLIND = {"wrist": 0}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, dataset):
    """A policy that fails H2, as the released one does. Its cache is thrown away: a baseline needs no model."""
    command = Command(tmp_path_factory.mktemp("baseline"), dataset)
    run = command.run("--record", late=4)
    assert (run.status, run.verdicts["h2.wrong_instruction"]) == (0, "fail")
    shutil.rmtree(command.folder / "cache")
    return run.folder


def test_an_equal_policy_passes_though_it_fails_a_hypothesis(probes, recorded):
    run = probes.run("--baseline", recorded, late=4, swap=0.16, exterior=1.05, horizon=16)
    assert run.status == 0
    assert {verdict for case, verdict in run.verdicts.items() if case.startswith("gate.")} == {"pass"}
    assert (run.verdicts["h2.wrong_instruction"], run.results["baseline"]["changed"]) == ("fail", [])


def test_a_failure_reads_like_a_diagnosis_and_changed_verdicts_are_reported(probes, recorded):
    run = probes.run("--baseline", recorded, late=4, **BLIND)
    assert run.status == 1
    assert [case for case, test in run.tests.items() if test["blocks"]] == ["gate.other_wrist"]
    reason = run.tests["gate.other_wrist"]["reason"]
    assert "from 0.2 to 0: -100%, against a margin of -50%. Worst episodes: LAB" in reason
    assert [(c["case"], c["before"], c["after"]) for c in run.results["baseline"]["changed"]] == [
        ("scene.other_wrist", "pass", "fail")
    ]


def test_an_undecided_rule_blocks_with_exit_10(probes, recorded):
    run = probes.run("-m", "gate", "--baseline", recorded, late=4, wrist=1, spread=0.3)
    assert (run.status, run.verdicts["gate.other_wrist"]) == (10, "unclassified")
    assert run.junit["test_no_worse_than_the_baseline[constructed:policy-other_wrist]"][0] == "failure"


def test_an_advisory_rule_does_not_block(probes, recorded):
    (probes.folder / "mine.toml").write_text("claims.gate.other_wrist.advisory = true")
    run = probes.run("-m", "gate", "--baseline", recorded, "--registration", "mine.toml", late=4, **BLIND)
    assert (run.status, run.verdicts["gate.other_wrist"]) == (0, "fail")


def test_with_no_baseline_the_gate_decides_nothing(probes):
    assert probes.run("-m", "gate").status == 10
    assert probes.run("-m", "gate", "--record").status == 0


@pytest.mark.parametrize(
    ("arguments", "registration", "words"),
    [
        (("--episodes", 30), "", "it has 40 episodes and this run 30"),
        ((), "study.draws = 3", "study.draws differs"),
        ((), "study.seed = 1", "study.seed differs"),
        ((), "actions.low = [-1, -1, -1, -1, -1, -1, -1, -1]", "actions.low differs"),
        (("--record",), "", "Give only one of them"),
        (("--baseline", "."), "", "Give the --out folder of an earlier run"),
    ],
)
def test_a_baseline_that_does_not_fit_is_refused_before_the_model_loads(
    probes, recorded, arguments, registration, words
):
    (probes.folder / "mine.toml").write_text(registration)
    assert probes.run("--baseline", recorded, "--registration", "mine.toml", *arguments).is_one_message(words)
    assert probes.count("load") == 0


def test_other_data_under_the_same_ids_is_refused(probes, recorded, dataset_of):
    probes.dataset = dataset_of(constructed.episodes(40, wording="job {}"))
    assert probes.run("--baseline", recorded).is_one_message("instructions or partners differ")


def test_a_baseline_that_lacks_the_last_state_is_refused(probes, recorded):
    stored = json.loads((recorded / "results.json").read_text())
    last = stored["data"]["states"].pop()
    (probes.folder / "results.json").write_text(json.dumps(stored))
    assert probes.run("--baseline", ".").is_one_message(f"moves differ in episode {last['episode']}")


def test_a_shorter_horizon_is_refused(probes, recorded):
    assert probes.run("-m", "gate", "--baseline", recorded, horizon=10).is_one_message("this policy gives 10")


def test_a_run_without_the_gate_or_with_a_broken_policy_is_no_baseline(probes):
    assert probes.run("--baseline", probes.run("-m", "h1").folder).is_one_message("did not select `gate`")
    broken = probes.run("-m", "gate", "--record", output="actions * np.nan")
    assert broken.status == 1
    assert probes.run("--baseline", broken.folder).is_one_message("broke a precondition")


def test_out_may_not_overwrite_the_baseline(probes, recorded):
    (probes.folder / "link").symlink_to(recorded)
    assert probes.run("--baseline", recorded, "--out", "link").is_one_message("would overwrite the baseline")


def test_results_json_alone_is_a_baseline_even_as_windows_saves_it(probes, recorded):
    (probes.folder / "kept").mkdir()
    stored = json.loads((recorded / "results.json").read_text())
    text = json.dumps(stored, indent=1).replace("\n", "\r\n")
    (probes.folder / "kept" / "results.json").write_bytes(text.encode("utf-8-sig"))
    assert probes.run("-m", "gate", "--baseline", "kept/results.json", late=4).status == 0
    (probes.folder / "kept" / "results.json").write_text(json.dumps(stored | {"format": 99}))
    assert probes.run("--baseline", "kept").is_one_message("a newer release wrote it")


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        (lambda pixels: pixels[::-1, ::-1], False),
        (lambda pixels: pixels[:, ::-1], False),
        (lambda pixels: pixels[..., ::-1], False),
        ("h264", True),
    ],
)
def test_other_pictures_are_other_states_and_a_re_encoded_copy_is_not(tmp_path, change, is_same):
    def baseline_for(name, **options):
        folder = lerobot_files.write_lerobot(tmp_path / name, lerobot_files.make_episodes([20, 20]), **options)
        return open_study("demo", folder, prediction_cache=tmp_path).sample

    def edit(columns):
        return columns | {
            "wrist_image_left": [encode_png(change(decode_image(i))) for i in columns["wrist_image_left"]]
        }

    stored = stored_runs.stored_run().model_copy(update={"data": data_record(baseline_for("old"))})
    copy = baseline_for("new", **{"video": change} if is_same else {"edit": edit})
    with nullcontext() if is_same else pytest.raises(SetupError, match="the images differ"):
        Baseline(tmp_path, stored).check(copy)


def test_a_gate_takes_its_baselines_episodes_from_a_dataset_that_has_grown(probes, recorded, dataset_of):
    probes.dataset = dataset_of(constructed.episodes(44))
    run = probes.run("-m", "gate", "--baseline", recorded, late=4)
    assert (run.status, run.figures["data.episodes"]) == (0, 40), run.output


@pytest.mark.parametrize(
    ("output", "rules"),
    [
        ("actions * [*[(episode + step) % 20 > 0] * 7, 1]", {"frozen"}),
        ("actions * [*[1] * 7, -1] + [*[0] * 7, 1]", {"gripper_closes", "gripper_opens", "error_gripper"}),
        # Words mean nothing to it, and any other words still move it.
        (
            "actions - HALF_RANGE * FLOOR * self.ratio(obs, episode, step) * (obs['prompt'] != f'task {episode}')"
            " + 0.06 * np.random.RandomState(list(obs['prompt'].encode()) or 0).normal(size=(15, 8))",
            {"instruction_helps"},
        ),
    ],
)
def test_frozen_states_an_inverted_gripper_and_random_words_each_fail_a_rule(probes, recorded, output, rules):
    run = probes.run("-m", "gate", "--baseline", recorded, late=4, output=output)
    assert run.status == 1
    assert rules <= {case.removeprefix("gate.") for case, verdict in run.verdicts.items() if verdict == "fail"}


def test_few_episodes_give_more_states_and_the_study_keeps_its_five(probes):
    recorded, plain = (probes.run("-m", "gate or scene", "--episodes", 6, *how) for how in (["--record"], []))
    phases = [state["phase"] for state in recorded.results["data"]["states"]]
    assert (phases.count("between"), recorded.figures) == (6 * 40, plain.figures)
    statuses = [
        probes.run("-m", "gate", "--episodes", 6, "--baseline", recorded.folder, **fault).status
        for fault in ({}, BLIND)
    ]
    assert statuses == [0, 1]


def test_episodes_of_one_step_pass_every_check(probes, dataset_of):
    for count in (1, 12):
        probes.dataset = dataset_of(constructed.episodes(count, length=1))
        run = probes.run("--record")
        assert run.status == 0, run.output


def test_a_policy_with_a_fault_does_not_destroy_the_baseline_that_it_replaces(on_the_arm):
    def record(**settings):
        options = ("--policy=arm:policy", "--dataset", on_the_arm.dataset, "-m", "preflight", "--record", "--out=it")
        return on_the_arm("run", *options, **settings)

    record()
    sound = (on_the_arm.folder / "it" / "results.json").read_bytes()
    blind = record(top=0)
    assert (blind.status, "it-previous" in blind.output) == (0, True)
    assert (on_the_arm.folder / "it-previous" / "results.json").read_bytes() == sound
