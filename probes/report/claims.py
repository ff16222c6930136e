"""The sections on the claims and on the other checks."""

from dataclasses import replace
from textwrap import shorten

from probes.predictions.chunks import Floor
from probes.record import Outcome, Results
from probes.report import context, outcomes, words
from probes.report.document import (
    Badge,
    Block,
    Brief,
    Fold,
    Group,
    Items,
    Paragraph,
    Piece,
    Row,
    Section,
    Span,
    Table,
    Text,
)
from probes.report.parts import skipped_tests

_HYPOTHESES = ("h1", "h2", "h3", "h4")  # markers
_LONGEST_TITLE, _LONGEST_DETAIL = 38, 30  # in the terminal's table
_MOST_REASONS = 2  # for skips that the data causes, before they are only counted


def claims_section(results: Results, *, is_shown: bool) -> Section | None:
    """Claims that are not `is_shown` give way to what is wrong, where room is short."""
    claims = outcomes.claims(results)
    if not claims:
        return None
    blocks: list[Block] = [Paragraph(_how_to_read(results), "quiet")]
    cases = outcomes.by_case(claims)
    blocks += [_claim(results, case) for case in cases]
    ran = {case[0].case for case in cases}
    for reason, skipped in outcomes.skipped_by_reason(test for test in claims if test.case not in ran).items():
        sentences = [Paragraph([Badge("skipped"), *_sentence(test)]) for test in skipped]
        blocks.append(Group([*sentences, Paragraph(Span(f"Why: {reason}.", "note"))], style="skips"))
    if results.baseline:
        blocks = [Fold(outcomes.tally(claims), blocks)]

    table = _in_brief(results, cases)
    reasons = _why_unclassified(results, claims) + _why_skipped(results, claims)
    section = Section("claims", "The claims", blocks)
    if not results.baseline:
        return replace(section, brief=table, further=reasons)
    rest = [Paragraph(_why_they_do_not_block(results)), *reasons]
    return replace(section, brief=table, for_markdown=rest) if is_shown else replace(section, for_markdown=table + rest)


def _how_to_read(results: Results) -> Text:
    ratios = (
        "Each probe changes one input and keeps the sampling noise. A ratio is how far the actions then move, divided "
        "by how far they differ when no input changes (the floor)."
    )
    return [
        ratios if words.measured_conditions(results) else "",
        "Brackets hold 95% intervals, from low to high. What neither passes nor fails is unclassified.",
        _why_they_do_not_block(results),
    ]


def _why_they_do_not_block(results: Results) -> str:
    """Empty if the claims can block."""
    if context.is_recorded(results):
        return "This run records a baseline, so the claims do not block."
    if results.baseline:
        return "With a baseline the gate decides, so the claims do not block."
    if any(policy.floor is Floor.REPLANNING for policy in results.policies):
        return "Claims on the replanning floor do not block."
    return ""


def _sentence(test: Outcome) -> list[Piece]:
    numbers = [Span(f"{marker.upper()}.", "strong") for marker in test.markers if marker in _HYPOTHESES]
    return [*numbers, test.claim]


def _claim(results: Results, case: list[Outcome]) -> Group:
    """One claim in full, with each policy's outcome side by side."""
    first = case[0]
    blocks: list[Block] = [Paragraph(_sentence(first))]
    blocks.append(Group([_outcome(results, test) for test in case], style="outcomes"))
    rule: list[Piece] = []
    if first.rule:
        rule += [Span("Rule:", "strong"), f"{first.rule}."]
    if first.origin:
        rule += [Span("Origin:", "strong"), first.origin]
    if rule:
        blocks.append(Fold("The rule", [Paragraph(rule)]))
    return Group(blocks, style="claim")


def _outcome(results: Results, test: Outcome) -> Group:
    figures = outcomes.figures_of(results, test)
    size = words.count(figures[0].episodes, words.naming(results, figures[0]).counted_in) if figures else ""
    lines: list[Text] = [[words.whose(results, test.policy), Badge(test.verdict), Span(size, "quiet")]]
    for figure in figures:
        named = words.naming(results, figure)
        lines.append([Span(named.label, "quiet"), Span(str(figure), "number")])
        if named.is_early_minus_late and (meaning := words.when_words_matter(figure)):
            lines.append(Span(f"So {meaning} in an episode.", "note"))
    detail = "A precondition is broken: see the top." if test.precondition else test.detail
    lines += [Span(note, "note") for note in (detail, outcomes.other_clause(results, test)) if note]
    return Group([Paragraph(line) for line in lines])


