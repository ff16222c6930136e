"""What the pages of `probes rig` and `probes audit` say of a finding: its episodes, its moment and its evidence."""

from collections.abc import Sequence

import numpy as np

from probes.record.rig import SECONDS, Chart, Defect, Moment, RigOutcome, Shot
from probes.report import words
from probes.report.charts import EVERYWHERE, Axis, Box, Line, Mark, Plot
from probes.report.document import Badge, Block, Group, Legend, Picture, Point, Row, Span, Table
from probes.support.text import joined, some_of

NOT_JUDGED = "Not judged"

_STYLES = ("recorded", "predicted")  # of a chart's first line, and of its second
_ROLES = {"before": "Just before", "at": "At the moment", "sound": "Without it"}
_MOST_UNJUDGED = 3
_MOST_RANGES = 10  # of episodes, in a sentence


def episodes_in_words(episodes: Sequence[str], order: Sequence[str]) -> str:
    """Such as "episodes 3, 7 and 18 to 49". A range takes in every episode of `order` between its ends."""
    chosen = set(episodes)
    if len(order) > 1 and chosen >= set(order):
        return f"all {len(order):,} episodes"
    if len(episodes) == 1:
        return f"episode {episodes[0]}"
    if not all(episode.isdigit() for episode in episodes):
        if len(episodes) > 3:
            return f"{len(episodes):,} episodes, such as {episodes[0]}"
        return f"episodes {some_of(episodes)}"
    runs: list[list[str]] = [[]]
    for episode in order:
        if episode in chosen:
            runs[-1].append(episode)
        elif runs[-1]:
            runs.append([])
    parts = []
    for run in runs:
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    if len(parts) > _MOST_RANGES:
        return f"{len(episodes):,} episodes: {', '.join(parts[:_MOST_RANGES])} and more"
    return f"episodes {joined(parts)}"


def error_point(test: RigOutcome) -> Point:
    """The point for a test that raised an error."""
    return Point("error", "Error", f"{test.id}: {test.detail}", is_repeated=True)


def why_not_judged(tests: Sequence[RigOutcome], subject: str, *, is_explained: bool) -> list[str]:
    """Each reason once. Skipped tests are left out where the fault that kept them from running is told."""
    reasons = [words.sentence(test.detail) for test in tests if test.verdict == "unclassified"]
    if not reasons and not is_explained:
        for test in tests:
            if test.verdict == "skipped":
                reasons.append(f"Some checks of {subject} were not made: {test.detail}.")
    return list(dict.fromkeys(reasons))


def points_table(points: Sequence[Point]) -> Table:
    """For the terminal: every point, but only the first few of what was not judged."""
    unjudged = [point for point in points if point.label == NOT_JUDGED]
    left_out = unjudged[_MOST_UNJUDGED:] if len(unjudged) > _MOST_UNJUDGED + 1 else []
    rows = []
    for point in points:
        if point in left_out:
            continue
        rows.append(Row([Badge(point.verdict, point.label), point.what]))
        if point.check:
            rows.append(Row(["", point.check]))
    if left_out:
        more = f"{len(left_out)} more checks could not tell. The page lists them."
        rows.append(Row([Badge("unclassified", NOT_JUDGED), more]))
    return Table(["Verdict", "What was seen"], rows, is_obvious=True)


def evidence_of(finding: Defect, rate: float) -> list[Block]:
    """The frames and the chart of its first moment, as far as it has them."""
    blocks: list[Block] = []
    if finding.shots:
        blocks.append(Group([_figure(shot, rate) for shot in finding.shots], style="sides"))
    if finding.chart and finding.chart.xs:
        blocks.append(_chart(finding.chart, finding.moments[0] if finding.moments else None, rate))
    return blocks


def _figure(shot: Shot, rate: float) -> Group:
    where = f"{shot.camera} in episode {shot.episode}, at {shot.step / rate:.1f} s"
    return Group([Picture(shot.jpeg, where)], caption=[Span(f"{_ROLES[shot.role]}:", "strong"), where])


def _chart(chart: Chart, moment: Moment | None, rate: float) -> Group:
    lines = {label: np.array(values, float) for label, values in chart.lines.items()}
    values = np.concatenate(list(lines.values()))
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    marks: list[Mark] = []
    title = chart.across
    if moment and chart.across == SECONDS:
        title = f"seconds of episode {moment.episode}"
        marks.append(Box((moment.start / rate, moment.stop / rate), EVERYWHERE, "moment"))
    meanings = list(zip(_STYLES, lines, strict=False))
    for style, label in meanings:
        marks.append(Line(chart.xs, lines[label], style))
    across = Axis(chart.xs[0], max(chart.xs[-1], chart.xs[0] + 1 / rate), title=title)
    plot = Plot(marks, across, Axis.around(low, high), "wide", "xy", "y", f"{joined(list(lines))}, by {title}")
    return Group([Legend(meanings), plot])
