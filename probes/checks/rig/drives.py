"""Which number of the state each command moves, and how well it does so in one episode."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probes.checks.rig.alignment import correlation
from probes.checks.rig.course import Stretch
from probes.checks.rig.limits import Limits
from probes.robots.glitches import Track
from probes.robots.robot import Kind, Robot, half_window
from probes.robots.rotation import Rotation

_PAIRED_ON = 20  # episodes
_OWN_PLACE = 0.15  # how much worse the number of a command's own name or place may correlate, and still be taken
_SAME_SCALE = 0.3  # the share by which a reading may move more or less than its target


def unwound(values: np.ndarray, rotations: Sequence[Rotation]) -> np.ndarray:
    """(steps, numbers) as floats, in which no rotation wraps or flips from one step to the next."""
    result = values.astype(float)
    for rotation in rotations:
        numbers = list(rotation.dimensions)
        steps = rotation.respelled(values[1:], near=values[:-1]) - values[:-1, numbers]
        if len(numbers) == 1:
            result[:, numbers] = rotation.respelled(values[0]) + np.cumsum([[0], *steps], axis=0)
        else:
            result[:, numbers] = rotation.respelled(values)
    return result


class Pairing(NamedTuple):
    """A dimension of the action, and the number of the state that it may move."""

    dimension: int
    number: int
    is_rate: bool
    lag: int = 0  # steps from a command to its reading

    def aligned(self, track: Track) -> tuple[np.ndarray, np.ndarray]:
        """Where the commands lead, and the readings that answer them. Rates are summed."""
        states, actions = track
        commands = actions[:, self.dimension]
        if self.is_rate:
            commands = np.cumsum(commands) - commands
        readings = states[self.lag :, self.number]
        return commands[: len(readings)], readings

    def moves(self, track: Track, window: int) -> tuple[np.ndarray, np.ndarray]:
        """The changes of both over so many steps."""
        commands, readings = self.aligned(track)
        return commands[window:] - commands[:-window], readings[window:] - readings[:-window]


class Response(NamedTuple):
    """What one joint did with its commands in one episode. Sizes are shares of its range."""

    commanded: float  # how far
    agreement: float  # the correlation of the two motions, which is negative if it goes the wrong way
    unanswered: Stretch  # the furthest that it was commanded while it stayed
    never_moves: bool
    offset: float  # the median of reading minus command, in the state's units
    quartiles: tuple[float, float] = (0, 0)  # of the same


@dataclass
class Drive:
    """A pairing that holds in most episodes, with what is usual for it."""

    pairing: Pairing
    gain: float  # the reading's change for a unit of the command's
    scale: float  # the reading's range
    moves: bool  # if not, it is parked, and only its offset is known
    is_gripper: bool
    has_an_offset: bool  # the command is the reading's target, and no object keeps it from getting there
    unanswered_alarm: float = 0
    usual_offset: float = 0
    offset_alarm: float = 0

    def response(self, track: Track, rate: float, limits: Limits) -> Response:
        commands, readings = self.pairing.aligned(track)
        if len(readings) < 2:
            return Response(0, 0, Stretch(), never_moves=True, offset=self.usual_offset)
        expected = commands * self.gain / self.scale
        asked, made = self.pairing.moves(track, half_window(rate))
        band = limits.stays * self.scale
        unanswered = Stretch()
        for start, stop in _steady(readings, band, round(limits.stays_seconds * rate)) if self.moves else ():
            due = expected[start : max(start + 1, stop - half_window(rate))]  # a joint may take a moment to set off
            unanswered = max(unanswered, Stretch(float(np.ptp(due)), start, stop))
        low, offset, high = np.quantile(readings - commands, [0.25, 0.5, 0.75]).tolist()
        return Response(
            commanded=float(np.ptp(expected)),
            agreement=correlation(asked * self.gain, made),
            unanswered=unanswered,
            never_moves=bool(np.ptp(readings) <= band),
            offset=offset,
            quartiles=(low, high),
        )

    def is_off(self, response: Response) -> bool:
        """Whether it reads off its target throughout. A load pushes it off for a part of an episode only."""
        gap = response.offset - self.usual_offset
        least = (np.sign(gap) * np.subtract(response.quartiles, self.usual_offset)).min()
        return bool(self.has_an_offset and abs(gap) > self.offset_alarm and least > self.offset_alarm / 2)


def drives_of(
    tracks: Sequence[Track], robot: Robot, names: Sequence[str], scales: np.ndarray, limits: Limits
) -> list[Drive]:
    """The drives that these episodes show. `scales` has a joint's range for each number of the state.

    The robot was read from all steps at once, so a fault in some may have misled it. Here most episodes decide.
    """
    if not tracks:
        return []
    drives, some = [], tracks[:: math.ceil(len(tracks) / _PAIRED_ON)]
    for index in range(len(robot.dimensions)):
        if drive := _drive(index, some, robot, names, scales, limits):
            drives.append(drive)
    for drive in drives:
        responses = [drive.response(track, robot.rate, limits) for track in tracks]
        drive.unanswered_alarm = limits.unanswered.level([each.unanswered.size for each in responses])
        offsets = np.array([each.offset for each in responses])
        drive.usual_offset = float(np.quantile(offsets, 0.5, method="nearest"))
        drive.offset_alarm = drive.scale * limits.offset.level(np.abs(offsets - drive.usual_offset) / drive.scale)
        if not drive.moves:
            drive.offset_alarm = max(drive.offset_alarm, limits.parked_offset * drive.scale)
    return drives


def _drive(
    index: int, tracks: Sequence[Track], robot: Robot, names: Sequence[str], scales: np.ndarray, limits: Limits
) -> Drive | None:
    dimension = robot.dimensions[index]
    own = names.index(dimension.name) if dimension.name in names else index
    if not dimension.moves:
        if dimension.kind is not Kind.POSITION or dimension.follows is None:
            return None
        pairing, scale = Pairing(index, dimension.follows, is_rate=False), scales[dimension.follows]
        return Drive(pairing, 1, scale, moves=False, is_gripper=False, has_an_offset=True)

    window = half_window(robot.rate)
    best, best_score = None, limits.follows
    for number in {own, dimension.follows} & set(range(len(names))):
        assert number is not None
        for is_rate in (False, True) if not dimension.grip else (False,):
            for lag in np.unique(np.linspace(0, window, 6).astype(int)).tolist():
                pairing = Pairing(index, number, is_rate, lag)
                score = abs(float(np.median([correlation(*pairing.moves(track, window)) for track in tracks])))
                favoured = score + _OWN_PLACE * (number == own)
                if score >= limits.follows and favoured > best_score:
                    best, best_score = pairing, favoured
    if best is None:
        return None
    gains = []
    for track in tracks:
        asked, made = best.moves(track, window)
        if asked.any():
            gains.append(asked @ made / (asked @ asked))
    gain = float(np.median(gains))
    is_a_target = not best.is_rate and abs(gain - 1) < _SAME_SCALE
    has_an_offset = is_a_target and not dimension.grip and robot.rotation_of(index) is None
    return Drive(best, gain, scales[best.number], True, bool(dimension.grip), has_an_offset)


def _steady(values: np.ndarray, band: float, shortest: int) -> list[tuple[int, int]]:
    """The start and the stop of each stretch of so many steps or more in which the values stay within the band."""
    stretches, start = [], 0
    low = high = float(values[0])
    for step, value in enumerate([*values.tolist(), np.inf]):
        if value < low:
            low = value
        elif value > high:
            high = value
        if high - low > band:
            if step - start >= max(2, shortest):
                stretches.append((start, step))
            start, low, high = step, value, value
    return stretches
