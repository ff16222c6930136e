"""What users stored with a release must open, whole, in every later one. Never change the files in stored/."""

import json
import shutil
import tarfile

import constructed
import pytest
from command import ROOT

STORED = ROOT / "tests" / "stored"


def test_a_stored_run_is_still_a_baseline_for_the_same_policy_and_still_gives_a_report(probes, dataset_of):
    stored = STORED / "format_1"
    shutil.copytree(stored, probes.folder / "old")
    probes.dataset = dataset_of(constructed.episodes(20))
    run = probes.run("-m", "gate", "--baseline", "old", "--registration", "old/preregistration.toml")
    assert run.status == 0, run.output
    changes = [value for name, value in run.figures.items() if name.startswith("gate.")]
    assert changes == pytest.approx([0] * 27, abs=1e-4)  # the same states, partners, noise and measures
    assert "claims.gate.floor.margin" not in run.results["registration"]["changed"]
    assert run.results["registration"]["content"]["study"]["min_units"] == 10  # as it was locked
    assert probes("report", "old").status == 0
    states = len(json.loads((stored / "results.json").read_text())["data"]["states"])
    assert len((probes.folder / "old" / "states.csv").read_text().splitlines()) == 1 + states


def test_a_baseline_a_lock_probes_and_a_cache_of_the_first_release_work_unchanged(probes, dataset_of):
    """Commit 59b3268 made them with `probes init`, `register` and `run --record`, on two constructed episodes."""
    shutil.copytree(STORED / "first_release", probes.folder, dirs_exist_ok=True)
    with tarfile.open(probes.folder / "cache.tar.xz") as archive:
        archive.extractall(probes.folder, filter="data")
    probes.dataset = dataset_of(constructed.episodes(2))
    before = json.loads((probes.folder / "results.json").read_text())
    run = probes.run("--baseline", "results.json")
    assert (run.status, probes.count("load")) == (10, 0), run.output  # two episodes decide no rule
    assert run.results["registration"]["changed"] == []
    assert run.results["registration"]["sha256"] == before["registration"]["sha256"]
    assert run.results["baseline"]["changed"] == []
    assert {verdict for case, verdict in run.verdicts.items() if case.startswith("test_api")} == {"pass"}
    figures = {figure["name"]: figure["value"] for figure in before["figures"]}
    assert {name: run.figures[name] for name in figures} == pytest.approx(figures)
    assert max(abs(value) for name, value in run.figures.items() if name.startswith("gate.")) < 1e-4
    assert probes("report", ".").status == 0
