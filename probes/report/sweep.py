"""The document of a sweep: the ranking, the margins that it offers, and each measure against the training step."""

import json
import shlex
from dataclasses import replace

from probes.analysis.findings import Nature
from probes.analysis.measures import FLOOR, JUMP, LURCH, Key
from probes.analysis.proportions import trials_to_tell_apart
from probes.record import Finding, Ranked, Reason, Results, Spread
from probes.report import context, words
from probes.report.charts import Axis, Dot, Line, Mark, Plot
from probes.report.document import (
    Block,
    Brief,
    Code,
    Document,
    Group,
    Items,
    Legend,
    Paragraph,
    Piece,
    Row,
    Section,
    Span,
    Table,
    Text,
)
from probes.report.parts import column, mean, own_measures
from probes.support.text import joined, number, some_of

_HEADINGS = ("Rank", "Checkpoint", "Route error", "Above the best", "Error", "Standing")
_TOLD_APART = (30, 20)  # points of success
_CHARTED = 3  # of the rules that block a checkpoint, as many as its message names
_DASHES = 4  # styles of line, for training runs


def sweep_document(results: Results) -> Document:
    sections = [
        _ranking_section(results),
        _margins_section(results),
        _curves_section(results),
        context.data_section(results),
        context.again_section(results),
        context.limits_section(results),
    ]
    return Document(
        question="Which checkpoint should go on the robot?",
        name=context.names(results),
        subject=context.subject(results, words.count(len(results.policies), "checkpoint")),
        created=results.created,
        headline=_headline(results),
        exit_status=results.exit_status,
        is_cautious=bool(_findings(results, results.ranking[0])),
        small_print=context.LIMIT,
        warnings=context.warnings(results),
        sections=[section for section in sections if section],
        next_step=_next_step(results),
        footer=context.footer(results),
    )


def _has_a_best(results: Results) -> bool:
    return results.decision.reason is Reason.RANKED


def _headline(results: Results) -> Text:
    reason = results.decision.reason
    if reason is Reason.NONE_SOUND:
        return "Put none of them on the robot: every checkpoint is blocked."
    if reason is Reason.TOO_FEW_EPISODES:
        return [
            f"No checkpoint can be chosen from {words.count(words.episodes(results), 'episode')}.",
            words.least_episodes(results) or "Give the sweep more.",
        ]
    if not _has_a_best(results):
        return "No answer: a test raised an error."

    best, *others = results.ranking
    sentences: list[Piece] = [f"The best is {best.policy}: try it on the robot first."]
    if _has_a_fault(results, best):
        sentences = [f"The best is {best.policy}, but it has a fault. Check that before it goes on the robot."]
    if tied := sum(place.tied_with_best for place in others):
        sentences.append(f"{tied} more cannot be told apart from it.")
    if any(place.tied_with_best and (place.route_error or 0) < (best.route_error or 0) for place in others):
        sentences.append("Within a run, the later step is preferred unless it is clearly worse.")
    blocked = sum(place.blocked for place in others)
    if blocked == 1:
        sentences.append("1 other is blocked.")
    elif blocked:
        how_many = "All" if blocked == len(others) else f"{blocked} of"
        sentences.append(f"{how_many} the others are blocked.")
    return sentences


def _next_step(results: Results) -> str:
    shortlist = [place.policy for place in results.ranking if place.shortlisted]
    if len(shortlist) < 2 or not _has_a_best(results):
        return ""
    far, near = _TOLD_APART
    return (
        f"Worth the robot's time are {joined(shortlist)}. About "
        f"{trials_to_tell_apart(far / 100)} trials of each would show a difference of {far} points of success, and "
        f"{trials_to_tell_apart(near / 100)} one of {near}."
    )


def _has_a_fault(results: Results, place: Ranked) -> bool:
    return any(finding.nature is Nature.FAULT for finding in _findings(results, place))


def _findings(results: Results, place: Ranked) -> list[Finding]:
    return [finding for finding in results.findings if finding.policy == place.policy]


