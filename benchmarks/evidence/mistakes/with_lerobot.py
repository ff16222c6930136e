"""The same mistakes with the bench's ACT and Diffusion policies, through `lerobot-train`. All are held out."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from benchmarks.evidence.bench.meta_world_training import ACT, train
from benchmarks.evidence.bench.recording import image_feature, numbers_feature, record
from benchmarks.evidence.bench.runs import runs_of
from benchmarks.evidence.mistakes.catalogue import MISTAKES, SOUND, TEST, Case, Mistake, Rig, another_task
from benchmarks.evidence.mistakes.takes import ACTION, FOLDER, META_WORLD, STATE, Takes, read

_SIZE, _EPISODES, _STEPS = 64, 60, 500
_TRAINED = ("another rate", "late video", "untrimmed pauses", "few demonstrations", "few steps")  # ACT alone
_RECORDED = ("recalibrated", "other units", "camera upside down")


@cache
def _episodes() -> Takes:
    return read(META_WORLD, (_SIZE, _SIZE))


@dataclass(frozen=True)
class LeRobotRig(Rig):
    """Its checkpoints name their own training episodes."""

    checkpoint: str = ""  # the sound one

    @cached_property
    def parts(self) -> tuple[Takes, Takes]:
        whole = _episodes()
        return replace(whole, takes=whole.takes[:_EPISODES]), replace(whole, takes=whole.takes[-20:])

    @cached_property
    def sound(self) -> Case:
        return Case(self.checkpoint, None, self.parts[1])

    def trained_on(self, training: Takes, **config: Any) -> Case:
        steps, dataset = config.get("steps", _STEPS), FOLDER / "lerobot" / training.fingerprint[:12]
        features = {key: image_feature(_SIZE, _SIZE) for key in training.cameras}
        features |= {key: numbers_feature([f"{key}_{index}" for index in range(4)]) for key in (STATE, ACTION)}
        episodes = (
            [dict(zip(take, row, strict=True), task="press the button") for row in zip(*take.values(), strict=True)]
            for take in training.takes
        )
        record(dataset, int(training.rate), features, episodes)
        run = dataset.with_name(f"{dataset.name}_{steps}")
        train(run, dataset, steps, [*ACT.split(), f"--seed={self.seed}"])
        return Case(str(run / "checkpoints" / f"{steps:06}"), None, self.parts[1])


def _other_statistics(rig: Rig) -> Case:
    """The checkpoint's files get another dataset's statistics, as when its processors are built again for that one."""
    copy = FOLDER / "lerobot" / f"other_statistics_{rig.seed}"
    shutil.copytree(Path(str(rig.sound.policy), "pretrained_model"), copy, dirs_exist_ok=True)
    other = another_task(rig)
    for file in copy.glob("policy_p*normalizer*.safetensors"):
        stored = load_file(file)
        for key in (STATE, ACTION):
            values = np.concatenate([take[key] for take in other.takes])
            for name in ("mean", "std", "min", "max"):
                stored[f"{key}.{name}"] = getattr(values, name)(axis=0)
        save_file(stored, file)
    return replace(rig.sound, policy=str(copy))


def _checkpoint(spec: str, rig: Rig) -> Case:
    return replace(rig.sound, policy=spec)


def lerobot_cases() -> Iterator[tuple[Rig, Mistake]]:
    runs = {run.name: run for run in runs_of("meta_world")}
    for name, seed in (("act", 13), ("diffusion", 12)):
        checkpoints = runs[name].checkpoints
        rig = LeRobotRig("meta_world", seed, TEST, Path(), checkpoints[max(checkpoints)])
        for step, spec in checkpoints.items():
            yield rig, Mistake(f"{name} at {step}", SOUND, partial(_checkpoint, spec))
        yield rig, Mistake("other statistics", "statistics", _other_statistics)
        for mistake in MISTAKES:
            if mistake.name in _RECORDED or (name == "act" and mistake.name in _TRAINED):
                yield rig, mistake
