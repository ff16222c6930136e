"""From the names of the sets that some tests need to their predictions."""

import dataclasses
from collections.abc import Set

import numpy as np

from probes.conditions import conditions_of
from probes.data.sample import Sample
from probes.predictions.chunks import Chunks, InCache, Noise, Predictions
from probes.predictions.predictor import Predictor
from probes.predictions.requests import (
    FEW,
    LATER,
    NEXT,
    OTHER_NEXT,
    REFERENCE,
    WHOLE_COURSE,
    next_requests,
    parse_set,
    requests_for,
    sharing_order,
)
from probes.registration.schema import Design
from probes.support.errors import BrokenPolicyError

_FOR_PRECONDITIONS = {"glance", "repeat"}
_PARTS_OF_A_CHUNK = (1, 3, 10)  # what if the robot ran all of each chunk, a third or a tenth


def gather(
    needs: Set[str], known: Predictions, predictor: Predictor, sample: Sample, design: Design, executed: int | None
) -> Predictions:
    """`known`, with these sets and those that they are compared with.

    "parity" stands for all that it compares, and "next:" for the chunks that follow after `executed` steps.
    """

    def extended(known: Predictions, names: Set[str]) -> Predictions:
        sets = _predicted(names - known.asked, predictor, sample, design)
        return Predictions(
            known.window, {**known.sets, **sets}, known.asked | names, predictor.traits.noise_shape is not None
        )

    if absent := [column for column in predictor.source.columns or () if column not in sample.robot.keys]:
        raise BrokenPolicyError(
            f"The policy reads {', '.join(absent)}, and the data gives {', '.join(sample.robot.keys)}. "
            "Give the --dataset of the robot that it was trained for, with the same columns."
        )
    conditions = conditions_of(sample).keys()
    with predictor.turn():
        names = _with_references(needs, conditions, predictor.traits.batched)
        if predictor.traits.noise_shape is None:
            known = extended(known, _FOR_PRECONDITIONS)
        if known.noise is Noise.OWN:  # its draws cannot be paired, so a condition would show nothing
            names -= conditions
        if known.noise is Noise.NONE and "unchanged" in names and known.horizon > 1:
            names.add(f"{LATER}{known.horizon // 2}")
        known = extended(known, (names - {NEXT}) | _FOR_PRECONDITIONS)
        if NEXT in names:
            known = extended(known, _next_sets(known, executed or sample.robot.executed))
    return dataclasses.replace(known, asked=known.asked | needs)


def _next_sets(known: Predictions, executed: int) -> set[str]:
    """The chunks after the steps that are run, and after some other numbers, to show what difference they make."""
    steps = min(executed, known.chunk_steps)
    others = {max(1, known.chunk_steps // part) for part in _PARTS_OF_A_CHUNK} - {steps}
    if known.noise is Noise.OWN:  # it has no conditions, so these would be a large share of its predictions
        others = set()
    return {f"{NEXT}{steps}", *(f"{OTHER_NEXT}{other}" for other in others)}


def _with_references(needs: Set[str], conditions: Set[str], batched: bool) -> set[str]:
    names = set(needs) - {"parity"}
    if names & conditions:
        names.add("unchanged")
    if NEXT in names:
        names.add(WHOLE_COURSE)
    if "parity" in needs and batched:
        names |= {"unchanged", *(kind + of for kind in (FEW, REFERENCE) for of in ("unchanged", *conditions))}
    return names


def _predicted(names: Set[str], predictor: Predictor, sample: Sample, design: Design) -> dict[str, Chunks]:
    """The named sets, predicted where they are not stored. One that applies to no state is left out."""
    stored, missing, traits = {}, [], predictor.traits
    following = [name for name in names if parse_set(name).kind in (NEXT, OTHER_NEXT)]
    by_set = next_requests(following, sample, design, traits.history) if following else {}
    for name in sorted(names):
        requests = by_set.get(name, {}) if name in following else requests_for(name, sample, design, traits.history)
        if name == "repeat" and traits.batched:
            requests = {index: dataclasses.replace(each, way="twice") for index, each in requests.items()}
        if requests:
            stored[name] = (np.array(list(requests)), InCache([r.key for r in requests.values()], predictor.read))
            missing += [request for request in requests.values() if not predictor.has(request.key)]
    predictor.predict(sharing_order(missing, sample), sample.recordings.dataset)
    found = {name: Chunks.of(states, in_cache) for name, (states, in_cache) in stored.items()}
    if "repeat" in found and traits.batched:
        found |= _unpaired(found["glance"], found["repeat"])
    return found


def _unpaired(glance: Chunks, pairs: Chunks) -> dict[str, Chunks]:
    """A repeat is compared with the glance, which therefore takes the first of each pair."""
    actions = glance.actions.copy()
    actions[np.searchsorted(glance.states, pairs.states)] = pairs.actions[:, 0]
    return {"glance": Chunks(glance.states, actions), "repeat": Chunks(pairs.states, pairs.actions[:, 1])}
