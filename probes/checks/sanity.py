"""Checks of the experiment itself. Each returns its findings, as strings (see `Problem`): none, if all is well."""

import numpy as np

from probes.analysis import preconditions
from probes.analysis.distances import distance, floor
from probes.analysis.findings import Problem
from probes.analysis.study import Study
from probes.checks.diagnosis.causes import SANITY
from probes.conditions import conditions_of
from probes.predictions.chunks import Noise
from probes.predictions.requests import FEW, REFERENCE
from probes.support.errors import NotApplicableError
from probes.support.text import number


def _problems(sentences: list[str]) -> list[Problem]:
    return [Problem.of(SANITY.found(what)) for what in sentences]


def wrong_changes(study: Study) -> list[Problem]:
    """Each state in which a condition changed an input that it does not name, or nothing."""
    mistakes = []
    for condition in conditions_of(study.sample).values():
        mistakes += condition.mistakes(study.sample)
    return _problems(mistakes)


def not_finite(study: Study) -> list[Problem]:
    """Each prediction that is NaN or infinite."""
    study.chunks("unchanged")
    return _problems(preconditions.not_finite(study.predictions, study.sample))


def identical_draws(study: Study) -> list[Problem]:
    """A policy that takes noise, and in most states gives the same actions whatever the noise is."""
    chunks = study.chunks("unchanged")
    if study.predictions.noise is Noise.NONE:
        raise NotApplicableError("the policy declares that it takes no noise, and is deterministic")
    floors = np.concatenate([floor(actions, study.sample.robot) for _, actions in chunks.blocks()])
    if np.median(floors) > 0:
        return []
    return _problems([f"the draws give the same actions in {(floors == 0).sum()} of {len(floors)} states"])


def unrepeatable(study: Study, limit: float) -> list[Problem]:
    """Each input that, with the same noise, gave actions over `limit` floors from its first ones."""
    study.chunks("repeat")
    if study.predictions.noise is Noise.OWN:
        raise NotApplicableError("the policy samples on its own")
    return _problems(preconditions.unrepeated(study.predictions, study.sample.robot, limit))


def allowed_gap(near: float, effect: float, effect_limit: float) -> float:
    """How far an engine may be from `infer`. One that lost a small effect altogether could still be `near`."""
    return min(near, effect_limit * effect) if effect > near else near


def parity_gaps(study: Study, limit: float, effect_limit: float) -> list[Problem]:
    """Each condition whose batched predictions disagree with `infer`, by a share of the floor or of its effect."""
    study.prepare(["parity"])
    unchanged, robot = study.chunks("unchanged"), study.sample.robot
    if not study.predictor.traits.batched:
        raise NotApplicableError("every prediction came from infer() itself")
    if study.predictions.noise is Noise.OWN:
        raise NotApplicableError("the policy samples on its own")

    near = limit * preconditions.median_floor(study.predictions, robot)
    gaps = []
    for name in ("unchanged", *conditions_of(study.sample)):
        if FEW + name not in study.predictions.sets:
            continue
        batched, reference = study.chunks(FEW + name), study.chunks(REFERENCE + name)
        gap = distance(batched.actions, reference.actions, robot).mean()
        effect = distance(reference.actions, unchanged.at(batched.states), robot).mean()
        allowed = allowed_gap(near, effect, effect_limit)
        if not gap <= allowed:
            gaps.append(f"{name} is {number(gap)} from infer(), where {number(allowed)} is allowed")
    return _problems(gaps)
