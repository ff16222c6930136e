"""A run at a glance, for the terminal and the summary: each claim in full, and the checks counted."""

from collections import Counter
from dataclasses import dataclass

from probes.record import Outcome, Results

CHECKS = ("gate", "sanity", "preflight", "properties", "published")

MEANINGS = {
    0: "nothing blocks",
    1: "a verdict failed",
    3: "a test raised an error",
    10: "no verdict failed, but what had to be decided was not",
}


@dataclass(frozen=True)
class Row:
    """A claim or a check, with its outcome for each policy that it was run on."""

    title: str
    check: str | None
    outcomes: dict[str, Outcome]

    @property
    def needs_attention(self) -> bool:
        return any(outcome.verdict not in ("pass", "skipped") for outcome in self.outcomes.values())


def rows(results: Results) -> list[Row]:
    found: dict[str, Row] = {}
    for test in results.tests:
        check = next((marker for marker in CHECKS if marker in test.markers), None)
        found.setdefault(test.case, Row(test.title, check, {})).outcomes[test.policy] = test
    return list(found.values())


def tally(outcomes: list[Outcome]) -> str:
    counts = Counter(outcome.verdict for outcome in outcomes)
    return ", ".join(
        f"{counts[name]} {name}" for name in ("error", "fail", "unclassified", "pass", "skipped") if counts[name]
    )


def headline(results: Results, outcome: Outcome) -> list[str]:
    """The figure that a verdict rests on. H2 has a second."""
    first, *others = [results.figure(name, outcome.policy) for name in outcome.figures] or [None]
    drops = [f"minus late {figure}" for figure in others if figure and figure.name.endswith("early_minus_late")]
    return [str(first), *drops] if first else []