def _ranking_section(results: Results) -> Section:
    table = Table(_HEADINGS, [_row(results, place) for place in results.ranking], "ranking")
    explanation = _explanation(results)
    how_to_read = (
        "A checkpoint is blocked if it has a proven fault, fails preflight (the checks for silent mistakes, such as "
        "wrong units), or is clearly worse than the best on a rule of the gate. Brackets hold intervals, of which "
        "each end is a one-sided 95% bound."
    )
    brief: list[Brief] = [table, Items("What is wrong", _problems(results)), Paragraph(explanation)]
    if _has_a_best(results) and results.spreads is None:
        specs = {policy.name: policy.spec for policy in results.policies}  # no --policy takes a ranking's short names
        brief.append(Code([f"To run the best, give --policy {shlex.quote(specs[results.ranking[0].policy])}"]))
    return Section("ranking", "The ranking", [Paragraph([explanation, how_to_read], "quiet"), table], brief=brief)


def _steps(results: Results) -> list[int]:
    """The numbers of steps that the errors are over, in order. A stored sweep that has none used the robot's."""
    return sorted({place.steps for place in results.ranking if place.steps}) or [results.robot.executed]


def _explanation(results: Results) -> str:
    steps = _steps(results)
    over = f"the first {words.count(steps[0], 'step')} of each chunk."
    if len(steps) > 1:
        over = "the steps that a checkpoint runs. Each is compared with the best over those that both would run."
    error = f"The error is the mean distance from the recorded actions over {over}"
    if all(place.route_error is None for place in results.ranking):  # stored by an earlier release
        return f"{error} They are ordered by it, and it is a poor guide to success. Run the sweep again."
    return (
        "They are ordered by route error, which is 0 on the recorded route and about 1 for standing still. "
        f"It is a guide to success, and no proof. {error}"
    )


def _row(results: Results, place: Ranked) -> Row:
    above = place.route_above_best or place.above_best  # an earlier release ranked by the error
    rise = words.change_with_interval(above) if above and place.rank != 1 else ""
    route, error = ("" if value is None else number(value) for value in (place.route_error, place.error))
    if place.steps and len(_steps(results)) > 1:
        error += f" ({words.count(place.steps, 'step')})"
    cells = [str(place.rank or "-"), place.policy, route, rise, error, _standing(results, place)]

    findings = _findings(results, place)
    below: list[Text] = [[finding.what, Span(finding.check, "strong")] for finding in findings]
    if place.why and not (findings and place.unsound) and not any(each.cause == "unknown" for each in findings):
        below.append(Span(place.why, "note"))
    return Row(cells, "faulty" if place.blocked else "", below)


def _standing(results: Results, place: Ranked) -> str:
    if place.blocked:
        return "blocked" if place.rank else "not run"
    if not _has_a_best(results):
        standing = "undecided"
    elif place.rank == 1:
        standing = "best"
    else:
        standing = "tied with the best" if place.tied_with_best else "behind the best"
    return f"{standing}, has a fault" if _has_a_fault(results, place) else standing


def _problems(results: Results) -> list[str]:
    """Each checkpoint's worst finding, or else why it is blocked. Those that share one are named together."""
    policies: dict[str, list[str]] = {}
    for place in sorted(results.ranking, key=lambda place: place.rank is not None):
        findings = _findings(results, place)
        if problem := str(findings[0]) if findings else place.why:
            policies.setdefault(problem, []).append(place.policy)
    return [f"{some_of(names)}: {problem}" for problem, names in policies.items()]


def _margins_section(results: Results) -> Section | None:
    """How far the checkpoints differ, and then TOML for a registration."""
    if not results.spreads:
        return None
    lines = ["Taken as equally good, each checkpoint without a proven fault was gated against each other one."]
    runs = [place.run for place in results.ranking if place.step is not None and not place.unsound]
    if len(set(runs)) < len(runs):
        lines.append("Some are steps of one run. Early steps are seldom as good: name only those that you trust.")
    width = max(len(spread.rule) for spread in results.spreads)
    for spread in results.spreads:
        largest = words.change(spread.largest, in_points=spread.in_points)
        margin = words.change(spread.margin, in_points=spread.in_points)
        blocks = f"blocks {spread.blocked} of {spread.pairs} pairs" if spread.blocked else "blocks none"
        lines.append(f"  {spread.rule:{width}}  differs by up to {largest}; the margin of {margin} {blocks}")
    if too_narrow := [spread for spread in results.spreads if spread.blocked]:
        lines += ["These lines in your registration would block none of them:", "[claims.gate]"]
        lines += map(_setting, too_narrow)
    else:
        lines.append("The registered margins block none of them.")
    return Section("margins", "Margins", [Code(lines)], brief=[Code(lines)])


