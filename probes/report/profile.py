"""A policy in two charts: where its error is, and which inputs it leans on."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from probes.analysis.reliance import NEGLIGIBLE
from probes.data.states import BETWEEN, PHASES
from probes.record import Examples, Figure, Outcome, PolicyRecord, Results
from probes.report.axes import Axis
from probes.report.traces import named_dimensions

PARTS = len(PHASES)  # of an episode


@dataclass(frozen=True)
class ErrorRow:
    label: str
    is_named: bool  # see `named_dimensions`
    mean: float
    standing_still: float | None
    by_part: list[float | None]
    rule: Outcome | None  # the gate's


@dataclass(frozen=True)
class Errors:
    policy: str
    rows: list[ErrorRow]  # all dimensions together, and then each
    axis: Axis  # of the bars, the same for every policy
    largest: float  # of every policy's parts


@dataclass(frozen=True)
class Reliance:
    label: str
    policy: str
    ratio: Figure | None
    rule: Outcome | None  # the gate's

    @property
    def meaning(self) -> str:
        if not self.ratio or self.ratio.value is None:
            return "not measured"
        if self.ratio.value < NEGLIGIBLE:
            return "ignored"
        if self.ratio.doubtful:
            return "too few episodes"
        if self.ratio.low is not None and self.ratio.low > 1:
            return "above the floor"
        return "below the floor" if self.ratio.high is not None and self.ratio.high < 1 else "near the floor"


def errors(results: Results, examples: Examples) -> list[Errors]:
    parts, still = _parts(results), {own.policy: own.standing_still for own in examples.traces}
    found = {policy.name: list(_rows(results, policy, parts, still.get(policy.name))) for policy in results.policies}
    every = [row for rows in found.values() for row in rows]
    axis = Axis(0, 1.05 * max((max(row.mean, row.standing_still or 0) for row in every), default=0) or 1)
    largest = max((value or 0 for row in every for value in row.by_part), default=0) or 1
    return [Errors(policy, rows, axis, largest) for policy, rows in found.items() if rows]


def _parts(results: Results) -> np.ndarray:
    """For each of the evenly spaced states, the part of its episode that it lies in; -1 for the others."""
    states = results.data.states if results.data else []
    spaced = [index for index, state in enumerate(states) if state.phase in (BETWEEN, *PHASES.values())]
    parts = np.full(len(states), -1)
    for _, own in groupby(spaced, key=lambda index: states[index].episode):
        ordered = sorted(own, key=lambda index: states[index].step)
        parts[ordered] = PARTS * np.arange(len(ordered)) // len(ordered)
    return parts


def _rows(results: Results, policy: PolicyRecord, parts: np.ndarray, still: list[float] | None) -> Iterator[ErrorRow]:
    robot, named = results.robot, named_dimensions(results, policy.name)
    measures: dict[str, int | None] = {"error": None}
    measures |= {f"error.{robot.dimensions[index].name}": index for index in sorted({*robot.moving, *named})}
    for measure, index in measures.items():
        values = np.array(policy.measures.get(measure, []), float)
        if (mean := _mean(values)) is not None:
            yield ErrorRow(
                label="All together" if index is None else robot.labels([index]),
                is_named=index in named,
                mean=mean,
                standing_still=still[index] if still and index is not None else None,
                by_part=[_mean(values[parts == part]) for part in range(PARTS)],
                rule=_rule(results, policy.name, measure),
            )


def _mean(values: np.ndarray) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))


def _rule(results: Results, policy: str, measure: str) -> Outcome | None:
    return next((t for t in results.tests if t.policy == policy and t.figures[:1] == [f"gate.{measure}"]), None)


def reliance(results: Results) -> tuple[list[Reliance], Axis] | None:
    inputs = {f"other_{camera.name}": f"The {camera.name} camera" for camera in results.robot.cameras}
    inputs |= {"other_state": "The robot's state", "wrong_instruction": "The instruction"}
    found = [
        Reliance(label, p.name, results.figure(f"{name}.ratio", p.name), _rule(results, p.name, f"{name}.effect"))
        for name, label in inputs.items()
        for p in results.policies
    ]
    ends = [each.ratio.high or each.ratio.value for each in found if each.ratio and each.ratio.value is not None]
    return (found, Axis(0, 1.05 * max(1.2, *filter(None, ends), 0))) if ends else None
