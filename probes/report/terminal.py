"""The lines that end a run: the answer first, and then as much of the rest as fits a screen."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from probes.conditions import CONDITIONS
from probes.record import Outcome, Results
from probes.report import answer, cautions, overview, sweep, tolerance, words
from probes.support.text import printable, some_of

_COLOURS = {"pass": "green", "fail": "red", "unclassified": "yellow", "skipped": "dim", "error": "red"}
_SCREEN, _GATES_SCREEN = 23, 20  # lines; the rest of 30 is for pytest and the progress
_MOST_REASONS = 2  # for skips that the data causes, before they are only counted
_LEAST_ROOM = 12  # for what is wrong, even beside a long table


@dataclass(frozen=True)
class _Screen:
    width: int
    colour: bool

    def lines(self, parts: Iterable[RenderableType]) -> list[str]:
        buffer = io.StringIO()
        console = Console(file=buffer, width=self.width, force_terminal=self.colour)
        for part in parts:
            console.print(Text(printable(part)) if isinstance(part, str) else part)
        return [line.rstrip() for line in buffer.getvalue().splitlines()]

    def fitting(self, parts: Iterable[RenderableType], room: int) -> list[list[str]]:
        """The lines of each of the first parts."""
        kept = []
        for part in parts:
            if (room := room - len(lines := self.lines([part]))) < 0:
                break
            kept.append(lines)
        return kept


def closing_lines(results: Results, out: Path, width: int, colour: bool) -> str:
    screen, report = _Screen(width, colour), out / "report.html"
    lines = _of_a_sweep(results, screen) if results.ranking else _of_a_run(results, screen)
    report = report.relative_to(Path.cwd()) if report.is_relative_to(Path.cwd()) else report
    return "\n".join([*lines, printable(f"Exit {results.exit_status}. The evidence is in {report}"), ""])


def _of_a_sweep(results: Results, screen: _Screen) -> list[str]:
    opening = screen.lines([_conclusion(results, sweep.conclusion(results)), _subjects(results), _ranking(results)])
    rest = [*sweep.remarks(results), sweep.explanation(results), *_warnings(results)]
    return (
        opening + screen.lines(rest) + [printable(line) for line in sweep.margins(results)] + sweep.next_step(results)
    )


def _of_a_run(results: Results, screen: _Screen) -> list[str]:
    """With a baseline the claims decide nothing, so they give way to what is wrong."""
    points = answer.points(results)
    is_brief = bool(results.baseline and (results.exit_status or points))
    points = [point for point in points if is_brief or not point.is_a_claim]
    head = screen.lines([_conclusion(results, answer.conclusion(results))])
    claims = [] if is_brief else [*_sheet(results), *_claims(results)]
    after = filter(None, [answer.undecided(results), _subjects(results)])
    tail = screen.lines([*after, *claims, *_remarks(results), *_warnings(results)])
    room = (_GATES_SCREEN if is_brief else _SCREEN) - len(head) - len(tail) - 1
    body = _points(results, points, screen, room if is_brief else max(room, _LEAST_ROOM))
    extras = screen.fitting(_extras(results, is_brief=is_brief), room - len(body))
    return [*head, *body, *tail, *(line for lines in extras for line in lines)]


def _conclusion(results: Results, text: str) -> Text:
    return Text(printable(text), "bold red" if results.exit_status else "bold yellow" if results.findings else "bold")


def _points(results: Results, points: list[answer.Point], screen: _Screen, room: int) -> list[str]:
    """The first is shown whatever its length."""
    parts = [_point(results, point) for point in points]
    kept = screen.fitting(parts, room)
    if len(kept) < len(parts):
        kept = screen.fitting(parts, room - 1) or [screen.lines(parts[:1])]
    more = [f"The report has {len(parts) - len(kept)} more."] if len(kept) < len(parts) else []
    return [line for lines in kept for line in lines] + more


def _point(results: Results, point: answer.Point) -> Table:
    whose = f"{point.policy}: " if len(results.policies) > 1 else ""
    texts = filter(None, [whose + point.what, f"{point.check} {point.explains}".strip()])
    table = Table.grid(padding=(0, 1))
    table.add_column(style="red", no_wrap=True)
    table.add_column(overflow="fold")
    table.add_row(f"{point.kind}:", Group(*(Text(printable(text)) for text in texts)))
    return table


def _subjects(results: Results) -> str:
    policies = ", ".join(policy.label for policy in results.policies)
    policies = f"{len(results.policies)} checkpoints" if results.ranking else policies
    data, baseline = results.data, results.baseline
    on = f" on {words.count(data.counts['data.episodes'], 'episode')} of {data.address}" if data else ""
    return policies + on + (f", against the baseline {baseline.policy}" if baseline else "")


def _ranking(results: Results) -> Table:
    table = Table(*sweep.HEADINGS, box=None, pad_edge=False, padding=(0, 1, 0, 0))
    table.columns[1].overflow = "fold"
    for place in results.ranking:
        cells = sweep.cells(results, place)
        table.add_row(*(Text(printable(cell)) for cell in cells), style="red" if place.blocked else "")
    return table


def _sheet(results: Results) -> Iterator[RenderableType]:
    table = Table.grid(padding=(0, 1))
    table.add_column(style="bold", overflow="fold", max_width=30)
    table.add_column(overflow="fold")
    for cells in tolerance.sentences(results):
        table.add_row(*(Text(printable(cell)) for cell in cells))
    yield from (table, tolerance.MEANING) if results.tolerances else ()
    yield from (f"{test.verdict}: {text}" for test, text in tolerance.needs(results) if not test.blocks)


def _claims(results: Results) -> Iterator[RenderableType]:
    names = [policy.name for policy in results.policies]
    claims = overview.decided([row for row in overview.rows(results) if not row.check])
    table = Table(box=None, pad_edge=False, show_header=len(names) > 1, padding=(0, 1, 0, 0))
    for header in ("", *names):
        table.add_column(Text(printable(header)), overflow="fold")
    for row in claims:
        cells = [_cell(results, row.outcomes.get(name), alone=len(names) == 1) for name in names]
        table.add_row(Text(printable(shorten(row.title, 38, placeholder="..."))), *cells)
    if claims:
        yield table
    for test in overview.outcomes(claims):
        whose = f" for {test.policy}" if len(names) > 1 else ""
        yield from (f"H2{whose}, {text}" for text in overview.headline(results, test)[1:])
    yield from cautions.floors(results) if claims else ()


def _cell(results: Results, outcome: Outcome | None, *, alone: bool) -> Text:
    if outcome is None:
        return Text("")
    verdict = (outcome.verdict.ljust(12 if alone else 0), _COLOURS[outcome.verdict])
    if figure := overview.first_figure(results, outcome):
        return Text.assemble(verdict, " ", words.labelled(figure) if alone else str(figure))
    return Text.assemble(verdict, " ", printable(shorten(outcome.detail, 30, placeholder="...")) * alone)


def _remarks(results: Results) -> Iterator[str]:
    for policy in results.policies:
        if text := overview.check_tallies(results, policy.name):
            yield text if len(results.policies) == 1 else f"{policy.name}: {text}"
        if policy.kind in ("openpi", "lerobot", "server") and policy.engine:
            yield f"{policy.name}: engine {policy.engine}, device {policy.device}"
    yield from filter(None, [overview.gate_scope(results)])
    if not results.baseline and any(test.verdict == "fail" and not test.blocks for test in results.tests):
        yield overview.why_claims_do_not_block(results) or "Advisory claims do not block."
    if results.registration.path:
        yield f"Registration {results.registration.sha256[:12]}: {results.registration.status}"


def _warnings(results: Results) -> list[str]:
    return [f"Warning: {warning}" for warning in cautions.warnings(results)]


def _extras(results: Results, *, is_brief: bool) -> Iterator[str]:
    """For what is left of the screen. The report has them all."""

    def keys(tests: Iterable[Outcome]) -> str:
        return some_of(list(dict.fromkeys(test.case.removeprefix("gate.") for test in tests)))

    if results.findings and (failed := keys(t for t in overview.gate_tests(results) if t.verdict == "fail")):
        yield f"Failed rules: {failed}"
    if undecided := keys(answer.undecided_rules(results)):
        yield f"Undecided rules: {undecided}"
    if is_brief:
        return
    if skipped := keys(test for test in overview.gate_tests(results) if test.verdict == "skipped"):
        yield f"Skipped rules: {skipped}"
    if results.baseline and results.baseline.changed:
        changes = [f"{c.case} from {c.before} to {c.after}" for c in results.baseline.changed]
        yield f"Changed since the baseline: {some_of(changes)}"
    yield from () if results.baseline else _reasons(results)


def _reasons(results: Results) -> list[str]:
    """Why claims have no verdict."""
    rows = overview.rows(results)
    undecided = [test for test in overview.outcomes(rows) if test.verdict == "unclassified" and not test.blocks]
    skipped = overview.skipped_by_reason([r for r in rows if not r.check or not overview.decided(rows)])
    reasons = list(dict.fromkeys(test.detail for test in undecided if test.detail))
    lacking = [why for why in skipped if why in {condition.lacking for condition in CONDITIONS.values()}]
    if len(lacking) > _MOST_REASONS and overview.decided(rows):
        count = sum(len(skipped.pop(why)) for why in lacking)
        reasons.append(f"Skipped {count} tests that need more views or tasks. The report says how to get them.")
    return reasons + [f"Skipped {words.count(len(found), 'test')}: {why}" for why, found in skipped.items()]
