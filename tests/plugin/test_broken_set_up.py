"""A broken set-up is one message, and never a verdict or a traceback. Some things that look odd are no fault."""

import errno
import os
import shutil
import signal
import time
from pathlib import Path

import constructed
import pytest
from command import ROOT, Command

import probes as library
from benchmarks.faults import fault
from probes.conditions import CONDITIONS
from probes.gate.baseline import Baseline
from probes.support.cache import write_together


@pytest.mark.parametrize("file", ["taken/junit.xml", "/dev/full"])
def test_a_junit_file_that_cannot_be_written(probes, file):
    (probes.folder / "taken").touch()
    assert probes.run("-m", "h1", "--episodes", 2, f"--junitxml={file}").is_one_message(
        f"--junitxml {file} cannot be written"
    )


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def make(): sys.exit(0)", "SystemExit: 0"),
        ("sys.exit('no GPU')", "no GPU"),
        ("class make:\n def infer(self, obs, noise): sys.exit(0)", "sys.exit(0)"),
        ("class make(constructed.Policy):\n def close(self): sys.exit(0)", "close()"),
        ("class make:\n noise_shape = 32\n def infer(self): pass", "noise_shape is 32"),
    ],
)
def test_a_policy_that_exits_or_describes_itself_wrongly(probes, code, words):
    (probes.folder / "mine.py").write_text(f"import sys, constructed\n{code}")
    assert probes.run("-m", "h1", "--episodes", 2, "--policy", "mine:make").is_one_message(words)


@pytest.mark.parametrize(
    ("code", "workers", "words"),
    [
        ("def unchanged(state): pass", 0, "cannot be called unchanged"),
        pytest.param("def floor(state): pass", 2, "cannot be called floor", marks=pytest.mark.slow),
        ("def camera_swap(state): pass", 0, "already a condition called camera_swap"),
        ("def mine(state): return 1 / 0", 0, "ZeroDivisionError"),
        ("def mine(state): return state.inputs.wrist", 0, "returned a Frame"),
    ],
)
def test_a_condition_that_will_not_do(probes, code, workers, words):
    (probes.folder / "preregistration.toml").touch()
    (probes.folder / "probe_mine.py").write_text(f"from probes import condition\n@condition('wrist')\n{code}")
    assert probes.run("-m", "sanity", "--episodes", 2, "-n", workers).is_one_message(words)


@pytest.mark.parametrize("name", ["run[v2]", "a::b"])
def test_a_folder_whose_name_means_something_to_pytest_is_no_fault(tmp_path, dataset, name):
    (tmp_path / name).mkdir()
    command = Command(tmp_path / name, dataset)
    assert command("init").status == 0
    registration = command.folder / "preregistration.toml"
    run = command.run("-m", "lighting", "--registration", registration, "--episodes", 2)
    assert (run.status, list(run.verdicts)) == (0, ["lighting.dim_lights"]), run.output


def test_nor_is_being_installed_in_such_a_folder(probes):
    site = probes.folder / "run[v2]"
    for folder, home in (("probes", ""), ("fixtures", "fixtures"), ("tests_behavioral", "tests_behavioral")):
        shutil.copytree(ROOT / folder, site / "probes" / home)
    probes.environment["PYTHONPATH"] = f"{site}:{ROOT / 'tests'}:{ROOT}"
    run = probes.run("-m", "h1", "-v", swap=1)
    assert (run.status, run.verdicts, "run[v2]" in run.output) == (0, {"h1.camera_swap": "pass"}, True)


@pytest.mark.parametrize("module", ["numpy", "pydantic", "xdist"])
def test_ctrl_c_while_the_libraries_are_imported(probes, module):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    (probes.folder / f"{module}.py").write_text("import time\nopen('importing', 'w')\ntime.sleep(60)")
    process = probes.start("run")
    while not (probes.folder / "importing").exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    output = process.communicate()[0]
    assert (process.returncode, "Traceback" in output) == (2, False), output


def test_open_study_takes_a_policy_object(dataset, tmp_path):
    study = library.open_study(constructed.Policy(swap=0.4), dataset, episodes=12, prediction_cache=tmp_path)
    assert study.ratio_to_floor("camera_swap").value == pytest.approx(0.4, 0.03)
    with pytest.raises(library.SetupError, match="has no infer"):
        library.open_study(object(), dataset)


def test_a_condition_that_is_defined_again_is_predicted_again(study_of, monkeypatch):
    study = study_of(constructed.Policy(swap=0.4, unseen=2))
    monkeypatch.setitem(CONDITIONS, "mine", CONDITIONS["camera_swap"])
    del CONDITIONS["mine"]
    for change, ratio in (
        (lambda state: state.inputs.replace(exterior=state.views["exterior_2"]), 0.4),
        (lambda state: state.inputs.replace(prompt="undo"), 5),
    ):
        change.__name__ = "mine"
        library.condition("exterior", "prompt")(change)
        assert study.ratio_to_floor("mine").value == pytest.approx(ratio, 0.03)


def test_a_run_that_failed_preflight_is_no_baseline_and_does_not_replace_a_sound_one(probes):
    options = ("-m", "preflight", "--record", "--episodes", 2)
    good = probes.run(*options)
    before = {path.name: path.read_bytes() for path in good.folder.iterdir()}
    bad = probes.run(*options, "--out", good.folder, fault=fault("constant", value=0))
    beside = good.folder.with_name(f"{good.folder.name}-failed")
    assert (bad.status, f"{beside.name}/report.html" in bad.output) == (1, True)
    assert {path.name: path.read_bytes() for path in good.folder.iterdir()} == before
    with pytest.raises(library.SetupError, match=r"did not pass preflight_output\.varies"):
        Baseline.load(beside)


def test_record_makes_a_baseline_even_if_no_selected_test_reads_the_data(probes):
    (probes.folder / "mine.py").write_text(
        "class make:\n noise_shape = (15, 8)\n def infer(self, obs, noise): return {'actions': noise / 9}"
    )
    recorded = probes.run("-m", "properties", "-k", "plausible", "--record", "--episodes", 2, "--policy", "mine:make")
    assert recorded.results["data"]["counts"]["data.episodes"] == 2


def test_results_appear_whole_or_not_at_all(probes):
    out = probes.run("-m", "h1", "--episodes", 2, swap=1).folder
    (out / "states.csv").unlink()
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    (out / "states.csv").mkdir()
    assert probes.run("-m", "h1", "--episodes", 2, "--out", out, swap=3).is_one_message("unchanged")
    assert {path.name: path.read_bytes() for path in out.iterdir() if path.name != "states.csv"} == before


@pytest.mark.parametrize("failure", [OSError(errno.EIO, "I/O error"), KeyboardInterrupt()])
def test_files_that_were_already_moved_in_are_taken_back(tmp_path, monkeypatch, failure):
    (tmp_path / "a").write_text("old")

    def replace(path, target):
        if path.name == "c":
            raise failure
        os.rename(path, target)  # noqa: PTH104

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises((library.SetupError, KeyboardInterrupt)):
        write_together(tmp_path, dict.fromkeys("abc", b"new"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}
