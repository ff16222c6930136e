"""Scripted demonstrations, written by LeRobot as a dataset."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Frames = list[dict[str, Any]]  # an episode: for each step its observation, "action" and "task"


def record(root: Path, rate: int, features: dict[str, dict], episodes: Iterable[Frames]) -> None:
    """Write a dataset, unless it is there."""
    if root.exists():
        return
    from lerobot.datasets import LeRobotDataset

    unfinished = root.with_suffix(".unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    dataset = LeRobotDataset.create(f"local/{root.name}", rate, features, root=unfinished, use_videos=False)
    for frames in episodes:
        for frame in frames:
            dataset.add_frame(frame)
        dataset.save_episode()
    dataset.finalize()
    unfinished.rename(root)


def image_feature(height: int, width: int) -> dict[str, Any]:
    return {"dtype": "image", "shape": (height, width, 3), "names": ["height", "width", "channels"]}


def numbers_feature(names: list[str]) -> dict[str, Any]:
    return {"dtype": "float32", "shape": (len(names),), "names": names}
