"""Whether a policy uses a camera, and which regions of its image."""

from functools import partial

import numpy as np
from PIL import Image

from probes.analysis.estimates import Estimate
from probes.analysis.reliance import Reliance, overall, reliance_of
from probes.conditions.disturbed import Seen
from probes.data.inputs import Inputs
from probes.data.states import State
from probes.tolerance.doses import Doses

ROWS, COLUMNS, MAPPED = 4, 6, 8  # cells of a map, and the states that get one
_WHOLE = (0.0, 1.0, 0.0, 1.0)

Box = tuple[float, float, float, float]  # top, bottom, left and right, as shares


def reliance_on(doses: Doses, camera: str) -> tuple[Reliance, Estimate]:
    """Whether the policy uses a camera, and the ratio for another episode's image. A black one is tried next."""

    def blackened(seen: Seen, _: int) -> Inputs:
        return seen(0).replace(cameras={camera: seen(0).cameras[camera].map(np.zeros_like)})

    answers, ratios = [], []
    for change in (partial(_borrowing, doses, camera, _WHOLE), blackened):
        actions = doses.answers(change)
        ratios.append(doses.ratio_of(camera, actions))
        answers.append(reliance_of(ratios[-1], doses.largest(actions)))
        if answers[-1] is Reliance.USED:
            break
    return overall(answers), ratios[0]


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
