"""The document of `probes rig ROLLOUTS --policy`: the rig's, after what the replay and each rollout's course show."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from probes.checks.rollouts.course import label_of
from probes.gate.rig import UNJUDGED, decide_rig
from probes.record import VerdictName
from probes.record.rig import RIG_PAGE, RIG_RESULTS, RigOutcome
from probes.record.rollouts import (
    COMPARED,
    COURSE,
    REPLAY,
    DepartureRecord,
    Ratio,
    RolloutRecord,
    RolloutsResults,
    Trace,
)
from probes.report import words
from probes.report.as_html import as_html
from probes.report.charts import EVERYWHERE, Axis, Line, Mark, Plot, level, upright
from probes.report.document import (
    Badge,
    Block,
    Document,
    Fold,
    Group,
    Legend,
    Paragraph,
    Picture,
    Point,
    Row,
    Section,
    Span,
    Table,
    Text,
)
from probes.report.rig import rig_document
from probes.report.rig_findings import NOT_JUDGED, error_point, points_table
from probes.support.cache import write_together

_LISTED = 3  # rollouts that left, in the terminal
_OPEN = 3  # and on the page
_TRACED = 3  # replays
_FLOOR = "A floor is how far its plan changes in half a second."


def write_rollouts(results: RolloutsResults, out: Path) -> None:
    """Write the stored results and their page. Any other file in the folder stays as it is."""
    page = as_html(rollouts_document(results))
    write_together(out, {RIG_PAGE: page.encode(), RIG_RESULTS: results.model_dump_json().encode()})


def rollouts_document(results: RolloutsResults) -> Document:
    own = [test for test in results.tests if test.case in (COMPARED, REPLAY, COURSE)]
    others = [test for test in results.tests if test not in own]
    rig = rig_document(results.model_copy(update={"tests": others, "decision": decide_rig(others)}))
    points = [*_replay_points(results, own), *_course_points(own), *_unjudged(own)]
    wrong = [point for point in points if point.verdict != "pass"]
    sections = [Section("checks", "", brief=[points_table([*points, *rig.points])])]
    if results.rollouts.ratio:
        sections.append(Section("replay", "Did the robot run this checkpoint?", _replay_blocks(results)))
    if results.rollouts.demonstrations:
        sections.append(Section("course", "Where each rollout left the demonstrations", _course_blocks(results, own)))
    policy, dataset = Span(results.rollouts.policy, "policy"), Span(results.dataset, "strong")
    return replace(
        rig,
        question="What did the policy meet on the robot?",
        name="rollouts",
        subject=[Span(results.today, "strong"), "as rollouts of", policy, "against", dataset],
        headline=[_replay_headline(own), _course_headline(results), _rig_headline(rig, others)],
        exit_status=results.exit_status,
        is_cautious=rig.is_cautious or any(test.verdict != "pass" for test in own),
        points=[*wrong, *rig.points],
        sections=[*sections, *(section for section in rig.sections if section.name != "checks")],
    )


def _replay_test(tests: list[RigOutcome]) -> RigOutcome:
    return next(test for test in tests if test.case == REPLAY)


def _replay_headline(tests: list[RigOutcome]) -> str:
    verdict = _replay_test(tests).verdict
    if verdict == "fail" and not _replay_test(tests).precondition:
        return "The robot did not run this checkpoint as it is."
    if verdict != "pass":
        return "Could not judge whether the robot ran this checkpoint."
    if any(test.case == COMPARED and test.verdict != "pass" for test in tests):
        return "Could not judge all of the rollouts. In the rest, the robot ran this checkpoint."
    return "The robot ran this checkpoint."


def _course_headline(results: RolloutsResults) -> str:
    followed = [rollout for rollout in results.rollouts.episodes if len(rollout.steps) > 1]
    left = sum(rollout.departure is not None for rollout in followed)
    if not followed:
        return "Could not judge where the rollouts left the demonstrations."
    return f"{left} of {words.count(len(followed), 'rollout')} left the demonstrations."


def _rig_headline(rig: Document, tests: list[RigOutcome]) -> str:
    if any(test.verdict == "error" for test in tests):
        return "A check of the rig raised an error."
    if changes := sum(point.verdict == "fail" for point in rig.points):
        return f"The rig differs from training's: {words.count(changes, 'change')}."
    if any(test.verdict in UNJUDGED for test in tests):
        return "Not all of the rig could be judged."
    return "The rig fits the training data."


def _point(verdict: VerdictName, label: str, what: str, check: str = "") -> Point:
    return Point(verdict, label, what, check, is_repeated=True)


def _replay_points(results: RolloutsResults, tests: list[RigOutcome]) -> list[Point]:
    test, ratio = _replay_test(tests), results.rollouts.ratio
    if test.verdict == "pass" and ratio:
        schedules = [each.replay.schedule for each in results.rollouts.episodes if each.replay]
        usual = max(schedules, key=schedules.count)
        what = f"The recorded actions are {_floors(ratio)} from its own, with {usual}. {_FLOOR}"
        return [_point("pass", "Replayed", what)]
    return [_point("fail", "Differs", finding.what, finding.check) for finding in test.findings]


def _course_points(tests: list[RigOutcome]) -> list[Point]:
    findings = [finding for test in tests if test.case == COURSE for finding in test.findings]
    points = [_point("unclassified", "Left", finding.what) for finding in findings[:_LISTED]]
    if more := len(findings) - len(points):
        points.append(_point("unclassified", "Left", f"So did {words.count(more, 'other rollout')}."))
    if points and _replay_test(tests).verdict != "fail":  # or else that is the thing to mend
        points[-1] = replace(points[-1], check=findings[0].check)
    if near := sum(test.case == COURSE and test.verdict == "pass" for test in tests):
        what = f"{words.count(near, 'rollout')} stayed near the demonstrations, which does not tell success."
        points.append(_point("pass", "Stayed", what))
    return points


def _unjudged(tests: list[RigOutcome]) -> list[Point]:
    """Each reason once. A skipped test is left out where another test has said why."""
    is_explained = any(test.case == COMPARED and test.verdict == "unclassified" for test in tests)
    points = []
    for test in tests:
        if test.verdict == "error":
            points.append(error_point(test))
        elif test.precondition:
            points.append(_point("fail", "Broken", words.sentence(test.detail)))
        elif test.verdict == "unclassified":
            points.append(_point("unclassified", NOT_JUDGED, words.sentence(test.detail)))
        elif test.verdict == "skipped" and not is_explained:
            points.append(_point("unclassified", NOT_JUDGED, f"{test.claim} That was not checked: {test.detail}."))
    return list(dict.fromkeys(points))


def _floors(ratio: Ratio) -> str:
    if ratio.low is None or ratio.high is None:
        return f"{ratio.value:.2f} floors"
    return f"{ratio.value:.2f} floors [{ratio.low:.2f}, {ratio.high:.2f}]"


def _replay_blocks(results: RolloutsResults) -> list[Block]:
    replays = {each.id: each.replay for each in results.rollouts.episodes if each.replay}
    rows = []
    for episode, replay in replays.items():
        rows.append(Row([episode, _floors(replay.ratio), replay.schedule]))
    blocks: list[Block] = [
        Paragraph(
            "The checkpoint was shown the recorded inputs, and its actions were compared with the recorded ones. "
            f"{_FLOOR} The one that ran is usually within a quarter of that.",
            "quiet",
        ),
        Table(["Rollout", "Distance", "Fits best with"], rows),
    ]
    if left := len(results.rollouts.episodes) - len(replays):
        blocks.append(Paragraph(f"{words.count(left, 'later rollout')} went unreplayed, as these already differ."))
    panels = []
    for episode in sorted(replays, key=lambda each: -replays[each].ratio.value)[:_TRACED]:
        trace = replays[episode].trace
        panels.append(Group([_trace(trace, results.rate)], caption=f"Rollout {episode}: {trace.dimension}"))
    legend = Legend([("recorded", "recorded"), ("predicted", "replayed, in the dimension that differs most")])
    return [*blocks, legend, Group(panels, style="panels")]


def _trace(trace: Trace, rate: float) -> Plot:
    gaps = np.flatnonzero(np.diff(trace.steps) > 1) + 1
    times = np.insert(np.array(trace.steps) / rate, gaps, np.nan)
    marks = []
    for values, style in ((trace.recorded, "recorded"), (trace.replayed, "predicted")):
        marks.append(Line(times, np.insert(np.array(values), gaps, np.nan), style))
    low, high = min(*trace.recorded, *trace.replayed), max(*trace.recorded, *trace.replayed)
    across = Axis(trace.steps[0] / rate, (trace.steps[-1] + 1) / rate, unit="s")
    description = f"{trace.dimension}, as recorded and as replayed"
    return Plot(marks, across, Axis.around(low, high), "wide", "xy", "y", description)


def _course_blocks(results: RolloutsResults, tests: list[RigOutcome]) -> list[Block]:
    said = {finding.episodes[0]: finding.what for test in tests if test.case == COURSE for finding in test.findings}
    blocks: list[Block] = [
        Paragraph(
            f"Each rollout is held against {results.rollouts.demonstrations} demonstrations. "
            "One that leaves them may still succeed, and one that stays near may fail.",
            "quiet",
        )
    ]
    opened = list(said)[:_OPEN]
    for rollout in results.rollouts.episodes:
        if rollout.departure:
            summary: Text = [Badge("unclassified", "Left"), said[rollout.id]]
            evidence = _departure_blocks(rollout, rollout.departure, results.rate)
            blocks.append(Fold(summary, evidence, is_open=rollout.id in opened))
        elif len(rollout.steps) > 1:
            summary = [Badge("pass", "Stayed"), f"Rollout {rollout.id} stays near the demonstrations."]
            blocks.append(Fold(summary, [Group([_course(rollout, results.rate)], style="panels")]))
    return blocks


def _departure_blocks(rollout: RolloutRecord, departure: DepartureRecord, rate: float) -> list[Block]:
    now = f"rollout {rollout.id} at {departure.step / rate:.1f} s"
    then = f"demonstration {departure.training_episode} at {departure.training_step / rate:.1f} s"
    pairs = []
    for frames in departure.frames:
        both = [
            Picture(frames.rollout, f"{frames.camera}: {now}"),
            Picture(frames.training, f"{frames.camera}: {then}"),
        ]
        name = Span(frames.camera, "unclassified" if frames.camera in departure.outside else "strong")
        pairs.append(Group([Group(both, style="frames")], caption=name))
    blocks: list[Block] = []
    if pairs:
        blocks += [
            Paragraph(f"In each pair, {now}, and then the likest: {then}.", "quiet"),
            Group(pairs, style="panels"),
        ]
    else:
        blocks.append(Paragraph(f"Its likest moment in training is {then}.", "quiet"))
    panels = [_course(rollout, rate)]
    if departure.swapped_at is not None:
        rows = []
        for swap in departure.swaps:
            cells = [label_of(swap.input), f"{swap.effect:.2f} floors", f"{max(swap.share, 0):.0%}"]
            rows.append(Row(cells, "faulty" if swap.input == departure.carrier else ""))
        table = Table(["Swapped", "Moves it", "Of the way back"], rows)
        caption = f"The policy at {departure.swapped_at / rate:.1f} s, with one input from the likest training frame"
        panels.append(Group([table], caption=caption))
    return [*blocks, Group(panels, style="panels")]


def _course(rollout: RolloutRecord, rate: float) -> Group:
    times = np.array(rollout.steps) / rate
    marks: list[Mark] = [level(EVERYWHERE, "threshold", 1), Line(times, rollout.outside, "recorded")]
    if rollout.departure:
        marks.append(upright(rollout.departure.step / rate, "predicted"))
    across, up = Axis(times[0], times[-1], unit="s"), Axis(0, 1.1 * max(1, *rollout.outside))
    plot = Plot(marks, across, up, "wide", "xy", "", f"How far rollout {rollout.id} is from the demonstrations")
    return Group([plot], caption="How far out it is, where 1 is the alarm")
