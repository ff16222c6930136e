"""From what the predictions show, and the tests' verdicts, to a run's findings."""

from collections.abc import Iterable, Mapping

from probes.analysis.findings import Finding, Nature
from probes.analysis.measures import FROZEN, MOTION, START, Key
from probes.analysis.reliance import inputs_of
from probes.analysis.study import Study
from probes.checks.diagnosis.causes import CAUSES, OF_THE_WHOLE, PRECONDITION, PREFLIGHT, SANITY, UNKNOWN, Known
from probes.checks.diagnosis.examination import examine
from probes.record import Outcome, Ranked, Results
from probes.record.schema import SOUNDNESS
from probes.robots.robot import Robot

_OF_ACTIONS = {"gate", "open_loop", "scene", "language", "h2"}  # the markers of the tests that a cause may explain
_NAIVE = ("open_loop.zero_velocity", "open_loop.mean_action")  # good policies may lose to repeating the last action
_LISTED = 3  # rules or problems in a sentence


def diagnose(results: Results, examined: list[Finding]) -> list[Finding]:
    """A run's findings, policy by policy. `examined` are those of `examine`."""
    findings = []
    for policy in results.policies:
        own = [finding for finding in examined if finding.policy == policy.name]
        findings += conclude(policy.name, policy.problem, own, results.tests, results.robot)
    return findings


def diagnose_sweep(
    results: Results, studies: Mapping[str, Study], alone: Mapping[str, list[Finding]] | None = None
) -> list[Finding]:
    """A sweep's findings: those of the best checkpoint and of the unsound ones, and how the other blocked are worse.

    `alone` has what `examine` gave for the checkpoints that were examined already, with no baseline.
    """
    policies = {policy.name: policy for policy in results.policies}
    unblocked = [policies[place.policy] for place in results.ranking if not place.blocked]
    best = unblocked[0] if unblocked else None
    findings = []
    for place in results.ranking:
        policy = policies[place.policy]
        if not place.blocked and policy is not best:
            continue
        yardstick = best if place.blocked and not place.unsound else None
        if yardstick is None and alone and policy.name in alone:
            examined = list(alone[policy.name])
        else:
            examined = examine(studies[policy.name], yardstick, "the best one")
        if place.unsound:  # what it is blocked for comes first
            examined.sort(key=lambda finding: not finding.proven)
        own = conclude(policy.name, policy.problem, examined, results.tests, results.robot, "the best one")
        if yardstick and _is_an_earlier_step(place, results.ranking[0]):  # to be weaker then needs no cause
            own = [finding for finding in own if finding.nature is Nature.FAULT]
        elif place.blocked and not own:
            own = [_told(UNKNOWN.found(f"Worse, cause unknown. {place.why}"), policy.name, [])]
        findings += own
    return findings


def _is_an_earlier_step(place: Ranked, best: Ranked) -> bool:
    return place.run == best.run and place.step is not None and place.step < (best.step or 0)


def conclude(
    policy: str,
    problem: str,
    examined: list[Finding],
    tests: list[Outcome],
    robot: Robot,
    baseline_name: str = "the baseline",
) -> list[Finding]:
    """One policy's findings, worst first. Each test that it did not pass goes to the first finding that explains it.

    `problem` is the precondition that it broke, if any.
    """
    tests = [test for test in tests if test.policy == policy]
    missed = [test for test in tests if test.verdict in ("fail", "unclassified")]
    failed = [test for test in missed if test.verdict == "fail"]
    if problem:
        return [_told(PRECONDITION.found(problem), policy, failed)]

    if any("agreement" in test.markers and test.findings for test in failed):  # the original tells more than a guess
        examined = [finding for finding in examined if not finding.likely]

    # A sanity or preflight test that fails is a cause itself, unless the predictions show what lies behind it.
    unsound = [test for test in failed if SOUNDNESS.intersection(test.markers)]
    roots = [test for test in unsound if not any(_explains(finding, test, robot) for finding in examined)]
    findings = [_told(_finding_of(test), policy, [test]) for test in roots]
    left = [test for test in missed if test not in roots]
    if any(map(_spoils_every_action, roots)):
        following = [test for test in left if _OF_ACTIONS.intersection(test.markers) or test in unsound]
        findings[0] = _told(findings[0], policy, following)
        return findings

    for finding in examined:
        explained = [test for test in left if _explains(finding, test, robot)]
        findings.append(_told(finding, policy, explained))
        left = [test for test in left if test not in explained]

    # An undecided rule does not show that anything is worse.
    unexplained = [test for test in left if test.verdict == "fail"]
    if any("gate" in test.markers and test.verdict != "skipped" for test in tests):
        worse, yardstick = [test for test in unexplained if "gate" in test.markers and test.blocks], baseline_name
    else:
        worse, yardstick = [test for test in unexplained if test.case in _NAIVE], "a guess that needs no model"
    if worse:
        what = f"Worse than {yardstick}, cause unknown: it fails {_cases(worse)}."
        if worse[0].compared:
            what += f" {worse[0].claim} {worse[0].compared.explanation}"
        findings.append(_told(UNKNOWN.found(what), policy, worse))
    return findings


