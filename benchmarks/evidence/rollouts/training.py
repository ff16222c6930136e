"""The tabletop's demonstrations from LeRobot's writer, and small policies from `lerobot-train`."""

import os
import subprocess
import sys
from pathlib import Path

from lerobot.datasets import LeRobotDataset

from benchmarks.evidence.rollouts import world

EPISODES = 50
_BOTH = """--dataset.eval_split=0.2 --num_workers=0 --trackio.enable=false --log_freq=100 --policy.push_to_hub=false
    --policy.device=cpu --policy.vision_backbone=resnet_slim --policy.n_action_steps=8"""
_OPTIONS = {
    "act": """--steps=750 --save_freq=250 --batch_size=12 --policy.type=act --policy.chunk_size=16
        --policy.use_vae=false --policy.dropout=0 --policy.pre_norm=true --policy.n_encoder_layers=1
        --policy.dim_model=64 --policy.dim_feedforward=128 --policy.n_heads=4
        --policy.optimizer_lr=1e-3 --policy.optimizer_lr_backbone=1e-3 --policy.optimizer_fused=true""",
    "diffusion": """--steps=500 --save_freq=500 --batch_size=8 --policy.type=diffusion --policy.n_obs_steps=2
        --policy.horizon=16 --policy.down_dims=[32,64] --policy.kernel_size=3 --policy.diffusion_step_embed_dim=32
        --policy.spatial_softmax_num_keypoints=16 --policy.use_separate_rgb_encoder_per_camera=false
        --policy.prediction_type=sample --policy.noise_scheduler_type=DDIM --policy.num_train_timesteps=4
        --policy.num_inference_steps=4 --policy.optimizer_lr=2e-3 --policy.scheduler_warmup_steps=30""",
}


def checkpoint_of(folder: Path, kind: str, seed: int) -> Path:
    return folder / f"{kind}-{seed}" / "checkpoints/last/pretrained_model"


def record(root: Path) -> None:
    numbers = {"dtype": "float32", "shape": (len(world.MOTORS),), "names": world.MOTORS}
    image = {"dtype": "image", "shape": (world.PIXELS, world.PIXELS, 3), "names": ["height", "width", "channels"]}
    features = {"action": numbers, "observation.state": numbers}
    features |= {f"observation.images.{camera}": image for camera in world.CAMERAS}
    dataset = LeRobotDataset.create("local/tabletop", world.RATE, features, root=root, use_videos=False)
    for episode in range(EPISODES):
        scene = world.scene_of(f"demonstration {episode}")
        for state, target in zip(*world.demonstration(scene, str(episode)), strict=True):
            frame = {f"observation.images.{camera}": pixels for camera, pixels in world.images(scene, state).items()}
            dataset.add_frame(
                frame | {"observation.state": world.readings(state), "action": target, "task": world.TASK}
            )
        dataset.save_episode()
    dataset.finalize()


def train(folder: Path, kind: str, seed: int) -> None:
    """Diffusion starts from the backbone of its seed's ACT, or it would take far longer to use its cameras."""
    weights = checkpoint_of(folder, "act", seed) / "model.safetensors" if kind == "diffusion" else "null"
    command = [sys.executable, "-m", "lerobot.scripts.lerobot_train", *_BOTH.split(), *_OPTIONS[kind].split()]
    command += ["--dataset.repo_id=local/tabletop", f"--dataset.root={folder / 'tabletop'}", f"--seed={seed}"]
    command += [f"--output_dir={folder / f'{kind}-{seed}'}", f"--policy.pretrained_backbone_weights={weights}"]
    subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, check=True)


def prepare(folder: Path, seeds: list[int]) -> None:
    """Make what is missing of the dataset, and of each seed's policies."""
    if not (folder / "tabletop").exists():
        record(folder / "tabletop")
    for seed in seeds:
        for kind in _OPTIONS:
            if not checkpoint_of(folder, kind, seed).exists():
                train(folder, kind, seed)
