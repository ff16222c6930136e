"""The tolerance sheet and the maps, for every output."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from probes.record import Examples, Look, Outcome, Results, ToleranceRecord
from probes.report.axes import Axis
from probes.support.text import amount

MEANING = (
    "Up to these amounts, one at a time, the actions change less than the floor: how far the policy differs from "
    "itself anyway. A + marks the largest amount that was tried."
)
RATIOS = Axis(0.05, 10, log=True)
_ROOM = 22  # percent of a chart that a label takes

_LABELS = {"brightness": "dimming", "cover": "share covered"}
_PHRASES = {
    "shift": "shift {} of its width",
    "rotation": "turn {}",
    "zoom": "zoom {}",
    "brightness": "dim by {}",
    "white_balance": "change its white balance by {}",
    "blur": "blur by {} of its width",
    "cover": "have {} covered",
    "delay": "lag {}",
}


@dataclass(frozen=True)
class Line:
    record: ToleranceRecord
    target: str  # a camera, "state" or "prompt"
    what: str  # the disturbance, or the dimension
    outcome: Outcome | None  # if the registration needs a dose

    @property
    def dose(self) -> str:
        """With "+" where it is the largest that was tried, and "under" where even the smallest is too much."""
        record = self.record
        if record.within is None:
            return "unknown"
        if not record.within:
            return f"under {self.shown(record.tried[0].dose)}"
        return self.shown(record.within) + "+" * (record.within == record.tried[-1].dose)

    @property
    def label(self) -> str:
        return self.what if self.target == "state" else _LABELS.get(self.what, self.what.replace("_", " "))

    @property
    def axis(self) -> Axis:
        return Axis.logarithmic(each.dose for each in self.record.tried)

    @property
    def labelled(self) -> list[float]:
        """The doses whose labels have room."""
        kept: list[float] = []
        for dose in (each.dose for each in self.record.tried):
            kept += [dose] if not kept or self.axis.at(dose) - self.axis.at(kept[-1]) > _ROOM else []
        return kept

    def shown(self, dose: float) -> str:
        return amount(dose, self.record.unit)


@dataclass(frozen=True)
class Part:
    """The lines of one input of one policy."""

    policy: str
    target: str
    lines: list[Line]

    @property
    def title(self) -> str:
        return {"state": "The state", "prompt": "The instruction"}.get(self.target, f"The {self.target} camera")

    @property
    def remark(self) -> str:
        """Why it has no figures; or ""."""
        if self.lines[0].record.ignored:
            return "is ignored: neither another scene nor a black image clearly moves the actions more than the noise"
        return "has too few episodes for a tolerance" if all(e.record.within is None for e in self.lines) else ""

    @property
    def sentence(self) -> str:
        if self.remark:
            return self.remark
        if self.target == "state":
            return "may be off by " + ", ".join(f"{line.dose} in {line.what}" for line in self.lines)
        return "may " + ", ".join(_PHRASES.get(e.what, f"take {e.what} of {{}}").format(e.dose) for e in self.lines)


def parts(results: Results) -> list[Part]:
    outcomes = {(test.policy, figure): test for test in results.tests for figure in test.figures}
    lines = []
    for record in results.tolerances:
        is_of_the_state = record.name.startswith("state.")
        target, _, what = record.name.partition(".") if is_of_the_state else record.name.rpartition(".")
        outcome = outcomes.get((record.policy, f"tolerance.{record.name}")) if record.needed else None
        lines.append(Line(record, target, what, outcome))
    keys = list(dict.fromkeys((line.record.policy, line.target) for line in lines))
    return [Part(*key, [line for line in lines if (line.record.policy, line.target) == key]) for key in keys]


def sentences(results: Results) -> list[tuple[str, str]]:
    """Each input, and what it may suffer."""
    several = len(results.policies) > 1
    return [(f"{part.policy}: " * several + part.target, part.sentence) for part in parts(results)]


def needs(results: Results) -> list[tuple[Outcome, str]]:
    """Each dose that the registration needs, with its test."""
    return [
        (line.outcome, f"{line.record.name} needs {line.shown(line.record.needed or 0)}. {line.outcome.detail}")
        for part in parts(results)
        for line in part.lines
        if line.outcome
    ]


@dataclass(frozen=True)
class Maps:
    """Of one camera of one policy."""

    policy: str
    camera: str
    looks: list[Look]

    @property
    def mean(self) -> list[list[float]]:
        return np.nan_to_num(np.array([look.ratios for look in self.looks], float).mean(axis=0)).tolist()

    @property
    def largest(self) -> float:
        return max(ratio or 0 for look in self.looks for row in look.ratios for ratio in row)


def maps(examples: Examples) -> list[Maps]:
    return [Maps(*key, list(looks)) for key, looks in groupby(examples.looks, lambda e: (e.policy, e.camera))]
