"""A small ACT and a small Diffusion policy, trained by `lerobot-train` 0.7.1 on one core.

    python -m benchmarks.lerobot_train DATASET FOLDER [--steps N]

FOLDER gets a small copy of DATASET, which is in LeRobot's format v2.1, and the runs `act` and `diffusion`. What is
already there is kept. The last quarter of the episodes is held out.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.lerobot_dataset import convert

SHARED = """--dataset.repo_id=local/small --dataset.eval_split=0.25 --dataset.video_backend=pyav --num_workers=0
    --trackio.enable=false --log_freq=50 --policy.push_to_hub=false --policy.pretrained_backbone_weights=null
    --policy.optimizer_lr=2e-3"""
RUNS = {
    "act": """--batch_size=16 --policy.chunk_size=30 --policy.n_action_steps=15 --policy.dim_model=64
        --policy.n_heads=4 --policy.dim_feedforward=256 --policy.n_encoder_layers=1 --policy.use_vae=false
        --policy.dropout=0 --policy.pre_norm=true --policy.optimizer_fused=true""",
    "diffusion": """--batch_size=8 --policy.horizon=32 --policy.n_action_steps=16 --policy.down_dims=[64,128]
        --policy.diffusion_step_embed_dim=32 --policy.spatial_softmax_num_keypoints=8 --policy.use_group_norm=true
        --policy.num_train_timesteps=20 --policy.prediction_type=sample --policy.scheduler_warmup_steps=20""",
}
STEPS = {"act": 1200, "diffusion": 400}


def train(kind: str, dataset: Path, run: Path, steps: int) -> None:
    options = [f"--policy.type={kind}", f"--dataset.root={dataset}", f"--output_dir={run}", f"--steps={steps}"]
    options += [f"--save_freq={min(100, max(1, steps // 2))}", *SHARED.split(), *RUNS[kind].split()]
    environment = {"OMP_NUM_THREADS": "1"} | dict(os.environ) | {"HF_HUB_OFFLINE": "1"}
    subprocess.run([Path(sys.executable).with_name("lerobot-train"), *options], env=environment, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("dataset", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if not (folder / "dataset").exists():
        if not (arguments.dataset / "meta/episodes_stats.jsonl").is_file():
            parser.error(f"{arguments.dataset} is not the folder of a LeRobot v2.1 dataset")
        convert(arguments.dataset, folder / "dataset")
    for name in RUNS:
        if not (folder / name).exists():
            train(name, folder / "dataset", folder / name, arguments.steps or STEPS[name])
