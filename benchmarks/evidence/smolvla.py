"""A cut-down SmolVLA, fine-tuned from a base on the demo's episodes by `lerobot-train` 0.7.1, on one core.

    python -m benchmarks.evidence.smolvla FOLDER [--steps N] [--episodes N]

FOLDER gets `dataset`, `backbone`, `base` and the training's `run`. Whatever is already there is kept, and an
interrupted run resumes from its last checkpoint, toward the steps that it began with. Making the base downloads
SmolVLA's backbone, 1.9 GB, from the Hugging Face hub. Each of the six checkpoints takes 0.6 GB.

The base keeps the backbone's first 2 vision and 2 text layers, frozen. Its action expert is a quarter as wide and
untrained, so this is not `lerobot/smolvla_base`: 2.6 of its 144 million weights learn. The episodes are the demo's
operator's, at 64 by 64 pixels, with 12 instructions and two feasible tasks a scene. Of each task, 15% are held out.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.evidence.smolvla_base import save_base
from benchmarks.evidence.smolvla_dataset import EXTERIOR, REPO_ID, WRIST, write_dataset

CHECKPOINTS = 6
CAMERAS = {EXTERIOR: "observation.images.camera1", WRIST: "observation.images.camera2"}


def recipe(folder: Path, steps: int) -> list[str]:
    """The options of LeRobot's fine-tuning recipe, with a higher rate, since the expert starts untrained."""
    return [
        f"--policy.path={folder / 'base'}",
        f"--dataset.repo_id={REPO_ID}",
        f"--dataset.root={folder / 'dataset'}",
        "--dataset.eval_split=0.15",
        f"--rename_map={json.dumps(CAMERAS)}",
        f"--output_dir={folder / 'run'}",
        "--batch_size=16",
        f"--steps={steps}",
        f"--save_freq={max(1, steps // CHECKPOINTS)}",
        "--policy.optimizer_lr=1e-3",
        "--policy.optimizer_fused=true",
        f"--policy.scheduler_warmup_steps={max(1, steps // 30)}",
        f"--policy.scheduler_decay_steps={steps}",
        "--policy.device=cpu",
        "--policy.push_to_hub=false",
        "--trackio.enable=false",
        "--num_workers=0",
        "--log_freq=50",
    ]


def train(folder: Path, steps: int) -> None:
    last = folder / "run/checkpoints/last/pretrained_model/train_config.json"
    options = [f"--config_path={last}", "--resume=true"] if last.exists() else recipe(folder, steps)
    environment = {"OMP_NUM_THREADS": "1"} | dict(os.environ)
    subprocess.run([Path(sys.executable).with_name("lerobot-train"), *options], env=environment, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=1800)
    parser.add_argument("--episodes", type=int, default=300)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "dataset").exists():
        write_dataset(folder / "dataset", arguments.episodes)
    if not (folder / "base").exists():
        save_base(folder / "base", folder / "backbone")
    train(folder, arguments.steps)
