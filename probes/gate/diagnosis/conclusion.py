"""From what the predictions show, and the tests' verdicts, to a run's findings."""

from collections.abc import Mapping

from probes.analysis.study import Study
from probes.gate.diagnosis.causes import Cause
from probes.gate.diagnosis.examination import examine
from probes.record import Finding, Outcome, PolicyRecord, Results
from probes.record.schema import SOUNDNESS
from probes.robots.robot import Robot

_OF_SIZE = {Cause.UNITS, Cause.STATISTICS, Cause.BARELY_MOVES, Cause.DEAD, Cause.SCALED, Cause.GRIPPER_STUCK}
_OF_INPUTS = {Cause.CAMERA_IGNORED, Cause.STATE_IGNORED, Cause.INSTRUCTION_IGNORED}
# The preflight tests that see only a symptom, with the causes that have it. Any other is a cause itself.
_SYMPTOMS = {
    "preflight_units": {*_OF_SIZE, Cause.OFFSET, Cause.EXCHANGED, Cause.REVERSED, Cause.NOT_IDLE},
    "preflight_actions": {Cause.UNITS},
    "preflight_output": {Cause.BARELY_MOVES, Cause.DEAD},
}
_PREFLIGHT = {
    "preflight_statistics": (Cause.STATISTICS, ""),
    "preflight_units": (Cause.UNITS, ""),
    "preflight_actions": (Cause.PREFLIGHT, "Check whether it was trained on positions, velocities or deltas."),
    "preflight_prompts": (Cause.PREFLIGHT, "Shorten the instructions, or raise the model's token limit."),
}
_NAIVE = ("open_loop.zero_velocity", "open_loop.mean_action")  # good policies may lose to repeating the last action
_OF_ACTIONS = {"gate", "open_loop", "scene", "language", "h2"}  # the markers of the tests that a cause may explain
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
    return found


def _of_policy(results: Results, policy: PolicyRecord, symptoms: list[Finding]) -> list[Finding]:
    tests = [test for test in results.tests if test.policy == policy.name]
    return conclude(policy.name, policy.problem, symptoms, tests, results.robot)


def conclude(policy: str, problem: str, symptoms: list[Finding], tests: list[Outcome], robot: Robot) -> list[Finding]:
    """Each test that did not pass goes to the first finding that accounts for it."""
    missed = [test for test in tests if test.verdict in ("fail", "unclassified")]
    if problem:
        return [_explaining(Cause.PRECONDITION.found(policy, problem), [t for t in missed if t.verdict == "fail"])]
    unsound = [test for test in missed if test.verdict == "fail" and SOUNDNESS & set(test.markers)]
    roots = [test for test in unsound if not any(_accounts_for(each, test, robot) for each in symptoms)]
    first = [_of_test(test) for test in roots]
    if any("preflight" in test.markers and _group(test) != "preflight_prompts" for test in roots):
        rest = [test for test in missed if _OF_ACTIONS & set(test.markers) or test in unsound and test not in roots]
        return [_explaining(first[0], rest), *first[1:]]
    found, left = [], [test for test in missed if test not in roots]
    for finding in symptoms:
        own = [test for test in left if _accounts_for(finding, test, robot)]
        found.append(_explaining(finding, own))
        left = [test for test in left if test not in own]
    return [
        *first,
        *found,
        *_unknown(policy, left, is_gated=any("gate" in t.markers and t.verdict != "skipped" for t in tests)),
    ]


def _group(test: Outcome) -> str:
    return test.case.partition(".")[0]


def _explaining(finding: Finding, tests: list[Outcome]) -> Finding:
    return finding.model_copy(update={"explains": [*finding.explains, *(test.case for test in tests)]})


def _of_test(test: Outcome) -> Finding:
    usual = Cause.PREFLIGHT if "preflight" in test.markers else Cause.SANITY
    cause, check = _PREFLIGHT.get(_group(test), (usual, ""))
    what = test.detail.partition(". Check ")[0]
    finding = _explaining(cause.found(test.policy, f"It fails {test.case}: {what.rstrip('.')}."), [test])
    return finding.model_copy(update={"check": check or finding.check})


def _accounts_for(finding: Finding, test: Outcome, robot: Robot) -> bool:
    """A rule on one dimension or one input needs a finding about that one."""
    if not _OF_ACTIONS & set(test.markers):
        return finding.cause in _SYMPTOMS.get(_group(test), ())
    measure = next(iter(test.figures), "").removeprefix("gate.")
    conditions = {f"other_{camera.name}": camera.name for camera in robot.cameras}
    conditions |= {"other_state": "state", "wrong_instruction": "prompt", "camera_swap": robot.swapped or ""}
    if (condition := measure.partition(".")[0]) in conditions:
        if finding.cause in _OF_INPUTS:
            return conditions[condition] in finding.about
        return "gate" in test.markers and finding.cause in {*_OF_SIZE, Cause.FROZEN}
    if finding.cause in _OF_INPUTS:
        return bool(measure) and (test.verdict == "fail" or "gate" in test.markers)
    turns = {turn.measure: robot.dimensions[turn.dimension].name for turn in robot.turns}
    dimension = turns.get(measure, measure.partition(".")[2])
    return dimension in finding.about or (bool(measure) and dimension not in {each.name for each in robot.dimensions})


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
