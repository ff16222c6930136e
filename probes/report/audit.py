"""The document of `probes audit`: the defects, their evidence, and the episodes to leave out."""

from pathlib import Path

from probes.gate.rig import UNJUDGED
from probes.record.audit import AUDIT_PAGE, AUDIT_RESULTS, AuditResults
from probes.record.decision import Reason
from probes.record.rig import STATE, Defect
from probes.report import words
from probes.report.as_html import as_html
from probes.report.document import (
    Badge,
    Block,
    Brief,
    Code,
    Document,
    Fold,
    Paragraph,
    Point,
    Row,
    Section,
    Span,
    Table,
)
from probes.report.rig_findings import (
    NOT_JUDGED,
    episodes_in_words,
    error_point,
    evidence_of,
    points_table,
    why_not_judged,
)
from probes.support.cache import write_together

_MOST_MOMENTS = 200  # of one finding, on the page
_MOST_KEPT = 100  # episodes that the terminal lists for an older LeRobot


def write_audit(results: AuditResults, out: Path) -> None:
    """Write the stored results and their page. Any other file in the folder stays as it is."""
    page = as_html(audit_document(results))
    write_together(out, {AUDIT_PAGE: page.encode(), AUDIT_RESULTS: results.model_dump_json().encode()})


def audit_document(results: AuditResults) -> Document:
    points = _points(results)
    sections = [Section("checks", "", brief=[points_table(points)] if points else [])]
    if results.leave_out:
        sections.append(_leaving_out(results))
    for place, finding in enumerate(results.findings):
        subject = ", ".join(name for name in finding.about if name != STATE)
        title = words.capitalised(finding.cause) + (f": {subject}" if subject else "")
        sections.append(Section(f"finding-{place}", title, _evidence(finding, results)))
    sections.append(Section("tests", "Every check", [_tests(results)], is_detail=True))

    read = words.count(len(results.episodes), "episode")
    registration = results.registration
    return Document(
        question="Are these demonstrations fit to train on?",
        name="audit",
        subject=[f"{read} of", Span(results.dataset, "strong")],
        created=results.created,
        headline=_headline(results),
        exit_status=results.exit_status,
        is_cautious=bool(results.findings) or results.decision.reason is Reason.NOT_ALL_JUDGED,
        points=points,
        warnings=[f"The registration has {registration.status}."] if registration.changed else [],
        sections=sections,
    )


def _headline(results: AuditResults) -> str:
    if results.decision.reason is Reason.TEST_RAISED:
        return "A check raised an error, so the dataset was not judged."
    if results.findings:
        affected = {episode for finding in results.findings for episode in finding.episodes}
        defects = words.count(len(results.findings), "defect")
        found = f"Found {defects}, in {len(affected):,} of {len(results.episodes):,} episodes."
        return found if results.decision.reason is Reason.TEST_FAILED else f"{found} The registration lets none block."
    if unjudged := [test for test in results.tests if test.verdict in UNJUDGED]:
        counts = f"{len(unjudged)} of {len(results.tests)} checks could not tell, and none failed"
        return f"Could not judge whether all of the dataset is sound: {counts}."
    return f"No defect was found in the {words.count(len(results.episodes), 'episode')}."


def _points(results: AuditResults) -> list[Point]:
    points = []
    for test in results.tests:
        if test.verdict == "error":
            points.append(error_point(test))
    for finding in results.findings:
        points.append(Point("fail", "Defect", _what(finding, results), _advice(finding, results), is_repeated=True))
    for about in dict.fromkeys(test.about for test in results.tests):
        tests = [test for test in results.tests if test.about == about]
        subject = {STATE: "the state", "": "the dataset"}.get(about, about)
        for why in why_not_judged(tests, subject, is_explained=bool(results.findings)):
            points.append(Point("unclassified", NOT_JUDGED, why, is_repeated=True))
    for finding in results.tolerated:
        points.append(Point("pass", "Noted", _what(finding, results), is_repeated=True))
    return points


def _what(finding: Defect, results: AuditResults) -> str:
    """The episodes, and then the sentence. Its figures are those of one episode, which is named if they differ."""
    where = words.capitalised(episodes_in_words(finding.episodes, results.episodes))
    if len({moment.what for moment in finding.moments}) > 1:
        return f"{where}. In {finding.moments[0].episode}: {finding.what}"
    return f"{where}: {finding.what}"


def _advice(finding: Defect, results: AuditResults) -> str:
    if finding.leave_out and finding.leave_out != finding.episodes:
        fewer = episodes_in_words(finding.leave_out, results.episodes)
        return f"{finding.check} The list below leaves out the smaller side: {fewer}."
    blocks = any(test.blocks and test.case in finding.explains for test in results.tests)
    if blocks and not finding.leave_out:
        return f"{finding.check} Leaving episodes out does not mend this."
    return finding.check


def _leaving_out(results: AuditResults) -> Section:
    """LeRobot reads each list as JSON. The quotes keep a shell from taking the brackets for a pattern."""
    count = words.count(len(results.leave_out), "episode")
    if results.exclude_episodes is None:
        shown: list[Brief] = [Paragraph(f"Leave out {count}:"), Code(results.leave_out)]
        return Section("leave-out", "Episodes to leave out", shown, brief=shown)
    shown = [
        Paragraph(f"To leave out {count}, give lerobot-train:"),
        _option("exclude_episodes", results.exclude_episodes),
    ]
    older: list[Brief] = []
    if results.keep_episodes:
        older = [Paragraph("Or, where LeRobot lacks that option:"), _option("episodes", results.keep_episodes)]
    brief = shown + older if len(results.keep_episodes or ()) <= _MOST_KEPT else shown
    return Section("leave-out", "Episodes to leave out", shown + older, brief=brief)


def _option(name: str, indices: list[int]) -> Code:
    return Code([f"--dataset.{name}='[{','.join(map(str, indices))}]'"])


def _evidence(finding: Defect, results: AuditResults) -> list[Block]:
    blocks: list[Block] = [Paragraph(_what(finding, results)), *evidence_of(finding, results.rate)]
    if len({moment.what for moment in finding.moments}) > 1:
        rows = [Row([moment.episode, moment.what]) for moment in finding.moments[:_MOST_MOMENTS]]
        summary = "Each episode" if len(rows) == len(finding.moments) else f"The first {len(rows)} episodes"
        blocks.append(Fold(summary, [Table(["Episode", "What was seen"], rows, style="labelled")]))
    return blocks


def _tests(results: AuditResults) -> Table:
    rows = []
    for test in results.tests:
        claim = f"{test.about}: {test.claim}" if test.about not in ("", STATE) else test.claim
        detail = Span(test.detail, "note") if test.verdict == "pass" and not test.findings else ""
        rows.append(Row([Badge(test.verdict), [claim, detail, Span(f"{test.case}: {test.rule}", "note")]]))
    return Table(["Verdict", "Claim"], rows, style="labelled")
