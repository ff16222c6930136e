"""A document in brief, in the space of a comment on a pull request."""

import re
from collections.abc import Iterable
from itertools import groupby

from probes.report.document import (
    SIGNS,
    Badge,
    Brief,
    Code,
    Document,
    Items,
    Paragraph,
    Piece,
    Point,
    Span,
    Table,
    Text,
    pieces,
)
from probes.support.text import printable

_MOST_BYTES = 30_000
_MOST_ITEMS = 10  # in a list
_LONGEST_TEXT = 500
# A word of which Markdown and GitHub make nothing: no markup, link, mention, reference or emoji.
_WORD = r"(?!.*(www\.|gh-\d))\(?[+-]?[^\W_]+([-_./',][^\W_]+)*[%°]?\+?\)?[.,:;]?"
_NUMBER = r"[+-]?\d[\d.]*(e[+-]\d+)?"
_PLAIN = re.compile(rf"{_WORD}|\[{_NUMBER},|{_NUMBER}\][.,;]?|→", re.IGNORECASE)


def as_markdown(document: Document, page: str) -> str:
    """`page` is the name of the file that has the document in full."""
    blocks: list[Brief] = [Items("What is wrong, worst first", [_point(point) for point in document.points])]
    blocks += [Paragraph(sentence) for sentence in document.besides]
    if document.next_step:
        blocks.append(Paragraph([Span("Next:", "strong"), *pieces(document.next_step)]))
    parts = [f"## Policy probes: {_text(document.headline)}"]
    parts += [_block(block, page) for block in blocks]
    parts.append(
        f"{_line(document.subject)}. Exit status {document.exit_status}. {_text(document.small_print)}".strip()
    )
    parts += [f"> [!WARNING]\n> {_line(warning)}" for warning in document.warnings]
    for section in document.sections:
        parts += [_block(block, page) for block in (*section.brief, *section.further, *section.for_markdown)]
    footer = [_line(sentence) for sentence in document.footer]
    return "\n\n".join([*_within_the_limit(filter(None, parts), page), *footer]) + "\n"


def _within_the_limit(parts: Iterable[str], page: str) -> list[str]:
    """The first parts. A table or a list may lose its last lines."""
    kept, room = [], _MOST_BYTES
    for part in parts:
        encoded = part.encode()
        if len(encoded) > room:
            whole_lines = encoded[:room].rpartition(b"\n")[0].decode()
            if whole_lines:
                kept.append(whole_lines)
            return [*kept, f"The rest is in `{page}`."]
        kept.append(part)
        room = max(room - len(encoded) - 2, 0)
    return kept


def _point(point: Point) -> Text:
    label = f"{point.label} for {point.policy}:" if point.policy else f"{point.label}:"
    return [Span(label, "strong"), point.what, point.check, point.note]


def _block(block: Brief, page: str) -> str:
    match block:
        case Paragraph():
            return _line(block.text)
        case Code():
            # The comment ends a list, whose last item would otherwise take in the indented lines.
            return "\n".join(["<!-- -->", "", *(f"    {printable(line)}" for line in block.lines)])
        case Items():
            return _items(block, page)
        case Table():
            rows = [_row(block.headings), "|" + " --- |" * len(block.headings)]
            return "\n".join(rows + [_row(row.cells) for row in block.rows])


def _items(block: Items, page: str) -> str:
    if not block.items:
        return ""
    lines = [f"**{_text(block.title)}**", ""] if block.title else []
    lines += [f"- {_line(item)}" for item in block.items[:_MOST_ITEMS]]
    if len(block.items) > _MOST_ITEMS:
        lines.append(f"- and {len(block.items) - _MOST_ITEMS} more, in `{page}`")
    return "\n".join(lines)


def _row(cells: Iterable[Text]) -> str:
    return "| " + " | ".join(_text(cell).replace("|", r"\|") for cell in cells) + " |"


def _line(text: Text) -> str:
    """Text for the start of a line, where a number and a full stop would begin a list."""
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", _text(text))


def _text(text: Text) -> str:
    return " ".join(filter(None, map(_piece, pieces(text))))


def _piece(piece: Piece) -> str:
    match piece:
        case str():
            return _escaped(piece)
        case Span(style="strong"):
            return f"**{_escaped(piece.text)}**"
        case Span(style="code"):
            return _code(printable(piece.text))
        case Span():
            return _escaped(piece.text)
        case Badge():
            name = _escaped(piece.text or piece.verdict)
            if piece.verdict in ("fail", "error"):
                name = f"**{name}**"
            return f"{SIGNS[piece.verdict]} {name}"
    return ""


def _escaped(text: str) -> str:
    """The text with all but plain words in code spans, since a backslash stops no mention and no bare link."""
    shown = printable(text)
    if len(shown) > _LONGEST_TEXT:
        shown = shown[:_LONGEST_TEXT] + "..."
    runs = []
    for is_plain, words in groupby(shown.split(), key=lambda word: bool(_PLAIN.fullmatch(word))):
        run = " ".join(words)
        runs.append(run if is_plain else _code(run))
    return " ".join(runs)


def _code(text: str) -> str:
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (1 + max(map(len, re.findall("`+", text))))
    return f"{fence} {text} {fence}"
