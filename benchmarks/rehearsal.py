"""The whole study through the staged engine, in bfloat16 and with a GPU's batch shapes, on whatever device is here.

The checkpoint is small and its weights are random, so only the sanity tests mean anything. They must all pass.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import pytest

from benchmarks import random_openpi
from benchmarks.machine import hardware
from probes.policies.devices import share_the_gpu
from probes.policies.openpi import engine
from probes.predictions import requests

ROOT = Path(__file__).parents[1]


def rehearse(dataset: str, episodes: int, folder: Path) -> tuple[int, dict[str, Any]]:
    """The study's exit status, and its results."""
    os.environ["OPENPI_DATA_HOME"] = str(folder)
    random_openpi.write_tokenizer(folder)
    options = {
        "policy": random_openpi.write_checkpoint(folder / "random", random_openpi.TINY_PI05),
        "openpi-config": "benchmarks.random_openpi:TINY_PI05",
        "dataset": dataset,
        "episodes": episodes,
        "prediction-cache": folder / "cache",
        "out": folder / "out",
    }
    with mock.patch.object(engine, "ON_CPU", engine.ON_GPU):
        words = [f"--{name}={value}" for name, value in options.items()]
        status = pytest.main([str(ROOT / "tests_behavioral"), "--record", "--tb=line", *words])
    results = folder / "out" / "results.json"
    if not results.exists():
        sys.exit(f"The study ended with status {status}, and no results.")
    return status, json.loads(results.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--compared", type=int, default=requests.COMPARED, help="states a condition, for parity")
    options = parser.parse_args()
    share_the_gpu()
    start = time.perf_counter()
    with TemporaryDirectory() as folder, mock.patch.object(requests, "COMPARED", options.compared):
        status, results = rehearse(options.dataset, options.episodes, Path(folder))
    sanity = {test["case"]: test["verdict"] for test in results["tests"] if test["case"].startswith("sanity")}
    print(f"{hardware()}; engine {results['policies'][0]['engine']}; batches of {engine.ON_GPU.batch}; status {status}")
    print(f"{time.perf_counter() - start:.0f} s, and {time.process_time():.0f} s of CPU time")
    print(*(f"{case}: {verdict}" for case, verdict in sanity.items()), sep="\n")
    sys.exit(0 if set(sanity.values()) == {"pass"} else "A sanity test did not pass.")


if __name__ == "__main__":
    main()
