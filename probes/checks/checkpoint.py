"""Preflight's checks of a checkpoint's files against the data. Each returns its findings, as strings: see `Problem`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from probes.analysis.findings import Problem
from probes.analysis.study import Study
from probes.checks.diagnosis.causes import PREFLIGHT, STATISTICS
from probes.data.sample import Sample
from probes.policies.protocol import CheckpointFacts, RelativeActions
from probes.robots.robot import Robot
from probes.support.errors import BrokenPolicyError, NotApplicableError, SetupError
from probes.support.text import some_of

_NARROWEST = 1e-4  # a smaller spread blows an input up, or flattens an output
_WIDEST = 20  # times the data's range, on every joint
_SLACK = 0.05  # of the statistics' range, beyond each end, that still counts as inside
_SAME_ENDS = 0.2  # of the state's range, within which the ends of an action's statistics are the state's
_SAME_SPREAD = 0.2  # of the state's standard deviation, likewise
_TRANSFORMED = 256  # states that go through a config's own transforms

_Statistics = dict[str, list[float | None] | None]  # of one key, by their names

_BAD_STATISTICS = replace(STATISTICS, proven=True)  # the files show it, where the actions only suggest it


class _Number(NamedTuple):
    """One number of the state or of the action."""

    label: str
    is_idle: bool
    is_joint: bool
    dimension: str = ""  # the name of the action's dimension that it is, or that follows it


@dataclass(frozen=True)
class _Data:
    """The recorded values that one key of the statistics scales."""

    values: np.ndarray  # (states, numbers)
    numbers: list[_Number]


def facts_of(study: Study) -> CheckpointFacts:
    """What the checkpoint's files say, beside the sample's instructions and some of its states."""
    prompts: set[str] = set()
    for episode in study.sample.episodes:
        prompts.update(episode.instructions)
    states = study.sample.states
    places = np.linspace(0, len(states) - 1, min(_TRANSFORMED, len(states))).astype(int)
    try:
        return study.predictor.checkpoint_facts(sorted(prompts), [states[place] for place in places])
    except (SetupError, OSError) as error:
        if study.loads:
            raise
        raise BrokenPolicyError(study.problem) from error


def dropped_weights(study: Study) -> list[Problem]:
    """Each weight that is in the checkpoint and is not used, or that the model needs and does not get."""
    facts = facts_of(study)
    sentences = [f"the config has no place for {name}" for name in facts.dropped_weights]
    sentences += [f"the checkpoint lacks {name}" for name in facts.missing_weights]
    sentences += facts.unloaded_weights
    return [Problem.of(PREFLIGHT.found(what)) for what in sentences]


def misfit_inputs(study: Study) -> list[Problem]:
    """Each column of another shape than the policy expects. It may run on such images, and see nothing it knows."""
    facts, robot = facts_of(study), study.sample.robot
    if not facts.shapes:
        raise NotApplicableError("only a LeRobot checkpoint says what shapes it expects")
    given = {key: np.shape(value) for key, value in study.sample.states[0].inputs.observation().items()}
    given["action"] = (len(robot.dimensions),)
    problems = []
    for key, shape in (facts.cameras | facts.shapes).items():
        if tuple(shape) != given.get(key):
            what = f"the policy expects {key} of shape {shape}, and the data has {given.get(key, 'no such column')}"
            about = [camera.name for camera in robot.cameras if camera.key == key]
            problems.append(Problem.of(PREFLIGHT.found(what, about)))
    return problems


def cut_prompts(study: Study) -> list[Problem]:
    """Each instruction that leaves the state no room among the model's tokens."""
    check = "Shorten the instructions, or raise the model's token limit."
    problems = []
    for prompt in facts_of(study).cut_prompts:
        problems.append(Problem.of(PREFLIGHT.found(f"the tokens run out on {prompt[:80]!r}", ["prompt"], check=check)))
    return problems


