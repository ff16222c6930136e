"""The section on the gate: each rule's change from the baseline, beside its margin."""

import math

from probes.record import Outcome, Results
from probes.report import outcomes, words
from probes.report.charts import Axis
from probes.report.document import (
    SIGNS,
    Badge,
    Block,
    Brief,
    Fold,
    Items,
    Paragraph,
    Section,
    Span,
    Text,
    Track,
    Tracks,
)
from probes.report.parts import extent, figure_marks, skipped_tests
from probes.support.text import some_of

_LARGEST_RISE = 2.0  # that the axis spans: one huge rise must not squeeze the margins together


def section(results: Results, undecided: list[Outcome]) -> Section | None:
    """`undecided` are the rules that block only for want of episodes."""
    if not results.baseline:
        return None
    blocks = _charts(results, results.baseline.policy) + skipped_tests(results, outcomes.rules(results))
    changed: list[Text] = []
    for change in results.baseline.changed:
        title = _title_of(results, change.case)
        changed.append([Badge(change.before), "→", Badge(change.after), words.whose(results, change.policy), title])
    further = _rules_by_name(results, undecided)
    if not results.exit_status and not results.findings:
        further = _why_it_passes(results) + further
    if changed:
        blocks.append(Items("Claims whose verdict changed since the baseline", changed))
        names = [f"{change.case} from {change.before} to {change.after}" for change in results.baseline.changed]
        further.append(Items("Changed since the baseline", changed, f"Changed since the baseline: {some_of(names)}"))
    return Section(
        "gate",
        "The gate: is it worse than the baseline?",
        blocks,
        further=further,
        for_markdown=_skipped_rules(results),
    )


def _why_it_passes(results: Results) -> list[Brief]:
    """For each policy, how many rules pass, the change in the error, and the rules that neither pass nor block."""
    paragraphs: list[Brief] = []
    for policy in results.policies:
        rules = [rule for rule in outcomes.ran(outcomes.rules(results)) if rule.policy == policy.name]
        if not rules:
            continue
        passed = len(outcomes.with_verdict(rules, "pass"))
        text = f"{passed} of {words.count(len(rules), 'rule')} {'passes' if passed == 1 else 'pass'}"
        text += words.for_whom(results, policy.name) + ("." if passed == len(rules) else ", and no other blocks.")
        if skipped := sum(rule.policy == policy.name for rule in outcomes.rules(results)) - len(rules):
            text += f" {skipped} more {'was' if skipped == 1 else 'were'} skipped."
        for rule in rules:
            if rule.case == "gate.error" and (change := _change(results, rule)):
                text += f" The error changed by {change}."
        paragraphs.append(Paragraph(text))
        if missed := outcomes.missed(rules):
            paragraphs.append(Paragraph(f"Not passed: {some_of(_keys(missed))}"))
    return paragraphs


def _title_of(results: Results, case: str) -> str:
    for test in results.tests:
        if test.case == case:
            return test.title
    return case


def _charts(results: Results, baseline: str) -> list[Block]:
    """The rules that did not pass, worst first, and then those that did, folded away."""
    cases = outcomes.by_case(outcomes.rules(results))
    if not cases:
        return [Paragraph("No rule of the gate was run.")]
    cases.sort(key=lambda case: max(outcomes.severity(results, test) for test in case), reverse=True)
    missed, passed = [], []
    for case in cases:
        if outcomes.missed(case):
            missed += case
        else:
            passed += case

    how_to_read = (
        f"Each rule compares one mean or share with the baseline's ({baseline}), on the same states. The dot "
        "is the change, and the line is its interval; each end is a one-sided 95% bound. A rule passes if the whole "
        "line is in the shaded part, which ends at the rule's margin. It fails if the whole line is outside. Otherwise "
        "it is undecided (unclassified). An arrow is a value off the scale."
    )
    blocks: list[Block] = [Paragraph(how_to_read, "quiet")]
    if missed:
        blocks.append(_chart(results, missed))
    if passed:
        blocks.append(Fold([Badge("pass"), words.count(len(passed), "rule")], [_chart(results, passed)]))
    return blocks


