"""What a change of the inputs does to a policy's actions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probes.analysis.distances import distance
from probes.analysis.study import Study
from probes.conditions.change import UNCHANGED, Change
from probes.data.sample import Sample
from probes.predictions.requests import Request


@dataclass(frozen=True)
class Effect:
    """Of one change, at those of some states that it applies to."""

    indices: list[int]  # of the states, in the sample
    actions: np.ndarray  # (states, draws, steps, dimensions), as the robot would run them
    unchanged: np.ndarray  # the same without the change, under the same noise
    distances: np.ndarray  # (states,) between the two, averaged over the draws; infinite where an action is not finite


def effect_of(change: Change, study: Study, sample: Sample, indices: Sequence[int], steps: int) -> Effect:
    """The effect on a chunk's first `steps`, at these states of the study's sample or of a part of it.

    The change must apply to at least one of them. A policy with a history gets it in every frame.
    """
    indices, actions = _actions(change, study, sample, indices, steps)
    _, unchanged = _actions(UNCHANGED, study, sample, indices, steps)
    is_finite = np.isfinite(actions).all(axis=(1, 2, 3))
    distances = np.full(len(indices), np.inf)
    distances[is_finite] = distance(actions[is_finite], unchanged[is_finite], sample.robot).mean(axis=1)
    return Effect(indices, actions, unchanged, distances)


def requests_under(change: Change, study: Study, sample: Sample, indices: Sequence[int]) -> dict[int, Request]:
    """The request for each of these states that the change applies to, by its index."""
    requests = {}
    for index, (*earlier, now) in change.histories(sample, indices, study.predictor.traits.history).items():
        requests[index] = Request(now, sample.states[index], study.registration.study, earlier=tuple(earlier))
    return requests


def _actions(
    change: Change, study: Study, sample: Sample, indices: Sequence[int], steps: int
) -> tuple[list[int], np.ndarray]:
    requests = requests_under(change, study, sample, indices)
    predicted = study.predicted(list(requests.values()))[:, :, :steps]
    actions = [chunks - change.action_offset(index) for index, chunks in zip(requests, predicted, strict=True)]
    return list(requests), np.array(actions)
