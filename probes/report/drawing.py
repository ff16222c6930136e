"""A plot as SVG. Lines lie in a box that stretches. Text and dots are placed in percent, and keep their size."""

from itertools import groupby

import numpy as np
from markupsafe import Markup

from probes.report.charts import EVERYWHERE, Box, Cloud, Dot, Label, Line, Plot, Ring, Values, level, upright
from probes.support.text import printable

_SIDE = 1000  # of the box that stretches
_EDGE = 1  # percent of a trace, in which a label would run into that of the next one
_MOST_DOTS = 1000  # in a cloud
_CLOUD_SHAPES = {"dots": "h0", "crosses": "m-8-8l16 16m0-16l-16 16"}


def svg(plot: Plot) -> Markup:
    stretched: list[Line | Box | Cloud] = [mark for mark in plot.marks if isinstance(mark, Box)]
    stretched += _grid(plot)
    placed = _tick_labels(plot)
    for mark in plot.marks:
        if isinstance(mark, Line | Cloud):
            stretched.append(mark)
        elif not isinstance(mark, Box):
            placed.append(_placed(plot, mark))

    paths = []
    for style, marks in groupby(stretched, lambda mark: mark.style):
        outline = "".join(_outline(plot, mark) for mark in marks)
        paths.append(Markup('<path class="{}" d="{}"/>').format(style, outline))

    role = Markup('aria-hidden="true"')
    if plot.description:
        role = Markup('role="img" aria-label="{}"').format(printable(plot.description))
    return Markup(
        '<svg class="plot {shape}" {role}><svg viewBox="0 0 {side} {side}" preserveAspectRatio="none">{paths}</svg>'
        "{placed}</svg>"
    ).format(shape=plot.shape, role=role, side=_SIDE, paths=Markup().join(paths), placed=Markup().join(placed))


def _grid(plot: Plot) -> list[Line]:
    lines = []
    if "x" in plot.grid:
        lines += [upright(x, "grid") for x, _ in plot.across.ticks]
    if "y" in plot.grid:
        lines += [level(EVERYWHERE, "grid", y) for y, _ in plot.up.ticks]
    return lines


def _tick_labels(plot: Plot) -> list[Markup]:
    labels = []
    if "x" in plot.ticks:
        for x, text in plot.across.ticks:
            place = plot.across.at(x)
            if plot.shape != "trace" or _EDGE < place < 100 - _EDGE:
                labels.append(Markup('<text x="{}%" y="100%" dy="13">{}</text>').format(place, printable(text)))
        if plot.across.title:
            labels.append(Markup('<text x="50%" y="100%" dy="29">{}</text>').format(printable(plot.across.title)))
    if "y" in plot.ticks:
        for y, text in plot.up.ticks:
            label = Markup('<text class="left" x="-4" y="{}%" dy="4">{}</text>')
            labels.append(label.format(_from_the_top(plot, y), printable(text)))
        if plot.up.title:
            labels.append(Markup('<text class="right" x="6" y="14">{}</text>').format(printable(plot.up.title)))
    return labels


def _outline(plot: Plot, mark: Line | Box | Cloud) -> str:
    """The `d` of a path."""
    points = _points(plot, mark.xs, mark.ys)
    if isinstance(mark, Box):
        (left, bottom), (right, top) = points
        return f"M{left:.0f},{bottom:.0f}H{right:.0f}V{top:.0f}H{left:.0f}z"
    if isinstance(mark, Cloud):
        # A large cloud is thinned evenly from right to left, and so keeps its rightmost dot.
        kept = sorted(points, reverse=True)[:: 1 + len(points) // _MOST_DOTS]
        return "".join(f"M{x:.0f},{y:.0f}{_CLOUD_SHAPES[mark.style]}" for x, y in kept)
    outline = ""
    for is_a_gap, run in groupby(points, lambda point: point[1] != point[1]):
        if not is_a_gap:
            outline += "M" + " ".join(f"{x:.0f},{y:.0f}" for x, y in run) + "h0"  # h0 makes one point a dot
    return outline


def _points(plot: Plot, xs: Values, ys: Values) -> list[list[float]]:
    return (_SIDE * np.column_stack([plot.across.shares(xs), 1 - plot.up.shares(ys)])).tolist()


def _placed(plot: Plot, mark: Dot | Ring | Label) -> Markup:
    x = plot.across.at(mark.x)
    if isinstance(mark, Label):
        return Markup('<text x="{}%" y="11">{}</text>').format(x, printable(mark.text))
    y = _from_the_top(plot, mark.y)
    tooltip = Markup("<title>{}</title>").format(printable(mark.tooltip)) if mark.tooltip else ""
    if isinstance(mark, Ring):
        return Markup('<circle cx="{}%" cy="{}%" r="{:.1%}">{}</circle>').format(x, y, mark.radius, tooltip)
    if plot.across.low <= mark.x <= plot.across.high:
        style = "point hollow" if mark.hollow else "point"
        return Markup('<circle class="{}" cx="{}%" cy="{}%" r="3.5">{}</circle>').format(style, x, y, tooltip)
    back = 9 if mark.x < plot.across.low else -9
    return Markup('<svg x="{}%" y="{}%"><path class="point" d="M0 0l{} -5v10z"/></svg>').format(x, y, back)


def _from_the_top(plot: Plot, y: float) -> float:
    return round(100 - plot.up.at(y), 1)
