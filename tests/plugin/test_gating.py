"""With a baseline, exit 0 means that the gate ran and that nothing in it blocks."""

import json
import shutil

import constructed
import pytest
from command import ROOT, Command
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

BLIND = {"wrist": 0}
OWN_NOISE = {"takes_no_noise": True, "own_noise": True}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, dataset):
    run = Command(tmp_path_factory.mktemp("baseline"), dataset).run("--record")
    assert run.status == 0, run.output
    return run.folder


@pytest.mark.parametrize(
    "selection",
    [
        ("-m", "h1"),
        ("-m", "not gate", "-n", 2),
        ("-m", "properties"),
        ("--deselect", "tests_behavioral/test_gate.py"),
        ("--setup-plan",),
        ("--collect-only",),
        ("--policy", "constructed:policy", "--policy", "constructed:view_bound", "-k", "not (baseline and view_bound)"),
    ],
)
def test_selecting_no_rule_of_the_gate_is_a_broken_set_up(probes, recorded, selection):
    assert probes.run("--baseline", recorded, *selection).is_one_message("no test that compares with it")
    assert probes.count("load") == 0


def test_a_part_of_the_gate_may_pass_and_every_output_says_that_it_is_a_part(probes, recorded):
    run = probes.run("--baseline", recorded, "-k", "joint_1", **BLIND)
    scope = f"2 of {len(run.results['baseline']['rules'])} rules"
    assert (run.status, len(run.results["baseline"]["rules"]) >= 25) == (0, True)
    written = [run.folder / "summary.md", run.folder / "report.html", run.folder.with_suffix(".xml")]
    assert [scope in text for text in (run.output, *(path.read_text() for path in written))] == [True] * 4


def test_running_the_last_failures_again_is_a_part_of_the_gate(probes, recorded):
    def run(*arguments, **faults):
        options = ("-m", "gate", "--baseline", recorded, "-o", f"cache_dir={probes.folder / 'pytest'}", *arguments)
        words, out = probes.study_arguments(*options)
        return probes(*words, program=("pytest",), cwd=ROOT, out=out, **faults)

    failed = sum(test["blocks"] for test in run(**BLIND).results["tests"])
    again = run("--lf")
    assert (again.status, f"selected {failed} of " in again.output) == (0, True)


def test_a_candidate_that_samples_on_its_own_has_lost_rules_and_is_blocked(probes, recorded):
    run = probes.run("--baseline", recorded, **OWN_NOISE)
    lost = {case for case, test in run.tests.items() if test["blocks"] and "has lost it" in test["reason"]}
    assert run.status == 10
    assert lost >= {f"gate.{name}" for name in ("other_exterior", "other_wrist", "other_state", "camera_swap")}


def test_data_that_lost_the_second_camera_blocks_and_data_that_never_had_it_is_listed(probes, recorded, dataset_of):
    probes.dataset = dataset_of(constructed.episodes(40, ("exterior_1", "wrist")))
    lost = probes.run("-m", "gate", "--baseline", recorded)
    assert (lost.status, [case for case, test in lost.tests.items() if test["blocks"]]) == (10, ["gate.camera_swap"])
    run = probes.run("-m", "gate", "--baseline", probes.run("-m", "gate", "--record").folder)
    assert (run.status, "Skipped rules: camera_swap" in run.output) == (0, True)
    assert "gate.camera_swap, because no episode has two" in (run.folder / "summary.md").read_text()


def test_data_that_lost_the_second_camera_in_some_episodes_blocks(probes, recorded, dataset_of):
    episodes = constructed.episodes(40)
    frames = episodes[3].frames
    vars(episodes[3])["frames"] = lambda steps: frames(steps) | {"exterior_2": frames(steps)["exterior_1"]}
    probes.dataset = dataset_of(episodes)
    run = probes.run("-k", "baseline and camera_swap", "--baseline", recorded)
    assert (run.status, "lacks it in 5" in run.tests["gate.camera_swap"]["reason"]) == (10, True)


def test_a_users_rule_on_any_measure_is_decided_or_skipped_with_the_true_reason(probes, recorded):
    (probes.folder / "preregistration.toml").write_text(
        "[claims.gate]\n"
        "mine_a = { claim = 'A.', measure = 'floor.gripper', margin = 0.2 }\n"
        "mine_b = { claim = 'B.', measure = 'other_wrist.effect.joint_2', margin = -0.5 }\n"
    )
    faults = {"floor": 0.2, **BLIND}
    older = probes.run("-k", "mine", "--baseline", recorded, **faults)
    assert older.verdicts == {"gate.mine_a": "fail", "gate.mine_b": "skipped"}
    assert "recorded without this rule" in older.tests["gate.mine_b"]["reason"]
    newer = probes.run("-k", "mine", "--baseline", probes.run("-m", "gate", "--record").folder, **faults)
    assert set(newer.verdicts.values()) == {"fail"}


