"""What a run's document opens with: its stored decision in words, and what there is to fix."""

import math

from probes.analysis.findings import Nature
from probes.record import Finding, Outcome, PolicyRecord, Reason, Results, VerdictName
from probes.report import gate, outcomes, profile, tolerance, words
from probes.report.document import Piece, Point, Span
from probes.support.text import joined, some_of

_WITHIN_REACH = 10  # times a run's episodes
_MOST_FINDINGS = 3  # of one test
_BLOCKING = (Reason.TEST_FAILED, Reason.PRECONDITION, Reason.OTHER_TEST_FAILED, Reason.TEST_UNDECIDED)
_LABELS = {"error": "Error", "fail": "Failed", "unclassified": "Undecided"}
_NATURES: dict[Nature, tuple[VerdictName, str]] = {
    Nature.FAULT: ("fail", "Fault"),
    Nature.WEAKNESS: ("unclassified", "Weak"),
    Nature.SYMPTOM: ("unclassified", "Seen"),
}


def headline(results: Results) -> list[Piece]:
    reason = results.decision.reason
    if reason is Reason.TEST_RAISED:
        return ["No answer: a test raised an error."]

    findings = _findings(results)
    if not findings:
        return ["Blocked:", *_why_blocked(results)] if reason in _BLOCKING else _why_not_blocked(results)

    it = "it"
    if len(results.policies) > 1:
        it = some_of(list(dict.fromkeys(point.policy for point in findings)))
    found = _what_was_found(results)
    if reason in _BLOCKING:
        return [f"Blocked: do not put {it} on the robot yet.", words.capitalised(found)]
    if reason is Reason.RECORDED:
        return [f"Recorded as a baseline, but check it first: {found}"]
    opening = f"Check {it} before it goes on the robot: {found}"
    if nothing := _why_nothing_was_decided(results):
        return [opening, *nothing]
    if results.baseline:
        return [opening, "No test blocks it."]
    return [opening, "No test blocks it, and with no --baseline the gate was not run."]


def _what_was_found(results: Results) -> str:
    """Only what is set up wrongly, or broken, is called a fault."""
    natures = [finding.nature for finding in results.findings]
    if faults := natures.count(Nature.FAULT) + len(_undiagnosed(results)):
        return "1 fault was found." if faults == 1 else f"{faults} faults were found."
    if Nature.SYMPTOM in natures:
        return "something is off, and its cause is not certain."
    return "it has learned too little."


def _why_blocked(results: Results) -> list[Piece]:
    blockers = outcomes.blockers(results)
    if results.decision.reason is Reason.OTHER_TEST_FAILED:
        return ["one of your own tests failed. pytest's output names it."]
    if results.decision.reason is Reason.TEST_UNDECIDED:
        return _undecided(results) or [f"{_share(results, blockers)} could not be decided."]
    failed = outcomes.with_verdict(blockers, "fail")
    if rules := [test for test in failed if "gate" in test.markers]:
        return [f"worse than the baseline on {_share(results, rules)}."]
    return [f"{_share(results, failed)} failed."]


def _why_not_blocked(results: Results) -> list[Piece]:
    reason, nothing = results.decision.reason, _why_nothing_was_decided(results)
    if reason is Reason.RECORDED:
        return ["Recorded as a baseline.", *(nothing or _what_was_decided(results))]
    if nothing:
        return nothing
    if reason is Reason.NOTHING_BLOCKS:
        return ["Nothing blocks.", *_what_was_decided(results)]
    passes = "The gate passes: no rule finds it worse than the baseline."
    if gate.is_partial(results):
        passes = "The selected part of the gate passes. The rest was not run."
    if unchecked := gate.unchecked(results):
        return [passes, f"But {words.count(len(unchecked), 'rule')} could not be checked."]
    return [passes]


def _why_nothing_was_decided(results: Results) -> list[Piece]:
    """Empty if something was."""
    decision = results.decision
    if not outcomes.ran(results.tests):
        return ["Nothing was decided: every test was skipped."]
    if decision.reason is Reason.NO_RULE_DECIDED:
        return ["Nothing was checked: no rule of the gate that can block was decided."]
    if decision.reason is Reason.ALL_SKIPPED:
        whom = some_of(decision.policies) or "one of the policies"
        its = "their" if decision.policies[1:] else "its"
        return [f"Nothing was decided about {whom}: all of {its} tests were skipped."]
    if decision.reason is Reason.NO_TOLERANCE_DECIDED:
        return [f"No tolerance was decided{_from_episodes(results)}.", *_remedy(results, [])]

    claims = outcomes.claims(results)
    if results.baseline or not claims or outcomes.with_verdict(claims, "pass", "fail"):
        return []
    if outcomes.ran(claims):
        return [f"No claim was decided{_from_episodes(results)}.", *_remedy(results, [])]
    return ["No claim was decided: all of them were skipped."]


