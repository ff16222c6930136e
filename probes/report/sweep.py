"""What a sweep shows: the ranking, the margins that it offers, and each measure against the training step."""

import csv
import io
import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from probes.gate.comparison import is_a_share
from probes.record import Finding, Ranked, Results, Spread
from probes.report import words
from probes.report.axes import Axis
from probes.report.intervals import conditions
from probes.report.states import as_text
from probes.support.text import printable, some_of

HEADINGS = ("Rank", "Checkpoint", "Error", "Error above the best", "")
_MOST_REASONS = 6


def conclusion(results: Results) -> str:
    best, *others = results.ranking
    if best.blocked:
        return "Put none of them on the robot: every checkpoint is blocked."
    tied = sum(place.tied_with_best for place in others)
    rest = f" {tied} more cannot be told apart from it." if tied else ""
    if blocked := sum(place.blocked for place in others):
        rest += f" {blocked} of the others {'is' if blocked == 1 else 'are'} blocked."
    if findings(results, best):
        return f"The best is {best.policy}, but it has a fault. Check that before it goes on the robot.{rest}"
    return f"The best is {best.policy}: try it on the robot first.{rest}"


def findings(results: Results, place: Ranked) -> list[Finding]:
    return [finding for finding in results.findings if finding.policy == place.policy]


def standing(results: Results, place: Ranked) -> str:
    if place.blocked:
        return "blocked" if place.rank else "not run"
    tie = "best" if place.rank == 1 else "tied with the best" if place.tied_with_best else "behind the best"
    return ", ".join(filter(None, [tie, "has a fault" * bool(findings(results, place))]))


def cells(results: Results, place: Ranked) -> list[str]:
    rise = words.change(place.above_best) if place.above_best and place.rank != 1 else ""
    error = f"{place.error:.3g}" if place.rank else ""
    return [str(place.rank or "-"), place.policy, error, rise, standing(results, place)]


def problems(results: Results) -> list[str]:
    """Each checkpoint's worst finding, or else why it is blocked. Those that share one are named together."""
    named: dict[str, list[str]] = {}
    for place in sorted(results.ranking, key=lambda place: bool(place.rank)):
        if text := next((f"{each.what} {each.check}" for each in findings(results, place)), place.why):
            named.setdefault(text, []).append(place.policy)
    return [f"{some_of(names)}: {text}" for text, names in named.items()]


def remarks(results: Results) -> Iterator[str]:
    found = problems(results)
    yield from found[:_MOST_REASONS]
    if found[_MOST_REASONS:]:
        yield f"The report has {len(found) - _MOST_REASONS} more."


def next_step(results: Results) -> list[str]:
    """The ranking's names are short, and no --policy takes them."""
    best = [
        policy
        for policy in results.policies
        if (policy.name, False) == (results.ranking[0].policy, results.ranking[0].blocked)
    ]
    return [
        printable(f"To run the best, give --policy {shlex.quote(policy.spec)}")
        for policy in best
        if results.spreads is None
    ]


def explanation(results: Results) -> str:
    return (
        f"The error is the mean distance from the recorded actions over the {results.robot.executed} steps that the "
        "robot runs. It predicts success only weakly, so take the order as a shortlist for the robot."
    )


def margins(results: Results) -> Iterator[str]:
    """How far the checkpoints differ, and then TOML for a registration."""
    if results.spreads is None:
        return
    yield "Taken as equally good, each checkpoint was gated against each other one:"
    width = max(len(spread.rule) for spread in results.spreads)
    for spread in results.spreads:
        blocks = f"blocks {spread.blocked} of {spread.pairs} pairs" if spread.blocked else "blocks none"
        change, margin = (_change(spread, value) for value in (spread.largest, spread.margin))
        yield f"  {spread.rule:{width}}  differs by up to {change}; the margin of {margin} {blocks}"
    if not (narrow := [spread for spread in results.spreads if spread.blocked]):
        yield "The registered margins block none of them."
        return
    yield "These lines in your registration would block none of them:"
    yield "[claims.gate]"
    for spread in narrow:
        key = (
            spread.rule
            if spread.rule.isidentifier() and spread.rule.isascii()
            else json.dumps(spread.rule, ensure_ascii=False)
        )
        yield f"{key}.margin = {spread.offered}" if spread.offered else f"{key}.advisory = true  # no margin would do"


def _change(spread: Spread, value: float) -> str:
    return f"{100 * value:+z.0f}{' points' if is_a_share(spread.measure) else '%'}"


def ranking_table(results: Results) -> str:
    """`ranking.csv`"""
    buffer, specs = io.StringIO(), {policy.name: policy.spec for policy in results.policies}
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(["policy", "rank", "tied_with_best", "blocked", "step", "error", "above_best", "why", "spec"])
    for place in results.ranking:
        facts = (place.rank, place.tied_with_best, place.blocked, place.step, place.error)
        rise = place.above_best.value if place.above_best else None
        writer.writerow([as_text(place.policy), *facts, rise, as_text(place.why), as_text(specs[place.policy])])
    return buffer.getvalue()


@dataclass(frozen=True)
class Curves:
    """One measure's mean against the step, with a line for each training run. Places are in percent."""

    title: str
    across: Axis
    up: Axis
    lines: list[list[tuple[float, float, Ranked]]]


def runs(results: Results) -> list[str]:
    return list(dict.fromkeys(place.run for place in _in_order(results)))


def curves(results: Results) -> list[Curves]:
    """Policies that are no steps of a run are numbered in the order given."""
    places, policies = _in_order(results), {policy.name: policy for policy in results.policies}
    is_numbered = all(place.step is not None for place in places)
    steps = {place.policy: place.step or 0 if is_numbered else number for number, place in enumerate(places, 1)}
    titles = {f"error.steps_{results.robot.executed}": "Error", "floor": "Floor"}
    titles |= {f"{name}.effect": f"Effect: {words.condition_label(name)}" for name in conditions(results)}
    found = []
    for measure, title in titles.items():
        columns = {p.policy: np.array(policies[p.policy].measures.get(measure, []), float) for p in places}
        if means := {name: float(np.nanmean(each)) for name, each in columns.items() if not np.isnan(each).all()}:
            across, up = Axis.linear(steps.values()), Axis.linear(means.values())
            points = [
                (across.at(steps[p.policy]), 100 - up.at(means[p.policy]), p) for p in places if p.policy in means
            ]
            found.append(Curves(title, across, up, [[p for p in points if p[2].run == run] for run in runs(results)]))
    return found


def _in_order(results: Results) -> list[Ranked]:
    places = {place.policy: place for place in results.ranking if place.rank}
    return [places[policy.name] for policy in results.policies if policy.name in places]
