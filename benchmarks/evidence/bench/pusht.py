"""The bench's PushT runs, learned from people's demonstrations. $PUSHT names the dataset, in LeRobot's format."""

import os
from functools import cache

import numpy as np

from benchmarks.evidence.bench import pusht_policy
from benchmarks.evidence.bench.pusht_policy import BLOCK, HAND, StatePolicy, file_of
from benchmarks.evidence.bench.pusht_training import Demonstration, Recipe, train
from benchmarks.evidence.bench.runs import TEST, TUNING, Run, keep_score, unscored
from probes.data.episodes import Selection
from probes.data.recordings import open_recordings
from probes.registration.files import read_template
from probes.support.cache import Cache
from probes.support.hashing import seeded

DATASET = os.environ.get("PUSHT", "build/bench/pusht/dataset")
_EPISODES, _HELD_OUT, _TRIALS = 206, 40, 200

# The test runs have other seeds, sizes and held-out episodes, and one way to spoil a run that tuning never saw.
RECIPES = {
    TUNING: {
        "l1": Recipe("l1", 166, 6000, 1),
        "l1_history": Recipe("l1", 166, 6000, 2, history=2),
        "l2": Recipe("l2", 166, 6000, 3),
        "l2_history_little": Recipe("l2", 40, 5000, 4, history=2),
        "l1_tiny": Recipe("l1", 12, 6000, 5, history=2),
        "flow": Recipe("flow", 166, 8000, 6),
        "flow_history_half": Recipe("flow", 80, 7000, 7, history=2),
        "flow_little": Recipe("flow", 30, 7000, 8),
        "flow_narrow_net": Recipe("flow", 166, 5000, 9, width=64),
        "l1_hot": Recipe("l1", 166, 5000, 10, history=2, rate=0.04, warm_up=1),
        "flow_hot": Recipe("flow", 120, 6000, 11, rate=0.03, warm_up=1),
        "l1_dawdling": Recipe("l1", 166, 6000, 12, spoiled_by="dawdling", spoiled_share=0.7),
        "flow_aimless": Recipe("flow", 166, 7000, 13, history=2, spoiled_by="aimless", spoiled_share=0.85),
        "flow_narrow": Recipe("flow", 166, 7000, 14, spoiled_by="narrow", spoiled_share=1),
        "l2_misplaced": Recipe("l2", 120, 6000, 15, history=2, spoiled_by="misplaced", spoiled_share=0.8),
    },
    TEST: {
        "l1": Recipe("l1", 140, 7000, 21),
        "l1_history": Recipe("l1", 100, 5000, 22, history=2),
        "l2_history": Recipe("l2", 166, 6000, 23, history=2),
        "l2_little": Recipe("l2", 50, 5000, 24),
        "flow_tiny": Recipe("flow", 15, 7000, 25, history=2),
        "flow_history": Recipe("flow", 166, 8000, 26, history=2),
        "flow_half": Recipe("flow", 90, 7000, 27),
        "l1_little": Recipe("l1", 25, 6000, 28),
        "l1_narrow_net": Recipe("l1", 166, 5000, 29, history=2, width=48),
        "l2_hot": Recipe("l2", 140, 5000, 30, rate=0.035, warm_up=1),
        "flow_hot": Recipe("flow", 166, 6000, 31, history=2, rate=0.04, warm_up=1),
        "l2_dawdling": Recipe("l2", 140, 6000, 32, history=2, spoiled_by="dawdling", spoiled_share=0.8),
        "l1_aimless": Recipe("l1", 166, 6000, 33, spoiled_by="aimless", spoiled_share=0.8),
        "l1_narrow": Recipe("l1", 140, 6000, 34, history=2, spoiled_by="narrow", spoiled_share=1),
        "flow_misplaced": Recipe("flow", 166, 7000, 35, spoiled_by="misplaced", spoiled_share=0.9),
        "flow_hurried": Recipe("flow", 120, 7000, 36, spoiled_by="hurried", spoiled_share=0.9),
    },
}


def runs() -> list[Run]:
    found = []
    order = [str(number) for number in seeded("pusht held out").permutation(_EPISODES)]
    for split, held_out in {TUNING: order[:_HELD_OUT], TEST: order[-_HELD_OUT:]}.items():
        for name, recipe in RECIPES[split].items():
            specs = {step: f"{pusht_policy.__name__}:{split}_{name}_{step}" for step in recipe.saved}
            found.append(Run("pusht", f"{split}_{name}", split, DATASET, tuple(held_out), specs))
    return found


def build(run: Run) -> None:
    from benchmarks.evidence.bench.pusht_trials import outcomes, require_same_as_the_simulator

    files = {step: file_of(f"{run.name}_{step}") for step in run.checkpoints}
    if not all(file.exists() for file in files.values()):
        recipe = RECIPES[run.split][run.name.removeprefix(f"{run.split}_")]
        trained_on = [each for name, each in demonstrations().items() if name not in run.held_out]
        for step, weights in train(recipe, trained_on).items():
            files[step].parent.mkdir(parents=True, exist_ok=True)
            np.savez(files[step], **weights)
    for step in unscored(run):
        policy = StatePolicy(dict(np.load(files[step])))
        require_same_as_the_simulator(policy)
        keep_score(run, step, outcomes(policy, _TRIALS))


@cache
def demonstrations() -> dict[str, Demonstration]:
    """Every episode, by id, in the dataset's order."""
    dataset = open_recordings(DATASET, read_template().generic, Cache.at()).dataset
    found = {}
    for episode in dataset.episodes(0, lambda _: True, Selection(numbers=(HAND, BLOCK, "action"))):
        numbers = episode.numbers
        found[episode.id] = Demonstration(np.hstack([numbers[HAND], numbers[BLOCK]]), numbers["action"])
    return dict(sorted(found.items(), key=lambda item: int(item[0])))