def _what_was_decided(results: Results) -> list[Piece]:
    """Such as "Of 12 claims, 9 pass, 2 fail and 1 is unclassified." """
    sentences: list[Piece] = []
    claims = outcomes.ran(outcomes.claims(results))
    counts = []
    for verdict, one, several in (
        ("pass", "passes", "pass"),
        ("fail", "fails", "fail"),
        ("unclassified", "is unclassified", "are unclassified"),
    ):
        if number := len(outcomes.with_verdict(claims, verdict)):
            counts.append(f"{number} {one if number == 1 else several}")
    if counts:
        sentences.append(f"Of {words.count(len(claims), 'claim')}, {joined(counts)}.")
    if missed := _missed([test for test in outcomes.listed(results) if outcomes.check_of(test)]):
        sentences.append(f"Among the checks, {missed} did not block.")
    if any(line.is_decided for line in results.tolerances):
        sentences.append("Keep the robot's set-up within the tolerances below.")
    return sentences


def next_step(results: Results) -> list[Piece]:
    """What to do now. Empty where a point or the headline says so."""
    reason = results.decision.reason
    if results.findings or _why_nothing_was_decided(results):
        return []
    if reason is Reason.GATE_PASSED:
        if gate.is_partial(results):
            return ["run the whole gate."]
        if any(profile.above_standing_still(results, policy.name) is not None for policy in results.policies):
            return ["train further: it passes, but does no better than standing still."]
        return ["try it on the robot."]
    if reason is Reason.RECORDED:
        return ["give this folder as", Span("--baseline", "code"), "to gate a new checkpoint."]
    if results.baseline:
        return ["see where the error is, in the report."] if reason is Reason.TEST_FAILED else []
    blockers = outcomes.blockers(results)
    only_claims_block = all(outcomes.check_of(test) is None and "agreement" not in test.markers for test in blockers)
    is_a_study = len(results.policies) == 1 and outcomes.ran(outcomes.claims(results))
    if is_a_study and only_claims_block and reason in (Reason.NOTHING_BLOCKS, Reason.TEST_FAILED):
        return ["if it works on the robot,", Span("--record", "code"), "stores it as the one to beat."]
    return []


def points(results: Results) -> list[Point]:
    """Errors, findings, and then the tests that block and that no finding explains. See also `besides`."""
    alike: dict[tuple[str, str, str], list[Outcome]] = {}
    for test in _unexplained(results):
        if not _lacks_episodes(results, test):
            alike.setdefault((test.policy, test.verdict, test.case if test.figures else test.detail), []).append(test)
    errors, others = [], []
    for tests in alike.values():
        point = _point(results, tests)
        if point.verdict == "error":
            errors.append(point)
        else:
            others.append(point)
    return [*errors, *_findings(results), *others]


def _findings(results: Results) -> list[Point]:
    found = []
    for policy in _undiagnosed(results):
        what = f"It breaks a precondition, so no claim can pass. {policy.problem}"
        found.append(Point("fail", "Fault", what, policy=words.whose(results, policy.name).text))
    for finding in results.findings:
        verdict, label = _NATURES[finding.nature]
        whose = words.whose(results, finding.policy).text
        found.append(Point(verdict, label, finding.what, finding.check, _explains(results, finding), whose))
    return found


def _undiagnosed(results: Results) -> list[PolicyRecord]:
    """The policies that broke a precondition and have no finding, as in a run that the first release stored."""
    diagnosed = {finding.policy for finding in results.findings}
    return [policy for policy in results.policies if policy.problem and policy.name not in diagnosed]


def _explains(results: Results, finding: Finding) -> str:
    explained = [test for test in results.tests if test.policy == finding.policy and test.case in finding.explains]
    missed = _missed(explained)
    return f"This explains {missed}." if missed else ""


def _missed(tests: list[Outcome]) -> str:
    """Such as "3 failed and 2 undecided tests"; or ""."""
    failed = len(outcomes.with_verdict(tests, "fail"))
    undecided = len(outcomes.with_verdict(tests, "unclassified"))
    if failed and undecided:
        return f"{failed} failed and {undecided} undecided tests"
    if failed:
        return words.count(failed, "failed test")
    return words.count(undecided, "undecided test") if undecided else ""


