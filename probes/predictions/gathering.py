"""From the names of the sets that some tests need to their predictions."""

import dataclasses
from collections.abc import Set

import numpy as np

from probes.conditions import conditions_of
from probes.data.sample import Sample
from probes.predictions.chunks import Chunks, InCache, Noise, Predictions
from probes.predictions.predictor import Predictor
from probes.predictions.requests import FEW, LATER, REFERENCE, requests_for, sharing_order
from probes.registration.schema import Design
from probes.support.errors import BrokenPolicyError

_FOR_PRECONDITIONS = {"glance", "repeat"}


def gather(needs: Set[str], known: Predictions, predictor: Predictor, sample: Sample, design: Design) -> Predictions:
    """`known`, with these sets and those that they are compared with. "parity" stands for all that it compares."""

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
        known = extended(known, names | _FOR_PRECONDITIONS)
    return dataclasses.replace(known, asked=known.asked | needs)


def _with_references(needs: Set[str], conditions: Set[str], batched: bool) -> set[str]:
    names = set(needs) - {"parity"}
    if names & conditions:
        names.add("unchanged")
    if "parity" in needs and batched:
        names |= {"unchanged", *(kind + of for kind in (FEW, REFERENCE) for of in ("unchanged", *conditions))}
    return names


def _predicted(names: Set[str], predictor: Predictor, sample: Sample, design: Design) -> dict[str, Chunks]:
    """Without the sets that apply to no state."""
    stored, missing, traits = {}, [], predictor.traits
    for name in sorted(names):
        requests = requests_for(name, sample, design, traits.history)
        if name == "repeat" and traits.batched:
            requests = {index: dataclasses.replace(each, way="twice") for index, each in requests.items()}
        if requests:
            stored[name] = (np.array(list(requests)), InCache([r.key for r in requests.values()], predictor.read))
            missing += [request for request in requests.values() if not predictor.has(request.key)]
    predictor.predict(sharing_order(missing, sample))
    found = {name: Chunks.of(*each) for name, each in stored.items()}
    return found | _unpaired(found["glance"], found["repeat"]) if "repeat" in found and traits.batched else found


def _unpaired(glance: Chunks, pairs: Chunks) -> dict[str, Chunks]:
    """A repeat is compared with the glance, which therefore takes the first of each pair."""
    actions = glance.actions.copy()
    actions[np.searchsorted(glance.states, pairs.states)] = pairs.actions[:, 0]
    return {"glance": Chunks(glance.states, actions), "repeat": Chunks(pairs.states, pairs.actions[:, 1])}
