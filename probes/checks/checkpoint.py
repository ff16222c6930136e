"""Preflight's checks of a checkpoint's files against the data. Each returns what is wrong, in words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from probes.analysis.study import Study
from probes.data.sample import Sample
from probes.policies.protocol import CheckpointFacts
from probes.robots.robot import Robot
from probes.support.errors import BrokenPolicyError, NotApplicableError, SetupError
from probes.support.text import some_of

_NARROWEST = 1e-4  # a smaller spread blows an input up, or flattens an output
_WIDEST = 20  # times the data's range, on every joint
_TRANSFORMED = 256  # states that go through a config's own transforms


class _Number(NamedTuple):
    """Of the state or of the action."""

    label: str
    is_idle: bool
    is_joint: bool


def facts_of(study: Study) -> CheckpointFacts:
    prompts, states = {text for episode in study.sample.episodes for text in episode.instructions}, study.sample.states
    places = np.linspace(0, len(states) - 1, min(_TRANSFORMED, len(states))).astype(int)
    try:
        return study.predictor.checkpoint_facts(sorted(prompts), [states[place] for place in places])
    except (SetupError, OSError) as error:
        if study.loads:
            raise
        raise BrokenPolicyError(study.problem) from error


def dropped_weights(study: Study) -> list[str]:
    facts = facts_of(study)
    return [
        *(f"the config has no place for {name}" for name in facts.dropped_weights),
        *(f"the checkpoint lacks {name}" for name in facts.missing_weights),
        *facts.unloaded_weights,
    ]


def misfit_inputs(study: Study) -> list[str]:
    """A model may run on images of another size, and see nothing that it knows."""
    facts, robot = facts_of(study), study.sample.robot
    if not facts.shapes:
        raise NotApplicableError("only a LeRobot checkpoint says what shapes it expects")
    given = {key: np.shape(value) for key, value in study.sample.states[0].inputs.observation().items()}
    given["action"] = (len(robot.dimensions),)
    return [
        f"the policy expects {key} of shape {shape}, and the data has {given.get(key, 'no such column')}"
        for key, shape in (facts.cameras | facts.shapes).items()
        if tuple(shape) != given.get(key)
    ]


def cut_prompts(study: Study) -> list[str]:
    return [f"the tokens run out on {prompt[:80]!r}" for prompt in facts_of(study).cut_prompts]


def bad_statistics(study: Study, limit: float) -> list[str]:
    """`limit` is the share of the data that may lie outside the statistics' range."""
    facts = facts_of(study)
    if facts.statistics is None:
        scales_nothing = bool(facts.scaling) and not any(facts.scaling.values())
        return [] if scales_nothing else [f"{facts.statistics_path} is missing"]
    return [
        f"the statistics of {key} {problem}"
        for key, (values, numbers) in _scaled(facts, study.sample).items()
        for problem in _against_data(facts.statistics.get(key) or {}, facts.scaling.get(key), values, numbers, limit)
    ]


def _scaled(facts: CheckpointFacts, sample: Sample) -> dict[str, tuple[np.ndarray, list[_Number]]]:
    """By the key of its statistics, the data as the policy scales it."""
    data = {
        "state": (np.array([state.inputs.state for state in sample.states]), _state_numbers(sample.robot)),
        "actions": (np.array([state.recorded[0] for state in sample.states]), _action_numbers(sample.robot)),
    }
    if facts.transformed:
        return {key: _lined_up(np.array(rows), data[key][1]) for key, rows in facts.transformed.items()}
    if not facts.scaling:
        return data
    wiring, columns = sample.recordings.wiring, {}
    for pieces, (values, numbers) in zip((wiring.state, wiring.action), data.values(), strict=True):
        names = [piece.column for piece in pieces for _ in range(piece.start, piece.stop)]
        for column in filter(facts.scaling.get, dict.fromkeys(names)):
            places = [index for index, name in enumerate(names) if name == column]
            columns[column] = values[:, places], [numbers[place] for place in places]
    return columns


def _action_numbers(robot: Robot) -> list[_Number]:
    return [_Number(robot.labels([i]), not each.moves, i in robot.joints) for i, each in enumerate(robot.dimensions)]


def _state_numbers(robot: Robot) -> list[_Number]:
    """Each is as the dimension that follows it, if one does."""
    followed = {each.follows: number for each, number in zip(robot.dimensions, _action_numbers(robot), strict=True)}
    own = [
        _Number(f"{part.key}[{index}]", high - low <= _NARROWEST, high - low > _NARROWEST)
        for part in robot.state
        for index, (low, high) in enumerate(part.spans)
    ]
    return [followed.get(index, number) for index, number in enumerate(own)]


def _lined_up(values: np.ndarray, numbers: list[_Number]) -> tuple[np.ndarray, list[_Number]]:
    """Padding with zeros leaves the numbers in their places. After any other change of width, none is known."""
    if values.shape[1] >= len(numbers) and not values[:, len(numbers) :].any():
        return values[:, : len(numbers)], numbers
    moves = np.ptp(values, axis=0) > _NARROWEST
    return values, [_Number(f"transformed number {i}", not each, bool(each)) for i, each in enumerate(moves)]


def _against_data(
    statistics: dict[str, list[float | None] | None],
    used: list[str] | None,
    data: np.ndarray,
    numbers: list[_Number],
    limit: float,
) -> Iterator[str]:
    """`used` names the two statistics that the policy scales by, where that is known."""
    width = data.shape[1]
    given = {
        key: np.array(values[:width], float)
        for key, values in statistics.items()
        if values and (not used or key in used)
    }
    if not set(used or ("mean", "std")) <= given.keys() or any(len(values) < width for values in given.values()):
        yield f"are missing, or have fewer than {width} dimensions"
        return
    idle, joints = np.array([(number.is_idle, number.is_joint) for number in numbers], bool).reshape(-1, 2).T
    low, high = _ends(given)
    finite = np.isfinite(list(given.values())).all(axis=0)
    wide = np.minimum(given.get("std", np.inf), high - low) > _NARROWEST
    if (degenerate := ~finite | ~(wide | idle)).any():
        yield f"are degenerate for {_named(numbers, degenerate)}"
    slack = 0.05 * (high - low)
    if (far := finite & wide & (((data < low - slack) | (data > high + slack)).mean(axis=0) > limit)).any():
        yield f"are far from the data for {_named(numbers, far)}"
    if joints.any() and (high - low > _WIDEST * np.ptp(data, axis=0))[joints].all():
        yield f"are over {_WIDEST} times as wide as the data on every joint"


def _ends(given: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    for low, high in (("q01", "q99"), ("min", "max"), ("q10", "q90")):
        if low in given and high in given:
            return given[low], given[high]
    reach = 2.33 * given["std"]  # to a normal's 1st and 99th percentiles
    return given["mean"] - reach, given["mean"] + reach


def _named(numbers: list[_Number], chosen: np.ndarray) -> str:
    return some_of([numbers[index].label for index in np.flatnonzero(chosen)])
