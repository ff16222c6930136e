"""A run at a glance, for the terminal and the summary: each claim in full, and the checks counted."""

import math
from collections import Counter
from dataclasses import dataclass

from probes.predictions.chunks import Floor
from probes.record import ChangedVerdict, Figure, Outcome, Results
from probes.report import words

CHECKS = ("gate", "sanity", "preflight", "properties", "published", "tolerance")


@dataclass(frozen=True)
class Row:
    """A claim or a check, with its outcome for each policy that it was run on."""

    title: str
    check: str | None
    outcomes: dict[str, Outcome]

    @property
    def needs_attention(self) -> bool:
        return any(outcome.verdict not in ("pass", "skipped") for outcome in self.outcomes.values())


def _off_the_sheet(results: Results) -> list[Outcome]:
    """The tolerance sheet stands for the tests of its lines."""
    lines = {(line.policy, f"tolerance.{line.name}") for line in results.tolerances}
    return [test for test in results.tests if not any((test.policy, name) in lines for name in test.figures)]


def rows(results: Results) -> list[Row]:
    found: dict[str, Row] = {}
    for test in _off_the_sheet(results):
        check = next((marker for marker in CHECKS if marker in test.markers), None)
        found.setdefault(test.case, Row(test.title, check, {})).outcomes[test.policy] = test
    return list(found.values())


def tally(outcomes: list[Outcome]) -> str:
    counts = Counter(outcome.verdict for outcome in outcomes)
    return ", ".join(
        f"{counts[name]} {name}" for name in ("error", "fail", "unclassified", "pass", "skipped") if counts[name]
    )


def check_tallies(results: Results, policy: str) -> str:
    """Each kind of check that was run, counted."""
    ran = [test for test in _off_the_sheet(results) if test.policy == policy and test.verdict != "skipped"]
    groups = {check: [test for test in ran if check in test.markers] for check in CHECKS}
    return "; ".join(f"{check}: {tally(tests)}" for check, tests in groups.items() if tests)


def headline(results: Results, outcome: Outcome) -> list[str]:
    """The figure that a verdict rests on. H2 has a second."""
    first, *others = [results.figure(name, outcome.policy) for name in outcome.figures] or [None]
    drops = [words.early_minus_late(each) for each in others if each and each.name.endswith("early_minus_late")]
    return [words.labelled(first), *drops] if first else []


def first_figure(results: Results, outcome: Outcome) -> Figure | None:
    """The one that its thresholds are for."""
    return results.figure(outcome.figures[0], outcome.policy) if outcome.figures else None


def other_clause(results: Results, outcome: Outcome) -> str:
    """Why a claim did not pass although its first figure is where its thresholds want it; or ""."""
    figure = first_figure(results, outcome)
    if outcome.verdict == "pass" or not figure or figure.doubtful or figure.low is None or figure.high is None:
        return ""
    match outcome.thresholds:
        case {"band": [low, high], "min_episodes": least} if figure.low <= high and figure.high >= low:
            return f"The interval overlaps the band, but a pass takes {least} episodes."
        case {"pass_below": high} if figure.high < high:
            return f"The interval is below {high:g}, but the rule's other clause does not hold."
        case {"pass_above": low} if figure.low > low:
            return f"The interval is above {low:g}, but the rule's other clause does not hold."
    return ""


def gate_tests(results: Results) -> list[Outcome]:
    return [test for test in results.tests if "gate" in test.markers] if results.baseline else []


def is_part_of_the_gate(results: Results) -> bool:
    rules = results.baseline.rules if results.baseline else []
    return len(gate_tests(results)) < len(rules) * len(results.policies)


def gate_scope(results: Results) -> str:
    """How much of the gate the verdict rests on. A run that an earlier release stored does not say."""
    if not results.baseline or not results.baseline.rules:
        return ""
    selected = min(len({t.case for t in gate_tests(results) if t.policy == p.name}) for p in results.policies)
    skipped = len({test.case for test in gate_tests(results) if test.verdict == "skipped"})
    rest = f" {skipped} of them did not apply, and {'was' if skipped == 1 else 'were'} skipped." if skipped else ""
    return f"This run selected {selected} of {len(results.baseline.rules)} rules of the gate.{rest}"


def blockers(results: Results) -> list[Outcome]:
    blocking = [test for test in results.tests if test.blocks and test.verdict not in ("pass", "skipped")]
    return sorted(blocking, key=lambda test: severity(results, test))


def is_precondition(results: Results, outcome: Outcome) -> bool:
    """Whether its detail only repeats the precondition that its policy broke."""
    return any(policy.problem and policy.problem in outcome.detail for policy in results.policies)


def urgency(outcome: Outcome) -> int:
    """The least comes first."""
    return ("error", "fail", "unclassified", "pass", "skipped").index(outcome.verdict)


def severity(results: Results, outcome: Outcome) -> tuple[bool, int, bool, bool, float]:
    """The least comes first. Among the gate's rules that is the likeliest cause: an input that is no longer used,
    then a move that is no longer made, then the rule that is the most margins away.
    """
    figure, margin = first_figure(results, outcome), outcome.thresholds.get("margin") or math.inf
    change = figure.value or 0 if figure else 0
    is_unused = figure is not None and figure.name.endswith(".effect") and change < -0.9
    return not outcome.blocks, urgency(outcome), not is_unused, margin > 0, -change / margin


def why_claims_do_not_block(results: Results) -> str:
    if "--record" in results.arguments:
        return "This run records a baseline, so the claims do not block."
    if results.baseline:
        return "With a baseline the gate decides, so the claims do not block."
    is_replanned = any(policy.floor is Floor.REPLANNING for policy in results.policies)
    return "Claims on the replanning floor do not block." if is_replanned else ""


def skipped_by_reason(found: list[Row]) -> dict[str, list[Row]]:
    reasons: dict[str, list[Row]] = {}
    for row in found:
        for reason in dict.fromkeys(test.detail for test in row.outcomes.values() if test.verdict == "skipped"):
            reasons.setdefault(reason, []).append(row)
    return reasons


def outcomes(found: list[Row]) -> list[Outcome]:
    return [test for row in found for test in row.outcomes.values()]


def decided(found: list[Row]) -> list[Row]:
    """Those that were not skipped for every policy."""
    return [row for row in found if any(test.verdict != "skipped" for test in row.outcomes.values())]


def changed_verdicts(results: Results) -> list[tuple[str, ChangedVerdict]]:
    """Each with the title of its claim."""
    titles = {test.case: test.title for test in results.tests}
    return [(titles.get(c.case, c.case), c) for c in results.baseline.changed] if results.baseline else []