def bad_statistics(study: Study, limit: float) -> list[Problem]:
    """Statistics that are missing, degenerate or unlike the data, of which a share of `limit` may lie outside them."""
    facts = facts_of(study)
    if facts.statistics is None:
        scales_nothing = bool(facts.scaling) and not any(facts.scaling.values())
        return [] if scales_nothing else [Problem.of(_BAD_STATISTICS.found(f"{facts.statistics_path} is missing"))]
    problems = []
    for key, data in _scaled(facts, study.sample).items():
        if facts.relative and key == facts.relative.column:
            data = _Data(np.array(facts.relative.rows), data.numbers)
            if absolute := _absolute(facts, facts.relative, data.numbers):
                problems.append(_not_relative(key, absolute))
                continue
        for words, numbers in _misfits(facts.statistics.get(key) or {}, facts.scaling.get(key), data, limit):
            about = [number.dimension for number in numbers if number.dimension]
            problems.append(Problem.of(_BAD_STATISTICS.found(f"the statistics of {key} {words}", about)))
    return problems


def _absolute(facts: CheckpointFacts, relative: RelativeActions, numbers: list[_Number]) -> list[_Number]:
    """The relative numbers that move, if most of them have the statistics of absolute actions; or else none.

    A position follows the state, so its statistics end where the state's do. Those of a move lie about 0.
    """
    moving = [place for place in relative.dimensions if not numbers[place].is_idle]
    if not moving or not facts.statistics:
        return []
    used, width = facts.scaling.get(relative.column), max(moving) + 1
    of_actions = _used(facts.statistics.get(relative.column) or {}, used, width)
    of_state = _used(facts.statistics.get(relative.origin) or {}, list(of_actions), width)
    if not of_actions or not of_state:
        return []
    (low, high), (state_low, state_high) = _ends(of_actions), _ends(of_state)
    apart = np.maximum(np.abs(low - state_low), np.abs(high - state_high))
    is_absolute = apart <= _SAME_ENDS * (state_high - state_low)

    # A joint that swings about 0 within one chunk has such ends in its moves too, but not such a spread.
    spread = _used(facts.statistics.get(relative.column) or {}, ["std"], width)
    state_spread = _used(facts.statistics.get(relative.origin) or {}, ["std"], width)
    if spread and state_spread:
        is_absolute &= np.abs(spread["std"] - state_spread["std"]) <= _SAME_SPREAD * state_spread["std"]
    return [numbers[place] for place in moving] if is_absolute[moving].mean() > 0.5 else []


def _not_relative(key: str, numbers: list[_Number]) -> Problem:
    finding = _BAD_STATISTICS.found(
        f"the statistics of {key} are those of absolute actions, "
        "and the policy predicts relative ones (use_relative_actions)",
        about=[number.dimension for number in numbers],
        check="Compute them again with LeRobot's recompute_stats(relative_action=True), and train again.",
    )
    return Problem.of(finding)


def _scaled(facts: CheckpointFacts, sample: Sample) -> dict[str, _Data]:
    """The data as the policy scales it, by the key of its statistics."""
    state = _Data(np.array([each.inputs.state for each in sample.states]), _state_numbers(sample.robot))
    actions = _Data(np.array([each.recorded[0] for each in sample.states]), _action_numbers(sample.robot))
    whole = {"state": state, "actions": actions}
    if facts.transformed:
        return {key: _lined_up(np.array(rows), whole[key].numbers) for key, rows in facts.transformed.items()}
    if not facts.scaling:
        return whole

    by_column = {}
    wiring = sample.recordings.wiring
    for pieces, data in ((wiring.state, state), (wiring.action, actions)):
        columns = []  # of each number
        for piece in pieces:
            columns += [piece.column] * (piece.stop - piece.start)
        for column in dict.fromkeys(columns):
            if facts.scaling.get(column):
                places = [place for place, name in enumerate(columns) if name == column]
                by_column[column] = _Data(data.values[:, places], [data.numbers[place] for place in places])
    return by_column


