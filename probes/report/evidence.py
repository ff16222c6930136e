"""The folded sections of a run: every ratio and error, by phase, by lab and state by state."""

import math
from dataclasses import dataclass

import numpy as np

from probes.data.states import BETWEEN, PHASES
from probes.record import Figure, Outcome, PolicyRecord, Results
from probes.report import outcomes, words
from probes.report.charts import EVERYWHERE, MIDDLE, Axis, Cloud, Line, Mark, Plot, Range, upright
from probes.report.document import Badge, Block, Group, Paragraph, Piece, Section, Span, Text, Track, Tracks
from probes.report.parts import column, extent, figure_marks
from probes.support.text import number

_MOST_LABS = 16
_GOLDEN = 0.618034  # its multiples fill a strip's height evenly, and alike in every run
_HOLLOW = "A hollow point rests on too few episodes to trust its interval."


def sections(results: Results) -> list[Section | None]:
    return [
        _ratios(results),
        _effects(results),
        _by_phase(results),
        _by_lab(results),
        _against_guesses(results),
        _error_against_floor(results),
        _by_outcome(results),
    ]


def _section(name: str, title: str, how_to_read: str, chart: Block) -> Section:
    return Section(name, title, [Paragraph(how_to_read, "quiet"), chart], is_detail=True)


def _ratios(results: Results) -> Section | None:
    """A line for each ratio, each policy and each rule that rests on it."""
    tracks, numbers = [], [1.0]
    for name, label in _ratio_labels(results).items():
        ruled = [test for test in outcomes.listed(results) if test.figures[:1] == [name]]
        for case in outcomes.by_case(ruled) or [[]]:
            passing, rule = _threshold(case[0]) if case else (None, "")
            tests = {test.policy: test for test in case}
            for policy in results.policies:
                if (figure := results.figure(name, policy.name)) is None:
                    continue
                value: list[Piece] = [words.whose(results, policy.name), Span(str(figure), "number")]
                if test := tests.get(policy.name):
                    value.insert(1, Badge(test.verdict))
                    value.append(Span(outcomes.other_clause(results, test), "note"))
                marks = figure_marks(figure, reference=1, passing=passing)
                tracks.append(Track([label, Span(rule, "note")], marks, value))
                numbers += extent(figure, passing)
    if not tracks:
        return None
    how_to_read = (
        "The solid line at 1 is the floor: to its right, a change moves the actions more than the policy differs "
        "from itself. Shading is where a rule wants the interval, up to its dashed threshold. The scale is "
        f"logarithmic, and an arrow is a value off it. {_HOLLOW}"
    )
    return _section("ratios", "Every ratio, beside its rule", how_to_read, Tracks(Axis.logarithmic(numbers), tracks))


def _ratio_labels(results: Results) -> dict[str, str]:
    """By the figure's name. The early and the late ratio are shown where a test rests on either."""
    tested = set()
    for test in results.tests:
        tested.update(test.figures)
    labels = {}
    for name, label in words.measured_conditions(results).items():
        labels[f"{name}.ratio"] = label
        by_phase = {f"{name}.ratio.{phase}": f"{label}, {phase}" for phase in ("early", "late")}
        if tested & by_phase.keys():
            labels |= by_phase
    return labels | {"error.ratio": "The error against the recording"}


def _threshold(test: Outcome) -> tuple[Range | None, str]:
    """Where the test wants its interval, and its title with that in words."""
    match test.thresholds:
        case {"band": [low, high]}:
            return (low, high), f"{test.title} ({low:g} to {high:g})"
        case {"pass_below": high}:
            return (-math.inf, high), f"{test.title} (below {high:g})"
        case {"pass_above": low}:
            return (low, math.inf), f"{test.title} (above {low:g})"
    return None, test.title


