"""Time and memory of the whole study as the episodes grow, on the demo's full-size frames."""

import os
import shutil
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from benchmarks.machine import hardware
from probes.support.cache import Cache


def timed(folder: str, episodes: int) -> str:
    """Seconds, and peak memory."""
    options = ["--record", f"--episodes={episodes}", f"--prediction-cache={folder}", f"--out={folder}/out"]
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-m", "probes", "run", *options], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"probes run {' '.join(options)} failed.")
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1000:.0f} MB"


def main() -> None:
    print(hardware())
    with TemporaryDirectory() as folder:
        print(f"Training the demo, and 1 episode: {timed(folder, 1)}")
        for episodes in (100, 1000):
            shutil.rmtree((Cache.at(folder) / "predictions").folder)
            for label in ("computed", "cached"):
                print(f"{episodes} episodes, {label}: {timed(folder, episodes)}", flush=True)


if __name__ == "__main__":
    main()
