"""The document of `probes rig`: today beside training, for each camera and for the state."""

from pathlib import Path

from probes.analysis.findings import Finding
from probes.gate.rig import UNJUDGED
from probes.record.decision import Reason
from probes.record.rig import RIG_PAGE, RIG_RESULTS, STATE, CameraRecord, NumberRecord, RigOutcome, RigResults
from probes.report import words
from probes.report.as_html import as_html
from probes.report.charts import Axis, Plot, level
from probes.report.document import Badge, Block, Document, Group, Paragraph, Picture, Point, Row, Section, Span, Table
from probes.report.rig_findings import NOT_JUDGED, error_point, evidence_of, points_table, why_not_judged
from probes.support.cache import write_together
from probes.support.text import joined, span

_CHANGED, _TOLERATED, _FITS = "Changed", "Tolerated", "Fits"
_ORDER = ("Error", _CHANGED, _TOLERATED, NOT_JUDGED, _FITS)
_TELL_THEIR_LIMITS = ("rig_follows.commands", "rig_rest.pose")  # cases whose pass says what would not show


def write_rig(results: RigResults, out: Path) -> None:
    """Write the stored results and their page. Any other file in the folder stays as it is."""
    page = as_html(rig_document(results))
    write_together(out, {RIG_PAGE: page.encode(), RIG_RESULTS: results.model_dump_json().encode()})


def rig_document(results: RigResults) -> Document:
    said = {about: _points(results, about) for about in dict.fromkeys(test.about for test in results.tests)}
    every: list[Point] = []
    for points in said.values():
        every += [point for point in points if point not in every]  # two cameras may share a finding
    every.sort(key=lambda point: _ORDER.index(point.label))

    sections = [Section("checks", "", brief=[points_table(every)])]
    if moments := _moments(results):
        sections.append(Section("moments", "When it happens", moments))
    for place, camera in enumerate(results.cameras):
        blocks = [_frames(camera), *_paragraphs(said[camera.name])]
        sections.append(Section(f"camera-{place}", camera.name, blocks))
    if STATE in said:
        sections.append(Section("state", "The state", [*_paragraphs(said[STATE]), *_ranges(results.state)]))

    against = f"against {words.count(len(results.training_episodes), 'episode')} of"
    registration = results.registration
    return Document(
        question="Is today's rig the one that the policy was trained on?",
        name="today's rig",
        subject=[Span(results.today, "strong"), against, Span(results.dataset, "strong")],
        created=results.created,
        headline=_headline(results),
        exit_status=results.exit_status,
        is_cautious=bool(results.findings) or results.decision.reason is Reason.NOT_ALL_JUDGED,
        points=[point for point in every if point.verdict != "pass"],
        warnings=[f"The registration has {registration.status}."] if registration.changed else [],
        sections=sections,
    )


def _headline(results: RigResults) -> str:
    changes = words.count(len(results.findings), "change")
    if results.decision.reason is Reason.TEST_RAISED:
        return "A check raised an error, so today's recording was not judged."
    if results.decision.reason is Reason.TEST_FAILED:
        return f"Today's recording does not fit the training data: {changes}."
    if results.findings:
        return f"Today's recording does not fit the training data: {changes}. The registration lets none block."
    unjudged = [test for test in results.tests if test.verdict in UNJUDGED]
    if unjudged:
        counts = f"{len(unjudged)} of {len(results.tests)} checks could not tell, and none failed"
        return f"Could not judge whether all of today's recording fits the training data: {counts}."
    if results.tolerated:
        return "Today's recording fits the training data, but for what the policy tolerates."
    return "Today's recording fits the training data."