def _studied(results: Results, policy: PolicyRecord, measure: str) -> np.ndarray:
    """A measure's value in each state, with NaN in those that only the gate reads."""
    states, values = results.data.states if results.data else [], column(policy, measure)
    if len(values) != len(states):
        return np.full(len(states), np.nan)
    return np.where([state.phase == BETWEEN for state in states], np.nan, values)


def _effects(results: Results) -> Section | None:
    """A strip of dots for the floor and for each condition."""
    floors, effects = [], []
    for policy in results.policies:
        floors += _strip(results, policy, "floor", "No change: the floor", None)
    for name, label in words.measured_conditions(results).items():
        for policy in results.policies:
            above_floor = results.figure(f"{name}.above_floor", policy.name)
            effects += _strip(results, policy, f"{name}.effect", label, above_floor)
    if not effects:
        return None
    strips = floors + effects
    axis = Axis.logarithmic(np.concatenate([values for values, _ in strips]).tolist())
    how_to_read = (
        "A few large effects can hide behind a median (the bar). Each dot is how far one state's actions moved: the "
        "root mean square over the chunk, in halves of each dimension's range. The scale is logarithmic, and the "
        "smallest effects, zero included, lie on its left end."
    )
    chart = Tracks(axis, [track for _, track in strips], "tall")
    return _section("effects", "How far each change moved each state", how_to_read, chart)


def _strip(
    results: Results, policy: PolicyRecord, measure: str, label: str, above_floor: Figure | None
) -> list[tuple[np.ndarray, Track]]:
    """The values and their strip; empty if there are none."""
    values = _studied(results, policy, measure)
    values = values[~np.isnan(values)]
    if not len(values):
        return []
    heights = MIDDLE + 0.7 * (np.arange(len(values)) * _GOLDEN % 1 - 0.5)
    median, note = float(np.median(values)), words.count(len(values), "state")
    if above_floor and above_floor.value is not None:
        note = f"{above_floor.value:.1%} of {note} above their floor"
    value: Text = [words.whose(results, policy.name), f"median {number(median)}", Span(note, "note")]
    return [(values, Track(label, [Cloud(values, heights), upright(median, "benchmark")], value))]


def _error_against_floor(results: Results) -> Section | None:
    states = results.data.states if results.data else []
    failed = np.array([state.success is False for state in states], bool)
    clouds: dict[str, list[Mark]] = {}
    numbers = []
    for policy in results.policies:
        floors, errors = _studied(results, policy, "floor"), _studied(results, policy, "error")
        known = ~np.isnan(floors + errors)
        if (floors[known] > 0).any():
            dots, crosses = known & ~failed, known & failed
            clouds[policy.name] = [
                Cloud(floors[dots], errors[dots]),
                Cloud(floors[crosses], errors[crosses], "crosses"),
            ]
            numbers += [*floors[known], *errors[known]]
    if not clouds:
        return None

    # Both axes are alike, so that the diagonal is where the two are equal.
    across, up = Axis.logarithmic(numbers, title="floor"), Axis.logarithmic(numbers, title="error")
    panels = []
    for name, marks in clouds.items():
        caption: list[Piece] = [words.whose(results, name)]
        if correlation := results.figure("error.spearman_with_floor", name):
            caption.append(Span(f"Spearman's correlation {correlation}", "strong"))
        diagonal = Line(EVERYWHERE, EVERYWHERE, "reference")
        plot = Plot([diagonal, *marks], across, up, "square", "xy", "xy", "Each state's error against its floor")
        panels.append(Group([plot], caption))
    how_to_read = "A mark for each state. On the diagonal, the policy is as near to the recording as it is to itself."
    if failed.any():
        how_to_read += " A cross is from a failed episode."
    return _section("error", "Error against the floor", how_to_read, Group(panels, style="pairs"))


@dataclass(frozen=True)
class _Panel:
    """A small chart of some of one policy's figures."""

    title: str
    policy: str
    figures: dict[str, Figure]  # by label


