"""Tiny versions of openpi's configs for other robots than DROID's velocity arm, each with data and statistics."""

import dataclasses
import shutil

import lerobot_files
import numpy as np
import small_openpi  # noqa: F401  it sets the vocabulary that these checkpoints are saved with
from openpi import transforms
from openpi.shared import normalize
from openpi.training.config import get_config

from benchmarks.random_openpi import TinyConfig

STEPS = 40
ALOHA_CAMERAS = ("cam_high", "cam_left_wrist", "cam_right_wrist")
ALOHA_NAMES = [f"{side}_{part}" for side in ("left", "right") for part in (*"abcdef", "gripper")]


def tiny(name, **data):
    config = get_config(name)
    model = TinyConfig(pi05=True, action_horizon=10)
    return dataclasses.replace(config, model=model, data=dataclasses.replace(config.data, **data))


default_prompt = tiny("pi05_aloha_pen_uncap")
_columns = default_prompt.data.repack_transforms.inputs[0].structure
aloha = tiny(
    "pi05_aloha_pen_uncap",
    repack_transforms=transforms.Group([transforms.RepackTransform(_columns | {"prompt": "prompt"})]),
)
one_camera = tiny("pi05_aloha")
libero = tiny("pi05_libero")
positions = tiny("pi05_full_droid_finetune")
few_tokens = dataclasses.replace(aloha, model=dataclasses.replace(aloha.model, max_token_len=60))


def _images(random):
    return np.repeat(random.randint(256, size=(1, 2, 3, 3), dtype=np.uint8).repeat(12, 1).repeat(12, 2), STEPS, 0)


def _path(random, width):
    waves = np.sin(np.linspace(0, 5, STEPS + 1)[:, None] + random.uniform(0, 6, width))
    return (0.6 + 0.3 * waves).astype(np.float32)


def aloha_episode(seed):
    """Its right arm's first joint is idle."""
    random = np.random.RandomState(seed)
    path = _path(random, 14)
    path[:, 7] = 0.25
    cameras = {f"observation.images.{name}": _images(random) for name in ALOHA_CAMERAS}
    return cameras | {
        "observation.state": path[:-1],
        "action": path[1:],
        "task": ("put the block", "lift it")[seed % 2],
    }


def libero_episode(seed):
    random = np.random.RandomState(seed)
    path = _path(random, 8)
    cameras = {name: _images(random) for name in ("image", "wrist_image")}
    return cameras | {"state": path[:-1], "actions": 10 * np.diff(path[:, :7], axis=0), "task": f"task {seed}"}


def droid_episode(seed):
    """As openpi's converter writes it, with joint positions for actions."""
    random = np.random.RandomState(seed)
    path = _path(random, 8) + np.float32([0, -1, 0, -2.5, 0, 1.5, 0, 0])
    cameras = {name: _images(random) for name in ("exterior_image_1_left", "wrist_image_left")}
    state = {"joint_position": path[:-1, :7], "gripper_position": path[:-1, 7]}
    return cameras | state | {"actions": path[1:], "task": f"task {seed}"}


def write_dataset(folder, episode):
    return lerobot_files.write_columns(folder, [episode(0), episode(1)], fps=15, names={"action": ALOHA_NAMES})


def training_frames(config, episode):
    """Each step as LeRobot's loader gives it to openpi's training."""
    for seed in (0, 1):
        columns = episode(seed)
        for step in range(STEPS):
            ahead = np.minimum(step + np.arange(config.model.action_horizon), STEPS - 1)
            frame = {key: value[ahead if "action" in key else step] for key, value in columns.items() if key != "task"}
            images = {key: np.float32(value).transpose(2, 0, 1) / 255 for key, value in frame.items() if "image" in key}
            yield frame | images | {"prompt": columns["task"]}


def write_checkpoint(folder, weights, config, episode, repack=None):
    """With statistics made as openpi's compute_norm_stats.py makes them. All these configs have one model."""
    shutil.copytree(weights / "params", folder / "params")
    assets = dataclasses.replace(config.data.assets, assets_dir=str(folder / "assets"))
    data = dataclasses.replace(config.data, assets=assets).create(folder, config.model)
    steps = transforms.compose([*(repack or data.repack_transforms).inputs, *data.data_transforms.inputs])
    rows, statistics = [steps(frame) for frame in training_frames(config, episode)], {}
    for key in ("state", "actions"):
        values = np.vstack([row[key] for row in rows])
        statistics[key] = normalize.NormStats(values.mean(0), values.std(0), *np.quantile(values, [0.01, 0.99], axis=0))
    normalize.save(folder / "assets" / data.asset_id, statistics)
    return folder
