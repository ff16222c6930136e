"""Why a copy is usually far from the first policy, where both had the same noise."""

from typing import NamedTuple

import numpy as np

from probes.analysis.distances import distance, squares
from probes.analysis.effects import effect_of
from probes.analysis.findings import Cause, Finding
from probes.analysis.reliance import inputs_of, uses_less
from probes.analysis.study import Study
from probes.checks.agreement.repairs import Mistake, Rescaling, repairs
from probes.conditions import named
from probes.predictions.requests import GLANCED, requests_for, spread
from probes.robots.robot import Robot

IMAGES_MIXED_UP = Cause("images_mixed_up", "Check its images.", proven=True)
OTHER_PACE = Cause("other_pace", "Check the rate that it resamples its chunks to.", proven=True)
OTHER_STATISTICS = Cause("other_statistics", "Check its statistics.", proven=True)
OTHER_RESPONSE = Cause("other_response", "Check how that input reaches it.")
DIFFERS = Cause("differs", "")

_STATES = 200  # at most, whose chunks are held at once
_EXPLAINED = 0.5  # a cause is named if it leaves less than this share of the distance
_MOST = 0.8  # of the squared distance


class _Tried(NamedTuple):
    finding: Finding  # should this be the cause
    left: float  # the share of the distance that it does not explain


def explanations(first: Study, copy: Study, steps: int) -> list[Finding]:
    """A cause if one is found, where the difference lies, and otherwise the inputs that the two treat differently."""
    robot, states = first.sample.robot, first.chunks("unchanged").states
    states = states[:: len(states) // _STATES + 1]
    expected = robot.respelled(first.chunks("unchanged").at(states)[:, :, :steps])
    predicted = robot.respelled(copy.chunks("unchanged").at(states)[:, :, :steps], near=expected)
    tried = [*_repaired(first, copy, steps), _other_statistics(expected, predicted, robot)]
    best = min(tried, key=lambda each: each.left)
    first.predictor.release()
    location = _location(expected, predicted, robot)
    if best.left < _EXPLAINED:
        return [best.finding, location]
    return [location, *_other_responses(first, copy, steps)]


def _few_states(study: Study, name: str) -> list[int]:
    """The indices of a few of a set's states, evenly spread."""
    return list(spread(requests_for(name, study.sample, study.registration.study), GLANCED))


def _share(left: float, before: float) -> float:
    return float(left / before) if before > 0 and np.isfinite(left) else 1.0


def _repaired(first: Study, copy: Study, steps: int) -> list[_Tried]:
    """For each usual mistake, how near it brings the first policy to the copy."""
    robot, indices = first.sample.robot, _few_states(first, "unchanged")
    predicted = copy.chunks("unchanged").at(np.array(indices))
    tried = []
    for repair in repairs(robot):
        effect = effect_of(repair, first, first.sample, indices, steps)
        played = repair.played(effect.actions, robot)[:, :, :steps]
        length = played.shape[2]
        before = distance(effect.unchanged[:, :, :length], predicted[:, :, :length], robot).mean()
        left = distance(played, predicted[:, :, :length], robot).mean()
        cause = OTHER_PACE if repair.mistake is Mistake.PACE else IMAGES_MIXED_UP
        finding = cause.found(f"It acts as the first policy does with {repair.name}.", repair.cameras)
        tried.append(_Tried(finding, _share(left, before)))
    return tried


def _other_statistics(expected: np.ndarray, predicted: np.ndarray, robot: Robot) -> _Tried:
    """How nearly the copy's actions are a linear function of the first's, in each dimension."""
    x, y = expected.reshape(-1, expected.shape[-1]), predicted.reshape(-1, predicted.shape[-1])
    rescaling = Rescaling.fitted(x, y)
    left = _share(distance(rescaling.applied(x), y, robot).item(), distance(x, y, robot).item())
    index = robot.moving[squares(x, y, robot)[:, robot.moving].sum(axis=0).argmax()]
    what = (
        f"Its actions are the first policy's under a constant scale and offset: {robot.labels([index])} "
        f"is {rescaling.slope[index]:.3g} times the first's, plus {rescaling.offset[index]:.3g}."
    )
    return _Tried(OTHER_STATISTICS.found(what, [robot.dimensions[index].name]), left)


def _location(expected: np.ndarray, predicted: np.ndarray, robot: Robot) -> Finding:
    """The dimensions, and the half of the chunk, that hold most of the squared distance."""
    shares = squares(expected, predicted, robot)[..., robot.moving].sum(axis=(0, 1))
    shares /= shares.sum() or 1
    by_dimension, by_step = shares.sum(axis=0), shares.sum(axis=1)

    order = np.argsort(-by_dimension)
    most = order[: np.searchsorted(by_dimension[order].cumsum(), _MOST) + 1]
    dimensions = []
    what = "The difference is spread over the dimensions."
    if len(most) <= len(order) / 2:
        dimensions = [robot.moving[place] for place in sorted(most)]
        what = f"{by_dimension[most].sum():.0%} of the difference is in {robot.labels(dimensions)}."

    half = len(by_step) // 2
    early, late = by_step[:half].sum(), by_step[half:].sum()
    if half and early >= _MOST:
        what += f" {early:.0%} of it lies in the first {half} steps of a chunk."
    elif half and late >= _MOST:
        what += f" {late:.0%} of it lies after step {half} of a chunk."
    return DIFFERS.found(what, [robot.dimensions[index].name for index in dimensions])


def _other_responses(first: Study, copy: Study, steps: int) -> list[Finding]:
    """A finding for each input that one of the two makes much less use of."""
    expected, measured = _effects(first, steps), _effects(copy, steps)
    floor = float(np.nanmedian(first.table.columns["floor"]))
    found = []
    for each in inputs_of(first.sample.robot):
        if each.name not in expected:
            continue
        before, now = expected[each.name], measured[each.name]
        if uses_less(now, before, floor) or uses_less(before, now, floor):
            what = f"Changing {each.label} moves its actions by {now:.2g}, and the first policy's by {before:.2g}."
            found.append(OTHER_RESPONSE.found(what, [each.name]))
    return found


def _effects(study: Study, steps: int) -> dict[str, float]:
    """The mean effect of each input that the data lets change. The instruction is removed, as one task allows too."""
    effects = {}
    for each in inputs_of(study.sample.robot):
        condition = named("no_instruction" if each.name == "prompt" else each.condition, study.sample)
        if indices := _few_states(study, condition.name):
            effects[each.name] = float(effect_of(condition, study, study.sample, indices, steps).distances.mean())
    study.predictor.release()
    return effects
