"""From the names of the sets that some tests need to their predictions."""

import dataclasses
from collections.abc import Set

import numpy as np

from probes.conditions import CONDITIONS
from probes.data.sample import Sample
from probes.policies.protocol import stacked
from probes.predictions.chunks import Chunks, Predictions
from probes.predictions.predictor import Predictor
from probes.predictions.requests import requests_for, sharing_order
from probes.registration.schema import Design

_FOR_PRECONDITIONS = {"glance", "repeat"}


def gather(needs: Set[str], known: Predictions, predictor: Predictor, sample: Sample, design: Design) -> Predictions:
    """`known`, with these sets and those that they are compared with. "parity" stands for all that it compares."""

    def extended(known: Predictions, names: Set[str]) -> Predictions:
        sets = _predicted(names - known.asked, predictor, sample, design)
        return Predictions({**known.sets, **sets}, known.asked | names, predictor.traits.noise_shape is not None)

    with predictor.turn():
        names = _with_references(needs, predictor.traits.batched)
        if predictor.traits.noise_shape is None:
            known = extended(known, _FOR_PRECONDITIONS)
        if known.noise == "own":  # its draws cannot be paired, so a condition would show nothing
            names -= CONDITIONS.keys()
        known = extended(known, names | _FOR_PRECONDITIONS)
    return dataclasses.replace(known, asked=known.asked | needs)


def _with_references(needs: Set[str], batched: bool) -> set[str]:
    names = set(needs) - {"parity"}
    if names & CONDITIONS.keys():
        names.add("unchanged")
    if "parity" in needs and batched:
        names |= {"unchanged", *(f"{way}:{of}" for way in ("few", "reference") for of in ("unchanged", *CONDITIONS))}
    return names


def _predicted(names: Set[str], predictor: Predictor, sample: Sample, design: Design) -> dict[str, Chunks]:
    """Without the sets that apply to no state."""
    sets = {name: requests for name in sorted(names) if (requests := requests_for(name, sample, design))}
    paired = "repeat" in sets and predictor.traits.batched
    if paired:
        sets["repeat"] = {index: dataclasses.replace(each, way="twice") for index, each in sets["repeat"].items()}
    predictor.predict(sharing_order([request for each in sets.values() for request in each.values()], sample))
    found = {
        name: Chunks(np.array(list(requests)), stacked([predictor.read(request) for request in requests.values()]))
        for name, requests in sets.items()
    }
    return found | _unpaired(found["glance"], found["repeat"]) if paired else found


def _unpaired(glance: Chunks, pairs: Chunks) -> dict[str, Chunks]:
    """A repeat is compared with the glance, which therefore takes the first of each pair."""
    actions = glance.actions.copy()
    actions[np.searchsorted(glance.states, pairs.states)] = pairs.actions[:, 0]
    return {"glance": Chunks(glance.states, actions), "repeat": Chunks(pairs.states, pairs.actions[:, 1])}
