"""A small ACT and a small Diffusion policy, trained by `lerobot-train` 0.7.1 on one core.

    python -m benchmarks.evidence.lerobot_train DATASET FOLDER [--steps N]

FOLDER gets a small copy of DATASET, which is in LeRobot's format v2.1, the runs `act` and `diffusion`, and
`act_untrained`. A copy or a run that is already there is kept. The last quarter of the episodes is held out.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import torch
from lerobot.configs.types import NormalizationMode
from lerobot.datasets import LeRobotDatasetMetadata
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.factory import make_policy, make_pre_post_processors
from lerobot.processor import AbsoluteActionsProcessorStep, RelativeActionsProcessorStep

from benchmarks.evidence.lerobot_dataset import convert

SHARED = """--dataset.repo_id=local/small --dataset.eval_split=0.25 --dataset.video_backend=pyav --num_workers=0
    --trackio.enable=false --log_freq=50 --policy.push_to_hub=false"""
OPTIONS = {
    "act": "--batch_size=16 --policy.optimizer_lr=5e-4 --policy.optimizer_fused=true",
    "diffusion": """--batch_size=8 --policy.type=diffusion --policy.pretrained_backbone_weights=null
        --policy.horizon=32 --policy.n_action_steps=16 --policy.down_dims=[64,128] --policy.use_group_norm=true
        --policy.diffusion_step_embed_dim=32 --policy.spatial_softmax_num_keypoints=8 --policy.num_train_timesteps=20
        --policy.prediction_type=sample --policy.optimizer_lr=2e-3 --policy.scheduler_warmup_steps=20""",
}
STEPS = {"act": 400, "diffusion": 400}


def save_untrained_act(dataset: Path, folder: Path) -> None:
    """It predicts the change from the joints' positions, through LeRobot's own processors for relative actions.

    With absolute actions, minutes of training do not teach it to copy those positions as well as standing still does.
    """
    config = ACTConfig(
        chunk_size=30,
        n_action_steps=15,
        dim_model=64,
        n_heads=4,
        dim_feedforward=128,
        n_encoder_layers=1,
        use_vae=False,
        dropout=0.0,
        pretrained_backbone_weights=None,
        device="cpu",
    )
    config.normalization_mapping["ACTION"] = NormalizationMode.IDENTITY  # the statistics are of absolute actions
    meta = LeRobotDatasetMetadata("local/small", root=dataset)
    torch.manual_seed(0)
    policy = make_policy(config, ds_meta=meta)
    before, after = make_pre_post_processors(config, dataset_stats=meta.stats)
    relative = RelativeActionsProcessorStep(enabled=True)
    before.steps = [*before.steps[:-1], relative, before.steps[-1]]
    after.steps = [after.steps[0], AbsoluteActionsProcessorStep(enabled=True, relative_step=relative), *after.steps[1:]]
    for part in (policy, before, after):
        part.save_pretrained(folder)


def train(kind: str, folder: Path, steps: int) -> None:
    options = [f"--dataset.root={folder / 'dataset'}", f"--output_dir={folder / kind}", f"--steps={steps}"]
    options += [f"--save_freq={min(100, max(1, steps // 2))}", *SHARED.split(), *OPTIONS[kind].split()]
    if kind == "act":
        save_untrained_act(folder / "dataset", untrained := folder / "act_untrained")
        options.append(f"--policy.path={untrained}")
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
    for name in OPTIONS:
        if not (folder / name).exists():
            train(name, folder, arguments.steps or STEPS[name])
