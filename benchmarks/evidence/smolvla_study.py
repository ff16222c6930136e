"""The whole study on the fine-tuned SmolVLA's last checkpoint, and a sweep over its run.

    python -m benchmarks.evidence.smolvla_study FOLDER [--episodes N] [--sweep-episodes N]

FOLDER is that of `benchmarks.evidence.smolvla`. It gets the registration, and the results in `study` and `sweep`.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.evidence.smolvla_dataset import scene_of
from probes.demo.tabletop import COLOURS, DISHES


def registration() -> str:
    """What the dataset cannot say: the camera to swap in, each scene's other task, and other words for each task."""
    pairs, paraphrases = [], []
    for episode in range(len(COLOURS)):
        for dish in DISHES:
            scene = replace(scene_of(episode), dish=dish)
            task, *reworded = scene.instructions(0)
            pairs.append([task, scene.instructions(1)[0]])
            paraphrases.append(f"{json.dumps(task)} = {json.dumps(reworded)}")
    lines = ["[robot]", 'interchangeable = ["exterior", "spare"]']
    lines += ["", "[data]", f"feasible_pairs = {json.dumps(pairs, indent=2)}"]
    lines += ["", "[data.paraphrases]", *paraphrases]
    return "\n".join(lines) + "\n"


def probes(folder: Path, *arguments: str) -> int:
    """The command's exit code. It runs in the folder, where it finds the registration."""
    command = [Path(sys.executable).with_name("probes"), *arguments]
    return subprocess.run(command, cwd=folder, check=False).returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--episodes", type=int, default=30)
    parser.add_argument("--sweep-episodes", type=int, default=37)
    arguments = parser.parse_args()
    folder = arguments.folder
    if not (folder / "run/checkpoints/last").exists():
        parser.error(f"{folder} has no checkpoint yet: run benchmarks.evidence.smolvla first")
    (folder / "preregistration.toml").write_text(registration())
    locked = probes(folder, "register")
    if locked != 0:
        sys.exit(locked)
    # A claim that fails is a result. With --record, only sanity and preflight fail the command.
    studied = probes(folder, "run", "--policy=run", "--record", "--out=study", f"--episodes={arguments.episodes}")
    swept = probes(folder, "sweep", "run", "--out=sweep", f"--episodes={arguments.sweep_episodes}")
    sys.exit(studied or swept)
