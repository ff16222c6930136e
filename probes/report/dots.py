"""The charts that show a dot for each state. Each cloud is one SVG path in a 100 by 100 box."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from probes.data.states import BETWEEN
from probes.record import Figure, PolicyRecord, Results
from probes.report import words
from probes.report.axes import Axis
from probes.report.intervals import conditions

_MOST_DOTS = 1000  # in a cloud
_GOLDEN = 0.618034  # its multiples fill a strip's height evenly, and alike in every run


@dataclass(frozen=True)
class Strip:
    label: str
    policy: str
    path: str
    median: float
    note: str


@dataclass(frozen=True)
class Strips:
    strips: list[Strip]
    axis: Axis


@dataclass(frozen=True)
class Scatter:
    policy: str
    axis: Axis  # of both, so that the diagonal is where they are equal
    dots: str
    crosses: str  # the states of failed episodes
    correlation: Figure | None


def effects(results: Results) -> Strips | None:
    labels = {f"{name}.effect": words.condition_label(name) for name in conditions(results)}
    found = [
        (label, measure, policy, values)
        for measure, label in {"floor": "No change: the floor", **labels}.items()
        for policy in results.policies
        if (values := [value for value in _studied(results, policy, measure) if value is not None])
    ]
    if all(measure == "floor" for _, measure, _, _ in found):
        return None
    axis = Axis.logarithmic(value for *_, values in found for value in values)
    strips = [
        Strip(label, policy.name, _strip(values, axis), median(values), _note(results, policy, measure, values))
        for label, measure, policy, values in found
    ]
    return Strips(strips, axis)


def _studied(results: Results, policy: PolicyRecord, measure: str) -> list[float | None]:
    """Without the states that only the gate reads."""
    pairs = zip(results.data.states if results.data else [], policy.measures.get(measure, []), strict=False)
    return [None if state.phase == BETWEEN else value for state, value in pairs]


def _strip(values: list[float], axis: Axis) -> str:
    return _path(((axis.at(value), 50 + 70 * (i * _GOLDEN % 1 - 0.5)) for i, value in enumerate(values)), "h0")


def _note(results: Results, policy: PolicyRecord, measure: str, values: list[float]) -> str:
    share = results.figure(f"{measure.removesuffix('.effect')}.above_floor", policy.name)
    states = words.count(len(values), "state")
    return f"{share.value:.1%} of {states} above their floor" if share and share.value is not None else states


def error_against_floor(results: Results) -> list[Scatter]:
    failed = [state.success is False for state in results.data.states] if results.data else []
    points = {policy.name: _errors(results, policy, failed) for policy in results.policies}
    axis = Axis.logarithmic(value for own in points.values() for floor, error, _ in own for value in (floor, error))

    def cloud(own: list[tuple[float, float, bool]], of_failures: bool, shape: str) -> str:
        return _path(((axis.at(x), 100 - axis.at(y)) for x, y, failure in own if failure == of_failures), shape)

    return [
        Scatter(
            policy=name,
            axis=axis,
            dots=cloud(own, False, "h0"),
            crosses=cloud(own, True, "m-.8-.8l1.6 1.6m0-1.6l-1.6 1.6"),
            correlation=results.figure("error.spearman_with_floor", name),
        )
        for name, own in points.items()
        if any(floor > 0 for floor, _, _ in own)
    ]


def _errors(results: Results, policy: PolicyRecord, failed: list[bool]) -> list[tuple[float, float, bool]]:
    states = zip(_studied(results, policy, "floor"), _studied(results, policy, "error"), failed, strict=False)
    return [(floor, error, failure) for floor, error, failure in states if floor is not None and error is not None]


def _path(points: Iterable[tuple[float, float]], shape: str) -> str:
    """A large cloud is thinned evenly from left to right, and keeps its rightmost dot."""
    ordered = sorted(points, reverse=True)
    return "".join(f"M{x:.1f} {y:.1f}{shape}" for x, y in ordered[:: 1 + len(ordered) // _MOST_DOTS])
