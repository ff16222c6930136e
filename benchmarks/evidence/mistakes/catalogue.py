"""The mistakes, each made where people make it, and the split into those for tuning and those for the test.

A mistake of the training data or the config is trained with. One of the later recording, the statistics or the
deployment shares the weights of the sound policy of its seed, as it does in life.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.evidence.mistakes.learner import Learner, Recipe, statistics_of, trained
from benchmarks.evidence.mistakes.takes import ACTION, STATE, Take, Takes, takes_of
from probes.support.hashing import seeded

SOUND = "sound"
WEAK = ("few_demonstrations", "undertrained")  # the causes that leave the pipeline sound
_TESTED_ON = 20  # episodes
_POSITIONS = ("g1_bottle", "pusht")
_JOINTS = {"g1_bottle": range(7, 14), "pusht": range(2), "demo": range(7), "meta_world": range(3)}  # that move


@dataclass(frozen=True)
class Split:
    """A seed takes its sizes in turn."""

    robots: tuple[str, ...]
    seeds: tuple[int, ...]  # with every mistake
    more_seeds: tuple[int, ...]  # only sound and weak
    shares: tuple[float, ...]  # of the usual training, in a sound run
    rates: tuple[float, ...]  # of the training copy, over the robot's
    late: tuple[float, ...]  # seconds
    recalibrated: tuple[float, ...]  # of a joint's range
    pause: tuple[float, ...]  # seconds
    demonstrations: tuple[int, ...]
    steps: tuple[int, ...]
    squashed: tuple[float, ...]  # of the height
    other_task: tuple[tuple[float, float], ...]  # the part of each episode that the other statistics come from
    units: tuple[float, ...]


TUNING = Split(
    robots=("g1_bottle", "pusht", "demo"),
    seeds=(0, 1),
    more_seeds=(2, 3),
    shares=(1,),
    rates=(1 / 2, 2),
    late=(0.3, 0.5),
    recalibrated=(0.2, -0.35),
    pause=(2, 3),
    demonstrations=(5, 10),
    steps=(20, 60),
    squashed=(0.75, 0.67),
    other_task=((0, 0.4), (0.5, 1)),
    units=(57.3, 0.01),
)
TEST = Split(
    robots=("g1_bottle", "pusht", "demo", "meta_world"),
    seeds=(12, 13),
    more_seeds=(14, 15, 16),
    shares=(0.6, 1, 1.5),
    rates=(3 / 2, 2 / 3),
    late=(0.6, 0.4),
    recalibrated=(-0.25, 0.3),
    pause=(4, 2.5),
    demonstrations=(8, 6, 4),
    steps=(45, 30, 12),
    squashed=(0.7, 0.8),
    other_task=((0.6, 1), (0, 0.5)),
    units=(1 / 57.3, 100),
)


@dataclass(frozen=True)
class Case:
    """A policy, what it was trained on and what it is tested on."""

    policy: Learner | str  # or a checkpoint's folder
    training: Takes | None  # None where the checkpoint names it
    dataset: Takes
    about: str = ""  # the dimension that a right finding must name


@dataclass(frozen=True)
class Rig:
    """One robot and one seed. Even seeds hold out the last episodes, as LeRobot does, and odd ones any."""

    robot: str
    seed: int
    split: Split
    real_data: Path

    def size(self, sizes: tuple[Any, ...]) -> Any:
        return sizes[self.seed % len(sizes)]

    @cached_property
    def recipe(self) -> Recipe:
        turn = self.seed + self.split.robots.index(self.robot)
        return Recipe(self.seed, samples=turn % 3 == 2, is_relative=self.robot in _POSITIONS and turn % 2 == 1)

    @cached_property
    def parts(self) -> tuple[Takes, Takes]:
        """The episodes for training and those for the test, without the stillness before each."""
        whole = takes_of(self.robot, self.real_data)
        takes = [_trimmed(take) if self.robot == "g1_bottle" else take for take in whole.takes]
        if self.seed % 2:
            takes = [takes[index] for index in seeded("held out", self.seed).permutation(len(takes))]
        return replace(whole, takes=takes[:-_TESTED_ON]), replace(whole, takes=takes[-_TESTED_ON:])

    @property
    def training(self) -> Takes:
        return self.parts[0]

    @cached_property
    def sound(self) -> Case:
        return self.trained_on(self.training)

    def trained_on(self, training: Takes, **config: Any) -> Case:
        return Case(trained(training, replace(self.recipe, **config)), training, self.parts[1])

    def deployed(self, **changes: Any) -> Case:
        assert isinstance(self.sound.policy, Learner)
        return replace(self.sound, policy=replace(self.sound.policy, **changes))

    def recorded(self, edit: Callable[[Take], Take], about: str = "") -> Case:
        """The sound policy, on episodes that were recorded after a change of the robot."""
        return replace(self.sound, dataset=self.parts[1].each(edit), about=about)


def _trimmed(take: Take) -> Take:
    moved = np.abs(take[ACTION] - take[ACTION][0])[:, _JOINTS["g1_bottle"]].max(axis=1) > 0.03  # radians
    return {key: values[moved.argmax() :] for key, values in take.items()}


def _at(take: Take, steps: np.ndarray, keys: Any = None) -> Take:
    return {key: take[key].take(steps, axis=0, mode="clip") for key in keys or take}


# Of the training data


def other_rate(rig: Rig, *, is_declared: bool = True) -> Case:
    """Trained on a copy at another rate. If it is not declared, the recorder did not keep the rate that it wrote."""
    share = rig.size(rig.split.rates)

    def resampled(take: Take) -> Take:
        copy = _at(take, np.arange(0, len(take[ACTION]), 1 / share).astype(int))
        if rig.robot not in _POSITIONS:  # a change of pose is for one step
            copy[ACTION] = np.hstack([copy[ACTION][:, :-1] / share, copy[ACTION][:, -1:]])
        return copy

    copy = rig.training.each(resampled)
    return rig.trained_on(replace(copy, rate=round(copy.rate * share)) if is_declared else copy)


def late_video(rig: Rig) -> Case:
    training, steps = rig.training, round(rig.size(rig.split.late) * rig.training.rate)
    return rig.trained_on(training.each(lambda take: _at(take, np.arange(len(take[ACTION])) - steps, training.cameras)))


def late_actions(rig: Rig) -> Case:
    """The converter paired each step with an earlier action."""
    steps = round(rig.size(rig.split.late) * rig.training.rate)
    return rig.trained_on(rig.training.each(lambda take: _at(take, np.arange(len(take[ACTION])) - steps, [ACTION])))


def untrimmed_pauses(rig: Rig) -> Case:
    random = seeded("pauses", rig.seed)

    def paused(take: Take) -> Take:
        steps = round(rig.size(rig.split.pause) * rig.training.rate * random.uniform(0.7, 1.3))
        copy = _at(take, np.arange(-steps, len(take[ACTION])))
        if rig.robot == "pusht":
            copy[ACTION][:steps] = take[STATE][0, :2]
        elif rig.robot not in _POSITIONS:
            copy[ACTION][:steps, :-1] = 0
        return copy

    return rig.trained_on(rig.training.each(paused))


def squashed_frames(rig: Rig) -> Case:
    """The training copy's frames were squeezed between black bars."""

    def squashed(frames: np.ndarray) -> np.ndarray:
        count, height, width, _ = frames.shape
        bar = round(height * (1 - rig.size(rig.split.squashed)) / 2)
        strip = Image.fromarray(np.hstack(list(frames))).resize((count * width, height - 2 * bar))
        return np.stack(np.hsplit(np.pad(np.asarray(strip), ((bar, bar), (0, 0), (0, 0))), count))

    return rig.trained_on(rig.training.each(lambda take: {key: squashed(take[key]) for key in rig.training.cameras}))


