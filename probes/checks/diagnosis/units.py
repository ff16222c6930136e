"""Actions in other units than the data's: they follow the recording, on another scale.

Preflight asks at a glance whether that is so, and the diagnosis by what factor. Both read one `Fit`.
"""

from collections.abc import Iterator

import numpy as np

from probes.checks.diagnosis.evidence import Dimensions, Earlier, Evidence, Fit, Symptom, are_most, value_of
from probes.checks.diagnosis.limits import LIMITS
from probes.robots.robot import Dimension

# These belong to the wording of the claim `preflight_units.fit`.
_FAR = 4  # scales from the middle of the data's range, for a quarter of the actions
_TRUE_TO_SHAPE = 0.8  # a correlation with the recording
_OFF = 1.25  # scales from the recording, as a root mean square
_SHRUNK = 1 / 20  # of the recording's spread


@np.errstate(all="ignore")  # a series that is constant has no correlation
def is_off_scale(predicted: np.ndarray, recorded: np.ndarray, dimension: Dimension) -> bool:
    """Whether a dimension's actions are far outside its range, or true to the recording's shape and yet far from it."""
    middle = (dimension.low + dimension.high) / 2
    if np.percentile(np.abs(predicted - middle), 75) > _FAR * dimension.scale:
        return True
    (predicted_variance, covariance), (_, recorded_variance) = np.cov(predicted, recorded, bias=True)
    fit = Fit(predicted_variance, recorded_variance, covariance)
    error = np.sqrt(np.square(predicted - recorded).mean())
    return bool(fit.correlation >= _TRUE_TO_SHAPE and (error > _OFF * dimension.scale or fit.spread < _SHRUNK))


def other_units(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The dimensions that follow the recording in far larger or far smaller numbers.

    A rate that is far too small is left out, since it is no different from a policy that barely moves.
    """
    robot, poses = evidence.robot, evidence.poses
    following = evidence.above(poses.correlation, LIMITS.follows, earlier.unnamed(range(len(robot.dimensions))))
    following_closely = evidence.above(poses.correlation, LIMITS.follows_closely, evidence.not_rates(following))
    too_large = evidence.worse(evidence.above(poses.least_gain, LIMITS.other_units, following))
    too_small = evidence.worse(evidence.below(poses.most_gain, 1 / LIMITS.other_units, following_closely))

    for at, gain, word in ((too_large, poses.least_gain, "large"), (too_small, poses.most_gain, "small")):
        if not at:
            continue
        factor = np.median([value_of(gain([index])) for index in at])
        rounded = float(f"{max(factor, 1 / factor):.2g}")
        named = at
        if are_most([index for index in at if index in robot.joints], robot.joints):
            named = sorted({*at, *robot.joints})
        size = f"{rounded:g} times too {word}"
        what = f"{evidence.clause(named, 'follow')} the recording, in numbers about {size}."
        yield Symptom(what, named, may_be_weakness=factor < 1 and _keeps_the_mean(evidence, at))


def _keeps_the_mean(evidence: Evidence, at: Dimensions) -> bool:
    """Whether the actions lie about the recording's mean, as they do in a policy that has only begun to learn."""
    biases = evidence.by_state(evidence.errors).mean(axis=0)
    return bool(np.abs(biases[at]).max() < LIMITS.moved_mean)
