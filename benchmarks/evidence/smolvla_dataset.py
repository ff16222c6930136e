"""The demo's scenes and operator as a LeRobot dataset, from LeRobot's own writer.

Each scene has two blocks, so it allows two tasks. A registration names feasible tasks by their words, and not by
episode, so here a colour always shares the table with the same other one.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

from probes.demo.cameras import draw_poses, exterior_image, wrist_image
from probes.demo.tabletop import COLOURS, Scene, draw_scene
from probes.demo.teleoperation import demonstrate
from probes.support.hashing import seeded

REPO_ID = "local/tabletop"
PIXELS = 64
EXTERIOR, WRIST = "observation.images.exterior", "observation.images.wrist"
SPARE = "observation.images.spare"  # the policy is not trained on it: the study swaps it in for the exterior one

_VIEW_WIDTH = 2.6  # closer than in the demo, since the images are so small
_JOINTS = [f"joint_{number}" for number in range(1, 8)]
_IMAGE = {"dtype": "image", "shape": (PIXELS, PIXELS, 3), "names": ["height", "width", "channels"]}
_FEATURES: dict[str, dict[str, Any]] = {
    EXTERIOR: _IMAGE,
    SPARE: _IMAGE,
    WRIST: _IMAGE,
    "observation.state": {"dtype": "float32", "shape": (8,), "names": [*_JOINTS, "gripper"]},
    "action": {"dtype": "float32", "shape": (8,), "names": [*(f"{joint}.vel" for joint in _JOINTS), "gripper"]},
}


def scene_of(episode: int) -> Scene:
    """The episode's scene, whose blocks are red and green, blue and yellow, or purple and cyan."""
    scene = draw_scene(seeded("smolvla scene", episode))
    asked = episode % len(COLOURS)
    other = asked + 1 if asked % 2 == 0 else asked - 1
    return replace(scene, colours=(COLOURS[asked], COLOURS[other]))


def write_dataset(target: Path, episodes: int) -> None:
    with TemporaryDirectory(dir=target.parent) as scratch:
        root = Path(scratch, target.name)
        dataset = LeRobotDataset.create(REPO_ID, fps=15, features=_FEATURES, root=root, use_videos=False)
        for episode in range(episodes):
            _record(dataset, episode)
        dataset.finalize()
        root.rename(target)


def _record(dataset: LeRobotDataset, episode: int) -> None:
    scene, random = scene_of(episode), seeded("smolvla operator", episode)
    poses = draw_poses(random, "fixed")
    exterior, spare = (poses[name]._replace(width=_VIEW_WIDTH) for name in ("exterior_1", "exterior_2"))
    states, actions = demonstrate(scene, random)
    for state, action in zip(states, actions, strict=True):
        frame = {
            EXTERIOR: np.asarray(exterior_image(scene, state, exterior, (PIXELS, PIXELS))),
            SPARE: np.asarray(exterior_image(scene, state, spare, (PIXELS, PIXELS))),
            WRIST: np.asarray(wrist_image(scene, state, (PIXELS, PIXELS))),
            "observation.state": np.append(state.joints, state.gripper).astype(np.float32),
            "action": action,
            "task": scene.instructions(0)[0],
        }
        dataset.add_frame(frame)
    dataset.save_episode()
