"""Quick checks for the usual silent mistakes. Each returns what is wrong, in words."""

from collections.abc import Iterator

import numpy as np

from probes.analysis.measures import distance
from probes.analysis.study import Study
from probes.data.episodes import JOINTS
from probes.policies.protocol import CheckpointFacts
from probes.support.errors import NotApplicableError

_DIMENSIONS = np.array([*(f"joint {joint + 1}" for joint in range(JOINTS)), "the gripper"])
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
        "state": np.array([[*state.inputs.joints, state.inputs.gripper] for state in states]),
        "actions": np.array([state.recorded[0] for state in states]),
    }
    return [
        f"the statistics of {key} {problem}"
        for key, values in data.items()
        for problem in _against_data(facts.statistics.get(key) or {}, values, limit)
    ]


def _against_data(statistics: dict[str, list[float | None] | None], data: np.ndarray, limit: float) -> Iterator[str]:
    given = {key: np.array(values[: JOINTS + 1], float) for key, values in statistics.items() if values}
    if not {"mean", "std"} <= given.keys() or any(len(values) <= JOINTS for values in given.values()):
        yield "are missing, or have fewer than 8 dimensions"
        return
    reach = 2.33 * given["std"]  # to a normal's 1st and 99th percentiles
    low, high = given.get("q01", given["mean"] - reach), given.get("q99", given["mean"] + reach)
    sound = np.isfinite(list(given.values())).all(axis=0) & (np.minimum(given["std"], high - low) > _NARROWEST)
    if not sound.all():
        yield f"are degenerate for {', '.join(_DIMENSIONS[~sound])}"
    slack = 0.05 * (high - low)
    if (far := sound & (((data < low - slack) | (data > high + slack)).mean(axis=0) > limit)).any():
        yield f"are far from the data for {', '.join(_DIMENSIONS[far])}"
    if (high - low > _WIDEST * np.ptp(data, axis=0))[:JOINTS].all():
        yield f"are over {_WIDEST} times as wide as the data on every joint"


def dropped_weights(study: Study) -> list[str]:
    return [f"the config has no place for {name}" for name in _facts(study).dropped_weights]


def cut_prompts(study: Study) -> list[str]:
    return [f"the tokens run out on {prompt[:80]!r}" for prompt in _facts(study).cut_prompts]


def positions(study: Study, limit: float) -> list[str]:
    """A position command starts near the joints; a velocity is far nearer to zero than to a Franka's pose."""
    study.measured("glance")
    chunks = study.chunks("glance")
    first = chunks.actions[:, :, 0, :JOINTS].mean(axis=1)
    joints = np.array([study.sample.states[index].inputs.joints for index in chunks.states])
    telling = np.linalg.norm(joints, axis=1) > 1
    if not telling.any():
        raise NotApplicableError("the joints are too near zero to tell positions from velocities")
    share = (np.linalg.norm(first - joints, axis=1) < np.linalg.norm(first, axis=1))[telling].mean()
    return [f"in {share:.0%} of states the actions are nearer the joint positions than zero"] if share > limit else []


def constant_output(study: Study, limit: float) -> list[str]:
    study.measured("same_noise")
    actions = study.chunks("same_noise").actions
    spread = distance(actions, actions[:1], study.registration.actions).max()
    return [] if spread > limit else [f"under one noise, {len(actions)} states give actions within {spread:.2g}"]
