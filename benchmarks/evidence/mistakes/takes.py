"""Datasets that are held in memory with small frames, so that a spoiled copy of one costs nothing."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.evidence.bench.runs import BUILT
from probes.data import formats
from probes.data.episodes import Column, Episode, Holds, Selection, decode_image, encode_png
from probes.demo.cameras import draw_poses, exterior_image, wrist_image
from probes.demo.tabletop import LABS, draw_scene
from probes.demo.teleoperation import demonstrate
from probes.support.hashing import digest, seeded

FOLDER, META_WORLD = BUILT / "mistakes", BUILT / "meta_world/dataset"
STATE, ACTION, IMAGES = "observation.state", "action", "observation.images."
_SIZE = (32, 24)
_FRAMES_A_SECOND = 10  # at most; the steps between repeat a frame

Take = dict[str, np.ndarray]  # one episode's columns, each with a row a step


@dataclass(frozen=True, eq=False)
class Takes:
    """A `Dataset`."""

    takes: Sequence[Take]
    rate: float
    format = name = "takes"

    @property
    def total(self) -> int:
        return len(self.takes)

    @property
    def notes(self) -> list[str]:
        return []

    @property
    def cameras(self) -> list[str]:
        return [key for key in self.takes[0] if key.startswith(IMAGES)]

    @cached_property
    def columns(self) -> dict[str, Column]:
        numbers = {key: Column(Holds.NUMBERS, self.takes[0][key].shape[1]) for key in (STATE, ACTION)}
        return dict.fromkeys(self.cameras, Column(Holds.IMAGES)) | numbers

    @cached_property
    def fingerprint(self) -> str:
        middles = [take[key][len(take[key]) // 2] for take in self.takes for key in self.cameras]
        return digest(self.rate, *middles, *(take[key] for take in self.takes for key in (STATE, ACTION)))

    @cached_property
    def address(self) -> str:
        """As for --dataset, in this process."""
        formats.BUILT_IN[self.fingerprint] = lambda _: self  # type: ignore[assignment, return-value]
        return self.fingerprint

    def each(self, edit: Callable[[Take], Take]) -> "Takes":
        """A copy in which each episode has the columns that `edit` returns."""
        return replace(self, takes=[take | edit(take) for take in self.takes])

    def episodes(self, seed: int, wanted: Callable[[str], bool], selection: Selection) -> Iterator[Episode]:
        for index in seeded("takes", seed).permutation(self.total):
            if wanted(str(index)):
                take = self.takes[index]
                numbers = {key: take[key].astype(np.float32) for key in selection.numbers}
                instructions = [("do the task",)] * len(take[ACTION])
                yield Episode(str(index), None, None, numbers, instructions, partial(_frames, take, selection.cameras))


def _frames(take: Take, cameras: Sequence[str], steps: Sequence[int]) -> dict[str, list[bytes]]:
    return {key: [encode_png(take[key][step]) for step in steps] for key in cameras}


@cache
def takes_of(robot: str, real_data: Path) -> Takes:
    """A robot's episodes in the order of their recording. They are read once, and kept."""
    file = FOLDER / f"{robot}.npz"
    if not file.exists():
        if robot == "demo":
            made = _tabletop()
        else:
            made = read(META_WORLD if robot == "meta_world" else real_data / robot, None if robot == "pusht" else _SIZE)
        whole = {key: np.concatenate([take[key] for take in made.takes]) for key in made.takes[0]}
        about = json.dumps({"rate": made.rate, "lengths": [len(take[ACTION]) for take in made.takes]})
        FOLDER.mkdir(parents=True, exist_ok=True)
        np.savez(file, about=about, **whole)  # type: ignore[arg-type]
    stored = dict(np.load(file))
    about = json.loads(str(stored.pop("about")))
    split = {key: np.split(values, np.cumsum(about["lengths"])[:-1]) for key, values in stored.items()}
    return Takes(
        [dict(zip(split, columns, strict=True)) for columns in zip(*split.values(), strict=True)], about["rate"]
    )


def read(folder: Path, size: tuple[int, int] | None) -> Takes:
    """A LeRobot dataset with frames of this size, or with no camera."""
    dataset = formats.open_dataset(str(folder))
    assert dataset.rate
    states = tuple(key for key in (STATE, "observation.environment_state") if key in dataset.columns)
    cameras = tuple(key for key, column in dataset.columns.items() if column.holds is Holds.IMAGES and size)
    every = max(1, round(dataset.rate / _FRAMES_A_SECOND))
    takes = {}
    for episode in dataset.episodes(0, lambda _: True, Selection((*states, ACTION), cameras)):
        take = {STATE: np.hstack([episode.numbers[key] for key in states]), ACTION: episode.numbers[ACTION]}
        steps = len(take[ACTION])
        for key, frames in episode.frames(range(0, steps, every)).items():
            small = [_small(Image.fromarray(decode_image(frame)), size or _SIZE) for frame in frames]
            take[IMAGES + key.rpartition(".")[2]] = np.repeat(small, every, axis=0)[:steps]
        takes[int(episode.id)] = take
    return Takes([takes[index] for index in sorted(takes)], dataset.rate)


def _tabletop() -> Takes:
    """The demo's operator, with one red block, a fixed camera and one at the wrist."""
    takes = []
    for index in range(160):
        random = seeded("mistakes", index)
        scene = replace(draw_scene(random, blocks=1, lab=LABS[0]), colours=("red",))
        pose, size = draw_poses(random, "fixed")["exterior_1"], (96, 72)
        states, actions = demonstrate(scene, random)
        take = {STATE: np.array([[*state.joints, state.gripper] for state in states], np.float32), ACTION: actions}
        take[IMAGES + "front"] = np.stack([_small(exterior_image(scene, state, pose, size)) for state in states])
        take[IMAGES + "wrist"] = np.stack([_small(wrist_image(scene, state, size)) for state in states])
        takes.append(take)
    return Takes(takes, 15)


def _small(image: Image.Image, size: tuple[int, int] = _SIZE) -> np.ndarray:
    return np.asarray(image.resize(size, Image.Resampling.BOX, reducing_gap=1))
