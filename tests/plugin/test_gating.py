"""The gate from the command line. Exit 0 means that it ran and that nothing in it blocks."""

import shutil

import constructed
import pytest
from command import ROOT, Command

from benchmarks.faults import fault

BLIND = {"wrist": 0}
PROBE = """
import numpy as np
from probes import measure

@measure
def roughness(chunk, state):
    return np.abs(np.diff(chunk, axis=0)).mean()

def test_mine(baseline):
    assert baseline.policy.horizon == 3
"""
RULE = "claims.gate.smooth = { claim = 'It must stay smooth.', measure = 'roughness', margin = 0.1 }\n"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, dataset):
    """A policy that fails H2, as the released one does, with a user's measure. Its cache is thrown away."""
    command = Command(tmp_path_factory.mktemp("baseline"), dataset)
    (command.folder / "preregistration.toml").write_text(RULE)
    (command.folder / "probe_mine.py").write_text(PROBE)
    run = command.run("--record", late=4)
    assert (run.status, run.verdicts["h2.wrong_instruction"]) == (0, "fail"), run.output
    assert run.results["decision"]["reason"] == "recorded"
    shutil.rmtree(command.folder / "cache")
    return run.folder


def test_only_the_gate_blocks_and_changed_verdicts_are_reported(probes, recorded):
    run = probes.run("-m", "gate or h2 or scene", "--baseline", recorded, late=4, **BLIND)
    assert (run.status, run.verdicts["h2.wrong_instruction"]) == (1, "fail")
    assert [case for case, test in run.tests.items() if test["blocks"]] == ["gate.other_wrist"]
    assert run.junit["test_no_worse_than_the_baseline[constructed:policy-other_wrist]"][0] == "failure"
    changed = [(each["case"], each["before"], each["after"]) for each in run.results["baseline"]["changed"]]
    assert changed == [("scene.other_wrist", "pass", "fail")]


def test_a_users_measure_and_a_users_test_are_rules_of_the_gate_and_in_the_report(probes, recorded):
    (probes.folder / "probe_mine.py").write_text(PROBE)
    (probes.folder / "preregistration.toml").write_text(
        f"{RULE}claims.gate.mine_a = {{ claim = 'A.', measure = 'floor.gripper', margin = 0.2 }}\n"
        "claims.gate.mine_b = { claim = 'B.', measure = 'other_wrist.effect.joint_2', margin = -0.5 }\n"
    )
    run = probes.run("-k", "mine or smooth", "--baseline", recorded, floor=0.2)
    assert run.verdicts == {"gate.smooth": "fail", "gate.mine_a": "fail", "gate.mine_b": "skipped", "test_mine": "fail"}
    assert (run.status, run.results["baseline"]["unchecked"]) == (1, ["gate.mine_b"])
    assert run.tests["test_mine"]["blocks"]
    assert run.figures["roughness"] > 0
    assert ["roughness" in (run.folder / name).read_text() for name in ("report.html", "states.csv")] == [True] * 2


def test_a_users_measure_is_a_rule_of_a_sweep_which_keeps_the_baseline_in_its_way(on_the_arm, recorded):
    (on_the_arm.folder / "preregistration.toml").write_text(RULE)
    (on_the_arm.folder / "probe_mine.py").write_text(PROBE)
    out = shutil.copytree(recorded, on_the_arm.folder / "out")
    each = [{"noise": 0}, {"noise": 0, "error": 0.118}]
    options = ("--dataset", on_the_arm.dataset, "--episodes", 5, "--out", out)
    run = on_the_arm("sweep", "arm:policy", "arm:second", *options, out=out, each=each)
    assert (run.status, run.results["ranking"][1]["why"]) == (
        0,
        "Against arm:policy it fails the gate's route_error, smooth.",
    )
    assert "out-previous" in run.output
    assert (on_the_arm.folder / "out-previous" / "results.json").read_text() == (recorded / "results.json").read_text()


