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
from probes.support.cache import write_together
from probes.support.text import joined

_CHANGED, _TOLERATED, _NOT_JUDGED, _FITS = "Changed", "Tolerated", "Not judged", "Fits"
_ORDER = ("Error", _CHANGED, _TOLERATED, _NOT_JUDGED, _FITS)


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

    sections = [Section("checks", "", brief=[_brief(every)])]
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
            points.append(Point("error", "Error", f"{test.id}: {test.detail}", is_repeated=True))
    for finding in results.findings:
        if _is_about(finding, about):
            points.append(Point("fail", _CHANGED, _what(finding, results), finding.check, is_repeated=True))
    for why in _why_not_judged(tests, is_explained=bool(points)):
        points.append(Point("unclassified", _NOT_JUDGED, why, is_repeated=True))
    for finding in results.tolerated:
        if _is_about(finding, about):
            points.append(Point("pass", _TOLERATED, _what(finding, results)))
    if fits := _what_fits(results, about, tests):
        points.append(Point("pass", _FITS, fits))
    return sorted(points, key=lambda point: _ORDER.index(point.label))


def _is_about(finding: Finding, about: str) -> bool:
    """A number of the state may have a camera's name."""
    return about == STATE if STATE in finding.about else about in finding.about


def _what(finding: Finding, results: RigResults) -> str:
    if not 0 < len(finding.episodes) < len(results.episodes):
        return finding.what
    noun = "episode" if len(finding.episodes) == 1 else "episodes"
    return f"{finding.what} Seen in {noun} {joined(sorted(finding.episodes))} only."


def _why_not_judged(tests: list[RigOutcome], *, is_explained: bool) -> list[str]:
    """Each reason once. Skipped tests are left out where the fault that kept them from running is told."""
    reasons = [words.sentence(test.detail) for test in tests if test.verdict == "unclassified"]
    if not reasons and not is_explained:
        for test in tests:
            if test.verdict == "skipped":
                subject = {STATE: "the state", "": "the recording"}.get(test.about, test.about)
                reasons.append(f"Some checks of {subject} were not made: {test.detail}.")
    return list(dict.fromkeys(reasons))


def _what_fits(results: RigResults, about: str, tests: list[RigOutcome]) -> str:
    """A sentence on what was measured and raised no alarm, or nothing."""
    fitting = [test for test in tests if test.verdict == "pass" and not test.findings]
    if about == STATE and len(fitting) == len(tests):
        return "The state stays within or near what training saw. An offset inside that range would not show."
    cases = {test.case for test in fitting}
    sizes = []
    for camera in results.cameras:
        for drift in camera.drifts:
            if camera.name == about and f"rig_picture.{drift.name}" in cases and not drift.is_real:
                sizes.append(str(drift))
    return f"{about}: {', '.join(sizes)}." if sizes else ""


def _brief(points: list[Point]) -> Table:
    """Every point, however many there are."""
    rows = []
    for point in points:
        rows.append(Row([Badge(point.verdict, point.label), point.what]))
        if point.check:
            rows.append(Row(["", point.check]))
    return Table(["Verdict", "What was seen"], rows, is_obvious=True)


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
        pad = (max(ends) - min(ends)) / 20 or 1
        plot = Plot(marks, Axis(min(ends) - pad, max(ends) + pad))
        rows.append(Row([number.name, _range(number.today), _range(number.training), plot]))
    return [Table(["Dimension", "Today (blue)", "Training (grey)", "Both"], rows, style="labelled")]


def _range(ends: tuple[float, float] | None) -> str:
    return f"{ends[0]:.3g} to {ends[1]:.3g}" if ends else "not finite"
