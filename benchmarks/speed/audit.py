"""What `probes audit` costs, against decoding the same videos once.

time    100 episodes of two 640x480 cameras, in AV1 as LeRobot writes it
memory  1,000 such episodes

Only a few videos differ, and the other files are links to them. That saves the time to write them, and no decoding.
Each measurement is a process of its own on one core, and its time is that of the CPU.
"""

import argparse
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.machine import hardware
from benchmarks.speed.reading import Case, write

CASES = {
    "time": Case(100, 100, 300, 2, (640, 480), "av1", videos=2),
    "memory": Case(1000, 1000, 300, 2, (640, 480), "av1", videos=2),
}
DECODE = """
import sys, pathlib, av
for path in pathlib.Path(sys.argv[1]).rglob("*.mp4"):
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for frame in container.decode(video=0):
            frame.to_ndarray(format="rgb24")
"""


def cost(*words: str) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of Python with these arguments."""
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.Popen([sys.executable, *words], env=one_thread, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"{words[:3]} ended with {os.waitstatus_to_exitcode(status)}.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=list(CASES))
    parser.add_argument("--steps", type=int, default=300, help="of each episode (%(default)s)")
    parser.add_argument("--width", type=int, default=640, help="of the videos (%(default)s)")
    arguments = parser.parse_args()
    case = replace(CASES[arguments.case], steps=arguments.steps, size=(arguments.width, arguments.width * 3 // 4))
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "data")
        write(folder, case, case.codec)
        options = ["--out", f"{scratch}/out", "--prediction-cache", f"{scratch}/cache"]
        seconds, megabytes = cost("-m", "probes", "audit", str(folder), *options)
        print(f"{hardware()}\n{case}\nThe audit took {seconds:.0f} s and {megabytes:.0f} MB.", flush=True)
        if arguments.case == "time":
            decoding, _ = cost("-c", DECODE, str(folder / "videos"))
            print(f"Decoding took {decoding:.0f} s. The audit took {seconds / decoding:.2f} times as long.")


if __name__ == "__main__":
    main()
