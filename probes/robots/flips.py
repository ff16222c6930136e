"""Rotations that show in the numbers alone: by a unit length, or by jumps that are no motion at all."""

from collections.abc import Iterable, Sequence

import numpy as np

from probes.robots.rotation import DEGREES, RADIANS, Rotation, Spelling

_OFF_UNIT = 0.02  # how far the length of a recorded quaternion may be from 1
_NOTHING = 1e-6
_ROUGHER = 2.0  # a flip, once undone, is at most this many times the largest of the usual steps


def rotations_shown(episodes: Sequence[np.ndarray]) -> list[Rotation]:
    """The quaternions, the rotation vectors that flip and the angles that wrap among (steps, numbers), uncentred."""
    values = np.concatenate(episodes).astype(float)
    before = np.concatenate([each[:-1] for each in episodes]).astype(float)
    after = np.concatenate([each[1:] for each in episodes]).astype(float)
    found = _quaternions(values, before, after)
    jumping = np.flatnonzero((np.abs(after - before) > RADIANS / 2).any(axis=0)).tolist()
    for number in jumping:
        if number in numbers_of(found):
            continue
        candidates = _flipping_around(number, numbers_of(found), before, after)
        if candidates:
            found.append(min(candidates, key=lambda candidate: candidate[0])[1])
    return sorted(found, key=lambda rotation: rotation.dimensions)


def numbers_of(rotations: Iterable[Rotation]) -> set[int]:
    """The dimensions that any of them takes."""
    return {number for rotation in rotations for number in rotation.dimensions}


def has_unit_length(values: np.ndarray) -> bool:
    """Whether nearly every row of (steps, numbers) has length 1."""
    return bool(np.mean(np.abs(np.linalg.norm(values, axis=1) - 1) < _OFF_UNIT) >= 0.9)


def _quaternions(values: np.ndarray, before: np.ndarray, after: np.ndarray) -> list[Rotation]:
    matrices = _matrix_columns(values)
    candidates = []
    for start in range(values.shape[1] - 3):
        numbers = list(range(start, start + 4))
        four = values[:, numbers]
        if matrices.intersection(numbers) or not has_unit_length(four):
            continue
        four = four[np.abs(np.linalg.norm(four, axis=1) - 1) < _OFF_UNIT]
        squares = np.square(four)
        # A gripper at -1 or 1 beside three tiny numbers has about that length too. But its squares do not make up
        # for one another.
        unevenness = squares.sum(axis=1).std() / max(np.sqrt(squares.var(axis=0).sum()), _NOTHING**2)
        steps = np.sum(before[:, numbers] * after[:, numbers], axis=1)
        flips = int(np.sum(steps < -0.9))
        varying = int(np.sum(four.std(axis=0) > _NOTHING))
        is_a_flip_of_several = flips and np.sum(np.abs(four).mean(axis=0) > 0.1) > 1
        is_smooth = np.mean(np.abs(steps) > 0.5) > 0.99 if len(steps) else False  # a one-hot choice is not
        is_even = unevenness < 0.5 and squares.std(axis=0).max() > _NOTHING and (varying == 4 or flips)
        if is_smooth and (is_even or is_a_flip_of_several) and _needs_all(squares):
            why = f"have length 1, and change sign {flips} times" if flips else "have length 1"
            rotation = Rotation(spelling=Spelling.QUATERNION, dimensions=tuple(numbers), evidence=why)
            candidates.append((round(float(squares.sum(axis=1).std()), 6), -varying, -start, rotation))
    found: list[Rotation] = []
    for *_, rotation in sorted(candidates, key=lambda candidate: candidate[:3]):
        if numbers_of(found).isdisjoint(rotation.dimensions):
            found.append(rotation)
    return found


def _needs_all(squares: np.ndarray) -> bool:
    """False for a unit vector of three numbers beside a small fourth that has nothing to do with it."""
    whole = squares.sum(axis=1)
    return all((whole - squares[:, end]).std() + _NOTHING > whole.std() / 2 for end in (0, -1))


def _matrix_columns(values: np.ndarray) -> set[int]:
    """The numbers of each 6D rotation: two unit vectors at right angles. It has one spelling, so it needs nothing."""
    found: set[int] = set()
    for start in range(values.shape[1] - 5):
        six = values[:: max(1, len(values) // 1000), start : start + 6]
        for first, second in ((six[:, :3], six[:, 3:]), (six[:, ::2], six[:, 1::2])):
            at_right_angles = np.median(np.abs(np.sum(first * second, axis=1))) < _OFF_UNIT
            if at_right_angles and has_unit_length(first) and has_unit_length(second):
                found.update(range(start, start + 6))
    return found


def _flipping_around(
    number: int, taken: set[int], before: np.ndarray, after: np.ndarray
) -> list[tuple[float, Rotation]]:
    """Each rotation with this number in it that explains its jumps, after the roughness that it leaves."""
    candidates = []
    neighbours = list(range(max(number - 2, 0), min(number + 3, before.shape[1])))
    for turn in (RADIANS, DEGREES):
        is_an_angle = np.maximum(np.abs(before[:, number]), np.abs(after[:, number])) < 2 * turn  # and no glitch
        jumps = is_an_angle & (np.abs(after - before)[:, number] > turn / 2)
        if not jumps.any() or is_an_angle.mean() < 0.75:
            continue
        calm = is_an_angle & ~jumps
        if calm.sum() < len(calm) / 4:
            continue
        shapes: list[tuple[Spelling, tuple[int, ...]]] = [(Spelling.ANGLE, (number,))]
        shapes += [(Spelling.VECTOR, (start, start + 1, start + 2)) for start in neighbours[:-2]]
        for spelling, numbers in shapes:
            if taken.intersection(numbers):
                continue
            verb = "wraps" if spelling is Spelling.ANGLE else "flip"
            why = f"{verb} by a whole turn {jumps.sum()} times"
            rotation = Rotation(spelling=spelling, dimensions=numbers, turn=turn, evidence=why)
            steps = np.abs(after - before)
            steps[:, list(numbers)] = np.abs(rotation.respelled(after, near=before) - before[:, list(numbers)])
            usual = np.quantile(steps[calm], 0.99, axis=0) + _NOTHING
            roughness = np.median(steps[jumps], axis=0) / usual
            if roughness[list(numbers)].max() <= _ROUGHER and usual[number] < turn / 4:
                # The simpler reading wins unless the other is clearly smoother.
                candidates.append((roughness[neighbours].sum() + 0.1 * len(numbers), rotation))
    return candidates