def _in_brief(results: Results, cases: list[list[Outcome]]) -> list[Brief]:
    """A row for each claim, and what it takes to read them."""
    if not cases:
        return []
    names = [policy.name for policy in results.policies]
    rows, drops = [], []
    for case in cases:
        cells: list[Text] = [case[0].title]
        by_policy = {test.policy: test for test in case}
        for name in names:
            if name not in by_policy:
                cells.append("")
            elif len(names) == 1:
                cells += [_verdict(case[0]), _evidence(results, case[0])]
            else:
                figure = outcomes.first_figure(results, by_policy[name])
                cells.append([*_verdict(by_policy[name]), str(figure or "")])
        rows.append(Row(cells))
        for test in case:
            drops += _early_minus_late(results, test)

    headings = ["Claim", "Verdict", "Figure, with its 95% interval"] if len(names) == 1 else ["Claim", *names]
    table = Table(headings, rows, is_obvious=len(names) == 1, longest_label=_LONGEST_TITLE)
    return [table, *drops, *map(Paragraph, context.floors(results))]


def _verdict(test: Outcome) -> list[Piece]:
    blocks = test.blocks and test.verdict not in ("pass", "skipped")
    return [Badge(test.verdict), Span("(blocks)" if blocks else "", "note")]


def _evidence(results: Results, test: Outcome) -> str:
    if figure := outcomes.first_figure(results, test):
        return words.labelled(results, figure)
    return "" if test.precondition else shorten(test.detail, _LONGEST_DETAIL, placeholder="...")


def _early_minus_late(results: Results, test: Outcome) -> list[Paragraph]:
    """H2 rests on this second figure too."""
    lines = []
    for figure in outcomes.figures_of(results, test)[1:]:
        if words.naming(results, figure).is_early_minus_late:
            meaning = words.when_words_matter(figure)
            opening = f"H2{words.for_whom(results, test.policy)}, early minus late: {figure}"
            lines.append(Paragraph([opening, f"({meaning})" if meaning else ""]))
    return lines


def _why_unclassified(results: Results, tests: list[Outcome]) -> list[Brief]:
    reasons: dict[str, None] = {}
    for test in outcomes.with_verdict(tests, "unclassified"):
        if test.detail:
            reasons[test.detail] = None
        elif why := outcomes.other_clause(results, test):
            reasons[f"{test.title}{words.for_whom(results, test.policy)}: {why}"] = None
    return [Items("Why unclassified (neither pass nor fail)", list(reasons))] if reasons else []


def _why_skipped(results: Results, tests: list[Outcome]) -> list[Brief]:
    """A line for each reason. The terminal only counts the tests that the data cannot serve, if they are many."""
    for_the_data: list[Text] = []
    others: list[Text] = []
    number = 0
    for reason, skipped in outcomes.skipped_by_reason(tests).items():
        title = f"({skipped[0].title.rstrip('.')})" if len(skipped) == 1 else ""
        line: Text = [f"Skipped {words.count(len(skipped), 'test')}: {reason}", Span(title, "note")]
        if skipped[0].lacks == "data":
            for_the_data.append(line)
            number += len(skipped)
        else:
            others.append(line)
    if len(for_the_data) <= _MOST_REASONS or not outcomes.ran(results.tests):
        return [Items("Skipped", for_the_data + others)]
    gist = f"Skipped {number} tests that need more views or tasks. The report says how to get them."
    return [Items("Skipped for want of data", for_the_data, gist), Items("Skipped", others)]


def checks_section(results: Results) -> Section:
    """The tests that are no claims. On the page, the gate's have a section of their own."""
    checks = [test for test in outcomes.listed(results) if outcomes.check_of(test)]
    brief: list[Brief] = []
    for policy in results.policies:
        if tallies := _tallies([test for test in outcomes.ran(checks) if test.policy == policy.name]):
            brief.append(Paragraph(f"{policy.name}: {tallies}" if len(results.policies) > 1 else tallies))
    if not results.baseline and any(test.verdict == "fail" and not test.blocks for test in results.tests):
        brief.append(Paragraph(_why_they_do_not_block(results) or "Advisory claims do not block."))

    if results.baseline:
        checks = [test for test in checks if "gate" not in test.markers]
    blocks: list[Block] = []
    for check in sorted(outcomes.CHECKS):
        tests = [test for test in outcomes.ran(checks) if outcomes.check_of(test) == check]
        if tests:
            items: list[Text] = []
            for test in tests:
                items.append(
                    [Badge(test.verdict), words.whose(results, test.policy), test.claim, Span(test.reason, "note")]
                )
            summary: Text = [Span(f"{check.capitalize()}:", "strong"), outcomes.tally(tests)]
            blocks.append(Fold(summary, [Items("", items)], is_open=bool(outcomes.missed(tests))))

    further = _why_unclassified(results, [test for test in checks if not test.blocks])
    if not results.baseline and not outcomes.ran(outcomes.listed(results)):
        further += _why_skipped(results, checks)
    return Section("checks", "Checks", blocks + skipped_tests(checks), brief=brief, further=further)


def _tallies(tests: list[Outcome]) -> str:
    """Such as "gate: 25 pass; sanity: 1 fail, 6 pass"."""
    tallies = []
    for check in outcomes.CHECKS:
        if own := [test for test in tests if check in test.markers]:
            tallies.append(f"{check}: {outcomes.tally(own)}")
    return "; ".join(tallies)
