"""Mistakes between the model's output and the robot: order, sign, offset, gain and rotations."""

from collections.abc import Iterator

import numpy as np

from probes.checks.diagnosis.evidence import (
    Dimensions,
    Earlier,
    Evidence,
    Replicates,
    Series,
    Statistic,
    Symptom,
    are_most,
    spelled_rotations,
    value_of,
)
from probes.checks.diagnosis.limits import LIMITS
from probes.robots.rotation import Rotation
from probes.support.text import number


def exchanged(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The dimensions that fit each other's recordings better than their own, in the data's units."""
    scales = evidence.robot.scales
    predicted = evidence.poses.predicted * scales
    recorded = evidence.poses.recorded * scales
    places = _best_places(predicted, recorded, earlier.unnamed(range(len(scales))))
    as_they_are = evidence.by_state((predicted - recorded) ** 2) / scales**2
    put_back = evidence.by_state((predicted - recorded[..., places]) ** 2) / scales**2

    misplaced = []
    for cycle in _cycles(places):
        share = evidence.estimate(evidence.mean(put_back[:, cycle]) / evidence.mean(as_they_are[:, cycle]))
        each_gains = put_back[:, cycle].mean(axis=0) < LIMITS.exchanged_each * as_they_are[:, cycle].mean(axis=0)
        if share.below(LIMITS.exchanged) and each_gains.all() and evidence.is_worse(cycle):
            misplaced += cycle
    if set(misplaced) & set(evidence.robot.moving):
        drop = 1 - np.sqrt(put_back[:, misplaced].mean() / as_they_are[:, misplaced].mean())
        what = f"{evidence.subject(misplaced)} are in each other's places (put back, their error falls by {drop:.0%})."
        left = np.sqrt((put_back * (scales / scales[places]) ** 2)[:, misplaced].mean())  # in their places' scales
        is_mended = drop > LIMITS.proving_drop and left < LIMITS.proving_error
        yield Symptom(what, misplaced, may_be_weakness=not is_mended)


def _best_places(predicted: np.ndarray, recorded: np.ndarray, among: list[int]) -> np.ndarray:
    """For each predicted dimension, the recorded one that it fits. Those not `among` them keep their places."""
    places = np.arange(predicted.shape[-1])
    if not among:
        return places
    is_recorded = ~np.isnan(recorded[..., 0])
    rows, columns = predicted[is_recorded][:, among], recorded[is_recorded][:, among]
    squared_errors = (rows**2).sum(axis=0)[:, None] + (columns**2).sum(axis=0) - 2 * rows.T @ columns
    squared_errors[np.diag_indices(len(among))] *= LIMITS.exchanged_each  # dimensions that are alike keep their places
    if (squared_errors.diagonal() <= squared_errors.min(axis=1)).all():
        return places
    from scipy.optimize import linear_sum_assignment

    _, assigned = linear_sum_assignment(squared_errors)
    places[among] = np.array(among)[assigned]
    return places


def _cycles(permutation: np.ndarray) -> Iterator[list[int]]:
    """Each cycle of two or more places, from its lowest."""
    for first in range(len(permutation)):
        cycle = [first]
        while permutation[cycle[-1]] != first:
            cycle.append(int(permutation[cycle[-1]]))
        if len(cycle) > 1 and first == min(cycle):
            yield cycle


def reversed_joints(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The joints that are mirrored as a whole, and then those mirrored only in their move from where the robot is."""
    joints = earlier.unnamed(evidence.robot.joints)
    for series in (evidence.poses, evidence.moves):
        at = _opposed(evidence, series, joints)
        if at:
            what = f"{evidence.clause(at, 'move')} the wrong way ({_correlation(series, at)})."
            yield Symptom(what, at, may_be_weakness=_is_faint(evidence, at))
        joints = [index for index in joints if index not in at]


def inverted_grippers(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    at = _opposed(evidence, evidence.poses, earlier.unnamed(evidence.robot.grippers))
    if at:
        what = f"{evidence.clause(at, 'open')} where the recording closes ({_correlation(evidence.poses, at)})."
        yield Symptom(what, at, may_be_weakness=_is_faint(evidence, at))


def _is_faint(evidence: Evidence, at: Dimensions) -> bool:
    """Whether a policy that is lost in these episodes could run against the recording as much."""
    correlations = [
        value_of(series.correlation([index])) for series in (evidence.poses, evidence.moves) for index in at
    ]
    return min(correlations) > LIMITS.proving_correlation


def _opposed(evidence: Evidence, series: Series, among: Dimensions) -> list[int]:
    return evidence.worse(evidence.below(series.correlation, LIMITS.opposed, among))


def _correlation(series: Series, at: Dimensions) -> str:
    return f"correlation {value_of(series.correlation(at)):.1f} with the recorded actions"


def unrelated(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """Every dimension, if most joints' moves have nothing to do with the recording. All else is then chance."""
    robot = evidence.robot
    at = evidence.below(evidence.moves.correlation, LIMITS.unrelated, earlier.unnamed(robot.joints))
    if are_most(at, robot.joints) and evidence.is_worse(at):
        correlation = value_of(evidence.moves.correlation(at))
        what = f"The moves have little to do with the recorded ones (correlation {correlation:.2f})."
        yield Symptom(what, earlier.unnamed(range(len(robot.dimensions))))


def driven_while_idle(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    errors = np.sqrt(evidence.by_state(evidence.errors**2))
    idle = earlier.unnamed(evidence.robot.idle)
    at = evidence.worse(evidence.above(lambda at: evidence.mean(errors[:, at]), LIMITS.idle_error, idle))
    if at:
        size = (errors * evidence.robot.scales)[:, at].mean()
        yield Symptom(f"{evidence.clause(at, 'move')} by {number(size, 2)}, where the recording stays idle.", at)


def scaled_poses(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The positions that are scaled as a whole, and not only in their move from where the robot is."""
    poses = evidence.poses
    candidates = []
    for index in evidence.not_rates(earlier.unnamed(evidence.robot.moving)):
        if value_of(poses.fit([index]).unexplained) < value_of(evidence.moves.fit([index]).unexplained):
            candidates.append(index)
    following = evidence.above(poses.correlation, LIMITS.follows_well, candidates)
    larger = evidence.worse(evidence.above(poses.least_gain, LIMITS.gain, following))
    smaller = evidence.worse(evidence.below(poses.most_gain, 1 / LIMITS.gain, following))
    for at in (larger, smaller):
        if at:
            times = value_of(poses.spread(at))
            yield Symptom(f"{evidence.clause(at, 'span')} {times:.2g} times the recorded range.", at)


def scaled_moves(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The joints that follow the recording, but go too far or not far enough."""
    joints = earlier.unnamed(evidence.robot.joints)
    larger, smaller = _by_gain(evidence, evidence.above(evidence.moves.correlation, LIMITS.follows_moves, joints))
    size: Statistic
    if evidence.baseline is None:
        size, yardstick = evidence.moves.spread, "the recording"
    else:
        size, yardstick = evidence.over_baseline("motion"), evidence.baseline_name
        larger = evidence.worse(evidence.above(size, LIMITS.gain, larger))
        smaller = evidence.below(size, 1 / LIMITS.gain, smaller)
    for at in (larger, smaller):
        if at:
            yield Symptom(f"{evidence.clause(at, 'move')} {value_of(size(at)):.2g} times as far as in {yardstick}.", at)


def _by_gain(evidence: Evidence, among: Dimensions) -> tuple[list[int], list[int]]:
    """The dimensions whose gain is clearly high, and those whose gain is clearly low.

    It is set against the baseline's where that is stored, and then the motion must have changed alike.
    """
    gain, motion = evidence.over_baseline("along"), evidence.over_baseline("motion")
    if among and np.isfinite(value_of(gain(among))):
        alike = []
        for index in among:
            if value_of(gain([index])) > value_of(motion([index])) / LIMITS.motion_over_gain:
                alike.append(index)
        return evidence.above(gain, LIMITS.gain, alike), evidence.below(gain, 1 / LIMITS.gain, alike)
    larger = evidence.above(evidence.moves.least_gain, LIMITS.gain, among)
    smaller = evidence.below(evidence.moves.most_gain, 1 / LIMITS.gain, among)
    return larger, smaller


def offset(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The dimensions whose mean error is much of their error, and most of what that has gained on the baseline's."""
    biases = evidence.by_state(evidence.errors).mean(axis=0)
    errors = np.sqrt(evidence.by_state(evidence.errors**2).mean(axis=0))
    candidates = []
    for index in earlier.unnamed(evidence.robot.moving):
        now = value_of(evidence.dimension_mean("error", [index], evidence.columns))
        before = value_of(evidence.dimension_mean("error", [index], evidence.baseline))
        rose_otherwise = biases[index] ** 2 < (now**2 - before**2) / 2
        follows = value_of(evidence.poses.correlation([index])) > LIMITS.follows_well
        if abs(biases[index]) > LIMITS.offset_of_error * errors[index] and follows and not rose_otherwise:
            candidates.append(index)

    at = sorted(_shifted(evidence, LIMITS.offset, candidates), key=lambda index: -abs(biases[index]))
    if at:
        largest = biases[at[0]]
        amount = number(largest * evidence.robot.scales[at[0]], 2)
        size = f"{'+' if largest > 0 else ''}{amount} ({abs(largest) / 2:.0%} of the range)"
        if len(at) > 1:
            size = f"up to {size}"
        yield Symptom(f"{evidence.clause(at, 'sit')} off the recording by {size}.", at)


def _shifted(evidence: Evidence, limit: float, among: Dimensions) -> list[int]:
    """The dimensions that got worse, and whose mean error is clearly over so many scales."""
    biases = evidence.by_state(evidence.errors)
    shifted = []
    for index in among:
        if evidence.estimate(np.abs(evidence.mean(biases[:, index]))).above(limit):
            shifted.append(index)
    return evidence.worse(shifted)


def wrong_statistics(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """One symptom in place of the earlier ones, where many joints are shifted or scaled."""
    joints = evidence.robot.joints
    symptoms = earlier.of("offset", "scaled")
    affected: set[int] = set()
    for symptom in symptoms:
        affected.update(symptom.dimensions)
    if affected.isdisjoint(joints):
        return
    affected.update(_shifted(evidence, LIMITS.small_offset, earlier.unnamed(joints)))
    count = len(affected.intersection(joints))
    if count < max(2, min(LIMITS.many_joints, len(joints))):
        return

    widest = max(symptoms, key=lambda symptom: len(symptom.dimensions))
    what = widest.what
    if count > len(widest.dimensions):
        what = f"{count} joints are shifted or scaled. {what}"
    yield Symptom(what, [*joints, *sorted(affected.difference(joints))], rank=-1, replaces=symptoms)


def wrong_rotations(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The rotations that are much farther from the recorded ones than standing still is, or the mean rotation."""
    robot = evidence.robot
    recorded = evidence.poses.recorded * robot.scales
    for rotation in spelled_rotations(evidence.robot):
        at = list(rotation.dimensions)
        if earlier.unnamed(at) != at:
            continue
        mean_rotation = np.zeros(len(robot.dimensions))
        mean_rotation[at] = rotation.centre
        allowed = np.array(LIMITS.wrong_rotation)
        for guess in (evidence.still * robot.scales, mean_rotation):
            allowed = np.maximum(allowed, LIMITS.rotation_of_guess * _degrees(evidence, rotation, guess, recorded))
        error = _degrees(evidence, rotation, evidence.poses.predicted * robot.scales, recorded)
        if evidence.estimate(error / allowed).above(1) and evidence.is_worse(at):
            yield Symptom(_wrong_by(evidence, rotation), at)


def wrongly_spelled_rotations(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """One symptom for a rotation, in place of the earlier ones that are about nothing but its numbers."""
    for rotation in spelled_rotations(evidence.robot):
        symptoms = []
        for symptom in earlier.of("units", "exchanged", "reversed", "offset", "scaled"):
            if set(symptom.dimensions) <= set(rotation.dimensions):
                symptoms.append(symptom)
        if symptoms:
            what = f"{_wrong_by(evidence, rotation)} {symptoms[0].what}"
            yield Symptom(what, list(rotation.dimensions), rank=-2, replaces=symptoms)


def _degrees(evidence: Evidence, rotation: Rotation, actions: np.ndarray, reference: np.ndarray) -> Replicates:
    """The mean angle between two series of actions, which are in the data's units."""
    angles = np.degrees(rotation.angle(actions, reference))
    return evidence.mean(evidence.by_state(angles[..., None]))


def _wrong_by(evidence: Evidence, rotation: Rotation) -> str:
    poses, scales = evidence.poses, evidence.robot.scales
    error = value_of(_degrees(evidence, rotation, poses.predicted * scales, poses.recorded * scales))
    names = evidence.robot.labels(list(rotation.dimensions))
    return f"The rotation ({names}) is wrong: it is {error:.3g}° from the recorded one on average."