def _chart(results: Results, rules: list[Outcome]) -> Tracks:
    tracks, numbers = [], []
    for rule in rules:
        figure, margin = outcomes.first_figure(results, rule), rule.thresholds.get("margin")
        passing = None
        if margin is not None:
            passing = (-math.inf, margin) if margin > 0 else (margin, math.inf)
        numbers += [min(number, _LARGEST_RISE) for number in extent(figure, passing)]

        value: Text = [words.whose(results, rule.policy), Badge(rule.verdict), Span(_change(results, rule), "number")]
        below: Text = ""
        if rule.verdict == "skipped":
            below = Span(rule.detail, "note")
        elif rule.verdict != "pass":
            worst = (
                f"Worst episodes: {', '.join(rule.compared.worst)}." if rule.compared and rule.compared.worst else ""
            )
            below = [explanation(rule), Span(worst, "note")]
        tracks.append(Track(rule.claim, figure_marks(figure, reference=0, passing=passing), value, below))
    return Tracks(Axis.linear(numbers, percent=True), tracks)


def _change(results: Results, rule: Outcome) -> str:
    figure = outcomes.first_figure(results, rule)
    return words.change_with_interval(figure, in_points=_is_in_points(rule)) if figure else ""


def _is_in_points(rule: Outcome) -> bool:
    return rule.compared is not None and rule.compared.in_points


def explanation(test: Outcome) -> str:
    """Why a test has its verdict, without the worst episodes where it has stored them apart."""
    if test.compared and test.compared.explanation:
        return test.compared.explanation
    return test.detail


def since_the_baseline(results: Results, policy: str, measure: str) -> Span | None:
    """A measure's change with its rule's verdict, for a chart of that measure. None if no rule compared it."""
    for rule in outcomes.rules(results):
        if rule.policy != policy or not rule.compared or rule.compared.measure != measure:
            continue
        figure = outcomes.first_figure(results, rule)
        if figure and rule.verdict in ("pass", "fail", "unclassified"):
            change = str(figure) if figure.value is None else words.change(figure.value, in_points=_is_in_points(rule))
            return Span(f"{SIGNS[rule.verdict]} {change}", rule.verdict, f"{rule.verdict}: {_change(results, rule)}")
    return None


def _rules_by_name(results: Results, undecided: list[Outcome]) -> list[Brief]:
    """Those that the points do not name. Without a finding, each rule that failed is a point."""
    rules = outcomes.rules(results)
    failed = outcomes.with_verdict(rules, "fail") if results.findings else []
    lists: list[Brief] = []
    for title, some in (("Failed rules", failed), ("Undecided rules", undecided)):
        some = [rule for rule in some if not rule.precondition]
        if some:
            items: list[Text] = [[rule.title, explanation(rule)] for rule in some]
            lists.append(Items(title, items, f"{title}: {some_of(_keys(some))}"))
    return lists


def _skipped_rules(results: Results) -> list[Brief]:
    """Those that do not apply. A warning has the ones that the baseline is too old for."""
    rules = [rule for rule in outcomes.rules(results) if rule.lacks != "baseline"]
    items: list[Text] = []
    for reason, skipped in outcomes.skipped_by_reason(rules).items():
        items.append(f"{', '.join(rule.case for rule in skipped)}, because {reason}.")
    return [Items("Rules that do not apply", items)]


def unchecked(results: Results) -> list[str]:
    """The keys of the rules that the baseline was recorded without."""
    return _keys([rule for rule in outcomes.rules(results) if rule.lacks == "baseline"])


def warnings(results: Results) -> list[str]:
    """What the baseline could not check, and how to record it again."""
    keys = unchecked(results)
    if not keys or not results.baseline:
        return []
    return [
        f"The baseline was recorded without {words.count(len(keys), 'rule')}, so this run did not check "
        f"{some_of(keys)}. Record it again: run {results.baseline.policy} on this dataset with --record."
    ]


def _keys(rules: list[Outcome]) -> list[str]:
    """As they stand under [claims.gate]."""
    return list(dict.fromkeys(rule.case.removeprefix("gate.") for rule in rules))


def is_partial(results: Results) -> bool:
    """Whether the run selected only some of the gate's rules."""
    registered = results.baseline.rules if results.baseline else []
    return len(outcomes.rules(results)) < len(registered) * len(results.policies)


def scope(results: Results) -> str:
    """How much of the gate the verdict rests on, unless that is all of it."""
    if not results.baseline or not is_partial(results):
        return ""
    cases: dict[str, set[str]] = {policy.name: set() for policy in results.policies}
    for rule in outcomes.rules(results):
        cases[rule.policy].add(rule.case)
    return f"This run selected {min(map(len, cases.values()))} of {len(results.baseline.rules)} rules of the gate."