def _points(results: RigResults, about: str) -> list[Point]:
    """All that there is to say of a camera, of the state, or of the whole recording."""
    tests = [test for test in results.tests if test.about == about]
    points = []
    for test in tests:
        if test.verdict == "error":
            points.append(error_point(test))
    for finding in results.findings:
        if _is_about(finding, about):
            points.append(Point("fail", _CHANGED, _what(finding, results), finding.check, is_repeated=True))
    subject = {STATE: "the state", "": "the recording"}.get(about, about)
    for why in why_not_judged(tests, subject, is_explained=bool(points)):
        points.append(Point("unclassified", NOT_JUDGED, why, is_repeated=True))
    for finding in results.tolerated:
        if _is_about(finding, about):
            points.append(Point("pass", _TOLERATED, _what(finding, results)))
    if fits := _what_fits(results, about, tests):
        points.append(Point("pass", _FITS, fits))
    return sorted(points, key=lambda point: _ORDER.index(point.label))


def _is_about(finding: Finding, about: str) -> bool:
    """A finding of no input is about the whole recording. A number of the state may have a camera's name."""
    if STATE in finding.about:
        return about == STATE
    return about in (finding.about or [""])


def _what(finding: Finding, results: RigResults) -> str:
    if not 0 < len(finding.episodes) < len(results.episodes):
        return finding.what
    noun = "episode" if len(finding.episodes) == 1 else "episodes"
    return f"{finding.what} Seen in {noun} {joined(sorted(finding.episodes))} only."


def _what_fits(results: RigResults, about: str, tests: list[RigOutcome]) -> str:
    """A sentence on what was measured and raised no alarm, or nothing."""
    fitting = [test for test in tests if test.verdict == "pass" and not test.findings]
    if about == STATE and len(fitting) == len(tests):
        limits = [words.sentence(test.detail) for test in fitting if test.case in _TELL_THEIR_LIMITS and test.detail]
        return " ".join(["The state follows its commands, and rests and moves where it did in training.", *limits])
    cases = {test.case for test in fitting}
    sizes = []
    for camera in results.cameras:
        for drift in camera.drifts:
            if camera.name == about and f"rig_picture.{drift.name}" in cases and not drift.is_real:
                sizes.append(str(drift))
    return f"{about}: {', '.join(sizes)}." if sizes else ""


def _moments(results: RigResults) -> list[Block]:
    """The evidence of each finding that has a moment."""
    blocks: list[Block] = []
    for finding in results.findings:
        if evidence := evidence_of(finding, results.rate):
            blocks += [Paragraph([Badge("fail", _CHANGED), _what(finding, results)]), *evidence]
    return blocks


def _paragraphs(points: list[Point]) -> list[Block]:
    return [Paragraph([Badge(point.verdict, point.label), point.what]) for point in points]


def _frames(camera: CameraRecord) -> Group:
    today = Group([], caption=[Span("Today:", "strong"), "no picture"])
    if camera.today:
        today = _figure(camera.today.jpeg, camera, "Today", f"the start of episode {camera.today.episode}")
    figures = [
        today,
        _figure(camera.training.jpeg, camera, "Training", f"the start of episode {camera.training.episode}"),
    ]
    if camera.blend:
        figures.append(_figure(camera.blend, camera, "Both", "what has moved shows twice"))
    return Group(figures, style="sides")


def _figure(jpeg: str, camera: CameraRecord, title: str, caption: str) -> Group:
    return Group([Picture(jpeg, f"{camera.name}: {title.lower()}")], caption=[Span(f"{title}:", "strong"), caption])


def _ranges(numbers: list[NumberRecord]) -> list[Block]:
    if not numbers:
        return []
    rows = []
    for number in numbers:
        marks, ends = [level(number.training, "usual")], list(number.training)
        if number.today:
            marks.append(level(number.today, "today"))
            ends += number.today
        plot = Plot(marks, Axis.around(min(ends), max(ends)))
        rows.append(Row([number.name, _range(number.today), _range(number.training), plot]))
    return [Table(["Dimension", "Today (blue)", "Training (grey)", "Both"], rows, style="labelled")]


def _range(ends: tuple[float, float] | None) -> str:
    return span(*ends) if ends else "not finite"
