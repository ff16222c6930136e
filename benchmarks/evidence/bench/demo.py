"""The demo's part of the bench: its small image policy, taught by an operator with a person's habits."""

from collections.abc import Iterator

import numpy as np

from benchmarks.evidence.bench import demo_policy
from benchmarks.evidence.bench.demo_operator import demonstrate
from benchmarks.evidence.bench.demo_simulator import EXTERIOR, NAMES, RATE, SIZE, STATE, WRIST, Table, observe
from benchmarks.evidence.bench.demo_training import RECORDED, Recipe, train
from benchmarks.evidence.bench.recording import Frames, image_feature, numbers_feature, record
from benchmarks.evidence.bench.runs import BUILT, TEST, TUNING, Run
from benchmarks.evidence.bench.trials import score

_DATASET = BUILT / "demo" / "dataset"
_HELD_OUT, _FIRST_HELD_OUT = 40, 90_000  # episodes; their first seed
_TRIALS = 100
_RUNS = {
    "flow": (TUNING, Recipe(samples=True, episodes=1200, seed=0)),
    "regression_few": (TUNING, Recipe(samples=False, episodes=250, seed=1)),
    "regression": (TEST, Recipe(samples=False, episodes=1200, seed=2)),
    "flow_spoiled": (TEST, Recipe(samples=True, episodes=700, seed=3, spoiled_from=3500)),
}


def runs() -> list[Run]:
    held_out = tuple(str(RECORDED + number) for number in range(_HELD_OUT))
    found = []
    for name, (split, recipe) in _RUNS.items():
        checkpoints = {step: f"{demo_policy.__name__}:{name}_{step}" for step in recipe.saved}
        found.append(Run("demo", name, split, str(_DATASET), held_out, checkpoints))
    return found


def build(run: Run) -> None:
    image, numbers = image_feature(SIZE[1], SIZE[0]), numbers_feature(NAMES)
    record(_DATASET, RATE, {EXTERIOR: image, WRIST: image, STATE: numbers, "action": numbers}, _episodes())
    files = {step: demo_policy.file_of(f"{run.name}_{step}") for step in run.checkpoints}
    if not all(file.exists() for file in files.values()):
        for step, weights in train(_RUNS[run.name][1]).items():
            np.savez(unfinished := files[step].with_suffix(".new.npz"), **weights)
            unfinished.replace(files[step])
    score(run, simulator(), _TRIALS)


def simulator() -> Table:
    return Table()


def _episodes() -> Iterator[Frames]:
    for seed in [*range(RECORDED), *range(_FIRST_HELD_OUT, _FIRST_HELD_OUT + _HELD_OUT)]:
        scene, states, actions = demonstrate(seed)
        task = scene.instructions(0)[0]
        yield [
            observe(scene, state) | {"action": action, "task": task}
            for state, action in zip(states, actions, strict=True)
        ]
