"""The table that ends a run. It fits one screen."""

import io
from collections.abc import Iterator
from pathlib import Path
from textwrap import shorten

from rich.console import Console
from rich.table import Table
from rich.text import Text

from probes.record import Outcome, Results
from probes.report import cautions, sweep
from probes.report.overview import (
    CHECKS,
    check_tallies,
    conclusion,
    gate_scope,
    gate_tests,
    headline,
    rows,
    severity,
    why_claims_do_not_block,
)
from probes.support.text import printable

_COLOURS = {"pass": "green", "fail": "red", "unclassified": "yellow", "skipped": "dim", "error": "red"}
_MOST_CHECKS = 4  # that are listed by name
_SCREEN = 23  # lines


def closing_lines(results: Results, out: Path, width: int, colour: bool) -> str:
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, force_terminal=colour, markup=False, emoji=False, highlight=False)
    console.print(printable(_subjects(results)))
    console.print(_ranking(results) if results.ranking else _table(results))
    for line in sweep.remarks(results) if results.ranking else _remarks(results):
        console.print(printable(line))
    for line in cautions.floors(results) + [f"Warning: {warning}" for warning in cautions.warnings(results)]:
        console.print(printable(line))
    for line in sweep.margins(results):
        console.print(printable(line), soft_wrap=True)
    # What is left of the screen goes to the reasons, which the report has in full.
    for reason in [] if results.ranking else _reasons(results):
        if buffer.getvalue().count("\n") + len(reason) // width + 1 < _SCREEN:
            console.print(printable(reason))
    meaning = sweep.conclusion(results) if results.ranking else conclusion(results)
    meaning = (meaning[0].lower() + meaning[1:]).removeprefix("blocked: ")
    console.print(
        printable(f"Exit {results.exit_status}: {meaning}. See {_short(out / 'report.html')}"), soft_wrap=True
    )
    return "".join(line.rstrip() + "\n" for line in buffer.getvalue().splitlines())


def _short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _subjects(results: Results) -> str:
    policies = ", ".join(policy.label for policy in results.policies)
    policies = f"{len(results.policies)} checkpoints" if results.ranking else policies
    data = results.data
    return f"{policies} on {data.counts['data.episodes']} episodes of {data.address}" if data else policies


def _ranking(results: Results) -> Table:
    table = Table(*sweep.HEADINGS, box=None, pad_edge=False, padding=(0, 1, 0, 0))
    table.columns[1].overflow = "fold"
    for place in results.ranking:
        table.add_row(*(Text(printable(cell)) for cell in sweep.cells(place)), style="red" if place.blocked else "")
    return table


def _table(results: Results) -> Table:
    names, every = [policy.name for policy in results.policies], rows(results)
    table = Table(box=None, pad_edge=False, show_header=len(names) > 1, padding=(0, 1, 0, 0))
    for header in ("", *names):
        table.add_column(Text(printable(header)), overflow="fold")
    failing = [row for row in every if row.check and row.needs_attention]
    failing = [row for row in failing if any(t.blocks or t.verdict == "fail" for t in row.outcomes.values())]
    failing.sort(key=lambda row: min(severity(results, outcome) for outcome in row.outcomes.values()))
    for row in [row for row in every if not row.check] + failing[:_MOST_CHECKS]:
        cells = [_cell(results, row.outcomes.get(name), alone=len(names) == 1) for name in names]
        table.add_row(Text(printable(shorten(row.title, 38, placeholder="..."))), *cells)
    return table


def _cell(results: Results, outcome: Outcome | None, *, alone: bool) -> Text:
    if outcome is None:
        return Text("")
    figures = headline(results, outcome) or [shorten(outcome.detail, 30, placeholder="...") * alone]
    verdict = (outcome.verdict.ljust(12 if alone else 0), _COLOURS[outcome.verdict])
    return Text.assemble(verdict, " ", printable(figures[0]), *(f"\n  {f}" for f in figures[1:]))


def _remarks(results: Results) -> Iterator[str]:
    for policy in results.policies:
        if text := check_tallies(results, policy.name):
            yield text if len(results.policies) == 1 else f"{policy.name}: {text}"
        if policy.problem:
            yield f"{policy.name} breaks a precondition. {policy.problem}"
        elif policy.kind in ("openpi", "lerobot", "server") and policy.engine:
            yield f"{policy.name}: engine {policy.engine}, device {policy.device}"
    if results.baseline:
        changes = ", ".join(f"{c.case} {c.before} to {c.after}" for c in results.baseline.changed) or "none"
        yield f"Baseline {results.baseline.policy}. Verdicts changed: {changes}"
        yield gate_scope(results)
        if skipped := dict.fromkeys(
            t.case.removeprefix("gate.") for t in gate_tests(results) if t.verdict == "skipped"
        ):
            yield f"Skipped rules: {', '.join(skipped)}"
    if not results.baseline and any(test.advisory and test.verdict == "fail" for test in results.tests):
        yield why_claims_do_not_block(results) or "Advisory claims do not block."
    if results.registration.path:
        yield f"Registration {results.registration.sha256[:12]}: {results.registration.status}"


def _reasons(results: Results) -> list[str]:
    """Why tests are undecided, which pytest's list of failures does not say. Those that block come first."""
    undecided = [test for test in results.tests if test.verdict == "unclassified" and test.detail]
    undecided.sort(key=lambda test: not test.blocks)
    skipped = [test for test in results.tests if test.verdict == "skipped"]
    if len(skipped) < len(results.tests):
        skipped = [test for test in skipped if not set(test.markers) & set(CHECKS)]
    undecided = [test for test in undecided if (test.blocks and results.exit_status != 1) or "gate" not in test.markers]
    reasons = [f"{t.case}: {t.detail}" if t.blocks else t.detail for t in undecided]
    return list(dict.fromkeys([*reasons, *(f"Skipped: {test.detail}" for test in skipped)]))
