"""What the tests of a recording add up to."""

from collections.abc import Sequence

from probes.gate.decision import Mode, decide_run
from probes.record import Outcome
from probes.record.decision import Decision, Reason

UNJUDGED = ("unclassified", "skipped")  # verdicts


def decide_rig(tests: Sequence[Outcome]) -> Decision:
    """A run's decision, which also tells a recording that fits from one that could not all be judged. Both exit 0."""
    reason = decide_run(tests, Mode()).reason
    if reason is Reason.NOTHING_BLOCKS and any(test.verdict in UNJUDGED for test in tests):
        reason = Reason.NOT_ALL_JUDGED
    return Decision(reason=reason)
