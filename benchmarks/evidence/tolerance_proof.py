"""Does the tolerance sheet foretell the success that a disturbance costs in closed loop?

    python -m benchmarks.evidence.tolerance_proof tuning|test [SIMULATOR...]

The design is in tolerance_proof.toml. It needs the bench, and goes on where it was stopped.
"""

import argparse

from benchmarks.evidence.bench.runs import SIMULATORS, TEST, TUNING
from benchmarks.evidence.tolerance_trials import disturbed_checkpoints, losses, study_of

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("split", choices=(TUNING, TEST))
    parser.add_argument("simulators", nargs="*", default=SIMULATORS)
    arguments = parser.parse_args()
    for simulator in arguments.simulators:
        for run, step in disturbed_checkpoints(simulator, arguments.split):
            losses(run, step, study_of(run, step))