def test_a_users_test_that_reads_the_baseline_is_a_rule_of_the_gate(probes, recorded):
    (probes.folder / "preregistration.toml").touch()
    (probes.folder / "probe_mine.py").write_text("def test_mine(baseline): assert baseline.policy.horizon == 3")
    assert probes.run("-k", "mine", "--baseline", recorded).status == 1


def test_a_gate_of_advisory_rules_alone_has_checked_nothing(probes, recorded):
    (probes.folder / "preregistration.toml").write_text("claims.gate.floor.advisory = true")
    run = probes.run("-k", "baseline and floor", "--baseline", recorded)
    assert (run.status, "Nothing was checked" in run.output) == (10, True)


def test_a_verdict_does_not_depend_on_assert_being_executed(probes, recorded):
    probes.environment["PYTHONOPTIMIZE"] = "1"
    arguments = ("-m", "gate", "--baseline", recorded, "--assert=plain")
    assert probes.run(*arguments, **BLIND).status == 1
    words, out = probes.study_arguments(*arguments)
    assert probes(*words, program=("pytest",), cwd=ROOT, out=out, **BLIND).is_one_message("--assert=plain")


def test_a_probe_that_ends_the_run_with_status_0_does_not_pass_it(probes, recorded):
    (probes.folder / "preregistration.toml").touch()
    (probes.folder / "probe_mine.py").write_text("import pytest\ndef test_mine(study): pytest.exit('bye', 0)")
    run = probes.run("-k", "mine or joint_1", "--baseline", recorded)
    assert (run.status, run.folder.exists()) == (2, False)


# Each policy, and the rules that its fault is built to break.
FAULTS = [
    ({}, set()),
    (BLIND, {"gate.other_wrist"}),
    ({"floor": 0.2}, {"gate.floor"}),
    ({"wrist": 1, "spread": 0.3}, {"gate.other_wrist"}),
    (OWN_NOISE, {"gate.other_wrist", "gate.camera_swap"}),
    ({"own_noise": True}, {"gate.other_wrist", "gate.floor", "gate.camera_swap", "gate.error_joint_1"}),
]
SELECTIONS = [
    (),
    ("-m", "gate"),
    ("-m", "scene or sanity"),
    ("-k", "wrist"),
    ("-k", "floor"),
    ("-k", "swap or joint_1"),
]
OPTIONS = ["-x", "--fail-unclassified", "--assert=plain", "--runxfail", "--setup-only", "-q"]
OVERLAYS = ["", "claims.gate.other_wrist.advisory = true", "claims.gate.floor.undecided_blocks = 'never'"]


@pytest.fixture(scope="module")
def baselines(tmp_path_factory, dataset, recorded):
    command = Command(tmp_path_factory.mktemp("drawn"), dataset)
    unpaired = command.run("-m", "gate", "--record", **OWN_NOISE).folder
    failed = shutil.copytree(recorded, command.folder / "failed")
    stored = json.loads((failed / "results.json").read_text())
    next(test for test in stored["tests"] if "preflight" in test["markers"]).update(verdict="fail", blocks=True)
    (failed / "results.json").write_text(json.dumps(stored))
    return command, {"sound": recorded, "unpaired": unpaired, "failed": failed}


@settings(max_examples=20, phases=[Phase.explicit, Phase.generate], suppress_health_check=list(HealthCheck))
@given(
    fault=st.sampled_from(FAULTS),
    selection=st.sampled_from(SELECTIONS),
    options=st.sets(st.sampled_from(OPTIONS), max_size=2),
    overlay=st.sampled_from(OVERLAYS),
    baseline=st.sampled_from(["sound", "sound", "unpaired", "failed"]),
)
@example(fault=FAULTS[1], selection=("-k", "wrist"), options=set(), overlay=OVERLAYS[1], baseline="sound")
@example(fault=FAULTS[4], selection=("-k", "swap or joint_1"), options=set(), overlay="", baseline="sound")
def test_exit_0_implies_that_every_selected_rule_that_blocks_passed_and_that_one_did(
    baselines, fault, selection, options, overlay, baseline
):
    command, folders = baselines
    (command.folder / "preregistration.toml").write_text(overlay)
    run = command.run("--baseline", folders[baseline], *selection, *sorted(options), **fault[0])
    assert run.status in (0, 1, 4, 10), run.output
    if run.status:
        return
    claims = run.results["registration"]["content"]["claims"]["gate"]
    rules = {f"gate.{key}": rule for key, rule in claims.items() if not rule.get("advisory")}
    verdicts = {case: verdict for case, verdict in run.verdicts.items() if case in rules}
    assert baseline != "failed"
    assert "pass" in verdicts.values()
    for case, verdict in verdicts.items():
        is_unsupported = verdict == "skipped" and baseline == "unpaired"
        may_be_undecided = verdict == "unclassified" and "undecided_blocks" in rules[case]
        assert verdict == "pass" or is_unsupported or may_be_undecided
    assert baseline == "unpaired" or not fault[1] & verdicts.keys()
