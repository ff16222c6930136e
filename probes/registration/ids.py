"""Episode ids, and lists of them as people keep them."""

import re
from pathlib import Path
from typing import NamedTuple

from probes.support.errors import SetupError

_INDEX = re.compile(r"(?:episode_)?(\d+)(?:\.0+)?", re.IGNORECASE)
_OUTCOME = re.compile(r"/(success|failure)/", re.IGNORECASE)
_FROM_THE_LAB = re.compile(r"([^/]+)/(?:success|failure)/[^/]+/(?!trajectory\.h5).+", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|REF!|VALUE!|NUM!|NULL!|NAME\?)")
# What stands where an id was meant, and so is no title.
_BROKEN_ID = re.compile(
    r"""
    (ep(isode)?[ _-]?|-)\d+(\.\w+)?     # ep 3, episode_000003.parquet, -3
    | \d+\ ?-\ ?\d+ | \d+(\ +\d+)+      # a range, or several with spaces
    | .*[/\\](success|failure)[/\\].*   # a path that is cut short
    | nan | inf(inity)? | n/a | \#.*    # a value that an export lost
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Origin(NamedTuple):
    id: str
    lab: str | None
    success: bool | None


def origin(path: str, index: int) -> Origin:
    """Read DROID's `<prefix>/<lab>/<success|failure>/<date>/<time>/trajectory.h5`."""
    outcome, whole = _OUTCOME.search(path), _FROM_THE_LAB.search(path)
    success = outcome[1].lower() == "success" if outcome else None
    if whole is None:
        return Origin(str(index), None, success)
    return Origin(whole[0], whole[1], whole[0].split("/")[1].lower() == "success")


def canonical(episode_id: str | int) -> str:
    """One spelling of an id. Copies of DROID differ in the path's prefix and in `:` or `_` in times."""
    text = str(episode_id).strip().replace("\\", "/")
    if index := _INDEX.fullmatch(text):
        return str(int(index[1]))
    found = origin(text, 0)
    path = text if found.lab is None else found.id
    return path.casefold().replace(":", "_").removesuffix("/trajectory.h5").rstrip("/")


def read_ids(path: Path) -> list[str]:
    """One id a line, or all on one line. Titles above them, notes beside them and empty rows are passed over."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, ValueError) as error:
        raise SetupError(
            f"The list of episode ids {path} cannot be read as UTF-8 text: {error}. "
            "Check data.episode_ids, and save the file as UTF-8."
        ) from error
    rows = [(number, cells) for number, line in enumerate(lines, 1) if (cells := _cells(line))]
    while rows and _is_a_title(rows[0][1][0]):
        rows.pop(0)
    if not rows:
        raise SetupError(
            f"{path} holds no episode id at the start of a line. An id is an index, or a path from the lab onward."
        )
    for number, cells in rows:
        is_one = _is_id(cells[0]) and not any(map(_is_id, cells[1:]))
        if not is_one and not (len(rows) == 1 and all(map(_is_id, cells))):
            raise SetupError(
                f"{path}, line {number}: {lines[number - 1].strip()!r} is not one episode id. "
                "Give one a line: an index, or a path from the lab onward."
            )
    return sorted({canonical(cell) for _, cells in rows for cell in cells if _is_id(cell)})


def _cells(line: str) -> list[str]:
    """A line's cells that are not empty, without its comment."""
    if error := _SPREADSHEET_ERROR.match(line):
        return [error[0]]
    cells = re.split(r"[,;\t|]", line.partition("#")[0])
    return [text for cell in cells if (text := cell.strip().strip("\"'").strip())]


def _is_a_title(text: str) -> bool:
    return not _is_id(text) and not _BROKEN_ID.fullmatch(text)


def _is_id(text: str) -> bool:
    return bool(_INDEX.fullmatch(text)) or origin(text.replace("\\", "/"), 0).lab is not None
