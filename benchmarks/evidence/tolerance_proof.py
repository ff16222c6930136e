"""Does the tolerance sheet foretell the success that a disturbance costs in closed loop?

    python -m benchmarks.evidence.tolerance_proof meta_world|demo [POLICY...]

The design is in tolerance_proof.toml. Each measurement is kept under build/, so a run that was stopped goes on.
"""

import argparse
import csv
import json
import subprocess
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.evidence.tolerance_figures import PLAN, RESULTS, counts, report
from benchmarks.evidence.tolerance_trials import successes
from probes import open_study
from probes.analysis.distances import distance
from probes.conditions.disturbed import disturbed_input
from probes.support.errors import NotApplicableError
from probes.tolerance import Doses

BENCHES = {"meta_world": "benchmarks.evidence.meta_world.bench", "demo": "benchmarks.evidence.tolerance_demo"}


def measure(simulator_name: str, policy: str) -> None:
    bench, plan, folder = import_module(BENCHES[simulator_name]), PLAN[simulator_name], RESULTS / simulator_name
    checkpoints, dataset = bench.checkpoints(policy, folder, PLAN)
    kept, simulator, last = Kept(folder / f"{policy}.json"), bench.Simulator(policy), checkpoints[-1]
    study = cache(lambda checkpoint: open_study(checkpoint, dataset))
    doses = cache(lambda: Doses(study(last)))

    def run_trials(key: str, checkpoint: str, name: str = "", dose: float = 0) -> None:
        done = kept.get(key, [])
        if seeds := range(PLAN["first_seed"] + len(done), PLAN["first_seed"] + plan["trials"]):
            loaded, robot = study(checkpoint).predictor.policy, study(last).sample.robot
            kept.put(key, done + successes(loaded, simulator, robot, seeds, name, dose))

    for number, checkpoint in enumerate(checkpoints):
        run_trials(f"checkpoint {number}", checkpoint)
    run_trials("blinded", last, f"{plan['blinded']}.cover", 1)
    for name, ladder in plan["doses"].items() if counts(kept) else ():
        for dose in ladder:
            if (key := f"offline {name} {dose}") not in kept:
                kept.put(key, _offline(doses(), name, dose))
            if kept[key]:
                run_trials(f"trials {name} {dose}", last, name, dose)
    simulator.close()
    if len(checkpoints) > 1 and "ranking" not in kept:
        kept.put("ranking", _ranking(checkpoints, dataset))


class Kept(dict[str, Any]):
    """One policy's measurements, and their file."""

    def __init__(self, file: Path) -> None:
        super().__init__(json.loads(file.read_text()) if file.exists() else {"format": 1})
        file.parent.mkdir(parents=True, exist_ok=True)
        self._file = file

    def put(self, key: str, value: Any) -> None:
        self[key] = value
        (whole := self._file.with_suffix(".new")).write_text(json.dumps(self))
        whole.replace(self._file)


def _offline(doses: Doses, name: str, dose: float) -> dict[str, Any] | None:
    """None where the sheet has no such line."""
    try:
        ratio = doses.ratio(name, dose)
    except NotApplicableError:
        return None
    others = {"error": _error_change(doses, name, dose), "pixels": _pixel_change(doses, name, dose)}
    return {"ratio": ratio.value, "high": ratio.high, "floor": ratio.floor} | others


def _error_change(doses: Doses, name: str, dose: float) -> float:
    """The mean rise in the error against the recorded actions."""
    effect = doses.effect_at(name, dose)
    recorded = np.stack([state.recorded[: effect.unchanged.shape[2]] for state in doses.sample.states])[:, None]
    after, before = (distance(each, recorded, doses.robot) for each in (effect.actions, effect.unchanged))
    return float((after - before).mean())


def _pixel_change(doses: Doses, name: str, dose: float) -> float:
    """The mean absolute change of the camera's image, from 0 to 255."""
    found = disturbed_input(name, doses.robot)
    states, changes = doses.sample.states, []
    if found.target not in states[0].inputs.cameras:
        return 0
    for index, inputs in found.at(dose).apply(doses.sample).items():
        new, old = (each.cameras[found.target].pixels().astype(float) for each in (inputs, states[index].inputs))
        changes.append(np.abs(new - old).mean())
    return float(np.mean(changes))


def _ranking(checkpoints: list[str], dataset: str) -> list[dict[str, Any]]:
    """By `probes sweep`, best first."""
    with TemporaryDirectory() as results:
        command = ["probes", "sweep", *checkpoints, f"--dataset={dataset}", f"--out={results}"]
        subprocess.run([sys.executable, "-m", *command], check=False)
        rows = csv.DictReader(Path(results, "ranking.csv").read_text().splitlines())
        return [row | {"checkpoint": [each in row["spec"] for each in checkpoints].index(True)} for row in rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("simulator", choices=BENCHES)
    parser.add_argument("policies", nargs="*", help="measure only these, and report nothing")
    arguments = parser.parse_args()
    for each in arguments.policies or PLAN[arguments.simulator]["policies"]:
        measure(arguments.simulator, each)
    if not arguments.policies:
        report(arguments.simulator)
