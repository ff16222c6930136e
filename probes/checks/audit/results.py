"""Which episodes to leave out, by an audit's findings."""

from collections.abc import Sequence

from probes.checks.audit.dataset import Audit
from probes.checks.rig.results import changes
from probes.record import Outcome
from probes.record.rig import Defect

_NEARLY_ALL = 0.8  # of the episodes. What so many have is the rig's or the converter's, and not theirs


def order_of(audit: Audit) -> list[str]:
    """The ids of the episodes that were read, in the order of their recording if that is known."""
    ids = [*(each.episode.id for each in audit.episodes), *audit.damaged]
    return sorted(ids, key=lambda episode: (audit.indices.get(episode, 0), len(episode), episode))


def defects(audit: Audit, tests: Sequence[Outcome]) -> list[Defect]:
    """The findings of the tests that failed, each with the episodes that it leaves out. An advisory one leaves none."""
    order = order_of(audit)
    blocking = {test.case for test in tests if test.verdict == "fail" and test.blocks}
    findings = changes(tests)
    for finding in findings:
        affected = set(finding.episodes)
        finding.episodes = [episode for episode in order if episode in affected]
        if blocking.isdisjoint(finding.explains):
            finding.leave_out = []
        elif not finding.leave_out and len(affected) < _NEARLY_ALL * len(order):
            finding.leave_out = finding.episodes
    return findings


def to_leave_out(audit: Audit, findings: Sequence[Defect]) -> list[str]:
    left_out = {episode for finding in findings for episode in finding.leave_out}
    return [episode for episode in order_of(audit) if episode in left_out]
