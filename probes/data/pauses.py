"""Where the robot stands still: before a take begins, and within it.

A dimension is still while it stays within a band about its resting value. The band is a share of the dimension's scale,
or a multiple of its sensor's noise where that is more, so no unit enters.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from probes.robots import presets
from probes.robots.robot import Kind, Robot, half_window

_NARROWEST, _WIDEST = 0.02, 0.4  # the band's half-width, in scales
_DEVIATIONS = 4  # the same, in standard deviations of the noise
_BIAS = 0.1  # how far from 0 a rate may rest, in scales
_FEWEST_STEPS = 8  # from which noise can be told from motion
_LASTING = 3  # steps in a row outside the band; fewer are noise


def leading_pause(actions: np.ndarray, robot: Robot) -> int:
    """The step at which the motion begins, in an episode's actions (steps, dimensions).

    It is 0 if the motion begins within half a second, or never. A step that is NaN is no motion.
    """
    shortest = _shortest_pause(robot)
    known = np.flatnonzero(np.isfinite(actions).all(axis=1))
    if len(known) <= shortest:
        return 0
    actions = actions[known]
    rest, band = _rest_and_band(actions[:shortest], robot)
    outside = np.abs(robot.difference(actions, rest)) > band
    has_left = sliding_window_view(outside[:, robot.moving], _LASTING, axis=0).all(axis=-1)
    departures, _ = np.nonzero(has_left)
    if len(departures) == 0 or departures[0] < shortest:
        return 0
    return int(known[departures[0]])


def idle_steps(actions: np.ndarray, robot: Robot) -> int:
    """The number of an episode's steps that lie in a pause of half a second or more."""
    preset = presets.of(robot)
    if preset and preset.idle_change:
        return _unchanged_steps(actions, robot, preset.idle_change)
    return int(in_a_pause(actions, robot).sum())


def in_a_pause(actions: np.ndarray, robot: Robot) -> np.ndarray:
    """For each step, whether every moving dimension is still, and is so for half a second or more."""
    shortest = _shortest_pause(robot)
    if len(actions) < shortest:
        return np.zeros(len(actions), bool)
    windows = sliding_window_view(actions, shortest, axis=0).swapaxes(1, 2)
    rest, band = _rest_and_band(windows, robot)
    inside = np.abs(robot.difference(windows, rest)) <= band
    is_idle = np.zeros(len(actions), bool)
    for start in np.flatnonzero(inside[..., robot.moving].all(axis=(1, 2))):
        is_idle[start : start + shortest] = True
    return is_idle


def _shortest_pause(robot: Robot) -> int:
    return max(half_window(robot.rate), _FEWEST_STEPS)


def _rest_and_band(windows: np.ndarray, robot: Robot) -> tuple[np.ndarray, np.ndarray]:
    """The resting action and the band's half-width, each (..., 1, dimensions), of windows (..., steps, dimensions).

    Smooth motion has next to no second difference, and white noise has one of six times its variance.
    """
    first = windows[..., :1, :].astype(float)
    offsets = robot.difference(windows, first)
    is_rate = [dimension.kind is Kind.RATE for dimension in robot.dimensions]
    middle = first + np.median(offsets, axis=-2, keepdims=True)
    rest = np.where(is_rate, np.clip(middle, -_BIAS * robot.scales, _BIAS * robot.scales), middle)
    noise = np.sqrt(np.square(np.diff(offsets, n=2, axis=-2)).mean(axis=-2, keepdims=True) / 6)
    return rest, np.clip(_DEVIATIONS * noise, _NARROWEST * robot.scales, _WIDEST * robot.scales)


def _unchanged_steps(actions: np.ndarray, robot: Robot, limit: float) -> int:
    """The steps in runs of half a window or more in which no joint's action changes by `limit`: openpi's filter."""
    is_idle = np.all(np.abs(np.diff(actions[:, robot.joints], axis=0)) < limit, axis=1)
    edges = np.flatnonzero(np.diff(np.concatenate([[0], is_idle, [0]])))
    runs = edges[1::2] - edges[::2]
    return int(runs[runs >= robot.window // 2].sum())
