"""Meta-World's part of the bench: ACT and Diffusion policies from `lerobot-train`, which press a button by sight."""

import json
from dataclasses import dataclass
from pathlib import Path

import gymnasium

from benchmarks.evidence.bench.runs import BUILT, TEST, TUNING, Run
from benchmarks.evidence.bench.trials import score

_FOLDER = BUILT / "meta_world"
_DATASET = _FOLDER / "dataset"
_CARELESS = _FOLDER / "careless"  # three quarters of its episodes press beside the button
_TRAINED, _HELD_OUT, _FEW = 120, 40, 16  # episodes


@dataclass(frozen=True)
class _Recipe:
    split: str
    steps: int
    trials: int = 100
    dataset: Path = _DATASET


_RUNS = {
    "act": _Recipe(TUNING, 2400),
    "act_spoiled": _Recipe(TUNING, 240, 50, _CARELESS),  # `act`, trained on
    "diffusion": _Recipe(TEST, 1600),
    "act_few": _Recipe(TEST, 800, 50),
}


def runs() -> list[Run]:
    held_out = tuple(map(str, range(_TRAINED, _TRAINED + _HELD_OUT)))
    found = []
    for name, recipe in _RUNS.items():
        steps = [recipe.steps * quarter // 4 for quarter in range(1, 5)]
        checkpoints = {step: str(_FOLDER / name / "checkpoints" / f"{step:06}") for step in steps}
        if name == "act_spoiled":  # it fails within its first quarter, so its start stands in for that
            del checkpoints[steps[0]]
            checkpoints = {0: found[0].checkpoints[_RUNS["act"].steps]} | checkpoints
        found.append(Run("meta_world", name, recipe.split, str(_DATASET), held_out, checkpoints))
    return found


def build(run: Run) -> None:
    _train(run.name)
    with simulator() as world:
        score(run, world, _RUNS[run.name].trials)


def simulator() -> gymnasium.Env:
    """Only this and the training need Meta-World, so the runs can be listed without it."""
    from benchmarks.evidence.bench.meta_world_simulator import ButtonPress

    return ButtonPress()


def _train(name: str) -> None:
    """Diffusion starts from the backbone of `act`. From random weights it ignores the camera for too long."""
    from benchmarks.evidence.bench.meta_world_training import ACT, DIFFUSION, record_presses, train

    record_presses(_DATASET, _TRAINED + _HELD_OUT, first_seed=0)
    if name in ("act_spoiled", "diffusion"):
        _train("act")
    if name == "act_spoiled":
        record_presses(_CARELESS, 24, first_seed=1000, missed_share=0.75)
    act = (_FOLDER / "act/checkpoints/last/pretrained_model").resolve()
    holding_out = f"--dataset.eval_split={_HELD_OUT / (_TRAINED + _HELD_OUT)}"
    options = {
        "act": [*ACT.split(), holding_out],
        "act_spoiled": [f"--policy.path={act}", "--policy.optimizer_lr=3e-5", "--policy.optimizer_lr_backbone=3e-5"],
        "diffusion": [*DIFFUSION.split(), holding_out, f"--policy.pretrained_backbone_weights={act}/model.safetensors"],
        "act_few": [*ACT.split(), "--seed=1", f"--dataset.episodes={json.dumps(list(range(_FEW)))}"],
    }
    train(_FOLDER / name, _RUNS[name].dataset, _RUNS[name].steps, options[name])
