"""Train the bench's runs and score them in closed loop. What is already there is kept.

python -m benchmarks.evidence.bench [SIMULATOR [RUN...]]
"""

import argparse
import time
from importlib import import_module

from benchmarks.evidence.bench.runs import SIMULATORS

parser = argparse.ArgumentParser()
parser.add_argument("simulator", nargs="?", choices=SIMULATORS)
parser.add_argument("runs", nargs="*")
arguments = parser.parse_args()

for name in [arguments.simulator] if arguments.simulator else SIMULATORS:
    simulator = import_module(f"{__package__}.{name}")
    for run in simulator.runs():
        if run.name in arguments.runs or not arguments.runs:
            start = time.process_time()
            simulator.build(run)
            print(f"{name} {run.name}: {time.process_time() - start:.0f} s of CPU in this process", flush=True)
