"""Whether a policy uses a camera, and which regions of its image."""

from dataclasses import dataclass

import numpy as np

from probes.analysis.estimates import Estimate
from probes.analysis.reliance import Reliance, overall, reliance_of
from probes.conditions.cameras import Occlusion, blackout
from probes.data.states import State
from probes.support.sequences import evenly
from probes.tolerance.doses import Doses

ROWS, COLUMNS = 4, 6  # the cells of a map
MAPPED = 8  # the states that get one


@dataclass(frozen=True)
class CameraUse:
    reliance: Reliance
    ratio: Estimate  # of the effect of another episode's image to the yardstick


@dataclass(frozen=True)
class OcclusionMap:
    state: State
    ratios: np.ndarray  # (rows, columns): how far the actions move, over the floor, when a cell shows another episode


def use_of(doses: Doses, camera: str, share: float) -> CameraUse:
    """The policy's reliance on a camera. Episodes may look alike, so a black image is tried after another's.

    A camera is used if it clearly moves the actions past the yardstick in any part of an episode, or past the floor.
    So neither a noisy policy nor one that looks only until the grasp is taken to ignore it.
    """
    answers, ratios = [], []
    for change in (Occlusion(f"{camera}.other", camera), blackout(camera)):
        effect = doses.effect(change)
        movement = doses.movement(change.name, effect, share)
        ratios.append(movement.ratio)
        answers.append(reliance_of(movement.ratio, movement.largest))
        answers.append(reliance_of(doses.ratio_to_floor(change.name, effect), doses.largest_to_floor(effect)))
        if Reliance.USED in answers:
            break
    return CameraUse(overall(answers), ratios[0])


def occlusion_maps(doses: Doses, camera: str) -> list[OcclusionMap]:
    """A map for each of a few states, evenly spread."""
    indices = evenly(range(len(doses.sample.states)), MAPPED)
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
