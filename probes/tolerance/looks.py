"""Whether a policy uses a camera, and which regions of its image."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from probes.analysis.estimates import Estimate
from probes.conditions.disturbed import Seen
from probes.data.inputs import Inputs
from probes.data.states import State
from probes.tolerance.doses import Doses

ROWS, COLUMNS, MAPPED = 4, 6, 8  # cells of a map, and the states that get one
_WHOLE = (0.0, 1.0, 0.0, 1.0)

Box = tuple[float, float, float, float]  # top, bottom, left and right, as shares


@dataclass(frozen=True)
class Use:
    """What another episode's image does to the actions, and, if that is not clearly much, what a black one does."""

    other: Estimate
    black: Estimate | None

    @property
    def is_ignored(self) -> bool:
        return self.black is not None and not self.black.doubt and not self.black.above(1)


def use_of(doses: Doses, camera: str) -> Use:
    def blackened(seen: Seen, _: int) -> Inputs:
        return seen(0).replace(cameras={camera: seen(0).cameras[camera].map(np.zeros_like)})

    other = doses.ratio_of(f"{camera}.other", doses.answers(partial(_borrowing, doses, camera, _WHOLE)))
    return Use(other, None if other.above(1) else doses.ratio_of(f"{camera}.black", doses.answers(blackened)))


def maps(doses: Doses, camera: str) -> list[tuple[State, np.ndarray]]:
    """For some states, how far each cell of a grid moves the actions, over the floor, when it shows another episode."""
    count = len(doses.sample.states)
    places = np.linspace(0, count - 1, min(MAPPED, count)).round().astype(int).tolist()
    ratios = np.zeros((len(places), ROWS, COLUMNS))
    for row, column in np.ndindex(ROWS, COLUMNS):
        box = (row / ROWS, (row + 1) / ROWS, column / COLUMNS, (column + 1) / COLUMNS)
        actions = doses.answers(partial(_borrowing, doses, camera, box), places)
        ratios[:, row, column] = doses.effects(actions, places) / doses.usual_floor
    return [(doses.sample.states[place], each) for place, each in zip(places, ratios, strict=True)]


def _borrowing(doses: Doses, camera: str, box: Box, seen: Seen, place: int) -> Inputs:
    """The lender is half the states away: in another episode, and as a rule at another point of the task."""
    count = len(doses.sample.states)
    lent = doses.seen((place + count // 2 + 1) % count).cameras[camera]

    def pasted(image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        top, bottom, left, right = np.round(np.multiply(box, [height, height, width, width])).astype(int)
        other, result = np.asarray(Image.fromarray(lent.pixels()).resize((width, height))), image.copy()
        result[top:bottom, left:right] = other[top:bottom, left:right]
        return result

    return seen(0).replace(cameras={camera: seen(0).cameras[camera].map(pasted)})
