"""A document as one HTML file, which has no script and makes no request."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from probes.report.charts import Plot
from probes.report.document import SIGNS, Document, pieces
from probes.report.drawing import svg
from probes.support.text import printable

MOST_BYTES = 5_000_000
_ROOM_FOR_A_NOTE = 200  # bytes, to say that something was left out


def as_html(document: Document) -> str:
    page = _macros().page(document, is_cut=False)
    excess = _size(page) - MOST_BYTES
    if excess >= 0:
        page = _macros().page(_with_fewer_examples(document, excess + _ROOM_FOR_A_NOTE), is_cut=True)
    return str(page)


def _with_fewer_examples(document: Document, excess: int) -> Document:
    """The document, `excess` bytes smaller. Folded sections lose theirs first, and then the one that has most."""
    kept = [list(section.examples) for section in document.sections]
    while excess > 0 and any(kept):
        candidates = [index for index, examples in enumerate(kept) if examples]
        loser = max(candidates, key=lambda index: (document.sections[index].is_detail, len(kept[index])))
        excess -= _size(_macros().block(kept[loser].pop()))

    sections = []
    for section, examples in zip(document.sections, kept, strict=True):
        if examples or not section.examples:
            sections.append(replace(section, examples=examples))
    return replace(document, sections=sections)


def _size(html: str) -> int:
    return len(html.encode())


@cache
def _macros() -> Any:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(SIGNS=SIGNS, Plot=Plot, pieces=pieces, svg=svg, kind=lambda part: type(part).__name__)
    return environment.get_template("page.jinja").module


def _visible(value: object) -> object:
    """The value with its control characters spelled out. Every text passes through here, so none is forgotten."""
    if isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable():
        return printable(value)
    return value
