"""Episodes in DROID's shape: what the writers of test datasets take, and what a dataset reads back as."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from probes.data.recordings import selection_of
from probes.robots import presets
from probes.robots.choices import RobotChoices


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
    wiring = presets.wire(presets.named("droid"), dataset.columns, dataset.rate, RobotChoices(), chosen, dataset.name)
    return (_recording(episode, wiring) for episode in dataset.episodes(seed, wanted, selection_of(wiring)))


def _recording(episode, wiring):
    def frames(steps):
        images = episode.frames(steps)
        return {"exterior_1" if name == "exterior" else name: images[column] for name, column in wiring.images.items()}

    poses, actions = wiring.track(episode.numbers)
    facts = (episode.id, episode.lab, episode.success, episode.instructions[0])
    return Recording(*facts, poses[:, :-1], poses[:, -1], actions, frames, episode.feasible)
