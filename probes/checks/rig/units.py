"""Which numbers of today's state are training's times a well-known factor."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from probes.checks.rig.ranges import TrainedState, ends_of

_DEGREES, _HUNDREDTH = 180 / np.pi, 0.01
UNITS = {  # by today's numbers over training's
    _DEGREES: "in degrees, where training is in radians",
    1 / _DEGREES: "in radians, where training is in degrees",
    100: "100 times training's, as from 0 to 100 in place of 0 to 1",
    _HUNDREDTH: "a hundredth of training's, as from 0 to 1 in place of 0 to 100",
    255: "255 times training's, as from 0 to 255 in place of 0 to 1",
    1000: "1000 times training's, as millimetres in place of metres",
    0.001: "a thousandth of training's, as metres in place of millimetres",
}
_FAR = 6  # times as large or as small as in training


class _Evidence(NamedTuple):
    """Of one factor, for each number."""

    shows: np.ndarray  # the factor by itself
    agrees: np.ndarray  # with it, should another number show it
    fit: np.ndarray  # from 0 to 1: how near its size then is to the usual one


def other_units(states: np.ndarray, trained: TrainedState) -> Iterator[tuple[float, np.ndarray]]:
    """Each factor with the numbers that it explains. The one that explains the most, and best, is first."""
    left = np.ones(states.shape[1], bool)
    every = {factor: _evidence(states, factor, trained) for factor in UNITS}
    while options := {f: each.fit[each.agrees & left].sum() for f, each in every.items() if (each.shows & left).any()}:
        factor = max(options, key=options.__getitem__)
        yield factor, (which := every[factor].agrees & left)
        left = left & ~which


def _evidence(states: np.ndarray, factor: float, trained: TrainedState) -> _Evidence:
    size, sizes = np.abs(ends_of(states)).max(axis=0), np.abs(trained.ends).max(axis=1)
    smallest, largest = np.quantile(sizes, 0.1, axis=0), sizes.max(axis=0)
    fits, is_large = trained.excess(states / factor) <= trained.limits, size / factor > smallest / 3
    if factor > 1:
        agrees = fits & (trained.excess(states) > trained.limits)
        shows = agrees & is_large & (size > _FAR * largest) & (largest > 0)
    else:
        agrees = fits & (size > 0) & (_FAR * size < smallest)
        shows = _shrunk(agrees & is_large, states, factor, trained)
    misfit, as_it_is = (np.abs(np.log((size / f + 1e-9) / (np.median(sizes, axis=0) + 1e-9))) for f in (factor, 1))
    if factor != _DEGREES:  # which every joint is in, even one that is near 0 today
        agrees = agrees & (shows | (misfit < as_it_is))
    return _Evidence(shows, agrees, 1 / (1 + misfit))


def _shrunk(small: np.ndarray, states: np.ndarray, factor: float, trained: TrainedState) -> np.ndarray:
    """Which of the `small` numbers are in other units. A robot that rests near 0 has small numbers too."""
    travel, usual = np.ptp(states, axis=0), np.median(np.ptp(trained.ends, axis=1), axis=0)
    is_jitter = np.abs(np.diff(states, axis=0)).sum(axis=0) >= 0.2 * len(states) * travel
    moves = small & (travel / factor > usual / 2) & ~is_jitter
    as_it_is, converted = (np.abs(trained.starts - states[0] / each).min(axis=0) for each in (1, factor))
    starts_right = (as_it_is > trained.limits) & (converted < trained.limits / 2)
    is_astray = small & (starts_right | (trained.excess(states) > trained.limits))
    if (moves | is_astray)[trained.moving].sum() > 0.75 * len(trained.moving):
        return moves | is_astray
    others_move = 2 * (travel > usual / 2)[trained.moving].sum() >= len(trained.moving)
    shown = (is_astray | (moves & others_move)) & (np.maximum(-trained.low, trained.high) > 2 * np.pi)
    return shown & (shown.sum() > 1 or factor == _HUNDREDTH)  # only a gripper has its units to itself