@pytest.mark.parametrize(
    "selection",
    [
        ("-m", "h1"),
        pytest.param(("-m", "not gate", "-n", 2), marks=pytest.mark.slow),
        ("--setup-plan",),
        ("--collect-only",),
        ("--policy", "constructed:policy", "--policy", "constructed:view_bound", "-k", "not (baseline and view_bound)"),
    ],
)
def test_selecting_no_rule_of_the_gate_is_a_broken_set_up(probes, recorded, selection):
    assert probes.run("--baseline", recorded, *selection).is_one_message("no test that compares with it")
    assert probes.count("load") == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--record",), "Give only one of them"),
        (("--baseline", "."), "Give the --out folder of an earlier run"),
        (("--out", "link"), "would overwrite the baseline"),
        (("--episodes", 3), "it has 40 episodes and this run 3"),
    ],
)
def test_a_baseline_that_cannot_serve_is_refused_before_the_model_loads(probes, recorded, arguments, words):
    (probes.folder / "link").symlink_to(recorded)
    assert probes.run("-m", "gate", "--baseline", recorded, *arguments).is_one_message(words)
    assert probes.count("load") == 0


def test_a_part_of_the_gate_may_pass_and_every_output_says_that_it_is_a_part(probes, recorded):
    run = probes.run("--baseline", recorded, "-k", "joint_1", **BLIND)
    scope = f"2 of {len(run.results['baseline']['rules'])} rules"
    assert (run.status, len(run.results["baseline"]["rules"]) >= 25) == (0, True)
    written = [run.folder / "summary.md", run.folder / "report.html", run.folder.with_suffix(".xml")]
    assert [scope in text for text in (run.output, *(path.read_text() for path in written))] == [True] * 4


@pytest.mark.slow
def test_running_the_last_failures_again_is_a_part_of_the_gate(probes, recorded):
    def run(*arguments, **faults):
        options = ("-k", "baseline and other_", "--baseline", recorded, "-o", f"cache_dir={probes.folder / 'pytest'}")
        words, out = probes.study_arguments(*options, *arguments)
        return probes(*words, program=("pytest",), cwd=ROOT, out=out, **faults)

    failed = sum(test["blocks"] for test in run(**BLIND).results["tests"])
    again = run("--lf")
    assert (again.status, f"selected {failed} of " in again.output) == (0, True)


@pytest.mark.parametrize(("lost_in", "words"), [(range(40), "has lost it"), ([3], "lacks it in 5")])
def test_data_that_lost_the_second_camera_blocks(probes, recorded, dataset_of, lost_in, words):
    episodes = constructed.episodes(40)
    for index in lost_in:
        frames = episodes[index].frames
        vars(episodes[index])["frames"] = lambda steps, of=frames: of(steps) | {"exterior_2": of(steps)["exterior_1"]}
    probes.dataset = dataset_of(episodes)
    run = probes.run("-k", "baseline and camera_swap", "--baseline", recorded)
    assert (run.status, words in run.tests["gate.camera_swap"]["reason"]) == (10, True)


def test_a_gate_of_advisory_rules_alone_has_checked_nothing(probes, recorded):
    (probes.folder / "preregistration.toml").write_text("claims.gate.floor.advisory = true")
    run = probes.run("-k", "baseline and floor", "--baseline", recorded)
    assert (run.status, "Nothing was checked" in run.output) == (10, True)


@pytest.mark.slow
def test_a_verdict_does_not_depend_on_assert_being_executed(probes, recorded):
    probes.environment["PYTHONOPTIMIZE"] = "1"
    arguments = ("-k", "baseline and wrist", "--baseline", recorded, "--assert=plain")
    assert probes.run(*arguments, **BLIND).status == 1
    words, out = probes.study_arguments(*arguments)
    assert probes(*words, program=("pytest",), cwd=ROOT, out=out, **BLIND).is_one_message("--assert=plain")


def test_pytests_own_options_do_not_turn_a_failure_into_a_pass(probes, recorded):
    options = ("-k", "baseline and joint_1", "--baseline", recorded, "-x", "--assert=plain", "--runxfail", "-q")
    assert probes.run(*options, fault=fault("negated", dims=[0])).status == 1
    assert probes.run(*options, "--setup-only").status == 4


def test_a_probe_that_ends_the_run_with_status_0_does_not_pass_it(probes, recorded):
    (probes.folder / "preregistration.toml").touch()
    (probes.folder / "probe_mine.py").write_text("import pytest\ndef test_mine(study): pytest.exit('bye', 0)")
    run = probes.run("-k", "mine or joint_1", "--baseline", recorded)
    assert (run.status, run.folder.exists()) == (2, False)
