"""The charts that show one figure and its interval on each line."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from probes.data.states import PHASES
from probes.record import Figure, Outcome, PolicyRecord, Results
from probes.report import words
from probes.report.axes import Axis
from probes.report.overview import Row, decided, first_figure, outcomes, rows, severity

_MOST_LABS = 16
_LARGEST_RISE = 2.0  # that the gate's axis spans: one huge rise must not squeeze the margins together

Span = tuple[float, float]


@dataclass(frozen=True)
class Line:
    label: str
    figure: Figure | None
    note: str = ""
    outcome: Outcome | None = None
    passing: Span | None = None  # where its rule wants the interval

    @property
    def numbers(self) -> list[float]:
        ends = (self.figure.value, self.figure.low, self.figure.high) if self.figure else ()
        return [n for n in (*ends, *(self.passing or ())) if n is not None and math.isfinite(n)]


@dataclass(frozen=True)
class Chart:
    lines: list[Line]
    axis: Axis
    reference: float | None = None
    title: str = ""
    policy: str = ""


def conditions(results: Results) -> list[str]:
    """Those that were measured."""
    names = [f.name for f in results.figures] + [name for policy in results.policies for name in policy.measures]
    found = (name.partition(".") for name in names)
    return words.in_reading_order(
        {first for first, _, rest in found if rest in ("effect", "ratio")} - {"error", "agreement"}
    )


def ratios(results: Results) -> Chart | None:
    lines: list[Line] = []
    for name in conditions(results):
        label = words.condition_label(name)
        lines += _ratio_lines(results, f"{name}.ratio", label)
        by_phase = {phase: f"{name}.ratio.{phase}" for phase in ("early", "late")}
        if any(set(by_phase.values()) & set(test.figures) for test in results.tests):
            for phase, figure in by_phase.items():
                lines += _ratio_lines(results, figure, f"{label}, {phase}")
    lines += _ratio_lines(results, "error.ratio", "The error against the recording")
    return Chart(lines, Axis.logarithmic([1, *_numbers(lines)]), reference=1) if lines else None


def _ratio_lines(results: Results, name: str, label: str) -> Iterator[Line]:
    """One for each policy and each rule that rests on this figure."""
    ruled = [row for row in rows(results) if any(test.figures[:1] == [name] for test in row.outcomes.values())]
    for own in [row.outcomes for row in ruled] or [{}]:
        for policy in results.policies:
            if figure := results.figure(name, policy.name):
                outcome = own.get(policy.name)
                passing, note = _threshold(outcome) if outcome else (None, "")
                yield Line(label, figure, note, outcome, passing)


def _threshold(outcome: Outcome) -> tuple[Span | None, str]:
    match outcome.thresholds:
        case {"band": [low, high]}:
            return (low, high), f"{outcome.title} ({low:g} to {high:g})"
        case {"pass_below": high}:
            return (-math.inf, high), f"{outcome.title} (below {high:g})"
        case {"pass_above": low}:
            return (low, math.inf), f"{outcome.title} (above {low:g})"
    return None, outcome.title


def gate(results: Results) -> tuple[Chart, Chart] | None:
    """The rules that did not pass, worst first, and those that did."""
    found = decided([row for row in rows(results) if row.check == "gate"])
    found.sort(key=lambda row: min(severity(results, outcome) for outcome in row.outcomes.values()))

    def chart(some: list[Row]) -> Chart:
        lines = [_gate_line(results, outcome) for outcome in outcomes(some)]
        return Chart(lines, Axis.linear((min(n, _LARGEST_RISE) for n in _numbers(lines)), percent=True), reference=0)

    missed = [row for row in found if row.needs_attention]
    return (chart(missed), chart([row for row in found if not row.needs_attention])) if found else None


def _gate_line(results: Results, outcome: Outcome) -> Line:
    margin = outcome.thresholds.get("margin")
    passing = None if margin is None else (-math.inf, margin) if margin > 0 else (margin, math.inf)
    return Line(outcome.claim, first_figure(results, outcome), outcome=outcome, passing=passing)


def by_phase(results: Results) -> list[Chart]:
    return _by_group(results, {phase: phase for phase in PHASES.values()})


def by_lab(results: Results) -> list[Chart]:
    labs = list(results.data.labs)[:_MOST_LABS] if results.data else []
    return _by_group(results, {f"lab.{lab}": lab for lab in labs}) if len(labs) > 1 else []


def _by_group(results: Results, groups: dict[str, str]) -> list[Chart]:
    charts = [
        _chart(results, policy, words.condition_label(name), {f"{name}.ratio.{g}": text for g, text in groups.items()})
        for name in conditions(results)
        for policy in results.policies
    ]
    axis = Axis.logarithmic([1, *(n for chart in charts for n in _numbers(chart.lines))])
    return [replace(chart, axis=axis, reference=1) for chart in charts if chart.lines]


def against_guesses(results: Results) -> list[Chart]:
    charts = []
    for part, steps in {".steps_1": 1, f".steps_{results.robot.executed}": results.robot.executed, "": 0}.items():
        labels = {f"error{part}": "The policy"} | {f"baseline.{b}{part}": text for b, text in words.GUESSES.items()}
        for policy in results.policies:
            if results.figure("error", policy.name) and policy.horizon and steps < policy.horizon:
                charts.append(_chart(results, policy, f"Over {words.count(steps or policy.horizon, 'step')}", labels))
    return _on_one_axis(charts)


def by_outcome(results: Results) -> list[Chart]:
    charts = [
        _chart(results, policy, title, {f"{measure}.success": "Successful", f"{measure}.failure": "Failed"})
        for measure, title in (("error", "Error"), ("floor", "Noise floor"))
        for policy in results.policies
    ]
    return _on_one_axis([chart for chart in charts if len(chart.lines) == 2])


def _chart(results: Results, policy: PolicyRecord, title: str, labels: dict[str, str]) -> Chart:
    lines = [Line(label, figure) for name, label in labels.items() if (figure := results.figure(name, policy.name))]
    return Chart(lines, Axis.linear(_numbers(lines)), title=title, policy=policy.name)


def _on_one_axis(charts: list[Chart]) -> list[Chart]:
    axis = Axis.linear(number for chart in charts for number in _numbers(chart.lines))
    return [replace(chart, axis=axis) for chart in charts if chart.lines]


def _numbers(lines: list[Line]) -> list[float]:
    return [number for line in lines for number in line.numbers]
