"""Which episodes of a dataset a checkpoint was trained on, as far as it tells."""

from collections.abc import Sequence
from pathlib import Path

from probes.data.lerobot.dataset import LeRobotDataset
from probes.data.recordings import Recordings
from probes.policies.protocol import PolicySource


def trained_on(source: PolicySource, recordings: Recordings) -> set[str]:
    """Episode ids. There are none unless this is the very dataset that its training names."""
    dataset, training = recordings.dataset, source.training
    if not (isinstance(dataset, LeRobotDataset) and training and training.dataset):
        return set()
    if _spelled(training.dataset) != _spelled(recordings.address) or recordings.wiring.path:
        return set()
    return set(map(str, training.trained_on(dataset.first_tasks())))


def held_out(sources: Sequence[PolicySource], recordings: Recordings) -> list[str]:
    """The episodes that none of the policies was trained on; empty if that is all of them, or none."""
    seen = set().union(*(trained_on(source, recordings) for source in sources))
    if not (seen and isinstance(recordings.dataset, LeRobotDataset)):
        return []
    return [str(index) for index in recordings.dataset.first_tasks() if str(index) not in seen]


def _spelled(address: str) -> str:
    if "://" in address:
        return address.replace("hf://datasets/", "hf://").rstrip("/")
    return str(Path(address).expanduser().resolve())
