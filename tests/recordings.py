"""Episodes in DROID's shape: what the writers of test datasets take, and what a dataset reads back as."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from probes.data.sample import selection
from probes.robots import droid_columns


@dataclass(frozen=True)
class Recording:
    id: str
    lab: str | None
    success: bool | None
    instructions: tuple[str, ...]
    joints: np.ndarray  # (steps, 7)
    gripper: np.ndarray  # (steps,)
    actions: np.ndarray  # (steps, 8)
    frames: Callable[[Sequence[int]], dict[str, list[bytes]]]  # by role
    feasible: tuple[str, ...] = ()


def read_recordings(dataset, seed=0, wanted=lambda _: True, **chosen):
    droid_columns.check_rate(dataset.rate, dataset.name)
    roles = droid_columns.assign(dataset.columns, chosen, dataset.name)
    return (_recording(episode, roles) for episode in dataset.episodes(seed, wanted, selection(roles)))


def _recording(episode, roles):
    def frames(steps):
        images = episode.frames(steps)
        return {role: images[roles[role]] for role in droid_columns.CAMERAS if role in roles}

    poses, actions = droid_columns.poses_and_actions(episode.numbers, roles)
    facts = (episode.id, episode.lab, episode.success, episode.instructions[0])
    return Recording(*facts, poses[:, :-1], poses[:, -1], actions, frames, episode.feasible)
