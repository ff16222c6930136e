"""Time and memory of the whole study as the episodes grow, on the demo's full-size frames."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from benchmarks.machine import hardware


def timed(folder: str, episodes: int) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    options = ["--record", f"--episodes={episodes}", f"--prediction-cache={folder}", f"--out={folder}/out"]
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-m", "probes", "run", *options], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"probes run {' '.join(options)} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def main() -> None:
    print(hardware())
    with TemporaryDirectory() as folder:
        print("Training the demo, and 1 episode: {:.1f} s, {:.0f} MB".format(*timed(folder, 1)))
        for episodes in (100, 1000):
            subprocess.check_output(
                [sys.executable, "-m", "probes", "cache", "clear", "predictions", f"--prediction-cache={folder}"]
            )
            for label in ("computed", "cached"):
                print(
                    "{} episodes, {}: {:.1f} s, {:.0f} MB".format(episodes, label, *timed(folder, episodes)), flush=True
                )


if __name__ == "__main__":
    main()
