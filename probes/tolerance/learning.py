"""How much of its task a policy has learned, as far as its tolerances depend on that.

A policy that does little is moved little by any disturbance, and would seem to tolerate them all.
"""

from dataclasses import dataclass

import numpy as np

from probes.analysis.distances import distance, standing_still
from probes.analysis.study import Study
from probes.record.sheets import Refusal

_LEAST_GAIN = 0.1


@dataclass(frozen=True)
class Learning:
    """From the mean of each state's draws, so that varying as people do costs a policy nothing."""

    error: float  # the mean distance from the recorded actions, in scales
    guesses: dict[str, float]  # that of each guess that needs no model
    gain: float  # the share of the recorded moves' variation that it follows, from _LEAST_GAIN to 1

    def refusal(self, error_share: float) -> Refusal | None:
        """Why the policy gets no sheet, if its error is this share of the better guess's, or more."""
        best = min(self.guesses, key=self.guesses.__getitem__)
        if self.error < error_share * self.guesses[best]:
            return None
        return Refusal(error=self.error, guess=best, guess_error=self.guesses[best])


def learning_of(study: Study, steps: int) -> Learning:
    """What the policy's chunks show at the study's states, over their first `steps`."""
    sample, robot = study.sample, study.sample.robot
    states = [sample.states[index] for index in sample.studied]
    recorded = np.array([state.recorded[:steps] for state in states])
    draws = study.chunks("unchanged").at(np.array(sample.studied))[:, :, :steps]
    predicted = robot.respelled(draws, draws[:, :1]).mean(axis=1)
    still = standing_still(states, robot)[:, None]
    mean = np.array([dimension.mean for dimension in robot.dimensions])

    def error(actions: np.ndarray) -> float:
        return float(np.nanmean(distance(np.broadcast_to(actions, recorded.shape), recorded, robot)))

    def moves(actions: np.ndarray) -> np.ndarray:
        return (robot.difference(actions, still) / robot.scales)[..., robot.moving]

    guesses = {"standing still": error(still), "the mean action": error(mean)}
    return Learning(error(predicted), guesses, _gain(moves(predicted), moves(recorded)))


def _gain(predicted: np.ndarray, recorded: np.ndarray) -> float:
    """The slope of the predicted moves on the recorded ones, about their mean. A step that is NaN is left out."""
    is_known = ~np.isnan(recorded)
    mean = np.nansum(recorded, axis=0) / np.maximum(is_known.sum(axis=0), 1)
    varying = np.where(is_known, recorded - mean, 0)
    if not varying.any():
        return 1
    return float(np.clip((predicted * varying).sum() / np.square(varying).sum(), _LEAST_GAIN, 1))
