"""One sweep of 10 checkpoints beside 10 separate runs, on a small π0.5 with random weights."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import random_openpi
from benchmarks.machine import hardware
from benchmarks.speed.scale import timed

OPTIONS = ("--openpi-config=benchmarks.random_openpi:SMALL_PI05", "--dataset=demo", "--episodes=1")


def main() -> None:
    with TemporaryDirectory() as scratch:
        os.environ["OPENPI_DATA_HOME"] = scratch
        random_openpi.write_tokenizer(Path(scratch))
        steps = [random_openpi.write_checkpoint(Path(scratch, "run", str(seed)), seed=seed) for seed in range(10)]
        seconds, memory = timed(f"{scratch}/together", "sweep", f"{scratch}/run", *OPTIONS)
        # Random actions may be nearer the joint positions than zero, which fails preflight.
        alone = ("run", "--record", "-m", "preflight", *OPTIONS)
        apart = [timed(f"{scratch}/apart", *alone, f"--policy={step}", may_fail=True) for step in steps]
    print(f"{hardware()}, at a load of {os.getloadavg()[0]:.1f}")
    print(f"One sweep: {seconds:.0f} s, {memory:.0f} MB")
    print(f"Ten runs that share a cache: {sum(s for s, _ in apart):.0f} s; the first took {apart[0][1]:.0f} MB")


if __name__ == "__main__":
    main()