def black_camera(rig: Rig) -> Case:
    """The lens cap, or a wrong key that was filled with zeros."""
    return rig.trained_on(rig.training.each(lambda take: {key: 0 * take[key] for key in rig.training.cameras}))


def few_demonstrations(rig: Rig) -> Case:
    return rig.trained_on(replace(rig.training, takes=rig.training.takes[: rig.size(rig.split.demonstrations)]))


# Of the config and the statistics


def few_steps(rig: Rig) -> Case:
    return rig.trained_on(rig.training, steps=rig.size(rig.split.steps))


def other_statistics(rig: Rig) -> Case:
    return rig.deployed(statistics=statistics_of(another_task(rig), rig.recipe))


def another_task(rig: Rig) -> Takes:
    """A dataset of the same robot that has only a part of the task."""
    first, last = rig.size(rig.split.other_task)

    def part(take: Take) -> Take:
        return _at(take, np.arange(int(first * len(take[ACTION])), int(last * len(take[ACTION]))))

    return rig.training.each(part)


# Of the later recording


def recalibrated(rig: Rig) -> Case:
    joint = seeded("joint", rig.seed).choice(_JOINTS[rig.robot])
    low, high = np.percentile(np.concatenate([take[STATE][:, joint] for take in rig.training.takes]), [1, 99])

    def shifted(take: Take) -> Take:
        copy = {key: take[key].copy() for key in ((STATE, ACTION) if rig.robot in _POSITIONS else (STATE,))}
        for values in copy.values():
            values[:, joint] += rig.size(rig.split.recalibrated) * (high - low)
        return copy

    return rig.recorded(shifted, f"action_{joint}")


