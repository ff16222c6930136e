"""Named sets of predictions: the conditions, and those that the checks need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from probes import conditions
from probes.conditions.change import UNCHANGED
from probes.data.inputs import Inputs
from probes.data.sample import Sample
from probes.data.states import COURSE, PHASES, State
from probes.predictions.noise import draw_noise
from probes.registration.schema import Design
from probes.support.hashing import digest, seeded
from probes.support.sequences import evenly

GLANCED, REPEATED, COMPARED = 16, 8, 3  # states

# A repeat is the same request made again, and a reference is made through `infer` alone.
# A batched policy's repeat is made twice, and both are stored as one prediction.
Way = Literal["first", "repeat", "twice", "reference"]
WAYS: tuple[Way, ...] = ("first", "repeat", "twice", "reference")

_NEXT_STATES = 40  # of the course, whose next chunk is predicted too

# No condition can have one of these names, or one that begins so.
WHOLE_COURSE = "whole course"
LATER, NEXT, OTHER_NEXT, FEW, REFERENCE = "later:", "next:", "other next:", "few:", "reference:"


class SetName(NamedTuple):
    kind: str  # the whole name, unless it is one of the kinds that end in a colon
    argument: str


def parse_set(name: str) -> SetName:
    for kind in (LATER, NEXT, OTHER_NEXT, FEW, REFERENCE):
        if name.startswith(kind):
            return SetName(kind, name.removeprefix(kind))
    return SetName(name, "")


@dataclass(frozen=True)
class Request:
    """Every draw for one input."""

    inputs: Inputs
    state: State  # whose noise it takes
    design: Design
    way: Way = "first"
    earlier: tuple[Inputs, ...] = ()  # for a policy with a history, oldest first

    @cached_property
    def key(self) -> str:
        noise = (self.design.seed, self.state.episode.id, self.state.step, self.design.draws)
        return digest(self.inputs.digest, noise, self.way, *(inputs.digest for inputs in self.earlier))

    def noise(self, shape: tuple[int, ...] | None) -> list[np.ndarray | None]:
        where = (self.design.seed, self.state.episode.id, self.state.step)
        return [draw_noise(shape, *where, draw) for draw in range(self.design.draws)]


def requests_for(name: str, sample: Sample, design: Design, history: int = 1) -> dict[int, Request]:
    """A set's requests, by the index of their state.

    unchanged, moments   the study's five states an episode, and the gate's own
    whole course         the states of that phase
    glance               a few of `unchanged`
    repeat               some of those again, after other inputs
    same_noise           those few under one state's noise
    later:STEPS          `unchanged` that many steps later, where the episode lasts so long
    few:NAME             a few of a condition, or of `unchanged`
    reference:NAME       the same through `infer`
    """
    kind, of = parse_set(name)
    if kind == LATER:
        shown = sample.shifted(range(int(of) + 1 - history, int(of) + 1))
        requests = {}
        for index, state in enumerate(sample.states):
            if not state.is_moment and state.step + int(of) < state.episode.steps:
                *earlier, now = (each.states[index].inputs for each in shown)
                requests[index] = Request(now, state, design, earlier=tuple(earlier))
        return requests
    if kind in (FEW, REFERENCE):
        chosen = spread(requests_for(of, sample, design, history), COMPARED)
        return {i: replace(r, way="reference" if kind == REFERENCE else "first") for i, r in chosen.items()}
    if name in ("glance", "repeat", "same_noise"):
        glance = spread(requests_for("unchanged", sample, design, history), GLANCED)
        if name == "repeat":
            return {i: replace(r, way="repeat") for i, r in spread(glance, REPEATED).items()}
        return glance if name == "glance" else {i: replace(r, state=sample.states[0]) for i, r in glance.items()}
    if name in ("unchanged", "moments", WHOLE_COURSE):
        indices = [index for index, state in enumerate(sample.states) if _set_of(state) == name]
        histories = UNCHANGED.histories(sample, indices, history)
    else:
        histories = conditions.named(name, sample).histories(sample, range(len(sample.states)), history)
    return {
        index: Request(now, sample.states[index], design, earlier=tuple(earlier))
        for index, (*earlier, now) in histories.items()
    }


def next_requests(names: Sequence[str], sample: Sample, design: Design, history: int) -> dict[str, dict[int, Request]]:
    """For each `next:STEPS`, the chunks that follow some of the course's after so many steps, with noise of their own.

    They are made together, so that the dataset is read once.
    """
    course = [index for index, state in enumerate(sample.states) if state.phase == COURSE and not state.is_paused]
    if not course:
        return {}
    count = min(_NEXT_STATES, math.ceil(len(course) / 4))
    chosen = sorted(seeded(design.seed, "next").permutation(course)[:count].tolist())
    offsets = {name: int(parse_set(name).argument) for name in names}
    needed = sorted({offset - back for offset in offsets.values() for back in range(history)})
    shifted = dict(zip(needed, sample.only(chosen).shifted(needed), strict=True))
    found: dict[str, dict[int, Request]] = {}
    for name, offset in offsets.items():
        found[name] = {}
        for place, index in enumerate(chosen):
            if sample.states[index].step + offset < sample.states[index].episode.steps:
                *earlier, now = (shifted[at].states[place] for at in range(offset + 1 - history, offset + 1))
                found[name][index] = Request(now.inputs, now, design, earlier=tuple(each.inputs for each in earlier))
    return found


def _set_of(state: State) -> str:
    if state.phase == COURSE:
        return WHOLE_COURSE
    return "moments" if state.is_moment else "unchanged"


def spread(requests: dict[int, Request], count: int) -> dict[int, Request]:
    """So many, evenly over those of the study's own states."""
    indices = [index for index, request in requests.items() if request.state.phase in PHASES.values()]
    return {index: requests[index] for index in evenly(indices, count)}


def sharing_order(requests: list[Request], sample: Sample) -> list[Request]:
    """Inputs that share an image come together: those of a state, and of its partner."""
    unit = sample.pairings["scene"].unit
    return sorted(requests, key=lambda request: (unit.get(request.state.episode.id, 0), request.state.slot))
