"""What must hold before any claim about a policy may pass: finite actions, and noise that repeats."""

import numpy as np

from probes.analysis.distances import distance, floor, overlap
from probes.data.sample import Sample
from probes.predictions.chunks import Noise, Predictions
from probes.predictions.requests import LATER, parse_set
from probes.registration.schema import Registration
from probes.robots.robot import Robot
from probes.support.text import number


def broken_precondition(predictions: Predictions, sample: Sample, registration: Registration) -> str:
    """The first that does not hold, in words; or ""."""
    if places := not_finite(predictions, sample):
        return f"The actions are not finite, as for {places[0]}."
    limit = registration.cases["sanity_repeat.same_noise"].limit or 0
    if predictions.noise is Noise.GIVEN and (gaps := unrepeated(predictions, sample.robot, limit)):
        return (
            f"The same input and noise gave other actions ({gaps[0]}), so no effect can be told from noise. "
            "Use the `noise` that infer() is given, or declare noise_shape = None."
        )
    return ""


def not_finite(predictions: Predictions, sample: Sample) -> list[str]:
    """Where a prediction is NaN or infinite."""
    return [
        f"`{name}` at step {sample.states[index].step} of episode {sample.states[index].episode.id}"
        for name, chunks in predictions.sets.items()
        for index in chunks.not_finite
    ]


def unrepeated(predictions: Predictions, robot: Robot, limit: float) -> list[str]:
    """The repeats that landed more than `limit` floors from their first result, the farthest first."""
    again, typical = predictions.sets["repeat"], median_floor(predictions, robot)
    gaps = distance(again.actions, predictions.sets["glance"].at(again.states), robot).mean(axis=1)
    far = [gap for gap in np.sort(gaps)[::-1] if not gap <= limit * typical]
    return [f"a repeat is {number(gap)} away, against a floor of {number(typical)}" for gap in far]


def median_floor(predictions: Predictions, robot: Robot) -> float:
    """The policy's typical floor, from whichever sets there are."""
    floors = []
    for name, later in predictions.sets.items():
        kind, offset = parse_set(name)
        if kind == LATER:
            for at, actions in later.blocks():
                now, then = overlap(predictions.sets["unchanged"].at(at), actions, int(offset), predictions.horizon)
                floors.append(distance(now, then, robot).mean(axis=1))
    if not floors:
        chunks = predictions.sets.get("unchanged") or predictions.sets["glance"]
        floors = [floor(actions[:, :, : predictions.horizon], robot) for _, actions in chunks.blocks()]
    return float(np.median(np.concatenate(floors)))
