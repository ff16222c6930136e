"""Checks of the experiment itself. Each returns what is wrong, in words: nothing, if all is well."""

import numpy as np

from probes.conditions import CONDITIONS
from probes.errors import NotApplicableError
from probes.measures import distance, floor
from probes.study import Study


def wrong_changes(study: Study) -> list[str]:
    return [mistake for condition in CONDITIONS.values() for mistake in condition.mistakes(study.sample)]


def identical_draws(study: Study) -> list[str]:
    chunks = study.chunks("unchanged")
    if study.noise == "none":
        raise NotApplicableError("the policy declares that it takes no noise, and is deterministic")
    floors = floor(chunks.actions, study.registration.actions)
    if np.median(floors) > 0:
        return []
    return [f"the draws give the same actions in {(floors == 0).sum()} of {len(floors)} states"]


def unrepeatable(study: Study, limit: float) -> list[str]:
    gaps, typical = study.repeat_gaps(), study.median_floor()
    if study.noise == "own":
        raise NotApplicableError("the policy samples on its own")
    return [
        f"a repeat is {gap:.3g} away, against a floor of {typical:.3g}" for gap in gaps if not gap <= limit * typical
    ]


def allowed_gap(near: float, effect: float, effect_limit: float) -> float:
    """An engine that lost a small effect altogether could still be `near`."""
    return min(near, effect_limit * effect) if effect > near else near


def parity_gaps(study: Study, limit: float, effect_limit: float) -> list[str]:
    """Where the batched predictions disagree with `infer`, as a share of the floor or of the effect."""
    study.prepare(["parity"])
    unchanged, actions = study.chunks("unchanged"), study.registration.actions
    if not study.predictor.about.batched:
        raise NotApplicableError("every prediction came from infer() itself")
    if study.noise == "own":
        raise NotApplicableError("the policy samples on its own")
    found, near = [], limit * study.median_floor()
    for name in ("unchanged", *CONDITIONS):
        if not study.predicted.get(f"few:{name}"):
            continue
        ours, reference = study.chunks(f"few:{name}"), study.chunks(f"reference:{name}")
        gap = distance(ours.actions, reference.actions, actions).mean()
        effect = distance(reference.actions, unchanged.at(ours.states), actions).mean()
        if not gap <= (most := allowed_gap(near, effect, effect_limit)):
            found.append(f"{name} is {gap:.3g} from infer(), where {most:.3g} is allowed")
    return found
