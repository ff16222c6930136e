"""The section on how abruptly a policy moves, and on how many steps of each chunk to run."""

from probes.record import PolicyRecord, Results
from probes.record.schema import BySteps, Motion
from probes.report import gate, words
from probes.report.charts import Axis, Dot, Line, Mark, Plot, bar, upright
from probes.report.document import Block, Group, Heading, Items, Legend, Paragraph, Row, Section, Span, Table, Text
from probes.support.text import number

_TITLES = {
    "lurch": "Lurch at a chunk's start",
    "jump": "Jump between chunks",
    "largest_step": "Largest step in a chunk",
}


def section(results: Results) -> Section | None:
    blocks: list[Block] = []
    worst: list[Text] = []
    for policy in results.policies:
        if len(results.policies) > 1 and (policy.motion or policy.by_steps):
            blocks.append(Heading(policy.name))
        if policy.motion:
            blocks.append(_table(results, policy))
            worst += _most_abrupt(results, policy)
        if len(policy.by_steps) > 1:
            blocks += _by_steps(policy)
    if not blocks:
        return None
    how_to_read = (
        "The lurch is how far a chunk's first action is from the arm's pose (for a velocity, from the last action). "
        "The jump is how far the next chunk begins from the last step that was run. Each cell has the mean over the "
        "states and the largest, in the dataset's units, and under them the same for the recorded demonstrations. A "
        "bar is the policy's mean, and the black mark is the demonstrations'."
    )
    blocks.insert(0, Paragraph(how_to_read, "quiet"))
    brief = [Items("Motion, in the dimension where it is most abrupt", worst)]
    return Section("motion", "How smoothly it moves", blocks, for_markdown=brief)


def _table(results: Results, policy: PolicyRecord) -> Table:
    """A row for each dimension, on a scale of its own, and a column for each measure."""
    measures = [measure for measure in _TITLES if any(motion.measure == measure for motion in policy.motion)]
    by_dimension: dict[str, dict[str, Motion]] = {}
    for motion in policy.motion:
        by_dimension.setdefault(motion.dimension, {})[motion.measure] = motion

    rows = []
    for dimension, motions in by_dimension.items():
        longest = max(max(motion.mean, motion.recorded_mean) for motion in motions.values())
        axis = Axis(0, 1.05 * longest or 1)
        rows.append(Row([dimension, *(_cell(motions.get(measure), axis) for measure in measures)]))
    changes = [gate.since_the_baseline(results, policy.name, measure) or "" for measure in measures]
    if any(changes):
        rows.append(Row(["Since the baseline", *changes], "total"))
    return Table(["Dimension", *(_TITLES[measure] for measure in measures)], rows, "motion")


def _cell(motion: Motion | None, axis: Axis) -> Text:
    if motion is None:
        return ""
    return [
        Span(number(motion.mean), "strong"),
        Span(f"up to {number(motion.largest)}", "quiet"),
        Span(f"recorded {number(motion.recorded_mean)}, up to {number(motion.recorded_largest)}", "note"),
        Plot([bar(motion.mean), upright(motion.recorded_mean, "benchmark")], axis),
    ]


def _most_abrupt(results: Results, policy: PolicyRecord) -> list[Text]:
    """For each measure, the dimension that is the most scales beyond the demonstrations."""
    scales = {
        dimension.name: scale for dimension, scale in zip(results.robot.dimensions, results.robot.scales, strict=True)
    }
    lines: list[Text] = []
    for measure, title in _TITLES.items():
        motions = [motion for motion in policy.motion if motion.measure == measure]
        if motions:
            worst = max(motions, key=lambda motion: (motion.mean - motion.recorded_mean) / scales[motion.dimension])
            lines.append(
                f"{title}{words.for_whom(results, policy.name)}: {number(worst.mean)} in {worst.dimension} "
                f"(demonstrations {number(worst.recorded_mean)})"
            )
    return lines


def _by_steps(policy: PolicyRecord) -> list[Block]:
    how_to_read = (
        "What the robot would meet if it ran more or fewer steps of each chunk. The jump is that of the worst joint, "
        "and 1 is half of a dimension's range."
    )
    legend = [("run", "the policy"), ("run run2", "the demonstrations")]
    now: list[Mark] = []
    if policy.run_steps:
        legend.append(("threshold", f"the {words.count(policy.run_steps, 'step')} that the gate covers"))
        now.append(upright(policy.run_steps, "threshold"))

    points = sorted(policy.by_steps, key=lambda point: point.steps)
    errors = _curve(points, "Error", [point.error for point in points], None, now)
    jumps = [point.jump for point in points]
    jump = _curve(points, _TITLES["jump"], jumps, [point.recorded_jump for point in points], now)
    charts = Group([errors, jump], style="pairs")
    return [Heading("How many steps to run"), Paragraph(how_to_read, "quiet"), Legend(legend), charts]


def _curve(
    points: list[BySteps], title: str, values: list[float], recorded: list[float] | None, now: list[Mark]
) -> Group:
    steps = [point.steps for point in points]
    marks: list[Mark] = [*now, Line(steps, values, "run")]
    if recorded:
        marks.append(Line(steps, recorded, "run run2"))
    for count, value in zip(steps, values, strict=True):
        marks.append(Dot(count, value, tooltip=f"{number(value)} with {words.count(count, 'step')}"))
    across, up = Axis.linear(steps, title="steps that are run"), Axis.linear([*values, *(recorded or [])])
    plot = Plot(marks, across, up, "wide", "xy", "y", f"{title}, against the steps that are run")
    return Group([plot], Span(title, "strong"))
