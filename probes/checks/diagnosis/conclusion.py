"""From what the predictions show, and the tests' verdicts, to a run's findings."""

from collections.abc import Mapping

from probes.analysis.study import Study
from probes.checks.diagnosis.accounting import OF_ACTIONS, accounts_for, group_of
from probes.checks.diagnosis.causes import Cause
from probes.checks.diagnosis.examination import examine
from probes.record import Finding, Outcome, PolicyRecord, Results
from probes.record.schema import SOUNDNESS
from probes.robots.robot import Robot

_PREFLIGHT = {
    "preflight_statistics": (Cause.STATISTICS, ""),
    "preflight_units": (Cause.UNITS, ""),
    "preflight_actions": (Cause.PREFLIGHT, "Check whether it was trained on positions, velocities or deltas."),
    "preflight_prompts": (Cause.PREFLIGHT, "Shorten the instructions, or raise the model's token limit."),
}
_NAIVE = ("open_loop.zero_velocity", "open_loop.mean_action")  # good policies may lose to repeating the last action
_LISTED = 3  # rules


def diagnose(results: Results, symptoms: list[Finding]) -> list[Finding]:
    """Policy by policy. `symptoms` are those of `examine`."""
    return [
        finding
        for policy in results.policies
        for finding in _of_policy(results, policy, [each for each in symptoms if each.policy == policy.name])
    ]


def diagnose_sweep(results: Results, studies: Mapping[str, Study]) -> list[Finding]:
    """The best checkpoint by itself, and each blocked one against the best."""
    policies, found = {policy.name: policy for policy in results.policies}, []
    best = next((policies[place.policy] for place in results.ranking if not place.blocked), None)
    for place in results.ranking:
        if place.blocked or policies[place.policy] is best:
            symptoms = examine(studies[place.policy], best if place.blocked else None)
            own = _of_policy(results, policies[place.policy], symptoms)
            unknown = Cause.UNKNOWN.found(place.policy, f"Worse, cause unknown. {place.why}")
            found += own or [unknown] * place.blocked
    return [each.model_copy(update={"what": each.what.replace("the baseline", "the best one")}) for each in found]


def _of_policy(results: Results, policy: PolicyRecord, symptoms: list[Finding]) -> list[Finding]:
    tests = [test for test in results.tests if test.policy == policy.name]
    return conclude(policy.name, policy.problem, symptoms, tests, results.robot)


def conclude(policy: str, problem: str, symptoms: list[Finding], tests: list[Outcome], robot: Robot) -> list[Finding]:
    """Each test that did not pass goes to the first finding that accounts for it."""
    missed = [test for test in tests if test.verdict in ("fail", "unclassified")]
    if problem:
        return [_explaining(Cause.PRECONDITION.found(policy, problem), [t for t in missed if t.verdict == "fail"])]
    unsound = [test for test in missed if test.verdict == "fail" and SOUNDNESS & set(test.markers)]
    roots = [test for test in unsound if not any(accounts_for(each, test, robot) for each in symptoms)]
    first = [_of_test(test) for test in roots]
    if any("preflight" in test.markers and group_of(test) != "preflight_prompts" for test in roots):
        rest = [test for test in missed if OF_ACTIONS & set(test.markers) or (test in unsound and test not in roots)]
        return [_explaining(first[0], rest), *first[1:]]
    found, left = [], [test for test in missed if test not in roots]
    for finding in symptoms:
        own = [test for test in left if accounts_for(finding, test, robot)]
        found.append(_explaining(finding, own))
        left = [test for test in left if test not in own]
    return [
        *first,
        *found,
        *_unknown(policy, left, is_gated=any("gate" in t.markers and t.verdict != "skipped" for t in tests)),
    ]


def _explaining(finding: Finding, tests: list[Outcome]) -> Finding:
    return finding.model_copy(update={"explains": [*finding.explains, *(test.case for test in tests)]})


def _of_test(test: Outcome) -> Finding:
    usual = Cause.PREFLIGHT if "preflight" in test.markers else Cause.SANITY
    cause, check = _PREFLIGHT.get(group_of(test), (usual, ""))
    what = test.detail.partition(". Check ")[0]
    finding = _explaining(cause.found(test.policy, f"It fails {test.case}: {what.rstrip('.')}."), [test])
    return finding.model_copy(update={"check": check or finding.check})


def _unknown(policy: str, left: list[Outcome], *, is_gated: bool) -> list[Finding]:
    """An undecided rule does not show that anything is worse."""
    failed = [test for test in left if test.verdict == "fail"]
    failed = [t for t in failed if ("gate" in t.markers and t.blocks if is_gated else t.case in _NAIVE)]
    if not failed:
        return []
    more = f" and {len(failed) - _LISTED} more" if len(failed) > _LISTED else ""
    rules = ", ".join(test.case for test in failed[:_LISTED]) + more
    other = "the baseline" if is_gated else "a guess that needs no model"
    return [_explaining(Cause.UNKNOWN.found(policy, f"Worse than {other}, cause unknown: it fails {rules}."), failed)]
