"""Each checkpoint of a training run against standing still, on the episodes that it did not train on.

    python -m benchmarks.evidence.lerobot_held_out RUN...

LeRobot reads the data, so this checks the adapter apart from the rest of the suite. The error is the root mean square
over the first second of the chunk and all joints, in the dataset's units, averaged over states.
"""

import sys
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

from probes.policies.lerobot.source import checkpoint_source, steps_of
from probes.policies.protocol import Observation, PolicySource
from probes.support.cache import Cache
from probes.support.hashing import seeded

STATES = 10  # an episode


def held_out(source: PolicySource, history: int) -> tuple[list[Observation], np.ndarray, np.ndarray]:
    """The observations, the next second of recorded actions, and the joints' positions."""
    assert source.training is not None
    assert source.columns is not None
    data = LeRobotDataset("local/data", root=source.training.dataset, video_backend="pyav")
    episodes = {episode["episode_index"]: episode for episode in data.meta.episodes}
    trained = source.training.trained_on({index: episode["tasks"][0] for index, episode in episodes.items()})
    inputs, recorded, joints = [], [], []
    for episode in (episodes[index] for index in sorted(episodes.keys() - trained)):
        first, last = episode["dataset_from_index"] + history - 1, episode["dataset_to_index"] - data.fps
        for step in np.linspace(first, last, STATES).astype(int).tolist():
            rows = [data[earlier] for earlier in range(step - history + 1, step + 1)]
            arrays = {name: np.stack([_array(row[name]) for row in rows]) for name in source.columns}
            inputs.append(
                {name: a if history > 1 else a[0] for name, a in arrays.items()} | {"prompt": rows[-1]["task"]}
            )
            recorded.append(np.stack(data.hf_dataset[step : step + data.fps]["action"]))
            joints.append(rows[-1]["observation.state"].numpy())
    return inputs, np.array(recorded), np.array(joints)


def _array(tensor: Any) -> np.ndarray:
    return (tensor.permute(1, 2, 0) * 255).round().byte().numpy() if tensor.ndim == 3 else tensor.numpy()


def errors(actions: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    """One an episode."""
    return np.sqrt(((actions - recorded) ** 2).mean(axis=(1, 2))).reshape(-1, STATES).mean(axis=1)


def measure(run: str, cache: Cache) -> None:
    data = None
    for step in steps_of(run):
        source = checkpoint_source(str(step), cache, engine=True)
        policy: Any = source.load()
        inputs, recorded, joints = data = data or held_out(source, policy.history)
        shape = policy.noise_shape
        noise = np.array([[shape and seeded(index).standard_normal(shape)] for index in range(len(inputs))])
        actions = policy.infer_batch(inputs, noise)[:, 0, : recorded.shape[1]]
        ours, still = (errors(chunks, recorded[:, : actions.shape[1]]) for chunks in (actions, joints[:, None]))
        print(
            f"{source.name}: error {ours.mean():.4f}, standing still {still.mean():.4f}, "
            f"over {actions.shape[1]} steps; better in {(ours < still).sum()} of {len(ours)} held-out episodes",
            flush=True,
        )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for training_run in sys.argv[1:]:
            measure(training_run, Cache.at(folder))
