"""What a command has to say, apart from how it is shown.

A document is built from stored results. `as_terminal`, `as_markdown` and `as_html` render it and know nothing else.
Every string in it is plain text, which they escape.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from probes.record import VerdictName
from probes.report.charts import Axis, Mark, Plot

SIGNS = {"pass": "✓", "fail": "✗", "unclassified": "?", "skipped": "○", "error": "!"}


@dataclass(frozen=True)
class Span:
    """Words in a style. A `note` is small print on a line of its own, and the terminal leaves it out."""

    text: str
    style: Literal["strong", "quiet", "note", "number", "policy", "code", "pass", "fail", "unclassified"]
    tooltip: str = ""


@dataclass(frozen=True)
class Badge:
    verdict: VerdictName
    text: str = ""  # in place of the verdict's sign and name


@dataclass(frozen=True)
class Shades:
    """A row of small cells, each the darker the larger its value."""

    values: Sequence[float | None]
    darkest: float


Piece = str | Span | Badge | Plot | Shades  # only the page shows the last two
Text = Piece | list[Piece]  # the pieces of a list are joined by spaces


def pieces(text: Text) -> list[Piece]:
    """Those that are not empty."""
    found = []
    for piece in text if isinstance(text, list) else [text]:
        if piece.text if isinstance(piece, Span) else piece:
            found.append(piece)
    return found


@dataclass(frozen=True)
class Paragraph:
    text: Text
    style: Literal["", "quiet", "quote"] = ""


@dataclass(frozen=True)
class Heading:
    text: Text


@dataclass(frozen=True)
class Code:
    """Lines to copy, which the terminal does not wrap."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Items:
    """A list. The terminal gives it no title and a line for each item, or only `gist` if there is one."""

    title: str
    items: Sequence[Text]
    gist: str = ""


@dataclass(frozen=True)
class Facts:
    pairs: Sequence[tuple[str, Text]]


@dataclass(frozen=True)
class Row:
    cells: Sequence[Text]
    style: Literal["", "total", "faulty"] = ""
    below: Sequence[Text] = ()  # paragraphs across the table, on the page


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Row]
    style: str = ""  # a class of report.css
    is_obvious: bool = False  # the terminal leaves the headings out
    longest_label: int | None = None  # the terminal shortens the first cell of a row to this


@dataclass(frozen=True)
class Track:
    label: Text
    marks: Sequence[Mark]
    value: Text
    below: Text = ""


@dataclass(frozen=True)
class Tracks:
    """A chart with one line for each thing, all on one axis. Lines in a row that share a label show it once."""

    axis: Axis
    tracks: Sequence[Track]
    style: Literal["", "small", "tall", "bars"] = ""


@dataclass(frozen=True)
class Picture:
    jpeg: str  # in base64
    description: str
    overlay: Plot | None = None


@dataclass(frozen=True)
class Legend:
    """What each style of line stands for."""

    meanings: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Group:
    """Blocks that belong together. `panels` sets wide ones side by side, and `thumbnails` small ones."""

    blocks: Sequence["Block"]
    caption: Text = ""
    style: str = ""  # a class of report.css


@dataclass(frozen=True)
class Fold:
    """Blocks that a click opens."""

    summary: Text
    blocks: Sequence["Block"]
    is_open: bool = False
    style: str = ""  # a class of report.css


Block = Paragraph | Heading | Code | Items | Facts | Table | Tracks | Plot | Picture | Legend | Group | Fold
Brief = Paragraph | Code | Items | Table  # what needs no graphics


@dataclass(frozen=True)
class Section:
    """One topic. The page has it in full, and the terminal and Markdown in brief."""

    name: str  # its anchor
    title: str
    blocks: Sequence[Block] = ()
    examples: Sequence[Block] = ()  # follow the blocks; a page that would be too large loses the last of them
    brief: Sequence[Brief] = ()
    further: Sequence[Brief] = ()  # follows `brief`; in the terminal, only as far as the screen has room
    for_markdown: Sequence[Brief] = ()  # follows `further`, and never in the terminal
    is_detail: bool = False  # it is folded away, under "More detail"


@dataclass(frozen=True)
class Point:
    """Something that is wrong."""

    verdict: VerdictName  # gives the colour
    label: str  # such as "Fault"
    what: str
    check: str = ""  # what to do about it
    note: str = ""
    policy: str = ""  # where there are several
    is_repeated: bool = False  # a brief table has it too, so the terminal leaves it out


@dataclass(frozen=True)
class Document:
    question: str
    name: str  # of what it is about, for the browser's tab
    subject: Text  # the same in a sentence, with no full stop
    created: datetime
    headline: Text  # the answer
    exit_status: int
    is_cautious: bool = False  # something is wrong, even if the exit status is 0
    points: Sequence[Point] = ()  # worst first
    besides: Sequence[Text] = ()  # sentences that follow the points
    small_print: Text = ""  # follows the exit status, on the page and in Markdown
    warnings: Sequence[str] = ()
    sections: Sequence[Section] = ()
    next_step: Text = ""  # a sentence, where no point says what to do
    most_lines: int | None = None  # in the terminal, where that is less than a screen
    footer: Sequence[Text] = ()  # for Markdown, which is read apart from the page
