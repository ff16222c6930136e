"""The demo's side of the proof: checkpoints of its training, and an exterior camera that can really be moved."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.evidence.tolerance_figures import RESULTS
from probes.demo import training
from probes.demo.cameras import Pose
from probes.demo.environment import Tabletop
from probes.demo.model import DemoPolicy
from probes.demo.recipe import Recipe
from probes.support.hashing import digest


class Simulator(Tabletop):
    def __init__(self, policy: str) -> None:
        super().__init__(Recipe.parse(policy).cameras)
        self.is_seen: Callable[[int], bool] = lambda step: True
        self._move: Callable[[Pose], Pose] | None = None

    def disturb(self, name: str, dose: float, way: int) -> bool:
        def shifted(pose: Pose) -> Pose:
            right, down = dose * pose.width * np.array([(-1) ** way, (-1) ** (way // 2) / math.sin(pose.elevation)])
            sin, cos = math.sin(pose.azimuth), math.cos(pose.azimuth)
            return pose._replace(x=pose.x - right * cos - down * sin, y=pose.y - right * sin + down * cos)

        def zoomed(pose: Pose) -> Pose:
            return pose._replace(width=pose.width / (1 + dose) ** (-1) ** way)

        self._move = {"exterior.shift": shifted, "exterior.zoom": zoomed}.get(name)
        return self._move is not None

    def _observation(self) -> dict[str, Any]:
        if self._steps == 0 and self._move:
            self._pose = self._move(self._pose)
        if self._steps == 0 or self.is_seen(self._steps):
            self._last = super()._observation()
        return self._last


def checkpoints(policy: str, folder: Path, plan: dict) -> tuple[list[str], str]:
    """Each as for --policy, in the order of training, and their dataset. The last has `demo:<policy>`'s weights."""
    recipe, run = Recipe.parse(policy), policy.replace("-", "_")
    dataset = "demo" + ":fixed_cameras" * (recipe.cameras == "fixed")
    if policy not in plan["demo"]["swept"]:
        return [f"demo:{policy}"], dataset
    files = [folder / "runs" / f"{run}_{number + 1}.npz" for number in range(plan["checkpoints"])]
    if not files[-1].exists():
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        weights = _weights_during_training(recipe)
        for number, file in enumerate(files, 1):
            np.savez(file, **weights[round(number * len(weights) / len(files)) - 1])
    return [f"{__name__}:{file.stem}" for file in files], dataset


def _weights_during_training(recipe: Recipe) -> list[dict[str, Any]]:
    weights, descend = [], training._descend

    def keeping(*arguments: Any) -> Any:
        weights.append((carry := descend(*arguments))[0])
        return carry

    with patch.object(training, "_descend", keeping):
        training.train(recipe)
    return weights


def __getattr__(checkpoint: str) -> Callable[[], DemoPolicy]:
    """Each saved checkpoint is a factory of this module."""
    if not (file := RESULTS / "demo" / "runs" / f"{checkpoint}.npz").exists():
        raise AttributeError(checkpoint)

    def load() -> DemoPolicy:
        return DemoPolicy(dict(np.load(file)))

    load.fingerprint = digest(file.read_bytes().hex())
    return load
