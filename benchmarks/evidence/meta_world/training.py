"""Demonstrations by Meta-World's scripted experts as a LeRobot dataset, and policies from `lerobot-train`."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from lerobot.datasets import LeRobotDataset
from metaworld.policies import ENV_POLICY_MAP

from benchmarks.evidence.meta_world.environment import IMAGE, RATE, SIZE, STATE, STATE_NAMES, MetaWorld

EPISODES = 100
FEATURES = {
    IMAGE: {"dtype": "image", "shape": (SIZE, SIZE, 3), "names": ["height", "width", "channels"]},
    STATE: {"dtype": "float32", "shape": (4,), "names": STATE_NAMES},
    "action": {"dtype": "float32", "shape": (4,), "names": ["move_x", "move_y", "move_z", "grip"]},
}
SHARED = """--dataset.eval_split=0.3 --num_workers=0 --trackio.enable=false --log_freq=100 --batch_size=16
    --policy.push_to_hub=false --policy.device=cpu --policy.vision_backbone=resnet_slim
    --policy.n_action_steps=8"""
OPTIONS = {
    "act": """--policy.type=act --policy.chunk_size=16 --policy.dim_model=64 --policy.n_heads=4 --policy.dropout=0
        --policy.dim_feedforward=128 --policy.n_encoder_layers=1 --policy.use_vae=false --policy.pre_norm=true
        --policy.optimizer_lr=7e-4 --policy.optimizer_lr_backbone=7e-4 --policy.optimizer_fused=true""",
    "diffusion": """--policy.type=diffusion --policy.n_obs_steps=1 --policy.horizon=8 --policy.drop_n_last_frames=0
        --policy.down_dims=[32,64] --policy.kernel_size=3
        --policy.diffusion_step_embed_dim=32 --policy.spatial_softmax_num_keypoints=16
        --policy.noise_scheduler_type=DDIM --policy.num_train_timesteps=4 --policy.num_inference_steps=4
        --policy.prediction_type=sample --policy.optimizer_lr=1e-3 --policy.scheduler_warmup_steps=50""",
}


def record(task: str, root: Path) -> None:
    """Episodes in which the expert fails are left out."""
    warnings.filterwarnings("ignore", "Constant.s. may be too high")
    unfinished = root.with_suffix(".unfinished")
    dataset = LeRobotDataset.create(f"local/{task}", RATE, FEATURES, root=unfinished, use_videos=False)
    environment, expert = MetaWorld(task), ENV_POLICY_MAP[f"{task}-v3"]()
    for seed in range(EPISODES):
        observation, frames, done, late = environment.reset(seed=seed)[0], [], False, False
        while not (done or late):
            action = np.clip(expert.get_action(environment.truth.copy()), -1, 1).astype(np.float32)
            frames.append(observation | {"action": action, "task": task.replace("-", " ")})
            observation, _, done, late, _ = environment.step(action)
        if done:
            for frame in frames:
                dataset.add_frame(frame)
            dataset.save_episode()
    environment.close()
    dataset.finalize()
    unfinished.rename(root)


def train(kind: str, dataset: Path, run: Path, steps: int, save_every: int) -> None:
    """Diffusion starts from the backbone of its task's ACT. From random weights it ignores the camera for too long."""
    act = run.resolve().with_suffix(".act") / "checkpoints/last/pretrained_model/model.safetensors"
    options = [f"--dataset.repo_id=local/{dataset.name}", f"--dataset.root={dataset.resolve()}", f"--output_dir={run}"]
    options += [f"--steps={steps}", f"--save_freq={save_every}", *SHARED.split(), *OPTIONS[kind].split()]
    options.append(f"--policy.pretrained_backbone_weights={act if kind == 'diffusion' else 'null'}")
    command = [sys.executable, "-m", "lerobot.scripts.lerobot_train", *options]
    subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, check=True)