def _panel(results: Results, policy: PolicyRecord, title: str, labels: dict[str, str]) -> _Panel:
    """With those of the named figures that were measured."""
    figures = {}
    for name, label in labels.items():
        if figure := results.figure(name, policy.name):
            figures[label] = figure
    return _Panel(title, policy.name, figures)


def _side_by_side(results: Results, panels: list[_Panel], *, are_ratios: bool) -> Group | None:
    """The panels that have figures, on one axis."""
    panels = [panel for panel in panels if panel.figures]
    if not panels:
        return None
    numbers = []
    for panel in panels:
        for figure in panel.figures.values():
            numbers += extent(figure)
    axis = Axis.logarithmic([1, *numbers]) if are_ratios else Axis.linear(numbers)

    charts = []
    for panel in panels:
        tracks = []
        for label, figure in panel.figures.items():
            value = "none" if figure.value is None else number(figure.value)
            tooltip = f"{figure}, from {words.count(figure.episodes, 'episode')}"
            marks = figure_marks(figure, reference=1 if are_ratios else None)
            tracks.append(Track(label, marks, Span(value, "number", tooltip)))
        caption: Text = [Span(panel.title, "strong"), words.whose(results, panel.policy)]
        charts.append(Group([Tracks(axis, tracks, "small")], caption))
    return Group(charts, style="panels" if len(results.policies) % 2 else "pairs")


def _ratios_by_group(results: Results, groups: dict[str, str]) -> Group | None:
    panels = []
    for name, title in words.measured_conditions(results).items():
        labels = {f"{name}.ratio.{group}": label for group, label in groups.items()}
        panels += [_panel(results, policy, title, labels) for policy in results.policies]
    return _side_by_side(results, panels, are_ratios=True)


def _by_phase(results: Results) -> Section | None:
    chart = _ratios_by_group(results, {phase: phase for phase in PHASES.values()})
    if chart is None:
        return None
    how_to_read = "With 95% intervals; the solid line is the floor."
    return _section("phases", "Ratios early, midway and late in an episode", how_to_read, chart)


def _by_lab(results: Results) -> Section | None:
    labs = list(results.data.labs)[:_MOST_LABS] if results.data else []
    chart = _ratios_by_group(results, {f"lab.{lab}": lab for lab in labs})
    if len(labs) < 2 or chart is None:
        return None
    return _section("labs", "Ratios by lab", f"The largest labs, in order of size. {_HOLLOW}", chart)


def _against_guesses(results: Results) -> Section | None:
    """Over the first step, over those that the robot runs, and over all."""
    executed = results.robot.executed
    panels = []
    for part, steps in {".steps_1": 1, f".steps_{executed}": executed, "": 0}.items():
        labels = {f"error{part}": "The policy"}
        labels |= {f"baseline.{guess}{part}": label for guess, label in words.GUESSES.items()}
        for policy in results.policies:
            if results.figure("error", policy.name) and policy.horizon and steps < policy.horizon:
                panels.append(_panel(results, policy, f"Over {words.count(steps or policy.horizon, 'step')}", labels))
    chart = _side_by_side(results, panels, are_ratios=False)
    if chart is None:
        return None
    how_to_read = "The median distance to the recorded actions, with its 95% interval. Lower is better."
    if results.robot.executed_known:
        how_to_read += f" The robot runs {words.count(executed, 'step')} of a chunk."
    return _section("guesses", "Error against guesses that need no model", how_to_read, chart)


def _by_outcome(results: Results) -> Section | None:
    panels = []
    for measure, title in (("error", "Error"), ("floor", "Floor")):
        labels = {f"{measure}.success": "Successful", f"{measure}.failure": "Failed"}
        panels += [_panel(results, policy, title, labels) for policy in results.policies]
    chart = _side_by_side(results, [panel for panel in panels if len(panel.figures) == 2], are_ratios=False)
    if chart is None:
        return None
    how_to_read = "Medians with 95% intervals. Success is the recording's, not the policy's."
    return _section("outcomes", "Successful against failed episodes", how_to_read, chart)
