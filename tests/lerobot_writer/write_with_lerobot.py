"""Write episodes with LeRobot's own writer. Run it with the Python of an environment that has LeRobot.

    python write_with_lerobot.py SOURCE TARGET image|video

SOURCE holds one .npz file an episode, with one array a column and the episode's `task`.
"""

import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import datasets  # noqa: F401  (before the stand-ins, or it would take torchvision for installed)
import numpy as np


def stand_in(module: str, *names: str) -> None:
    """Satisfy an import that writing never uses, if it is not installed. Any use of it would raise."""
    if find_spec(module):
        return
    sys.modules[module] = ModuleType(module)
    for name in names:
        setattr(sys.modules[module], name, type(name, (), {}))


def feature(values: np.ndarray, pictures: str) -> dict[str, Any]:
    if values.ndim == 4:
        return {"dtype": pictures, "shape": values.shape[1:], "names": ["height", "width", "channel"]}
    if values.dtype.kind == "U":
        return {"dtype": "string", "shape": (1,), "names": None}
    return {"dtype": values.dtype.name, "shape": values.shape[1:], "names": None}


def write(source: Path, target: Path, pictures: str) -> None:
    # torchvision does not import beside every CPU build of torch, and accelerate is for training.
    stand_in("torchvision", "transforms")
    stand_in("accelerate", "Accelerator")
    from lerobot.datasets.lerobot_dataset import CODEBASE_VERSION, LeRobotDataset

    episodes = [dict(np.load(path)) for path in sorted(source.glob("*.npz"))]
    tasks = [episode.pop("task").item() for episode in episodes]
    features = {name: feature(values, pictures) for name, values in episodes[0].items()}
    dataset = LeRobotDataset.create(
        "local/probes", fps=15, features=features, root=target, use_videos=pictures == "video"
    )
    for episode, task in zip(episodes, tasks, strict=True):
        for values in zip(*episode.values(), strict=True):
            frame = dict(zip(episode, values, strict=True))
            if CODEBASE_VERSION == "v3.0":
                dataset.add_frame(frame | {"task": task})
            else:
                dataset.add_frame(frame, task)
        dataset.save_episode()
    if CODEBASE_VERSION == "v3.0":
        dataset.finalize()


if __name__ == "__main__":
    write(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