def _unexplained(results: Results) -> list[Outcome]:
    explained: set[tuple[str, str]] = set()
    for finding in results.findings:
        explained.update((finding.policy, case) for case in finding.explains)
    tests = []
    for test in outcomes.blockers(results):
        if not test.precondition and (test.policy, test.case) not in explained:
            tests.append(test)
    return tests


def _point(results: Results, tests: list[Outcome]) -> Point:
    """One point for tests that went wrong in the same way."""
    test = tests[0]
    label, whose = _LABELS[test.verdict], words.whose(results, test.policy).text
    for needed, sentence in tolerance.needs(results):
        if needed is test:
            return Point(test.verdict, label, sentence, policy=whose)

    figure = outcomes.first_figure(results, test) if outcomes.check_of(test) is None else None
    evidence = [] if "agreement" in test.markers and test.findings else [test.title]
    if figure:
        evidence.append(words.capitalised(words.labelled(results, figure)))
    if test.findings:
        evidence += [finding.what for finding in test.findings[:_MOST_FINDINGS]]
        if rest := test.findings[_MOST_FINDINGS:]:
            evidence.append(f"It found {len(rest)} more")
    elif test.detail:
        evidence.append(gate.explanation(test))
    return Point(
        test.verdict,
        label,
        what=" ".join(map(words.sentence, evidence)),
        check=" ".join(dict.fromkeys(finding.check for finding in test.findings[:_MOST_FINDINGS])).strip(),
        note=f"The same goes for {words.count(len(tests) - 1, 'more test')}." if tests[1:] else "",
        policy=whose,
        is_repeated=not results.baseline and figure is not None and not test.detail,
    )


def besides(results: Results) -> list[Piece]:
    """One sentence for all the rules that only lack episodes, unless it is the headline."""
    sentence = _undecided(results)
    is_the_headline = results.decision.reason is Reason.TEST_UNDECIDED and not _findings(results)
    return ["Besides,", *sentence] if sentence and not is_the_headline else []


def undecided_rules(results: Results) -> list[Outcome]:
    """Those that block, that no finding explains, and that more episodes might decide."""
    return [test for test in _unexplained(results) if _lacks_episodes(results, test)]


def _lacks_episodes(results: Results, test: Outcome) -> bool:
    if test.verdict != "unclassified" or "gate" not in test.markers:
        return False
    figure = outcomes.first_figure(results, test)
    return figure is not None and figure.value is not None


def _undecided(results: Results) -> list[Piece]:
    rules = undecided_rules(results)
    if not rules:
        return []
    return [f"{_share(results, rules)} could not be decided{_from_episodes(results)}.", *_remedy(results, rules)]


def _share(results: Results, tests: list[Outcome]) -> str:
    """Such as "4 of 25 rules"."""
    if all("gate" in test.markers for test in tests):
        noun, total = "rule", len(outcomes.ran(outcomes.rules(results)))
    elif all(outcomes.check_of(test) is None for test in tests):
        noun, total = "claim", len(outcomes.ran(outcomes.claims(results)))
    else:
        noun, total = "test", len(outcomes.ran(results.tests))
    return f"{len(tests)} of {words.count(total, noun)}" if total > 1 else f"the one {noun} that was run"


def _from_episodes(results: Results) -> str:
    return f" from {words.count(words.episodes(results), 'episode')}" if results.data else ""


def _remedy(results: Results, rules: list[Outcome]) -> list[Piece]:
    """How many episodes a verdict takes, or would decide these rules."""
    if least := words.least_episodes(results):
        return [least]

    episodes, needs = words.episodes(results), []
    for rule in rules:
        figure = outcomes.first_figure(results, rule)
        if rule.compared and figure and not figure.doubtful:
            # A rule may rest on only some of the run's episodes.
            needs.append((rule.compared.episodes_to_decide or math.inf) * episodes / figure.episodes)
    if within_reach := [need for need in needs if need <= _WITHIN_REACH * episodes]:
        them = "them" if rules[1:] else "it"
        if len(within_reach) < len(rules):
            them = f"{len(within_reach)} of them"
        return [f"About {5 * math.ceil(max(within_reach) / 5)} would decide {them}."]
    if not needs:
        return []
    lie = "They lie near their margins" if needs[1:] else "It lies near its margin"
    return [f"{lie}, so more episodes will hardly help.", Span("probes sweep --margins", "code"), "offers wider ones."]
