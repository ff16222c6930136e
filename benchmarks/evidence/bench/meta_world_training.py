"""The operator's demonstrations as LeRobot datasets, and policies that `lerobot-train` learns from them."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.evidence.bench.meta_world_operator import demonstrate
from benchmarks.evidence.bench.meta_world_simulator import IMAGE, RATE, SIZE, STATE, STATE_NAMES, ButtonPress
from benchmarks.evidence.bench.recording import Frames, image_feature, numbers_feature, record

_FEATURES = {
    IMAGE: image_feature(SIZE, SIZE),
    STATE: numbers_feature(STATE_NAMES),
    "action": numbers_feature(["move_x", "move_y", "move_z", "grip"]),
}
_EVERY_RUN = """--num_workers=0 --trackio.enable=false --log_freq=100 --batch_size=16 --policy.push_to_hub=false
    --policy.device=cpu"""
ACT = """--policy.type=act --policy.vision_backbone=resnet_slim --policy.pretrained_backbone_weights=null
    --policy.chunk_size=16 --policy.n_action_steps=8 --policy.dim_model=64 --policy.n_heads=4 --policy.dropout=0
    --policy.dim_feedforward=128 --policy.n_encoder_layers=1 --policy.use_vae=false --policy.pre_norm=true
    --policy.optimizer_lr=7e-4 --policy.optimizer_lr_backbone=7e-4 --policy.optimizer_fused=true"""
DIFFUSION = """--policy.type=diffusion --policy.vision_backbone=resnet_slim --policy.n_obs_steps=1 --policy.horizon=16
    --policy.n_action_steps=8 --policy.drop_n_last_frames=0 --policy.down_dims=[32,64] --policy.kernel_size=3
    --policy.diffusion_step_embed_dim=32 --policy.spatial_softmax_num_keypoints=16
    --policy.noise_scheduler_type=DDIM --policy.num_train_timesteps=4 --policy.num_inference_steps=4
    --policy.prediction_type=sample --policy.optimizer_lr=1e-3 --policy.scheduler_warmup_steps=50"""


def record_presses(root: Path, episodes: int, first_seed: int, missed_share: float = 0) -> None:
    """Write a dataset, unless it is there."""
    record(root, RATE, _FEATURES, _episodes(episodes, first_seed, missed_share))


def _episodes(count: int, seed: int, missed_share: float) -> Iterator[Frames]:
    """An attempt that fails by accident is not kept."""
    simulator, kept = ButtonPress(), 0
    while kept < count:
        miss = kept < missed_share * count
        frames, done = demonstrate(simulator, seed, miss=miss)
        seed += 1
        if done or miss:
            kept += 1
            yield [frame | {"task": "press the button"} for frame in frames]
    simulator.close()


def train(folder: Path, dataset: Path, steps: int, options: list[str]) -> None:
    """Train a run with four checkpoints, unless it is whole. A part of one is begun again."""
    if (folder / "checkpoints" / f"{steps:06}").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    command = [sys.executable, "-m", "lerobot.scripts.lerobot_train", *_EVERY_RUN.split(), *options]
    command += [f"--dataset.repo_id=local/{dataset.name}", f"--dataset.root={dataset.resolve()}"]
    command += [f"--output_dir={folder}", f"--steps={steps}", f"--save_freq={steps // 4}"]
    subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, check=True)
