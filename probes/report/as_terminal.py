"""A document as the lines that end a command: the answer first, and then as much of the rest as fits a screen."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

import rich.table
import rich.text
from rich.console import Console, Group, RenderableType

from probes.report.document import Badge, Brief, Code, Document, Items, Paragraph, Point, Span, Table, Text, pieces
from probes.support.text import printable

_COLOURS = {"pass": "green", "fail": "red", "unclassified": "yellow", "skipped": "dim", "error": "red"}
_SCREEN, _SCREEN_WITH_A_TABLE = 19, 23  # lines, after the empty one that ends the progress
_LEAST_ROOM = 12  # for what is wrong, even beside a long table
_MOST_ITEMS = 6  # in a list


def as_terminal(document: Document, page: Path, width: int, colour: bool) -> str:
    """`page` is the file that has the document in full. The answer, its first point and the warnings are never cut."""
    screen = _Screen(width, colour)
    brief: list[Brief] = [Paragraph(sentence) for sentence in (*document.besides, document.subject)]
    further: list[Brief] = []
    for section in document.sections:
        brief += section.brief
        further += section.further

    head = screen.lines(_headline(document))
    middle = screen.blocks(brief)
    warnings = screen.blocks(Paragraph(["Warning:", warning]) for warning in document.warnings)
    if page.is_relative_to(Path.cwd()):
        page = page.relative_to(Path.cwd())
    ending = [printable(f"Exit {document.exit_status}. The evidence is in {page}")]

    has_a_table = any(isinstance(block, Table) for block in brief)
    room = document.most_lines or (_SCREEN_WITH_A_TABLE if has_a_table else _SCREEN)
    room -= len(head) + len(middle) + len(warnings) + len(ending)
    points = _points(document.points, screen, max(room, _LEAST_ROOM) if has_a_table else room)
    room -= len(points)

    next_step = screen.block(Paragraph(["Next:", *pieces(document.next_step)])) if document.next_step else []
    if len(next_step) > room and not has_a_table:
        next_step = []
    for lines in _fitting(map(screen.block, further), room - len(next_step)):
        middle += lines
    return "\n".join([*head, *points, *middle, *warnings, *next_step, *ending, ""])


@dataclass(frozen=True)
class _Screen:
    width: int
    colour: bool

    def lines(self, part: RenderableType) -> list[str]:
        buffer = io.StringIO()
        Console(file=buffer, width=self.width, force_terminal=self.colour).print(part)
        return [line.rstrip() for line in buffer.getvalue().splitlines()]

    def blocks(self, blocks: Iterable[Brief]) -> list[str]:
        lines = []
        for block in blocks:
            lines += self.block(block)
        return lines

    def block(self, block: Brief) -> list[str]:
        match block:
            case Paragraph():
                return self.lines(_text(block.text))
            case Code():
                return [printable(line) for line in block.lines]
            case Items():
                return self.lines(_items(block))
            case Table():
                return self.lines(_table(block))


def _fitting(parts: Iterable[list[str]], room: int) -> list[list[str]]:
    """The first parts, whose lines together fit the room."""
    kept = []
    for lines in parts:
        room -= len(lines)
        if room < 0:
            break
        kept.append(lines)
    return kept


def _headline(document: Document) -> rich.text.Text:
    headline = _text(document.headline)
    headline.stylize("bold")
    if document.exit_status:
        headline.stylize("red")
    elif document.is_cautious:
        headline.stylize("yellow")
    return headline


def _points(points: Sequence[Point], screen: _Screen, room: int) -> list[str]:
    """The lines of those that fit. The first is shown whatever its length."""
    parts = [screen.lines(_point(point)) for point in points if not point.is_repeated]
    kept = _fitting(parts, room)
    if len(kept) < len(parts):
        kept = _fitting(parts, room - 1) or parts[:1]
    lines = []
    for part in kept:
        lines += part
    if len(kept) < len(parts):
        lines.append(f"The report has {len(parts) - len(kept)} more.")
    return lines


def _point(point: Point) -> RenderableType:
    paragraphs = [_text(f"{point.policy}: {point.what}" if point.policy else point.what)]
    if point.check or point.note:
        paragraphs.append(_text([point.check, point.note]))
    table = rich.table.Table.grid(padding=(0, 1))
    table.add_column(style=_COLOURS[point.verdict], no_wrap=True)
    table.add_column(overflow="fold")
    table.add_row(_text(f"{point.label}:"), Group(*paragraphs))
    return table


def _items(block: Items) -> RenderableType:
    if block.gist:
        return _text(block.gist)
    lines = [_text(item) for item in block.items[:_MOST_ITEMS]]
    if len(block.items) > _MOST_ITEMS:
        lines.append(_text(f"The report has {len(block.items) - _MOST_ITEMS} more."))
    return Group(*lines)


def _table(block: Table) -> RenderableType:
    table = rich.table.Table(box=None, pad_edge=False, show_header=not block.is_obvious, padding=(0, 1, 0, 0))
    for heading in block.headings:
        table.add_column(_text(heading), overflow="fold")
    for row in block.rows:
        label, *others = map(_text, row.cells)
        if block.longest_label and len(label) > block.longest_label:
            label = _text(shorten(label.plain, block.longest_label, placeholder="..."))
        table.add_row(label, *others, style="red" if row.style == "faulty" else "")
    return table


def _text(text: Text) -> rich.text.Text:
    shown = []
    for piece in pieces(text):
        if isinstance(piece, str):
            shown.append(rich.text.Text(printable(piece)))
        elif isinstance(piece, Badge):
            shown.append(rich.text.Text(printable(piece.text or piece.verdict), _COLOURS[piece.verdict]))
        elif isinstance(piece, Span) and piece.style == "code":
            shown.append(rich.text.Text(f"`{printable(piece.text)}`"))
        elif isinstance(piece, Span) and piece.style != "note":
            shown.append(rich.text.Text(printable(piece.text), "bold" if piece.style == "strong" else ""))
    return rich.text.Text(" ").join(shown)
