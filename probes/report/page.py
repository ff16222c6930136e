"""`report.html`: one file with no script, which makes no request."""

import shlex
from pathlib import Path

import jinja2
from markupsafe import Markup

from probes.record import Examples, Results
from probes.report import (
    answer,
    cautions,
    chunks,
    dots,
    intervals,
    overview,
    profile,
    published,
    sweep,
    tolerance,
    traces,
    words,
)
from probes.support.text import printable

MOST_BYTES = 5_000_000


def templates(*folders: Path) -> jinja2.Environment:
    """The report's own, and those in `folders`. Whatever they show is escaped."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).parent, *folders]),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def page(results: Results, examples: Examples) -> str:
    """Where it would be too large, states are left out, and then the last of the episodes and maps."""
    environment = _environment(results)
    if results.ranking:
        return environment.get_template("sweep.jinja").render(sweep=sweep)
    charts = {
        "rows": overview.rows(results),
        "errors": profile.errors(results, examples),
        "reliance": profile.reliance(results),
        "gate": intervals.gate(results),
        "ratios": intervals.ratios(results),
        "effects": dots.effects(results),
        "by_phase": intervals.by_phase(results),
        "by_lab": intervals.by_lab(results),
        "against_guesses": intervals.against_guesses(results),
        "scatters": dots.error_against_floor(results),
        "by_outcome": intervals.by_outcome(results),
        "comparable": published.comparable(results),
        "published": published.beside_ours(results),
    }
    episodes, moved = traces.worst_episodes(results, examples.traces), chunks.moved_most(examples, results.robot)
    maps = tolerance.maps(examples)
    template, is_cut = environment.get_template("report.jinja"), False
    while True:
        html = template.render(charts, episodes=episodes, moved=moved, maps=maps, is_cut=is_cut)
        if len(html.encode()) < MOST_BYTES or not (episodes or moved or maps):
            return html
        episodes, maps = (episodes, maps) if moved else (_fewer(episodes), _fewer(maps))
        moved, is_cut = moved[: len(moved) // 2], True


def _fewer(items: list) -> list:
    return items[: len(items) * 2 // 3]


def _environment(results: Results) -> jinja2.Environment:
    environment = templates()
    environment.globals.update(
        results=results,
        subject=", ".join(policy.label for policy in results.policies),
        several=len(results.policies) > 1,
        design=results.registration.content.get("study", {}),
        answer=answer,
        tolerance=tolerance,
        overview=overview,
        words=words,
        cautions=cautions,
        command=shlex.join(["probes", "sweep" if results.ranking else "run", *results.arguments]),
    )
    return environment


def _visible(value: object) -> object:
    """Every text passes through here, so that no template can forget a control character."""
    is_raw = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value)) if is_raw and not str(value).isprintable() else value
