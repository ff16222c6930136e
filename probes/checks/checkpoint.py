"""Preflight's checks of a checkpoint's files against the data. Each returns what is wrong, in words."""

from collections.abc import Iterator

import numpy as np

from probes.analysis.study import Study
from probes.policies.protocol import CheckpointFacts
from probes.robots.robot import Robot

_NARROWEST = 1e-4  # a smaller spread blows an input up, or flattens an output
_WIDEST = 20  # times the data's range, on every joint


def _facts(study: Study) -> CheckpointFacts:
    prompts = {text for episode in study.sample.episodes for text in episode.instructions}
    return study.predictor.checkpoint_facts(sorted(prompts))


def bad_statistics(study: Study, limit: float) -> list[str]:
    """`limit` is the share of the data that may lie outside the statistics' range."""
    facts = _facts(study)
    if facts.statistics is None:
        return [f"{facts.statistics_path} is missing"]
    states = study.sample.states
    data = {
        "state": np.array([state.inputs.state for state in states]),
        "actions": np.array([state.recorded[0] for state in states]),
    }
    return [
        f"the statistics of {key} {problem}"
        for key, values in data.items()
        for problem in _against_data(facts.statistics.get(key) or {}, values, limit, study.sample.robot)
    ]


def _against_data(
    statistics: dict[str, list[float | None] | None], data: np.ndarray, limit: float, robot: Robot
) -> Iterator[str]:
    width = data.shape[1]
    given = {key: np.array(values[:width], float) for key, values in statistics.items() if values}
    if not {"mean", "std"} <= given.keys() or any(len(values) < width for values in given.values()):
        yield f"are missing, or have fewer than {width} dimensions"
        return
    reach = 2.33 * given["std"]  # to a normal's 1st and 99th percentiles
    low, high = given.get("q01", given["mean"] - reach), given.get("q99", given["mean"] + reach)
    sound = np.isfinite(list(given.values())).all(axis=0) & (np.minimum(given["std"], high - low) > _NARROWEST)
    if not sound.all():
        yield f"are degenerate for {robot.labels(np.flatnonzero(~sound))}"
    slack = 0.05 * (high - low)
    if (far := sound & (((data < low - slack) | (data > high + slack)).mean(axis=0) > limit)).any():
        yield f"are far from the data for {robot.labels(np.flatnonzero(far))}"
    if (high - low > _WIDEST * np.ptp(data, axis=0))[robot.joints].all():
        yield f"are over {_WIDEST} times as wide as the data on every joint"


def dropped_weights(study: Study) -> list[str]:
    return [f"the config has no place for {name}" for name in _facts(study).dropped_weights]


def cut_prompts(study: Study) -> list[str]:
    return [f"the tokens run out on {prompt[:80]!r}" for prompt in _facts(study).cut_prompts]
