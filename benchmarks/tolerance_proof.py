"""Does the tolerance sheet foretell the success that a disturbance costs in closed loop?

    python -m benchmarks.tolerance_proof meta_world|demo [POLICY...]

The design is in tolerance_proof.toml. Each measurement is kept under build/, so a run that was stopped goes on.
"""

import argparse
import csv
import json
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.tolerance_figures import PLAN, RESULTS, report
from benchmarks.tolerance_trials import successes
from probes import open_study
from probes.checks.tolerance import Doses

BENCHES = {"meta_world": "benchmarks.meta_world.bench", "demo": "benchmarks.tolerance_demo"}
SEEDS = range(PLAN["first_seed"], PLAN["first_seed"] + PLAN["trials"])


def measure(simulator_name: str, policy: str) -> None:
    bench, plan, folder = import_module(BENCHES[simulator_name]), PLAN[simulator_name], RESULTS / simulator_name
    checkpoints, dataset = bench.checkpoints(policy, folder, PLAN)
    keep, simulator = partial(_keep, folder / f"{policy}.json"), bench.Simulator(policy)
    study = cache(lambda checkpoint: open_study(checkpoint, dataset))
    doses = cache(lambda: Doses(study(checkpoints[-1])))

    def trials(checkpoint: str, name: str = "", dose: float = 0) -> list[bool]:
        return successes(
            study(checkpoint).predictor.policy, simulator, study(checkpoint).sample.robot, SEEDS, name, dose
        )

    def offline(name: str, dose: float) -> dict[str, Any]:
        ratio = doses().ratio(name, dose)
        others = {"error": doses().error_change(name, dose), "pixels": doses().pixel_change(name, dose)}
        return {"ratio": ratio.value, "high": ratio.high, "floor": ratio.floor} | others

    for number, checkpoint in enumerate(checkpoints):
        keep(f"checkpoint {number}", partial(trials, checkpoint))
    keep("blinded", partial(trials, checkpoints[-1], f"{plan['blinded']}.cover", 1))
    for name, ladder in plan["doses"].items():
        for dose in ladder:
            keep(f"offline {name} {dose}", partial(offline, name, dose))
            keep(f"trials {name} {dose}", partial(trials, checkpoints[-1], name, dose))
    simulator.close()
    keep("ranking", partial(_ranking, checkpoints, dataset))


def _keep(file: Path, key: str, measurement: Callable[[], Any]) -> None:
    kept = json.loads(file.read_text()) if file.exists() else {"format": 1}
    if key not in kept:
        (whole := file.with_suffix(".new")).write_text(json.dumps(kept | {key: measurement()}))
        whole.replace(file)


def _ranking(checkpoints: list[str], dataset: str) -> list[dict[str, Any]]:
    """By `probes sweep`, best first."""
    with TemporaryDirectory() as results:
        command = ["probes", "sweep", *checkpoints, f"--dataset={dataset}", f"--out={results}"]
        subprocess.run([sys.executable, "-m", *command], check=False)
        rows = csv.DictReader(Path(results, "ranking.csv").read_text().splitlines())
        return [row | {"checkpoint": checkpoints.index(row["spec"])} for row in rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("simulator", choices=BENCHES)
    parser.add_argument("policies", nargs="*", help="measure only these, and report nothing")
    arguments = parser.parse_args()
    for each in arguments.policies or PLAN[arguments.simulator]["policies"]:
        measure(arguments.simulator, each)
    if not arguments.policies:
        report(arguments.simulator)
