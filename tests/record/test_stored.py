"""What users stored with a release must open, whole, in every later one. Never change the files in stored/."""

import json
import shutil

import constructed
import pytest
from command import ROOT


@pytest.mark.parametrize("stored", sorted((ROOT / "tests" / "stored").iterdir()), ids=lambda folder: folder.name)
def test_a_stored_run_is_still_a_baseline_for_the_same_policy_and_still_gives_a_report(probes, dataset_of, stored):
    shutil.copytree(stored, probes.folder / "old")
    probes.dataset = dataset_of(constructed.episodes(20))
    run = probes.run("-m", "gate", "--baseline", "old", "--registration", "old/preregistration.toml")
    assert run.status == 0, run.output
    changes = [value for name, value in run.figures.items() if name.startswith("gate.")]
    assert changes == pytest.approx([0] * 25, abs=1e-4)  # the same states, partners, noise and measures
    assert "claims.gate.floor.margin" not in run.results["registration"]["changed"]
    assert probes("report", "old").status == 0
    states = len(json.loads((stored / "results.json").read_text())["data"]["states"])
    assert len((probes.folder / "old" / "states.csv").read_text().splitlines()) == 1 + states
