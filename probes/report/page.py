"""`report.html`: one file with no script, which makes no request."""

import shlex
from pathlib import Path

import jinja2
from markupsafe import Markup

from probes.record import Examples, Results
from probes.report import cautions, chunks, dots, intervals, overview, published, sweep, words
from probes.support.text import printable


def page(results: Results, examples: Examples) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    design = results.registration.content.get("study", {})
    environment.globals.update(
        results=results,
        several=len(results.policies) > 1,
        design=design,
        overview=overview,
        words=words,
        cautions=cautions,
        command=shlex.join(["probes", "sweep" if results.ranking else "run", *results.arguments]),
    )
    if results.ranking:
        return environment.get_template("sweep.jinja").render(sweep=sweep)
    return environment.get_template("report.jinja").render(
        rows=overview.rows(results),
        gate=intervals.gate(results),
        ratios=intervals.ratios(results),
        effects=dots.effects(results),
        by_phase=intervals.by_phase(results),
        by_lab=intervals.by_lab(results),
        against_baselines=intervals.against_baselines(results),
        scatters=dots.error_against_floor(results),
        by_outcome=intervals.by_outcome(results),
        moved=chunks.moved_most(examples, results.robot),
        comparable=published.comparable(results),
        published=published.beside_ours(results),
    )


def _visible(value: object) -> object:
    """Every text passes through here, so that no template can forget a control character."""
    is_raw = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value)) if is_raw and not str(value).isprintable() else value
