"""The files for spreadsheets. A column that was released keeps its name and place, and a new one comes last."""

import csv
import io
from collections.abc import Iterable, Sequence

from probes.analysis.measures import (
    ALONG,
    BEHIND,
    EFFECT,
    ERROR,
    ERROR_CHANGE,
    FLOOR,
    FROZEN,
    GUESSES,
    MOTION,
    START,
    TURNS,
    Key,
)
from probes.record import Results
from probes.support.text import printable

_ABOUT_A_STATE = ("policy", "episode", "step", "phase", "lab", "success", "instruction")
_RANKING = (
    "policy",
    "rank",
    "tied_with_best",
    "blocked",
    "step",
    "error",
    "above_best",
    "why",
    "spec",
    "steps",
    "unsound",
    "route_error",
    "route_above_best",
    "shortlisted",
)
_RELEASED_MEASURES = (GUESSES, ERROR, MOTION, FROZEN, ALONG, BEHIND, FLOOR, START, *TURNS, EFFECT, ERROR_CHANGE)


def states_table(results: Results) -> str:
    """`states.csv`: a row for each policy and state."""
    names: dict[str, None] = {}
    for policy in results.policies:
        names |= dict.fromkeys(policy.measures)
    measures = sorted(names, key=_is_new)

    rows = []
    for policy in results.policies:
        columns = [policy.measures.get(measure) for measure in measures]
        for index, state in enumerate(results.data.states if results.data else []):
            about = [policy.name, state.episode, state.step, state.phase, state.lab, state.success, state.instruction]
            rows.append([*about, *(column[index] if column else None for column in columns), state.paused])
    return _csv([*_ABOUT_A_STATE, *measures, "paused"], rows)


def _is_new(column: str) -> bool:
    key = Key.parse(column)
    return key is None or key.measure not in _RELEASED_MEASURES


def ranking_table(results: Results) -> str:
    """`ranking.csv`: a row for each checkpoint, best first."""
    specs = {policy.name: policy.spec for policy in results.policies}
    rows = []
    for place in results.ranking:
        rise = place.above_best.value if place.above_best else None
        standing = [place.rank, place.tied_with_best, place.blocked]
        released = [place.policy, *standing, place.step, place.error, rise, place.why, specs[place.policy]]
        route_rise = place.route_above_best.value if place.route_above_best else None
        rows.append([*released, place.steps, place.unsound, place.route_error, route_rise, place.shortlisted])
    return _csv(_RANKING, rows)


def _csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in (headings, *rows):
        writer.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in row])
    return buffer.getvalue()


def _as_text(text: str) -> str:
    """The text, with a leading apostrophe if a spreadsheet would otherwise run it as a formula."""
    shown = printable(text)
    return f"'{shown}" if shown.lstrip().startswith(("=", "+", "-", "@")) else shown
