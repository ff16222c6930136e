"""Checks of the experiment itself. Each returns what is wrong, in words: nothing, if all is well."""

import numpy as np

from probes.analysis import preconditions
from probes.analysis.distances import distance, floor
from probes.analysis.study import Study
from probes.conditions import conditions_of
from probes.predictions.chunks import Noise
from probes.support.errors import NotApplicableError


def wrong_changes(study: Study) -> list[str]:
    return [
        mistake for condition in conditions_of(study.sample).values() for mistake in condition.mistakes(study.sample)
    ]


def not_finite(study: Study) -> list[str]:
    study.chunks("unchanged")
    return preconditions.not_finite(study.predictions, study.sample)


def identical_draws(study: Study) -> list[str]:
    chunks = study.chunks("unchanged")
    if study.predictions.noise is Noise.NONE:
        raise NotApplicableError("the policy declares that it takes no noise, and is deterministic")
    floors = np.concatenate([floor(actions, study.sample.robot) for _, actions in chunks.blocks()])
    if np.median(floors) > 0:
        return []
    return [f"the draws give the same actions in {(floors == 0).sum()} of {len(floors)} states"]


def unrepeatable(study: Study, limit: float) -> list[str]:
    study.chunks("repeat")
    if study.predictions.noise is Noise.OWN:
        raise NotApplicableError("the policy samples on its own")
    return preconditions.unrepeated(study.predictions, study.sample.robot, limit)


def allowed_gap(near: float, effect: float, effect_limit: float) -> float:
    """An engine that lost a small effect altogether could still be `near`."""
    return min(near, effect_limit * effect) if effect > near else near


def parity_gaps(study: Study, limit: float, effect_limit: float) -> list[str]:
    """Where the batched predictions disagree with `infer`, as a share of the floor or of the effect."""
    study.prepare(["parity"])
    unchanged, robot = study.chunks("unchanged"), study.sample.robot
    if not study.predictor.traits.batched:
        raise NotApplicableError("every prediction came from infer() itself")
    if study.predictions.noise is Noise.OWN:
        raise NotApplicableError("the policy samples on its own")
    found, near = [], limit * preconditions.median_floor(study.predictions, robot)
    for name in ("unchanged", *conditions_of(study.sample)):
        if f"few:{name}" not in study.predictions.sets:
            continue
        ours, reference = study.chunks(f"few:{name}"), study.chunks(f"reference:{name}")
        gap = distance(ours.actions, reference.actions, robot).mean()
        effect = distance(reference.actions, unchanged.at(ours.states), robot).mean()
        if not gap <= (most := allowed_gap(near, effect, effect_limit)):
            found.append(f"{name} is {gap:.3g} from infer(), where {most:.3g} is allowed")
    return found
