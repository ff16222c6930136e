"""The three renderers and the drawing of charts, on documents that are written out here."""

import re
from dataclasses import replace
from datetime import datetime
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

from probes.report import document as d
from probes.report.as_html import MOST_BYTES, as_html
from probes.report.as_markdown import as_markdown
from probes.report.as_terminal import as_terminal
from probes.report.charts import Axis, Box, Cloud, Dot, Label, Line, Plot, Ring
from probes.report.drawing import svg
from probes.support.text import printable

EMPTY = d.Document("Is it?", "it", "It", datetime(2026, 12, 1), "Yes.", exit_status=0)


def filled_with(text):
    """A document that has this text in every place that takes one."""
    styled = [d.Span(text, style, text) for style in ("strong", "quiet", "code")] + [d.Badge("fail", text), text]
    axis = Axis(0, 1, title=text, named=((0.5, text),))
    plot = Plot([Dot(0, tooltip=text), Ring(0, 0, 1, text), Label(0, text)], axis, axis, "wide", "xy", "xy", text)
    brief = [d.Paragraph(text), d.Items(text, [styled]), d.Code([text]), d.Table([text], [d.Row([styled], "", [text])])]
    others = [d.Heading(text), d.Facts([(text, text)]), d.Picture(text, text, plot), d.Legend([("run", text)]), plot]
    others.append(d.Tracks(axis, [d.Track(text, plot.marks, styled, text)]))
    return replace(
        EMPTY,
        question=text,
        name=text,
        subject=text,
        headline=text,
        points=[d.Point("fail", "Fault", text, text, text, text)],
        besides=[text],
        small_print=text,
        warnings=[text],
        sections=[d.Section("all", text, [d.Fold(text, [d.Group(brief + others, text)])], brief=brief)],
        footer=[text],
    )


HOSTILE = [
    "a | b",
    r"a \| b \\",
    "`a`` b",
    '"></title></svg><script>alert(1)</script> <!-- &amp; {{7*7}}',
    "[a](b) ![a](b) *a* _a_ ~~a~~ $a$ [red]a[/red]",
    "[1, 2](b) [1, 2]: b",
    "@someone #12 GH-12 :smile: me@example.invalid www.example.invalid https://example.invalid",
    "a\n\n# b\r\x1b[31m\u202e",
    "1. a",
]


@pytest.mark.parametrize("text", HOSTILE)
def test_text_stays_text_in_markdown(text):
    def parsed(text):
        tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(as_markdown(filled_with(text), "p"))
        return [part for token in tokens for part in token.children or [token] if part.content or part.type != "text"]

    def markup(tokens):
        return [token.type for token in tokens if token.type not in ("text", "code_inline")]

    tokens = parsed(text)
    assert markup(tokens) == markup(parsed("plain"))
    assert not re.search("@|#|:smile|www|https|GH-", "".join(t.content for t in tokens if t.type == "text"))
    shown, expected = ("".join(token.content for token in found) for found in (tokens, parsed("plain")))
    assert shown == expected.replace("plain", printable(text))


@pytest.mark.parametrize("text", HOSTILE)
def test_text_stays_text_on_the_page(text):
    page, plain = as_html(filled_with(text)), as_html(filled_with("plain"))
    assert [page.count(sign) for sign in '<>"'] == [plain.count(sign) for sign in '<>"']
    assert unescape(page) == plain.replace("plain", printable(text))


@pytest.mark.parametrize("text", HOSTILE)
def test_text_stays_text_in_the_terminal(text):
    shown, plain = (as_terminal(filled_with(each), Path("p"), 2000, colour=False) for each in (text, "plain"))
    assert shown.split() == plain.replace("plain", printable(text)).split()


def test_each_output_shows_its_own_part_of_a_section():
    long = [d.Paragraph(f"further{i}") for i in range(30)]
    section = d.Section("s", "Title", [d.Paragraph("full")], brief=[d.Paragraph("in-brief")], further=long)
    section = replace(section, for_markdown=[d.Paragraph("lastly")])
    document = replace(EMPTY, sections=[section])
    outputs = [as_terminal(document, Path("p"), 80, colour=False), as_markdown(document, "p"), as_html(document)]
    shown = [
        [word for word in ("in-brief", "further0", "further29", "lastly", ">full<") if word in text] for text in outputs
    ]
    assert shown == [["in-brief", "further0"], ["in-brief", "further0", "further29", "lastly"], [">full<"]]
    assert len(outputs[0].splitlines()) == 19


def test_a_page_that_is_too_large_loses_folded_examples_first_and_then_the_last_ones():
    def section(name, is_detail):
        pictures = [d.Picture("A" * 900_000, f"{name}{i}") for i in range(7)]
        return d.Section(name, name, examples=pictures, is_detail=is_detail)

    page = as_html(replace(EMPTY, sections=[section("open", False), section("folded", True)]))
    assert re.findall(r'alt="(\w+)"', page) == [f"open{i}" for i in range(5)]
    assert (len(page) < MOST_BYTES, "left out to keep" in page, 'id="folded"' in page) == (True, True, False)


def test_an_axis_places_values_and_keeps_strays_on_its_ends():
    assert [Axis(0.1, 10, log=True).at(value) for value in (0, 0.1, 1, 10, 99)] == [0, 0, 50, 100, 100]
    assert Axis(-0.5, 0.5, percent=True).ticks[1:4] == [(-0.2, "-20%"), (0, "0"), (0.2, "+20%")]
    assert Axis(0, 10, named=((0, "a"), (1, "too near"), (5, "b"))).ticks == [(0, "a"), (5, "b")]


@pytest.mark.parametrize(
    ("mark", "drawn"),
    [
        (Line([0, 2, 4, 10], [0, 50, np.nan, 100], "run"), 'd="M0,1000 200,500h0M1000,0h0"'),
        (Box((-np.inf, 5), (10, 90), "bar"), 'd="M0,900H500V100H0z"'),
        (Cloud([1], [20]), 'd="M100,800h0"'),
        (Dot(2, 25, hollow=True), 'class="point hollow" cx="20.0%" cy="75.0%"'),
        (Dot(11, 50), '<svg x="100.0%" y="50.0%"><path class="point" d="M0 0l-9 '),
    ],
)
def test_a_mark_is_drawn_where_it_lies(mark, drawn):
    assert drawn in svg(Plot([mark], Axis(0, 10), Axis(0, 100)))


def test_a_large_cloud_is_thinned_and_keeps_its_largest_value():
    drawn = svg(Plot([Cloud([*np.linspace(0, 5, 5000), 10], [0.5] * 5001)], Axis(0, 10)))
    assert (drawn.count("h0") <= 1000, "M1000,500" in drawn) == (True, True)
