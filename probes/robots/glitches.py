"""Steps at which a recorded number is no reading at all, such as a servo's 4095 after a lost packet.

A glitch lies far outside all that its number otherwise does, with nothing in between, and it comes or goes in one
step. Real motion that is merely rare leaves a trail of values on its way out.

A glitch counts toward neither a range nor a kind. A number is only taken to be glitched in up to half of the episodes,
or in up to 5% of its steps: beyond that it cannot be told from a gripper.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probes.robots.flips import rotations_shown
from probes.support.sequences import runs

Track = tuple[np.ndarray, np.ndarray]  # one episode's states and actions, each (steps, numbers)

_MOST_GLITCHED = 0.25  # of a number's steps, on each side of its range
_RARE = 0.05  # of its steps. Up to this share, glitches may be in every episode
_LEAST_GAP, _AMPLE_GAP = 0.25, 3.0  # between a glitch and the other values, in their ranges
_STEPS_IN_A_GAP = 10  # within those limits, the gap is this many of their largest steps
_HUGE = 1000  # a number that otherwise stands still is glitched only beyond this,
_BEYOND_ALL = 5  # and at this many times the size of any other number


class Bounds(NamedTuple):
    """For each number: the values outside which it may be glitched, and the least jump into or out of a glitch."""

    low: np.ndarray
    high: np.ndarray
    jump: np.ndarray


@dataclass(frozen=True)
class Limits:
    states: Bounds
    actions: Bounds


def limits_of(tracks: Sequence[Track]) -> Limits:
    """What these episodes show to be plausible. Only a glitch that they show sets bounds, or a rotation."""
    return Limits(_bounds([states for states, _ in tracks]), _bounds([actions for _, actions in tracks]))


def glitched(track: Track, limits: Limits) -> Track:
    """Which numbers of one episode are glitched: booleans in the shapes of its states and of its actions."""
    states, actions = track
    return _glitched(states, limits.states), _glitched(actions, limits.actions)


def mended(tracks: Sequence[Track]) -> list[Track]:
    """The tracks with a straight line across each glitch, from which to read ranges and kinds."""
    limits = limits_of(tracks)
    states = _mended([states for states, _ in tracks], limits.states)
    actions = _mended([actions for _, actions in tracks], limits.actions)
    return list(zip(states, actions, strict=True))


def _glitched(values: np.ndarray, bounds: Bounds) -> np.ndarray:
    outside = (values < bounds.low) | (values > bounds.high)
    found = np.zeros(values.shape, bool)
    for number in np.flatnonzero(outside.any(axis=0)).tolist():
        for start, stop in runs(outside[:, number]):
            if _is_a_glitch(values[:, number].astype(float), start, stop, bounds, number):
                found[start:stop, number] = True
    return found


def _is_a_glitch(values: np.ndarray, start: int, stop: int, bounds: Bounds, number: int) -> bool:
    """Whether a run of values outside their bounds is a glitch, and no real motion."""
    run, low, high = values[start:stop], bounds.low[number], bounds.high[number]
    beyond = max(run.max() - high, low - run.min())
    is_a_code = np.ptp(run) == 0 and run[0].is_integer()  # such as 4095, or 0
    if not is_a_code and beyond < bounds.jump[number]:
        return False
    edges = [abs(values[edge] - values[edge - 1]) for edge in (start, stop) if 0 < edge < len(values)]
    if not edges:  # the whole episode
        return bool(np.ptp(run) == 0)
    return bool(max(edges) >= max(bounds.jump[number], beyond / 2))


def _mended(episodes: Sequence[np.ndarray], bounds: Bounds) -> list[np.ndarray]:
    usual = np.median(np.concatenate(episodes), axis=0)
    results = []
    for values in episodes:
        result, bad, steps = values.astype(float), _glitched(values, bounds), np.arange(len(values))
        for number in np.flatnonzero(bad.any(axis=0)):
            good = ~bad[:, number]
            result[:, number] = np.interp(steps, steps[good], values[good, number]) if good.any() else usual[number]
        results.append(result)
    return results


def _bounds(episodes: Sequence[np.ndarray]) -> Bounds:
    values = np.concatenate(episodes).astype(float)
    episode = np.repeat(np.arange(len(episodes)), [len(each) for each in episodes])
    width = values.shape[1]
    bounds = Bounds(np.full(width, -np.inf), np.full(width, np.inf), np.full(width, np.inf))
    if not values.size:
        return bounds
    middle = np.quantile(values, [_MOST_GLITCHED, 1 - _MOST_GLITCHED], axis=0)
    huge = max(_HUGE, _BEYOND_ALL * np.abs(middle).max())
    turns = {number: each.turn for each in rotations_shown(episodes) for number in each.dimensions}
    for number in range(width):
        if number in turns:  # it may jump by a turn
            bounds.low[number], bounds.high[number] = -2 * turns[number], 2 * turns[number]
            bounds.jump[number] = turns[number]
        elif found := _plausible(values[:, number], episode, huge):
            bounds.low[number], bounds.high[number], bounds.jump[number] = found
    return bounds


def _plausible(values: np.ndarray, episode: np.ndarray, huge: float) -> tuple[float, float, float] | None:
    """One number's bounds and least jump, or None if it has no glitch.

    The range starts as the middle half of the values. It grows across each gap that is too narrow to set a glitch
    apart, until none is left.
    """
    ordered = np.unique(values)
    low, high = np.quantile(values, [_MOST_GLITCHED, 1 - _MOST_GLITCHED], method="nearest")
    while True:
        low, high = _grown(ordered, low, high)
        inside = (values >= low) & (values <= high)
        if inside.all():
            return None
        gap = _gap_needed(values, inside, episode, huge)
        outside = values[~inside]
        distances = np.maximum(low - outside, outside - high)
        if distances.min() > gap:
            return low - gap, high + gap, gap
        nearest = outside[distances.argmin()]
        low, high = min(low, nearest), max(high, nearest)


def _grown(ordered: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """The range with every value that can be reached from it across gaps under the least."""
    while True:
        gap = _LEAST_GAP * (high - low)
        first, last = np.searchsorted(ordered, low - gap), np.searchsorted(ordered, high + gap, "right") - 1
        if (ordered[first], ordered[last]) == (low, high):
            return low, high
        low, high = ordered[first], ordered[last]


def _gap_needed(values: np.ndarray, inside: np.ndarray, episode: np.ndarray, huge: float) -> float:
    """How far from the values `inside` another must lie to be a glitch.

    A gripper also leaves its usual value in one step. But it stands still otherwise, and does so in most episodes.
    """
    in_few_episodes = len(np.unique(episode[~inside])) <= (episode[-1] + 1) / 2
    steps = np.diff(values)[inside[1:] & inside[:-1] & (np.diff(episode) == 0)]
    moves = steps.any() and steps.std() < values[inside].std()  # noise changes by more than its own spread
    if moves and (in_few_episodes or np.mean(~inside) <= _RARE):
        width = np.ptp(values[inside])
        return float(np.clip(_STEPS_IN_A_GAP * np.abs(steps).max(), _LEAST_GAP * width, _AMPLE_GAP * width))
    if in_few_episodes:
        return max(huge, _AMPLE_GAP * np.ptp(values[inside]))
    return np.inf
