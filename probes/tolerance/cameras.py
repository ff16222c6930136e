"""Whether a policy uses a camera, and which regions of its image."""

from dataclasses import dataclass

import numpy as np

from probes.analysis.estimates import Estimate
from probes.analysis.reliance import Reliance, overall, reliance_of
from probes.conditions.cameras import Occlusion, blackout
from probes.data.states import State
from probes.tolerance.doses import Doses

ROWS, COLUMNS = 4, 6  # the cells of a map
MAPPED = 8  # the states that get one


@dataclass(frozen=True)
class CameraUse:
    reliance: Reliance
    ratio: Estimate  # of the effect of another episode's image to the floor


@dataclass(frozen=True)
class OcclusionMap:
    state: State
    ratios: np.ndarray  # (rows, columns): how far the actions move, over the floor, when a cell shows another episode


def use_of(doses: Doses, camera: str) -> CameraUse:
    """The policy's reliance on a camera. Episodes may look alike, so a black image is tried after another's."""
    other = doses.effect(Occlusion(f"{camera}.other", camera))
    ratio = doses.ratio_of(f"{camera}.other", other)
    answers = [reliance_of(ratio, doses.largest_ratio(other))]
    if answers[0] is not Reliance.USED:
        black = doses.effect(blackout(camera))
        answers.append(reliance_of(doses.ratio_of(f"{camera}.black", black), doses.largest_ratio(black)))
    return CameraUse(overall(answers), ratio)


def occlusion_maps(doses: Doses, camera: str) -> list[OcclusionMap]:
    """A map for each of a few states, evenly spread."""
    count = len(doses.sample.states)
    indices = np.linspace(0, count - 1, min(MAPPED, count)).round().astype(int).tolist()
    ratios = np.zeros((len(indices), ROWS, COLUMNS))
    for row, column in np.ndindex(ROWS, COLUMNS):
        cell = Occlusion(
            f"{camera}.cell_{row}_{column}",
            camera,
            top=row / ROWS,
            bottom=(row + 1) / ROWS,
            left=column / COLUMNS,
            right=(column + 1) / COLUMNS,
        )
        ratios[:, row, column] = doses.effect(cell, indices).distances / doses.usual_floor
    return [OcclusionMap(doses.sample.states[index], each) for index, each in zip(indices, ratios, strict=True)]
