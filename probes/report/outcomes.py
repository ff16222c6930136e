"""A run's tests, sorted into claims, rules of the gate and other checks, and ordered by how much they matter."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from probes.analysis.measures import EFFECT, Key
from probes.record import Figure, Outcome, Results
from probes.report import words

CHECKS = ("gate", "sanity", "preflight", "properties", "published", "tolerance")  # markers; any other test is a claim
VERDICTS = ("error", "fail", "unclassified", "pass", "skipped")  # worst first
_GONE = -0.9  # a change that leaves next to nothing of an effect


def check_of(test: Outcome) -> str | None:
    """The kind of check that a test is; None for a claim."""
    for marker in CHECKS:
        if marker in test.markers:
            return marker
    return None


def listed(results: Results) -> list[Outcome]:
    """All tests but those of a tolerance sheet's lines, for which the sheet stands."""
    on_the_sheet = {(line.policy, f"tolerance.{line.name}") for line in results.tolerances}
    tests = []
    for test in results.tests:
        if not any((test.policy, name) in on_the_sheet for name in test.figures):
            tests.append(test)
    return tests


def claims(results: Results) -> list[Outcome]:
    return [test for test in listed(results) if check_of(test) is None]


def rules(results: Results) -> list[Outcome]:
    """Those of the gate, if there was a baseline."""
    if not results.baseline:
        return []
    return [test for test in results.tests if "gate" in test.markers]


def with_verdict(tests: Iterable[Outcome], *verdicts: str) -> list[Outcome]:
    return [test for test in tests if test.verdict in verdicts]


def ran(tests: Iterable[Outcome]) -> list[Outcome]:
    return [test for test in tests if test.verdict != "skipped"]


def missed(tests: Iterable[Outcome]) -> list[Outcome]:
    """Those that ran and did not pass."""
    return with_verdict(tests, "error", "fail", "unclassified")


def by_case(tests: Iterable[Outcome]) -> list[list[Outcome]]:
    """For each case that ran on some policy, its outcome for every policy."""
    cases: dict[str, list[Outcome]] = {}
    for test in tests:
        cases.setdefault(test.case, []).append(test)
    return [case for case in cases.values() if ran(case)]


def was_asked_for(results: Results, test: Outcome) -> bool:
    """Whether the user selected the test or wrote it, and so would miss it."""
    is_the_users = PurePosixPath(test.id.partition("::")[0]).name.startswith("probe_")
    return is_the_users or "-m" in results.arguments or "-k" in results.arguments


def could_apply(results: Results, tests: Iterable[Outcome]) -> list[Outcome]:
    """All but the tests of sampling noise that a deterministic policy skipped, unless they were asked for."""
    if not words.is_deterministic(results):
        return list(tests)
    kept = []
    for test in tests:
        is_about_noise = test.case.partition(".")[0] in words.ABOUT_NOISE
        if test.verdict != "skipped" or not is_about_noise or was_asked_for(results, test):
            kept.append(test)
    return kept


def skipped_by_reason(tests: Iterable[Outcome]) -> dict[str, list[Outcome]]:
    """One outcome for each case that was skipped for the reason."""
    reasons: dict[str, list[Outcome]] = {}
    for test in with_verdict(tests, "skipped"):
        alike = reasons.setdefault(test.detail, [])
        if all(other.case != test.case for other in alike):
            alike.append(test)
    return reasons


def tally(tests: Iterable[Outcome]) -> str:
    """Such as "2 fail, 9 pass"."""
    counts: Counter[str] = Counter(test.verdict for test in tests)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if verdict in counts)


def figures_of(results: Results, test: Outcome) -> list[Figure]:
    found = [results.figure(name, test.policy) for name in test.figures]
    return [figure for figure in found if figure]


def first_figure(results: Results, test: Outcome) -> Figure | None:
    """The one that the test's thresholds are for."""
    return results.figure(test.figures[0], test.policy) if test.figures else None


def key_of(rule: Outcome) -> Key | None:
    """The measure that a rule of the gate compared."""
    return Key.parse(rule.compared.measure) if rule.compared else None


def other_clause(results: Results, test: Outcome) -> str:
    """Why a claim did not pass although its first figure is where its thresholds want it; or ""."""
    figure = first_figure(results, test)
    if test.verdict == "pass" or not figure or figure.doubtful or figure.low is None or figure.high is None:
        return ""
    match test.thresholds:
        case {"band": [low, high], "min_episodes": least} if figure.low <= high and figure.high >= low:
            return f"The interval overlaps the band, but a pass takes {least} episodes."
        case {"pass_below": high} if figure.high < high:
            return f"The interval is below {high:g}, but the rule's other clause does not hold ({test.rule})."
        case {"pass_above": low} if figure.low > low:
            return f"The interval is above {low:g}, but the rule's other clause does not hold ({test.rule})."
    return ""


def blockers(results: Results) -> list[Outcome]:
    """The tests that block, worst first."""
    blocking = [test for test in missed(results.tests) if test.blocks]
    return sorted(blocking, key=lambda test: severity(results, test), reverse=True)


class Severity(NamedTuple):
    """Among the gate's rules, the likeliest cause is the most severe."""

    blocks: bool
    verdict: int
    lost_an_input: bool
    lost_a_move: bool
    margins_away: float


def severity(results: Results, test: Outcome) -> Severity:
    figure, key = first_figure(results, test), key_of(test)
    change = figure.value if figure and figure.value is not None else 0
    margin = test.thresholds.get("margin") or math.inf
    return Severity(
        blocks=test.blocks,
        verdict=-VERDICTS.index(test.verdict),
        lost_an_input=key is not None and key.measure is EFFECT and change < _GONE,
        lost_a_move=margin < 0,
        margins_away=change / margin,
    )
