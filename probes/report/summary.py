"""`summary.md`: a run in the space of a pull request comment."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby

from probes.record import Outcome, Results
from probes.report import answer, cautions, overview, sweep, tolerance, words
from probes.support.text import printable

_MOST_BYTES = 30_000
_MOST_ITEMS = 10  # in a list
_LONGEST_TEXT = 500
# A word of which Markdown and GitHub make nothing: no markup, link, mention, reference or emoji.
_PLAIN = re.compile(r"(?!.*(www\.|gh-\d))\(?[+-]?[^\W_]+([-_./',][^\W_]+)*[%°]?\+?\)?[.,:;]?", re.IGNORECASE)

_LIMITS = "These tests never move the robot. They do not show task success, or how the policy fares in a new scene."


def summary(results: Results) -> str:
    sections = (_ranking, _cautions) if results.ranking else (_opening, _cautions, _sheet, _claims, _changes, _checks)
    lines = [line for section in sections for line in section(results)]
    sizes = accumulate(len(line.encode()) + 1 for line in lines)
    kept = [line for line, size in zip(lines, sizes, strict=True) if size <= _MOST_BYTES]
    cut = ["", "The rest is in `report.html`."] if len(kept) < len(lines) else []
    registration = f"Registration `{results.registration.sha256[:12]}`: {_text(results.registration.status)}."
    return "\n".join([*kept, *cut, "", registration, "", f"_{_LIMITS}_", ""])


def _opening(results: Results) -> Iterator[str]:
    yield f"## Policy probes: {_text(answer.conclusion(results))}"
    points = [
        f"**{point.kind}**{_whose(results, point.policy)}: "
        + " ".join(_text(text) for text in (point.what, point.check, point.explains) if text)
        for point in answer.points(results)
    ]
    yield from _listed("What is wrong, worst first", points)
    failed = [test for test in overview.gate_tests(results) if test.verdict == "fail"] if results.findings else []
    yield from _listed(
        "Rules that failed",
        [_text(f"{t.title} {t.detail.partition(' Worst episodes:')[0]}") for t in failed if t.figures],
    )
    if undecided := answer.undecided(results):
        yield f"\n{undecided}"
    yield from _listed("Undecided rules", [_text(f"{t.title} {t.detail}") for t in answer.undecided_rules(results)])
    policies = ", ".join(_text(policy.label) for policy in results.policies)
    data, baseline = results.data, results.baseline
    on = f", on {words.count(data.counts['data.episodes'], 'episode')} of {_text(data.address)}" if data else ""
    against = f", against the baseline {_text(baseline.policy)}" if baseline else ""
    status = f"Exit status {results.exit_status}. {overview.why_claims_do_not_block(results)}".rstrip()
    yield f"\nRun of {policies}{on}{against}. {status}"
    if scope := overview.gate_scope(results):
        yield f"\n**{scope}**"
    if results.registration.changed:
        yield f"\n> [!WARNING]\n> **The registration was {_text(results.registration.status)}.**"


def _cautions(results: Results) -> Iterator[str]:
    yield from (f"\n> [!WARNING]\n> {_text(warning)}" for warning in cautions.warnings(results))
    yield from (f"\n{_text(text)}" for text in cautions.floors(results))


def _ranking(results: Results) -> Iterator[str]:
    yield f"## Policy probes: {_text(sweep.conclusion(results))}\n"
    yield _row(sweep.HEADINGS)
    yield _row(["---"] * len(sweep.HEADINGS))
    yield from (_row(map(_text, sweep.cells(results, place))) for place in results.ranking)
    yield from _listed("What is wrong", list(map(_text, sweep.problems(results))))
    yield f"\n{sweep.explanation(results)} Exit status {results.exit_status}."


def _sheet(results: Results) -> Iterator[str]:
    if results.tolerances:
        yield f"\n**Tolerances.** {tolerance.MEANING}\n"
        yield from (f"- {_text(name)} {_text(sentence)}." for name, sentence in tolerance.sentences(results))
    needs = [
        f"{_verdict(test)}{_whose(results, test.policy)}: {_text(text)}" for test, text in tolerance.needs(results)
    ]
    yield from _listed("Tolerances that the registration needs", needs)


def _why(results: Results, test: Outcome) -> str:
    """A broken precondition has been told once already."""
    return "" if overview.is_precondition(results, test) else _text(test.detail)


def _claims(results: Results) -> Iterator[str]:
    claims = [row for row in overview.rows(results) if not row.check]
    names = [policy.name for policy in results.policies]
    if decided := overview.decided(claims):
        yield "\n" + _row(["Claim", *(f"{_text(name)}: figure [95% interval]" for name in names)])
        yield _row(["---"] * (1 + len(names)))
        for row in decided:
            yield _row([_text(row.title), *(_cell(results, row.outcomes.get(name)) for name in names)])
    undecided = (test for test in overview.outcomes(claims) if test.verdict == "unclassified")
    reasons = dict.fromkeys(_why(results, test) or _by_other_clause(results, test) for test in undecided)
    yield from _listed("Why unclassified (neither pass nor fail)", list(filter(None, reasons)))
    skipped = overview.skipped_by_reason(claims or ([] if results.baseline else overview.rows(results)))
    yield from _listed("Skipped", [f"{_named(rows)}, because {_text(why)}." for why, rows in skipped.items()])


def _by_other_clause(results: Results, test: Outcome) -> str:
    why = overview.other_clause(results, test)
    return why and f"{_text(test.title)}{_whose(results, test.policy)}. {why}"


def _named(rows: list[overview.Row]) -> str:
    return _text(rows[0].title.rstrip(".")) if len(rows) == 1 else f"{len(rows)} tests"


def _cell(results: Results, test: Outcome | None) -> str:
    if test is None:
        return ""
    blocks = " (blocks)" if test in overview.blockers(results) else ""
    return f"{_verdict(test)}{blocks} {'; '.join(overview.headline(results, test))}".rstrip()


def _changes(results: Results) -> Iterator[str]:
    items = [
        f"{change.before} → **{change.after}**{_whose(results, change.policy)}: {_text(title)}"
        for title, change in overview.changed_verdicts(results)
    ]
    yield from _listed("Verdicts that changed", items)
    if results.baseline and not items:
        yield "\nNo claim's verdict changed since the baseline."


def _checks(results: Results) -> Iterator[str]:
    rules = [row for row in overview.rows(results) if row.check == "gate" and results.baseline]
    skipped = overview.skipped_by_reason(rules).items()
    names = [(", ".join(next(iter(row.outcomes.values())).case for row in rows), why) for why, rows in skipped]
    yield from _listed("Rules that were skipped", [f"{_text(rules)}, because {_text(why)}." for rules, why in names])
    for policy in results.policies:
        if text := overview.check_tallies(results, policy.name):
            yield f"\n**Checks**{_whose(results, policy.name)}. {text}."


def _listed(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield f"\n**{title}**\n"
        yield from (f"- {item}" for item in items[:_MOST_ITEMS])
    if len(items) > _MOST_ITEMS:
        yield f"- and {len(items) - _MOST_ITEMS} more, in `report.html`"


def _whose(results: Results, policy: str) -> str:
    return f" for {_text(policy)}" if len(results.policies) > 1 else ""


def _verdict(test: Outcome) -> str:
    name = f"**{test.verdict}**" if test.verdict in ("fail", "error") else test.verdict
    return f"{words.SIGNS[test.verdict]} {name}"


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _text(text: str) -> str:
    """All but plain words go in code spans, since a backslash stops no mention and no bare link."""
    shown = printable(text)
    if len(shown) > _LONGEST_TEXT:
        shown = shown[:_LONGEST_TEXT] + "..."
    runs = groupby(shown.split(), key=lambda word: bool(_PLAIN.fullmatch(word)))
    return " ".join(" ".join(run) if plain else _code(" ".join(run)) for plain, run in runs)


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
