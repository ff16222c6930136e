"""Time and memory of the whole study as the episodes grow, on the demo's full-size frames."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.machine import hardware
from probes.record import RESULTS, Results, read
from probes.support.cache import Cache


def timed(folder: str, *arguments: str, may_fail: bool = False) -> tuple[float, float]:
    """The seconds and the peak memory, in MB, of a `probes` command that keeps all in `folder`.

    With `may_fail`, a verdict may fail, if the run still got as far as its results.
    """
    (results := Path(folder, "out", RESULTS)).unlink(missing_ok=True)
    words = [*arguments, f"--prediction-cache={folder}", f"--out={folder}/out"]
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-m", "probes", *words], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status and not (may_fail and results.exists() and read(Results, results).exit_status == 1):
        sys.exit(f"probes {' '.join(words)} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def main() -> None:
    print(hardware())
    with TemporaryDirectory() as folder:

        def study(label: str, episodes: int) -> None:
            seconds, memory = timed(folder, "run", "--record", f"--episodes={episodes}")
            print(f"{label}: {seconds:.1f} s, {memory:.0f} MB", flush=True)

        study("Training the demo, and 1 episode", 1)
        for episodes in (100, 1000):
            shutil.rmtree((Cache.at(folder) / "predictions").folder)
            for label in ("computed", "cached"):
                study(f"{episodes} episodes, {label}", episodes)


if __name__ == "__main__":
    main()
