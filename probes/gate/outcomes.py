"""From how a test ended to its stored outcome."""

from collections.abc import Set
from typing import Literal

from probes.analysis.rules import Verdict
from probes.gate.decision import MUST_BE_DECIDED, Mode, blocks
from probes.gate.margins import Comparison
from probes.predictions.chunks import Floor
from probes.record import Outcome, VerdictName
from probes.registration.schema import Case
from probes.support.errors import (
    BrokenPolicyError,
    LacksDataError,
    LostRuleError,
    NotApplicableError,
    NotRecordedError,
    SetupError,
    one_line,
)

_FINDINGS = 20  # that are kept of one test

Ending = Verdict | BaseException  # what a test's rule decided, or what kept it from deciding


def outcome_of(ending: Ending, case: Case, mode: Mode, *, test_id: str, policy: str, markers: Set[str]) -> Outcome:
    name, verdict = _verdict(ending)
    if isinstance(ending, LostRuleError):
        case = case.as_lost()
    first = verdict.estimates[0] if verdict.estimates else None
    comparison = first if isinstance(first, Comparison) else None
    if _is_advice_only(verdict, case, markers) or (comparison and comparison.has_yielded):
        case = case.model_copy(update={"advisory": True})

    trusted = first.value if first and not first.doubt else None
    is_precondition = isinstance(ending, BrokenPolicyError)

    detail = verdict.detail
    if comparison and comparison.diagnosis not in detail:
        detail = ". ".join(filter(None, [detail, comparison.diagnosis]))
    reason = [str(Verdict(verdict.outcome, verdict.estimates, detail))]
    if case.rule and name not in ("skipped", "error") and not is_precondition:
        reason.append(f"Rule: {case.wording}")
    return Outcome(
        id=test_id,
        policy=policy,
        markers=sorted(markers),
        verdict=name,
        reason=". ".join(filter(None, reason)) + ".",
        blocks=is_precondition or blocks(name, markers, case, mode, trusted),
        advisory=case.advisory,
        case=case.name,
        title=case.title or case.claim,
        claim=case.claim,
        rule=case.wording,
        origin=case.origin,
        thresholds=case.thresholds,
        figures=[estimate.name for estimate in verdict.estimates],
        detail=detail,
        precondition=is_precondition,
        lacks=_lacks(ending),
        measure=case.measure,
        condition=case.condition,
        compared=comparison.record() if comparison else None,
        findings=[finding.model_copy(update={"policy": policy}) for finding in verdict.findings[:_FINDINGS]],
    )


def _verdict(ending: Ending) -> tuple[VerdictName, Verdict]:
    if isinstance(ending, Verdict):
        return ending.outcome, ending
    if isinstance(ending, BrokenPolicyError):
        return "fail", Verdict("fail", detail=f"A precondition is broken. {ending}")
    if isinstance(ending, LostRuleError):
        return "unclassified", Verdict("unclassified", detail=str(ending))
    if isinstance(ending, NotApplicableError):
        return "skipped", Verdict("unclassified", detail=str(ending))
    return "error", Verdict("unclassified", detail=str(ending) if isinstance(ending, SetupError) else one_line(ending))


def _lacks(ending: Ending) -> Literal["data", "baseline"] | None:
    if isinstance(ending, LacksDataError):
        return "data"
    return "baseline" if isinstance(ending, NotRecordedError) else None


def _is_advice_only(verdict: Verdict, case: Case, markers: Set[str]) -> bool:
    """The study's claims were written for sampling noise. On a replanning floor they block only if asked to."""
    is_replanned = any(estimate.floor is Floor.REPLANNING for estimate in verdict.estimates)
    return is_replanned and not markers & MUST_BE_DECIDED and "advisory" not in case.model_fields_set
