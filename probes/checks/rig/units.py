"""Which numbers of an episode's state are a reference's times a well-known factor.

A number is in other units if it is far too large or too small as it is, and fits once it is divided by the factor.
Too small is the hard case, since a robot that rests near 0 has small numbers in any unit.

The diagnosis fits any factor between a prediction and the action recorded at the same step. Two episodes have no
such pairs, so here only ranges are compared, and only these factors are tried.
"""

from typing import NamedTuple

import numpy as np

from probes.checks.rig.limits import Limits
from probes.checks.rig.ranges import StateReference, range_of
from probes.robots.rotation import DEGREES, RADIANS

_DEGREES = 180 / np.pi
_HUNDREDTH = 0.01
FACTORS = {  # by the episode's numbers over the reference's
    _DEGREES: "in degrees, where training is in radians",
    1 / _DEGREES: "in radians, where training is in degrees",
    100: "100 times training's, as from 0 to 100 in place of 0 to 1",
    _HUNDREDTH: "a hundredth of training's, as from 0 to 1 in place of 0 to 100",
    255: "255 times training's, as from 0 to 255 in place of 0 to 1",
    1000: "1000 times training's, as millimetres in place of metres",
    0.001: "a thousandth of training's, as metres in place of millimetres",
}
_JITTER = 0.2  # a number only jitters if its mean step is this share of its whole travel


class Conversion(NamedTuple):
    factor: float
    numbers: np.ndarray  # for each number of the state, whether it is the reference's times the factor


class _Candidate(NamedTuple):
    """The evidence for one factor, with an entry for each number of the state."""

    factor: float
    proves: np.ndarray  # the number shows the factor by itself
    agrees: np.ndarray  # it has the factor too, if another number proves it
    closeness: np.ndarray  # from 0 to 1: how near its size is to the usual one, once it is converted


def whole_turns(states: np.ndarray, reference: StateReference) -> np.ndarray:
    """For each number, the whole turn by which it is off, in radians or in degrees, or 0.

    Such a number also fits once it is divided by 57, if training's is near 0.1. But it then hardly moves.
    """
    low, high = range_of(states)
    span = reference.high - reference.low
    is_candidate = reference.is_outside(states) & (high - low < 2 * span + reference.alarms)
    usual_travel = np.median(np.ptp(reference.ranges, axis=1), axis=0)
    is_in_radians = np.maximum(-reference.low, reference.high) <= RADIANS
    turn = np.where(is_in_radians, RADIANS, DEGREES) * np.sign(low - reference.low)
    fits = is_candidate & ~reference.is_outside(states - turn) & (span < np.abs(turn))
    moves_as_usual = high - low > usual_travel / 10
    is_alone = reference.is_outside(states)[reference.moving].mean() <= 0.5 if reference.moving else True
    return np.where(fits & (moves_as_usual | is_alone), turn, 0)


def other_units(states: np.ndarray, reference: StateReference, limits: Limits) -> list[Conversion]:
    """Each factor with the numbers that it explains. The one that explains the most, and best, is first."""
    candidates = [_candidate(states, factor, reference, limits) for factor in FACTORS]
    unexplained = np.ones(states.shape[1], bool)
    conversions: list[Conversion] = []
    while True:
        proven = [each for each in candidates if (each.proves & unexplained).any()]
        if not proven:
            return conversions
        best = max(proven, key=lambda each: each.closeness[each.agrees & unexplained].sum())
        conversions.append(Conversion(best.factor, best.agrees & unexplained))
        unexplained &= ~best.agrees


def _candidate(states: np.ndarray, factor: float, reference: StateReference, limits: Limits) -> _Candidate:
    times = limits.other_units
    size = np.abs(range_of(states)).max(axis=0)
    usual_sizes = np.abs(reference.ranges).max(axis=1)  # (episodes, numbers)
    smallest = np.quantile(usual_sizes, 0.1, axis=0)
    largest = usual_sizes.max(axis=0)
    fits_converted = ~reference.is_outside(states / factor)
    is_sizeable_converted = size / factor > smallest / 3

    if factor > 1:
        agrees = fits_converted & reference.is_outside(states)
        is_far_too_large = (largest > 0) & (size > times * largest)
        proves = agrees & is_sizeable_converted & is_far_too_large
    else:
        is_far_too_small = (size > 0) & (times * size < smallest)
        agrees = fits_converted & is_far_too_small
        proves = _not_merely_at_rest(agrees & is_sizeable_converted, states, factor, reference, limits)

    usual = np.median(usual_sizes, axis=0)
    misfit = _log_distance(size / factor, usual)
    if factor != _DEGREES:  # if one joint is in degrees they all are, even one that is near 0 in this episode
        is_nearer_converted = misfit < _log_distance(size, usual)
        agrees &= proves | is_nearer_converted
    return _Candidate(factor, proves, agrees, 1 / (1 + misfit))


def _log_distance(size: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return np.abs(np.log((size + 1e-9) / (usual + 1e-9)))


def _not_merely_at_rest(
    small: np.ndarray, states: np.ndarray, factor: float, reference: StateReference, limits: Limits
) -> np.ndarray:
    """Which of the `small` numbers are so because of the factor, and not because the robot rests near 0."""
    travel = np.ptp(states, axis=0)
    usual_travel = np.median(np.ptp(reference.ranges, axis=1), axis=0)
    only_jitters = np.abs(np.diff(states, axis=0)).sum(axis=0) >= _JITTER * len(states) * travel
    moves_converted = small & (travel / factor > usual_travel / 2) & ~only_jitters
    is_misplaced = small & (reference.is_outside(states) | _starts_right_only_converted(states, factor, reference))

    suspects = moves_converted | is_misplaced
    if suspects[reference.moving].sum() > limits.whole_robot * len(reference.moving):
        return suspects

    # A few numbers, then. That they move little means something only while the rest of the robot works.
    moves_as_it_is = travel > usual_travel / 2
    robot_works = moves_as_it_is[reference.moving].sum() >= len(reference.moving) / 2
    if not robot_works:
        suspects = is_misplaced
    is_beyond_radians = np.maximum(-reference.low, reference.high) > 2 * np.pi
    suspects = suspects & is_beyond_radians
    if suspects.sum() == 1 and factor != _HUNDREDTH:  # only a gripper has its units to itself
        return np.zeros_like(suspects)
    return suspects


def _starts_right_only_converted(states: np.ndarray, factor: float, reference: StateReference) -> np.ndarray:
    """For each number, whether it starts far from where every episode does, and near one once it is converted."""
    gap = np.abs(reference.starts - states[0]).min(axis=0)
    converted_gap = np.abs(reference.starts - states[0] / factor).min(axis=0)
    return (gap > reference.alarms) & (converted_gap < reference.alarms / 2)