def _action_numbers(robot: Robot) -> list[_Number]:
    numbers = []
    for index, dimension in enumerate(robot.dimensions):
        numbers.append(_Number(robot.labels([index]), not dimension.moves, index in robot.joints, dimension.name))
    return numbers


def _state_numbers(robot: Robot) -> list[_Number]:
    """The state's numbers. Each is as the dimension that follows it, if one does."""
    numbers = []
    for part in robot.state:
        for index, (low, high) in enumerate(part.spans):
            moves = high - low > _NARROWEST
            numbers.append(_Number(f"{part.key}[{index}]", is_idle=not moves, is_joint=moves))
    for dimension, number in zip(robot.dimensions, _action_numbers(robot), strict=True):
        if dimension.follows is not None:
            numbers[dimension.follows] = number
    return numbers


def _lined_up(values: np.ndarray, numbers: list[_Number]) -> _Data:
    """Transformed data. Padding with zeros leaves the numbers in their places; after any other change none is known."""
    if values.shape[1] >= len(numbers) and not values[:, len(numbers) :].any():
        return _Data(values[:, : len(numbers)], numbers)
    unknown = []
    for index, spread in enumerate(np.ptp(values, axis=0)):
        moves = bool(spread > _NARROWEST)
        unknown.append(_Number(f"transformed number {index}", is_idle=not moves, is_joint=moves))
    return _Data(values, unknown)


def _used(statistics: _Statistics, used: list[str] | None, width: int) -> dict[str, np.ndarray]:
    """The first numbers of the statistics that scale a key; nothing if one is missing or too short.

    `used` names the two that the policy scales by. Where that is not known, all are taken.
    """
    given = {}
    for name, values in statistics.items():
        if values and (not used or name in used):
            given[name] = np.array(values[:width], float)
    if not set(used or ("mean", "std")) <= given.keys() or any(len(values) < width for values in given.values()):
        return {}
    return given


def _misfits(
    statistics: _Statistics, used: list[str] | None, data: _Data, limit: float
) -> Iterator[tuple[str, list[_Number]]]:
    """What is wrong with one key's statistics, in words, each with the numbers that it is about."""
    given = _used(statistics, used, len(data.numbers))
    if not given:
        yield f"are missing, or have fewer than {len(data.numbers)} dimensions", []
        return

    low, high = _ends(given)
    is_idle = np.array([number.is_idle for number in data.numbers], bool)
    is_finite = np.isfinite(list(given.values())).all(axis=0)
    has_spread = np.minimum(given.get("std", np.inf), high - low) > _NARROWEST
    degenerate = _chosen(data.numbers, ~is_finite | ~(has_spread | is_idle))
    if degenerate:
        yield f"are degenerate for {_labels(degenerate)}", degenerate

    slack = _SLACK * (high - low)
    outside = ((data.values < low - slack) | (data.values > high + slack)).mean(axis=0)
    far = _chosen(data.numbers, is_finite & has_spread & (outside > limit))
    if far:
        yield f"are far from the data for {_labels(far)}", far

    is_joint = np.array([number.is_joint for number in data.numbers], bool)
    is_too_wide = high - low > _WIDEST * np.ptp(data.values, axis=0)
    if is_joint.any() and is_too_wide[is_joint].all():
        yield f"are over {_WIDEST} times as wide as the data on every joint", _chosen(data.numbers, is_joint)


def _ends(given: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The low and the high end of the range that the statistics describe."""
    for low, high in (("q01", "q99"), ("min", "max"), ("q10", "q90")):
        if low in given and high in given:
            return given[low], given[high]
    reach = 2.33 * given["std"]  # to a normal's 1st and 99th percentiles
    return given["mean"] - reach, given["mean"] + reach


def _chosen(numbers: list[_Number], is_chosen: np.ndarray) -> list[_Number]:
    return [numbers[index] for index in np.flatnonzero(is_chosen)]


def _labels(numbers: list[_Number]) -> str:
    return some_of([number.label for number in numbers])
