"""What commit 2b49a1f stored, and the programs written against it, must serve in every later release.

Its code made stored/second_release/stored.tar.xz from table_arm.py, with `probes init`, `register`, `run` and `sweep`.
The archive also has that commit's tests_behavioral/. Never change these files.
"""

import json
import runpy
import shutil
import sys
import tarfile

import lerobot_files
import pytest
from command import ROOT, Command

from probes.commands import main
from probes.record import Results, read
from probes.registration.files import read_template
from probes.registration.lock import as_locked

STORED = ROOT / "tests" / "stored" / "second_release"
TABLE_ARM = runpy.run_path(str(STORED / "table_arm.py"))


def write_episodes(folder, episodes, **shifts):
    columns = [TABLE_ARM["columns"](episode, **shifts) for episode in episodes]
    names = dict.fromkeys(["action", TABLE_ARM["STATE"]], TABLE_ARM["NAMES"])
    return lerobot_files.write_columns(folder, columns, "v3.0", fps=TABLE_ARM["RATE"], names=names)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A user's folder as that release left it, with its cache. The tests share it."""
    folder = tmp_path_factory.mktemp("project")
    with tarfile.open(STORED / "stored.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    shutil.copy(STORED / "table_arm.py", folder)
    return Command(folder, write_episodes(folder / "data", range(TABLE_ARM["EPISODES"])), "table_arm:sampling")


def stored(project, name):
    return json.loads((project.folder / name / "results.json").read_text())


def changed_values(old, new, path=""):
    """The paths of the values that `old` has and `new` has lost or changed."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [each for key in old for each in changed_values(old[key], new.get(key, "lost"), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [each for pair in zip(old, new, strict=True) for each in changed_values(*pair, path)]
    return [] if old == new else [path]


@pytest.mark.parametrize("name", ["study", "sampling", "deterministic", "sheet", "sweep"])
def test_a_stored_run_opens_whole(project, name):
    opened = read(Results, project.folder / name / "results.json").model_dump(mode="json")
    changed = set(changed_values(stored(project, name), opened)) - {".format"}
    assert changed == ({".tolerances.ignored"} if name == "sheet" else set())


@pytest.mark.parametrize(
    ("name", "shown"), [("sampling", "side camera"), ("sheet", "4%"), ("sweep", "lift.pos moves the wrong way")]
)
def test_a_stored_run_gives_its_reports_again(project, tmp_path, name, shown):
    folder = shutil.copytree(project.folder / name, tmp_path / name)
    assert main(["report", str(folder)]) == 0
    assert shown in (folder / "report.html").read_text()
    assert shown in (folder / "summary.md").read_text()
    assert json.loads((folder / "results.json").read_text()) == stored(project, name)


def test_its_cache_and_its_lock_serve_and_give_its_figures_with_no_model(project):
    project.count("load")
    assert (project.run("-m", "scene").status, project.count("load")) == (1, 0)
    run, before = project.run("-m", "scene or open_loop"), stored(project, "study")  # the diagnosis tries its repairs
    assert run.status == before["exit_status"], run.output
    assert run.verdicts == {test["case"]: test["verdict"] for test in before["tests"]}
    figures = {figure["name"]: figure["value"] for figure in before["figures"]}
    assert {name: run.figures.get(name) for name in figures} == pytest.approx(figures)
    registration = run.results["registration"]
    assert (registration["changed"], registration["sha256"]) == ([], before["registration"]["sha256"])


def test_its_baseline_finds_no_change_in_the_same_policy_and_names_the_rules_that_it_lacks(project):
    run = project.run("-m", "gate", "--baseline", "sampling")
    assert run.status == 0, run.output
    changes = {name: value for name, value in run.figures.items() if name.startswith("gate.")}
    assert {"gate.error", "gate.floor", "gate.other_top.effect", "gate.gripper.pos.acts"} <= changes.keys()
    assert list(changes.values()) == pytest.approx([0] * len(changes), abs=1e-4)
    assert run.tests["gate.error"]["thresholds"]["margin"] == 0.25  # the user's own
    assert run.tests["gate.far_off"]["lacks"] == "baseline"


@pytest.mark.slow
def test_its_baseline_blocks_a_fault(project):
    run = project.run("-m", "gate", "--baseline", "sampling", "--policy", "table_arm:reversed_lift")
    assert (run.status, run.verdicts["gate.error_lift.pos"]) == (1, "fail"), run.output
    assert [finding["cause"] for finding in run.results["findings"]] == ["reversed"]


@pytest.mark.slow
@pytest.mark.parametrize(("policy", "floor"), [("deterministic", "pass"), ("another_seed", "skipped")])
def test_its_deterministic_baseline_passes_an_equal_policy_of_either_kind(project, policy, floor):
    run = project.run("-m", "gate", "--baseline", "deterministic", "--policy", f"table_arm:{policy}")
    assert (run.status, run.verdicts["gate.floor"]) == (0, floor), run.output


@pytest.mark.parametrize(("camera", "pixels", "status"), [("top", 3, 0), ("top", 9, 1), ("side", 9, 1)])
def test_its_sheet_feeds_the_rig_check_but_its_ignored_camera_excuses_nothing(
    project, tmp_path, camera, pixels, status
):
    """The sheet tolerates a shift of 4% in top. It kept no interval for side, which may have been undecided."""
    today = write_episodes(tmp_path / "today", [2], **{f"{camera}_shift": pixels})
    options = {"dataset": project.dataset, "tolerances": project.folder / "sheet", "out": tmp_path / "out"}
    options["prediction-cache"] = project.folder / "cache"
    assert main(["rig", str(today), *(f"--{name}={value}" for name, value in options.items())]) == status
    found = json.loads((tmp_path / "out" / "rig.json").read_text())
    assert [finding["about"] for finding in found["findings" if status else "tolerated"]] == [[camera]]


def test_the_manuals_probes_and_disturbances_run(project, tmp_path):
    shutil.copy(STORED / "probe_of_the_manual.py", tmp_path)
    shutil.copy(STORED / "glare.toml", tmp_path / "preregistration.toml")
    selection = ("-m", "tolerance or not tolerance", "-k", "test_api or top_glare or misread")
    run = project.run("--registration", tmp_path / "preregistration.toml", *selection)
    verdicts = [verdict for case, verdict in run.verdicts.items() if case.startswith("test_api")]
    assert (run.status, verdicts) == (0, ["pass", "pass", "pass", "skipped"]), run.output
    assert (run.figures["tolerance.top.glare"], run.figures["tolerance.state.misread"]) == (0.2, 0.02)


def test_the_manuals_notebook_runs(project, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("PROBES_CACHE", str(project.folder / "cache"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    figures = {each.name: each.value for each in runpy.run_path(str(STORED / "notebook.py"))["figures"]}
    assert figures["other_top.ratio"] == pytest.approx(4.11, abs=0.01)
    assert capsys.readouterr().out.split()[-1] == "fail"


def its_own_suite(project, command, *arguments, **settings):
    """Run that release's tests_behavioral/ with pytest, as its clone did."""
    words, out = command.study_arguments(*arguments)
    suite = ("-c", project.folder / "pytest.ini", project.folder / "tests_behavioral")
    run = command(*suite, *words, program=("pytest",), out=out, **settings)
    assert "error" not in run.verdicts.values(), run.output
    return run, {
        test["id"].partition("::")[0].rpartition("/")[2] for test in run.results["tests"] if test["verdict"] == "pass"
    }


@pytest.mark.slow
def test_its_own_study_runs_on_todays_library(project, probes):
    run, passing = its_own_suite(project, probes, "--episodes", 12)
    assert run.verdicts == probes.run("--episodes", 12, "-k", "not nothing").verdicts
    assert passing >= {"test_1_view.py", "test_2_scene.py", "test_3_language.py", "test_4_open_loop.py"}


@pytest.mark.slow
def test_its_own_gate_and_other_suites_run_on_todays_library(project):
    policies = ("--policy", "table_arm:sampling", "--policy", "table_arm:reversed_lift")
    selection = ("-m", "gate or agreement or properties or tolerance", "-k", "not side_")
    run, passing = its_own_suite(project, project, *policies, "--baseline", "sampling", *selection)
    assert passing >= {"test_gate.py", "test_6_tolerance.py", "test_properties.py"}
    failed = {(test["policy"], test["case"]) for test in run.results["tests"] if test["blocks"]}
    assert {policy for policy, _ in failed} == {"table_arm:reversed_lift"}
    assert {"gate.error_lift.pos", "agreement.copy"} <= {case for _, case in failed}
    assert run.status == 1


@pytest.mark.slow
def test_its_own_closed_loop_runs_on_todays_library(project, on_the_arm):
    run, passing = its_own_suite(project, on_the_arm, "-m", "closed_loop", "--environment", "arm:Environment")
    assert (run.status, passing) == (0, {"test_5_closed_loop.py"})


def test_under_its_lock_no_rule_yields(project, arm_study):
    template, robot = read_template(project.folder / "preregistration.toml"), arm_study.sample().robot
    assert template.for_robot(robot).cases["gate.floor"].yields_to == "route_error"
    assert {rule.yields_to for rule in as_locked(template).for_robot(robot).gate} == {None}


def test_its_sweep_still_shows_how_far_each_error_is_above_the_best(project, tmp_path):
    folder = shutil.copytree(project.folder / "sweep", tmp_path / "sweep")
    assert main(["report", str(folder)]) == 0
    rise = stored(project, "sweep")["ranking"][1]["above_best"]["value"]
    assert f"{rise:+.0%}" in (folder / "summary.md").read_text()
