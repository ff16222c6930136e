"""Checks of the experiment itself. Each returns what is wrong, in words: nothing, if all is well."""

import numpy as np

from probes.analysis import preconditions
from probes.analysis.measures import distance, floor
from probes.analysis.study import Study
from probes.conditions import CONDITIONS
from probes.support.errors import NotApplicableError


def wrong_changes(study: Study) -> list[str]:
    return [mistake for condition in CONDITIONS.values() for mistake in condition.mistakes(study.sample)]


def not_finite(study: Study) -> list[str]:
    study.chunks("unchanged")
    return preconditions.not_finite(study.predictions, study.sample)


def identical_draws(study: Study) -> list[str]:
    chunks = study.chunks("unchanged")
    if study.predictions.noise == "none":
        raise NotApplicableError("the policy declares that it takes no noise, and is deterministic")
    floors = floor(chunks.actions, study.registration.actions)
    if np.median(floors) > 0:
        return []
    return [f"the draws give the same actions in {(floors == 0).sum()} of {len(floors)} states"]


def unrepeatable(study: Study, limit: float) -> list[str]:
    study.chunks("repeat")
    if study.predictions.noise == "own":
        raise NotApplicableError("the policy samples on its own")
    return preconditions.unrepeated(study.predictions, study.registration.actions, limit)


def allowed_gap(near: float, effect: float, effect_limit: float) -> float:
    """An engine that lost a small effect altogether could still be `near`."""
    return min(near, effect_limit * effect) if effect > near else near


def parity_gaps(study: Study, limit: float, effect_limit: float) -> list[str]:
    """Where the batched predictions disagree with `infer`, as a share of the floor or of the effect."""
    study.prepare(["parity"])
    unchanged, actions = study.chunks("unchanged"), study.registration.actions
    if not study.predictor.traits.batched:
        raise NotApplicableError("every prediction came from infer() itself")
    if study.predictions.noise == "own":
        raise NotApplicableError("the policy samples on its own")
    found, near = [], limit * preconditions.median_floor(study.predictions, actions)
    for name in ("unchanged", *CONDITIONS):
        if f"few:{name}" not in study.predictions.sets:
            continue
        ours, reference = study.chunks(f"few:{name}"), study.chunks(f"reference:{name}")
        gap = distance(ours.actions, reference.actions, actions).mean()
        effect = distance(reference.actions, unchanged.at(ours.states), actions).mean()
        if not gap <= (most := allowed_gap(near, effect, effect_limit)):
            found.append(f"{name} is {gap:.3g} from infer(), where {most:.3g} is allowed")
    return found