def _told(finding: Finding, policy: str, tests: Iterable[Outcome]) -> Finding:
    """A copy of the finding that is about this policy, and also explains these tests."""
    explains = finding.explains + [test.case for test in tests]
    return finding.model_copy(update={"policy": policy, "explains": explains})


def _cases(tests: list[Outcome]) -> str:
    cases = ", ".join(test.case for test in tests[:_LISTED])
    if len(tests) > _LISTED:
        return f"{cases} and {len(tests) - _LISTED} more"
    return cases


def _finding_of(test: Outcome) -> Finding:
    """One finding for all that a failed sanity or preflight test found. A user's own test may give only words."""
    if not test.findings:
        cause = PREFLIGHT if "preflight" in test.markers else SANITY
        return cause.found(f"It fails {test.case}: {test.detail.rstrip('.')}.")
    about, episodes = [], []
    for finding in test.findings:
        about += finding.about
        episodes += finding.episodes
    seen = "; ".join(finding.what.rstrip(".") for finding in test.findings)
    if len(test.findings) > _LISTED:
        seen = test.detail.rstrip(".")  # it has the number of them all, where the outcome keeps only the first ones
    joined = {
        "what": f"It fails {test.case}: {seen}.",
        "about": list(dict.fromkeys(about)),
        "episodes": list(dict.fromkeys(episodes)),
    }
    return test.findings[0].model_copy(update=joined)


def _is_in(test: Outcome, group: str) -> bool:
    """Whether the test's claim is in this group of the registration."""
    return test.case.startswith(f"{group}.")


def _spoils_every_action(test: Outcome) -> bool:
    """Whether nothing else that the actions show can be trusted. A prompt that is too long spoils only a few."""
    return "preflight" in test.markers and not _is_in(test, "preflight_prompts")


def _explains(finding: Finding, test: Outcome, robot: Robot) -> bool:
    """Whether the finding is a reason for which the test did not pass, by the record of its cause."""
    for cause in (*CAUSES, *OF_THE_WHOLE):
        if cause.name != finding.cause:
            continue
        if not _OF_ACTIONS.intersection(test.markers):
            return any(_is_in(test, group) for group in cause.preflight)
        if not test.figures:  # nothing was measured
            return False
        if test.condition:
            return _explains_effect(cause, finding, test, robot)
        return _explains_measure(cause, finding, test, robot)
    return False


def _explains_effect(cause: Known, finding: Finding, test: Outcome, robot: Robot) -> bool:
    """A claim on one input needs a finding about that input. A rule of the gate also follows from the actions' size."""
    changed = {each.condition: each.name for each in inputs_of(robot)} | {"camera_swap": robot.swapped}
    if test.condition not in changed:
        return False
    if cause.is_of_inputs and changed[test.condition] in finding.about:
        return True
    key = Key.parse(test.measure or "")
    return "gate" in test.markers and key is not None and key.measure.name in cause.measures


def _explains_measure(cause: Known, finding: Finding, test: Outcome, robot: Robot) -> bool:
    """A rule on one dimension needs a finding about that one. A policy that lacks an input may fail in any."""
    key = Key.parse(test.measure or "")
    if key is None:
        return "open_loop" in test.markers  # the error against a guess's
    names = [dimension.name for dimension in robot.dimensions]
    dimension = key.subject or key.part
    if dimension in names:
        return cause.is_general or dimension in finding.about
    if test.compared and test.compared.dimensions:  # where its outliers are
        return cause.is_general or any(name in finding.about for name in test.compared.dimensions)
    if key.measure in (MOTION, START, FROZEN):
        return cause.is_general or any(names[index] in finding.about for index in robot.joints)
    return key.measure.name in cause.measures