def _setting(spread: Spread) -> str:
    """A line of TOML."""
    key = spread.rule
    if not (key.isidentifier() and key.isascii()):
        key = json.dumps(key, ensure_ascii=False)
    if spread.offered:
        return f"{key}.margin = {spread.offered}"
    return f"{key}.advisory = true  # no margin would do"


def _curves_section(results: Results) -> Section | None:
    ranked = {place.policy: place for place in results.ranking if place.rank}
    places = [ranked[policy.name] for policy in results.policies if policy.name in ranked]
    is_training = all(place.step is not None for place in places)
    if not is_training:  # policies that are no steps of a run are numbered in the order given
        places = [place.model_copy(update={"step": number}) for number, place in enumerate(places, 1)]
    across = Axis.linear(place.step for place in places)
    across = replace(across, title="training step" if is_training else "policy, in the order given")
    runs = list(dict.fromkeys(place.run for place in places))
    styles = {run: f"run run{index % _DASHES}" for index, run in enumerate(runs)}

    curves = []
    for title, means in _means(results, places).items():
        marks: list[Mark] = []
        for run, style in styles.items():
            own = [place for place in places if place.run == run and place.policy in means]
            marks.append(Line([place.step or 0 for place in own], [means[place.policy] for place in own], style))
            marks += [Dot(place.step or 0, means[place.policy], place.blocked, place.policy) for place in own]
        plot = Plot(
            marks, across, Axis.linear(means.values()), "wide", "xy", "y", f"{title}, against the {across.title}"
        )
        curves.append(Group([plot], Span(title, "strong")))
    if not curves:
        return None

    how_to_read = (
        "Each mark is a checkpoint's mean over the states, and a hollow one is blocked. The error often rises while a "
        "policy gets better, so go by the route error. An effect is how far that change of the input moves the "
        "actions: one that falls toward 0 shows an input that the policy has stopped using. The floor is how far the "
        "policy differs from itself when no input changes."
    )
    blocks: list[Block] = [Paragraph(how_to_read, "quiet")]
    if len(runs) > 1:
        blocks.append(Legend([(style, run) for run, style in styles.items()]))
    blocks.append(Group(curves, style="panels"))
    return Section("curves", "Over the course of training" if is_training else "Side by side", blocks)


def _means(results: Results, places: list[Ranked]) -> dict[str, dict[str, float]]:
    """For each chart's title, each checkpoint's mean."""
    charts = {
        "Route error": {place.policy: place.route_error for place in places if place.route_error is not None},
        "Error": {place.policy: place.error for place in places if place.error is not None},
    }
    measures = {measure.name: words.capitalised(measure.label) for measure in (FLOOR, LURCH, JUMP)}
    for name, label in words.measured_conditions(results).items():
        measures[f"{name}.effect"] = f"Effect: {label}"
    measures |= {name: name for name in own_measures(results)}
    for place in places:  # the evidence for why one is blocked
        for name in place.fails[:_CHARTED]:
            is_charted = name in ("route_error", "run_error", "error") or name.startswith("error.steps_")
            if not is_charted and (key := Key.parse(name)):
                parts = [words.capitalised(key.measure.label), key.subject, key.part]
                measures.setdefault(name, ": ".join(filter(None, parts)))
    ranked = {place.policy for place in places}
    for measure, title in measures.items():
        charts[title] = {}
        for policy in results.policies:
            if policy.name in ranked and (value := mean(column(policy, measure))) is not None:
                charts[title][policy.name] = value
    return {title: means for title, means in charts.items() if means}
