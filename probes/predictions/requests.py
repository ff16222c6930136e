"""Named sets of predictions: the conditions, and those that the checks need."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from probes import conditions
from probes.data.sample import Sample
from probes.data.states import MOMENTS, Inputs, State
from probes.predictions.noise import draw_noise
from probes.registration.schema import Design
from probes.support.hashing import digest

GLANCED, REPEATED, COMPARED = 16, 8, 3  # states

# A repeat is the same request made again, and a reference is made through `infer` alone.
# A batched policy's repeat is made twice, and both are stored as one prediction.
Way = Literal["first", "repeat", "twice", "reference"]
WAYS: tuple[Way, ...] = ("first", "repeat", "twice", "reference")


@dataclass(frozen=True)
class Request:
    """Every draw for one input."""

    inputs: Inputs
    state: State  # whose noise it takes
    design: Design
    way: Way = "first"

    @cached_property
    def key(self) -> str:
        noise = (self.design.seed, self.state.episode.id, self.state.step, self.design.draws)
        return digest(self.inputs.digest, noise, self.way)

    def noise(self, shape: tuple[int, ...] | None) -> list[np.ndarray | None]:
        where = (self.design.seed, self.state.episode.id, self.state.step)
        return [draw_noise(shape, *where, draw) for draw in range(self.design.draws)]


def requests_for(name: str, sample: Sample, design: Design) -> dict[int, Request]:
    """A set's requests, by the index of their state.

    unchanged, moments   the study's five states an episode, and the gate's three
    glance               a few of `unchanged`
    repeat               some of those again, after other inputs
    same_noise           those few under one state's noise
    few:NAME             a few of a condition, or of `unchanged`
    reference:NAME       the same through `infer`
    """
    states = sample.states
    kind, _, of = name.partition(":")
    if kind in ("few", "reference"):
        chosen = _spread(requests_for(of, sample, design), COMPARED)
        way: Way = "reference" if kind == "reference" else "first"
        return {index: Request(request.inputs, request.state, design, way) for index, request in chosen.items()}
    if name == "moments":
        return {i: Request(s.inputs, s, design) for i, s in enumerate(states) if s.phase in MOMENTS}
    if name == "unchanged":
        return {i: Request(states[i].inputs, states[i], design) for i in sample.studied}
    if name in ("glance", "repeat", "same_noise"):
        glance = _spread(requests_for("unchanged", sample, design), GLANCED)
        if name == "repeat":
            return {i: Request(r.inputs, r.state, design, "repeat") for i, r in _spread(glance, REPEATED).items()}
        return glance if name == "glance" else {i: Request(r.inputs, states[0], design) for i, r in glance.items()}
    return {i: Request(inputs, states[i], design) for i, inputs in conditions.named(name).apply(sample).items()}


def _spread(requests: dict[int, Request], count: int) -> dict[int, Request]:
    indices = list(requests)
    places = np.linspace(0, len(indices) - 1, min(count, len(indices))).round().astype(int)
    return {indices[place]: requests[indices[place]] for place in places}


def sharing_order(requests: list[Request], sample: Sample) -> list[Request]:
    """Inputs that share an image come together: those of a state, and of its partner."""
    unit = sample.pairings["scene"].unit
    return sorted(requests, key=lambda request: (unit.get(request.state.episode.id, 0), request.state.slot))
