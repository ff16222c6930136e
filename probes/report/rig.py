"""`rig.html`: today beside training, in one file with no script, which makes no request."""

import base64
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from probes.checks.rig.check import RigCheck
from probes.checks.rig.comparison import Comparison
from probes.checks.rig.ranges import ends_of
from probes.checks.rig.remarks import STATE, Standing
from probes.report.page import templates

_BADGES = {
    Standing.CHANGED: "fail",
    Standing.TOLERATED: "pass",
    Standing.NOT_JUDGED: "unclassified",
    Standing.FITS: "pass",
}


class Bar(NamedTuple):
    """A range of one number of the state. `left` and `width` are percentages of the track."""

    text: str
    left: float
    width: float


def page(check: RigCheck, today: str, dataset: str) -> str:
    template = templates(Path(__file__).parent).get_template("rig.jinja")
    return template.render(
        subject="today's rig",
        check=check,
        today=today,
        dataset=dataset,
        badges=_BADGES,
        cameras={name: _shown(check, name) for name in check.rig.takes[0].views},
        numbers=_numbers(check),
        jpeg=_jpeg,
        blend=_blend,
        STATE=STATE,
    )


def _shown(check: RigCheck, camera: str) -> Comparison:
    """The first of today's episodes in which this camera has changed, else the first."""
    return max(
        check.comparisons,
        key=lambda each: any(camera in r.about and r.standing is Standing.CHANGED for r in each.remarks),
    )


def _jpeg(pixels: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _blend(today: np.ndarray, training: np.ndarray) -> np.ndarray:
    return np.asarray(Image.blend(Image.fromarray(today).resize(training.shape[1::-1]), Image.fromarray(training), 0.5))


def _numbers(check: RigCheck) -> list[tuple[str, Bar, Bar | None]]:
    """Each number's name, with its range in training and today."""
    state, episodes = check.rig.state, [c.today.states for c in check.comparisons if c.today.states is not None]
    if state is None or not episodes:
        return []
    rows = []
    for name, low, high, values in zip(state.names, state.low, state.high, np.vstack(episodes).T, strict=True):
        finite = values[np.isfinite(values)]
        ranges = np.array([(low, high), *([ends_of(finite)] if len(finite) else [])])
        places = 100 * (ranges - ranges.min()) / (np.ptp(ranges) or 1)
        bars = [Bar(f"{a:.3g} to {b:.3g}", x, y - x) for (a, b), (x, y) in zip(ranges, places.round(1), strict=True)]
        rows.append((name, bars[0], bars[1] if len(finite) else None))
    return rows
