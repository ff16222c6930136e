"""Which verdicts block, and the decision that they add up to."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from probes.record import Outcome, PolicyRecord, ToleranceRecord, VerdictName
from probes.record.decision import Decision, Reason
from probes.record.schema import SOUNDNESS
from probes.registration.schema import Case

BLOCK_THE_GATE = {"gate", "agreement", "tolerance", "properties", *SOUNDNESS}  # markers
MUST_BE_DECIDED = {"gate", "agreement", "tolerance"}


@dataclass(frozen=True)
class Mode:
    """What a run was asked for."""

    record: bool = False  # to make a first baseline
    gated: bool = False  # to compare with one
    fail_unclassified: bool = False


def blocks(verdict: VerdictName, markers: Set[str], case: Case, mode: Mode, estimate: float | None = None) -> bool:
    """Whether a verdict keeps the run from exiting 0. `estimate` is the figure that it rests on, if one is trusted."""
    if verdict == "error":
        return True
    if verdict in ("pass", "skipped") or case.advisory:
        return False
    if mode.record and not markers & SOUNDNESS:
        return False
    if mode.gated and not markers & BLOCK_THE_GATE:
        return False
    if verdict == "fail":
        return True
    if mode.fail_unclassified:
        return case.undecided_blocks != "never"
    return bool(markers & MUST_BE_DECIDED) and case.blocks_undecided(estimate)


def decide_run(
    tests: Sequence[Outcome],
    mode: Mode,
    policies: Sequence[PolicyRecord] = (),
    tolerances: Sequence[ToleranceRecord] = (),
    *,
    other_test_failed: bool = False,
) -> Decision:
    """The gravest thing that happened. `other_test_failed` is for a user's test that is about no policy."""
    blocking = [test for test in tests if test.blocks]
    if raised := _policies(test for test in blocking if test.verdict == "error"):
        return Decision(reason=Reason.TEST_RAISED, policies=raised)
    if broken := [policy.name for policy in policies if policy.problem]:
        return Decision(reason=Reason.PRECONDITION, policies=broken)
    if failed := _policies(test for test in blocking if test.verdict == "fail"):
        return Decision(reason=Reason.TEST_FAILED, policies=failed)
    if other_test_failed:
        return Decision(reason=Reason.OTHER_TEST_FAILED)
    if blocking:
        return Decision(reason=Reason.TEST_UNDECIDED, policies=_policies(blocking))
    if mode.record:
        return Decision(reason=Reason.RECORDED)
    return _unless_nothing_was_learned(tests, mode, tolerances)


def _unless_nothing_was_learned(tests: Sequence[Outcome], mode: Mode, lines: Sequence[ToleranceRecord]) -> Decision:
    """Exit 0 takes evidence about every policy. With a baseline, a rule that could have blocked must have passed."""
    if mode.gated:
        reason = Reason.NO_RULE_DECIDED
        checked = _policies(test for test in tests if test.passed_the_gate)
    else:
        reason = Reason.ALL_SKIPPED
        checked = _policies(test for test in tests if test.verdict != "skipped")
    if unchecked := [policy for policy in _policies(tests) if policy not in checked]:
        return Decision(reason=reason, policies=unchecked)
    decided = _policies(line for line in lines if line.is_decided)
    if blank := [policy for policy in _policies(lines) if policy not in decided]:
        return Decision(reason=Reason.NO_TOLERANCE_DECIDED, policies=blank)
    return Decision(reason=Reason.GATE_PASSED if mode.gated else Reason.NOTHING_BLOCKS)


def _policies(records: Iterable[Outcome | ToleranceRecord]) -> list[str]:
    return list(dict.fromkeys(record.policy for record in records))
