"""What every output opens with: can this policy go on the robot, and if not, what is there to fix?"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from probes.analysis.jackknife import episodes_to_decide
from probes.record import Finding, Outcome, Results
from probes.report import overview, tolerance, words
from probes.support.text import some_of

_WITHIN_REACH = 10  # times a run's episodes


class Kind(StrEnum):
    ERROR = "Error"
    FAULT = "Fault"
    FAILED = "Failed"
    UNDECIDED = "Undecided"


@dataclass(frozen=True)
class Point:
    """A finding, or a test that blocks and that no finding explains."""

    kind: Kind
    policy: str
    what: str
    check: str = ""
    explains: str = ""  # a sentence that counts the tests
    is_a_claim: bool = False  # so the table of claims has it too


def conclusion(results: Results) -> str:
    blockers, faults = overview.blockers(results), _faults(results)
    if any(test.verdict == "error" for test in blockers):
        return "No answer: a test raised an error."
    it = some_of(list(dict.fromkeys(point.policy for point in faults))) if len(results.policies) > 1 else "it"
    found = "1 fault was found" if len(faults) == 1 else f"{len(faults)} faults were found"
    if faults and (blockers or results.exit_status == 1):
        return f"Blocked: do not put {it} on the robot yet. {found}."
    if blockers or results.exit_status == 1:
        return f"Blocked: {_why_blocked(results)}"
    if faults:
        why = (
            "No test blocks it."
            if results.baseline
            else "No test blocks it, and with no --baseline the gate was not run."
        )
        return f"Check {it} before it goes on the robot: {found}. {_nothing(results) or why}"
    if nothing := _nothing(results):
        return nothing
    if overview.is_part_of_the_gate(results):
        return "The selected part of the gate passes. The rest was not run."
    if results.baseline:
        return "The gate passes: no worse than the baseline."
    missed = _missed(overview.outcomes(overview.rows(results)))
    opening = f"Nothing blocks, despite {missed}." if missed else "Nothing blocks."
    return f"{opening} Keep the robot's set-up within the tolerances below." if results.tolerances else opening


def _why_blocked(results: Results) -> str:
    failed = [test for test in overview.blockers(results) if test.verdict == "fail"]
    if rules := [test for test in failed if "gate" in test.markers]:
        return f"worse than the baseline on {_share(results, rules)}."
    if failed:
        return f"{_share(results, failed)} failed."
    if results.exit_status == 1:
        return "one of your own tests failed. pytest's output names it."
    return _undecided(results) or f"{_share(results, overview.blockers(results))} could not be decided."


def _nothing(results: Results) -> str:
    """Why the run decided nothing; or ""."""
    if all(test.verdict == "skipped" for test in results.tests):
        return "Nothing was decided: every test was skipped."
    if results.baseline:
        why = "Nothing was checked: no rule of the gate that can block was decided."
        return why if results.exit_status == 10 else ""
    for policy in results.policies if results.exit_status == 10 else ():
        if all(test.verdict == "skipped" for test in results.tests if test.policy == policy.name):
            return f"Nothing was decided about {policy.name}: all of its tests were skipped."
    if results.tolerances and not any(line.is_decided for line in results.tolerances):
        return f"No tolerance was decided{_from_episodes(results)}. {_remedy(results, [])}".rstrip()
    claims = overview.outcomes([row for row in overview.rows(results) if not row.check])
    if not claims or any(test.verdict in ("pass", "fail") for test in claims):
        return ""
    if undecided := [test for test in claims if test.verdict == "unclassified"]:
        return f"No claim was decided{_from_episodes(results)}. {_remedy(results, undecided)}".rstrip()
    return "No claim was decided: all of them were skipped."


def points(results: Results) -> list[Point]:
    """Worst first. Tests that only lack episodes are left to `undecided`."""
    left = [test for test in _unexplained(results) if not _lacks_episodes(results, test)]
    alike: dict[tuple[str, str, str], list[Outcome]] = {}
    for test in left:
        alike.setdefault((test.policy, test.verdict, test.case if test.figures else test.detail), []).append(test)
    found = [*_faults(results), *(_point(results, tests) for tests in alike.values())]
    return sorted(found, key=lambda point: list(Kind).index(point.kind))


def _faults(results: Results) -> list[Point]:
    """A run that an earlier release stored has no finding for a broken precondition."""
    diagnosed = {finding.policy for finding in results.findings}
    broken = [
        Point(Kind.FAULT, policy.name, f"It breaks a precondition, so no claim can pass. {policy.problem}")
        for policy in results.policies
        if policy.problem and policy.name not in diagnosed
    ]
    return broken + [Point(Kind.FAULT, f.policy, f.what, f.check, _explains(results, f)) for f in results.findings]


def _explains(results: Results, finding: Finding) -> str:
    missed = _missed([t for t in results.tests if t.policy == finding.policy and t.case in finding.explains])
    return missed and f"This explains {missed}."


def _missed(tests: list[Outcome]) -> str:
    """Such as "3 failed and 2 undecided tests"; or ""."""
    verdicts = [test.verdict for test in tests]
    counts = {"failed": verdicts.count("fail"), "undecided": verdicts.count("unclassified")}
    parts = " and ".join(f"{count} {name}" for name, count in counts.items() if count)
    return parts and f"{parts} test{'s' * (sum(counts.values()) > 1)}"


def _unexplained(results: Results) -> list[Outcome]:
    explained = {(finding.policy, case) for finding in results.findings for case in finding.explains}
    left = [test for test in overview.blockers(results) if (test.policy, test.case) not in explained]
    return [test for test in left if not overview.is_precondition(results, test)]


def _point(results: Results, tests: list[Outcome]) -> Point:
    first = tests[0]
    kind = {"error": Kind.ERROR, "fail": Kind.FAILED}.get(first.verdict, Kind.UNDECIDED)
    if need := next((text for test, text in tolerance.needs(results) if test is first), ""):
        return Point(kind, first.policy, need)
    detail = first.detail.partition(" Worst episodes:")[0] if "gate" in first.markers else first.detail
    figures = "" if set(first.markers) & set(overview.CHECKS) else "; ".join(overview.headline(results, first))
    evidence = [words.sentence(text) for text in (first.title, words.capitalised(figures), detail) if text]
    same = f"The same goes for {words.count(len(tests) - 1, 'more test')}." if tests[1:] else ""
    return Point(kind, first.policy, " ".join(evidence), explains=same, is_a_claim=bool(figures) and not detail)


def _lacks_episodes(results: Results, test: Outcome) -> bool:
    figure = overview.first_figure(results, test)
    is_a_rule = test.verdict == "unclassified" and "gate" in test.markers
    return is_a_rule and figure is not None and figure.value is not None


def undecided(results: Results) -> str:
    """One sentence for the undecided rules that block, unless it is the conclusion."""
    sentence = _undecided(results)
    return "" if sentence in conclusion(results) else f"Besides, {sentence}"


def undecided_rules(results: Results) -> list[Outcome]:
    return [test for test in _unexplained(results) if _lacks_episodes(results, test)]


def _undecided(results: Results) -> str:
    if not (rules := undecided_rules(results)):
        return ""
    return f"{_share(results, rules)} could not be decided{_from_episodes(results)}. {_remedy(results, rules)}".rstrip()


def _share(results: Results, tests: list[Outcome]) -> str:
    are_rules = all("gate" in test.markers for test in tests)
    ran = [t for t in (overview.gate_tests(results) if are_rules else results.tests) if t.verdict != "skipped"]
    noun = "rule" if are_rules else "test"
    return f"{len(tests)} of {words.count(len(ran), noun)}" if ran[1:] else f"the one {noun} that was run"


def _from_episodes(results: Results) -> str:
    return f" from {words.count(results.data.counts['data.episodes'], 'episode')}" if results.data else ""


def _remedy(results: Results, tests: list[Outcome]) -> str:
    """How many episodes would decide them."""
    episodes = results.data.counts["data.episodes"] if results.data else 0
    if 0 < episodes < (least := results.registration.content.get("study", {}).get("min_units", 0)):
        return f"A verdict takes at least {least}."
    needs = list(_needs(results, tests, episodes))
    if near := [need for need in needs if need and need <= _WITHIN_REACH * episodes]:
        them = f"{len(near)} of them" if len(near) < len(tests) else "them" if tests[1:] else "it"
        return f"About {max(near)} would decide {them}."
    lie = "They lie near their margins" if needs[1:] else "It lies near its margin"
    return f"{lie}, so more episodes will hardly help. `probes sweep --margins` offers wider ones." if needs else ""


def _needs(results: Results, tests: list[Outcome], episodes: int) -> Iterator[int | None]:
    """Of the run's episodes, since a rule may rest on only some of them."""
    for test in tests:
        figure, margin = overview.first_figure(results, test), test.thresholds.get("margin")
        if figure and margin and figure.value is not None and figure.low is not None and figure.high is not None:
            yield episodes_to_decide(figure.value, figure.low, figure.high, episodes, margin)
