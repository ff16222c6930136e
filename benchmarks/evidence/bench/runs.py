"""What every simulator of the bench gives: training runs, and the closed-loop score of each of their checkpoints.

A simulator's module has `runs()`, which builds nothing, and `build(run)`, which makes what is missing of one run.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np

SIMULATORS = ("pusht", "meta_world", "demo")
BUILT = Path("build/bench")  # a folder a simulator
TUNING, TEST = "tuning", "test"

_SCORES = Path(__file__).parent / "scores"


@dataclass(frozen=True, eq=False)
class Run:
    """One training. The runs of a simulator and a split share a task and its held-out episodes."""

    simulator: str
    name: str
    split: str  # TUNING or TEST
    dataset: str  # as for --dataset
    held_out: tuple[str, ...]  # the ids of 40 episodes
    checkpoints: dict[int, str]  # by step, each as for --policy


class Score(NamedTuple):
    """A checkpoint's success in points, from 0 to 100."""

    trials: int
    mean: float
    standard_error: float


def runs_of(simulator: str) -> list[Run]:
    return import_module(f"{__package__}.{simulator}").runs()


def scores_of(simulator: str) -> dict[tuple[str, int], Score]:
    """The committed scores, by run and step."""
    file = _SCORES / f"{simulator}.csv"
    scores = {}
    for row in csv.DictReader(file.read_text().splitlines() if file.exists() else []):
        score = Score(int(row["trials"]), float(row["mean"]), float(row["standard_error"]))
        scores[row["run"], int(row["step"])] = score
    return scores


def unscored(run: Run) -> list[int]:
    """The steps that have had no trials on this machine, whose training may give other weights than another's."""
    return [step for step in run.checkpoints if not _mark_of(run, step).exists()]


def _mark_of(run: Run, step: int) -> Path:
    return BUILT / run.simulator / "scored" / f"{run.name}-{step}"


def keep_score(run: Run, step: int, outcomes: Sequence[float]) -> None:
    """Store a checkpoint's score, from each trial's outcome between 0 and 1."""
    points = 100 * np.array(outcomes, float)
    score = Score(len(points), round(points.mean(), 2), round(points.std(ddof=1) / np.sqrt(len(points)), 2))
    scores = scores_of(run.simulator) | {(run.name, step): score}
    unfinished = _SCORES / f"{run.simulator}.new"
    with unfinished.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["run", "step", *Score._fields])
        writer.writerows([*key, *scores[key]] for key in sorted(scores))
    unfinished.replace(unfinished.with_suffix(".csv"))
    _mark_of(run, step).parent.mkdir(exist_ok=True)
    _mark_of(run, step).touch()