def other_units(rig: Rig) -> Case:
    factor = np.float32(rig.size(rig.split.units))
    return rig.recorded(lambda take: {key: factor * take[key] for key in (STATE, ACTION)})


def camera_upside_down(rig: Rig) -> Case:
    key = rig.size(tuple(rig.training.cameras))
    return rig.recorded(lambda take: {key: take[key][:, ::-1, ::-1]})


# Of the deployment


def exchanged_cameras(rig: Rig) -> Case:
    one, other = rig.training.cameras
    return rig.deployed(fed=lambda obs: obs | {one: obs[other], other: obs[one]})


def bgr(rig: Rig) -> Case:
    return rig.deployed(fed=lambda obs: obs | {key: obs[key][..., ::-1] for key in rig.training.cameras})


def state_not_added(rig: Rig) -> Case:
    """Relative actions are sent as they are."""
    return rig.deployed(adds_the_state=False)


@dataclass(frozen=True)
class Mistake:
    name: str
    cause: str  # that a right finding gives
    make: Callable[[Rig], Case]
    cameras: int = 0  # that it takes


MISTAKES = [
    Mistake("another rate", "rate", other_rate),
    Mistake("another rate, not declared", "rate", partial(other_rate, is_declared=False)),
    Mistake("late video", "video_out_of_step", late_video, cameras=1),
    Mistake("late actions", "lag", late_actions),
    Mistake("untrimmed pauses", "pauses", untrimmed_pauses),
    Mistake("squashed frames", "image_squashed", squashed_frames, cameras=1),
    Mistake("black camera in training", "camera_ignored", black_camera, cameras=1),
    Mistake("few demonstrations", "few_demonstrations", few_demonstrations),
    Mistake("few steps", "undertrained", few_steps),
    Mistake("other statistics", "statistics", other_statistics),
    Mistake("recalibrated", "recalibrated", recalibrated),
    Mistake("other units", "units", other_units),
    Mistake("camera upside down", "image_flipped", camera_upside_down, cameras=1),
    Mistake("exchanged cameras", "cameras_exchanged", exchanged_cameras, cameras=2),
    Mistake("BGR", "colours_exchanged", bgr, cameras=1),
    Mistake("relative actions sent as they are", "preflight", state_not_added),
]


def cases_of(split: Split, real_data: Path) -> Iterator[tuple[Rig, Mistake]]:
    for seed in (*split.seeds, *split.more_seeds):
        for robot in split.robots:
            rig = Rig(robot, seed, split, real_data)
            for share in split.shares:
                steps = round(share * Recipe.steps)
                yield rig, Mistake(f"{steps} steps", SOUND, partial(_sound, steps))
            for mistake in MISTAKES:
                applies = len(rig.training.cameras) >= mistake.cameras
                if mistake.make is state_not_added:
                    applies = rig.recipe.is_relative
                if applies and (seed in split.seeds or mistake.cause in WEAK):
                    yield rig, mistake


def _sound(steps: int, rig: Rig) -> Case:
    return rig.trained_on(rig.training, steps=steps)
