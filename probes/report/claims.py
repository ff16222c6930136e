"""The sections on the claims and on the other checks."""

from dataclasses import replace
from textwrap import shorten

from probes.predictions.chunks import Floor, Noise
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
_LONGEST_TITLE, _LONGEST_DETAIL = 39, 30  # in the terminal's table
_SAMPLES_ON_ITS_OWN = (
    "The policy samples on its own, so only its error and its motion can be tested. For the rest it must take our "
    "noise: serve it with `probes serve`."
)


def claims_section(results: Results) -> Section | None:
    """With a baseline they decide nothing, so the page folds them away and the terminal leaves them out."""
    claims = outcomes.claims(results)
    if not claims:
        return None
    cases = outcomes.by_case(claims)
    ran = {case[0].case for case in cases}
    blocks: list[Block] = [Paragraph(_how_to_read(results), "quiet")]
    blocks += [_claim(results, case) for case in cases]
    blocks += skipped_tests(results, [test for test in claims if test.case not in ran])

    table = _in_brief(results, cases)
    reasons = _why_unclassified(results, claims)
    if results.baseline:
        rest = [Paragraph(_why_they_do_not_block(results)), *reasons, *_why_skipped(results, claims)]
        tally = outcomes.tally(outcomes.ran(claims) or claims)
        return Section("claims", "The claims", [Fold(tally, blocks)], for_markdown=table + rest)
    if any(policy.noise is Noise.OWN for policy in results.policies):
        table.append(Paragraph(_SAMPLES_ON_ITS_OWN))
    asked_for = [test for test in claims if outcomes.was_asked_for(results, test) or not cases]
    others = [test for test in claims if test not in asked_for]
    further = reasons + _why_skipped(results, asked_for)
    return Section(
        "claims", "The claims", blocks, brief=table, further=further, for_markdown=_why_skipped(results, others)
    )


def _how_to_read(results: Results) -> Text:
    ratios = (
        "Each probe changes one input and keeps all else. A ratio is how far the actions then move, divided by how "
        "far they differ when no input changes (the floor)."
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
    settled = "The finding at the top rests on other evidence." if _is_settled_by_a_finding(results, test) else ""
    lines += [Span(note, "note") for note in (detail, outcomes.other_clause(results, test), settled) if note]
    return Group([Paragraph(line) for line in lines])


def _in_brief(results: Results, cases: list[list[Outcome]]) -> list[Brief]:
    """A row for each claim, and what it takes to read them."""
    if not cases:
        return []
    names = [policy.name for policy in results.policies]
    rows, drops = [], []
    for case in cases:
        if all(_is_settled_by_a_finding(results, test) for test in case):
            continue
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
    has_a_ratio = bool(words.measured_conditions(results)) or any("agreement" in case[0].markers for case in cases)
    return [table, *drops, *map(Paragraph, context.floors(results) if has_a_ratio else [])]


def _is_settled_by_a_finding(results: Results, test: Outcome) -> bool:
    """Whether it is unclassified although a finding, on other evidence, answers its question."""
    findings = [finding for finding in results.findings if finding.policy == test.policy]
    return test.verdict == "unclassified" and any(test.case in finding.explains for finding in findings)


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
        if _is_settled_by_a_finding(results, test):
            continue
        if test.detail:
            reasons[test.detail] = None
        elif why := outcomes.other_clause(results, test):
            reasons[f"{test.title}{words.for_whom(results, test.policy)}: {why}"] = None
    return [Items("Why unclassified (neither pass nor fail)", list(reasons))] if reasons else []


def _why_skipped(results: Results, tests: list[Outcome]) -> list[Brief]:
    """A line for each reason."""
    lines: list[Text] = []
    for reason, skipped in outcomes.skipped_by_reason(outcomes.could_apply(results, tests)).items():
        title = f"({skipped[0].title.rstrip('.')})" if len(skipped) == 1 else ""
        lines.append([f"Skipped {words.count(len(skipped), 'test')}: {reason}", Span(title, "note")])
    return [Items("Skipped", lines)]


def checks_section(results: Results) -> Section:
    """The tests that are no claims. On the page, the gate's have a section of their own."""
    checks = [test for test in outcomes.listed(results) if outcomes.check_of(test)]
    if results.baseline:
        checks = [test for test in checks if "gate" not in test.markers]
    tallies: list[Brief] = []
    for policy in results.policies:
        if own := [test for test in outcomes.ran(checks) if test.policy == policy.name]:
            tallies.append(Paragraph(_tally(own, words.for_whom(results, policy.name))))
    if not results.baseline and any(test.verdict == "fail" and not test.blocks for test in results.tests):
        tallies.append(Paragraph(_why_they_do_not_block(results) or "Advisory claims do not block."))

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
    section = Section("checks", "Checks", blocks + skipped_tests(results, checks), further=further)
    return replace(section, for_markdown=tallies) if results.baseline else replace(section, brief=tallies)


def _tally(checks: list[Outcome], for_whom: str) -> str:
    """Such as "Checks (sanity, preflight): 1 fail, 6 pass"."""
    kinds = [check for check in outcomes.CHECKS if any(check in test.markers for test in checks)]
    return f"Checks{for_whom} ({', '.join(kinds)}): {outcomes.tally(checks)}."
