"""Mistakes between the model's output and the robot: units, order, sign and weights."""

from collections.abc import Iterator

import numpy as np

from probes.checks.diagnosis.causes import Cause
from probes.checks.diagnosis.evidence import Evidence
from probes.record import Finding
from probes.robots.robot import Kind

_OTHER_UNITS = 5.5  # times too large or too small
_FOLLOWS_CLOSELY, _FOLLOWS, _UNRELATED, _OPPOSES = 0.75, 0.4, 0.15, -0.3  # correlations with the recording
_FITS_BETTER = 0.7  # the squared error against another dimension's recording, over that against its own
_NEARER = 0.85  # the same for each one alone
_DRIVEN = 0.3  # an idle dimension's error, in scales


def other_units(seen: Evidence) -> Iterator[Finding]:
    """A rate that is far too small just barely moves."""
    poses, robot = seen.poses, seen.robot
    following = seen.above(poses.correlation, _FOLLOWS, range(len(robot.dimensions)))
    held = [index for index in following if robot.dimensions[index].kind is not Kind.RATE]
    held = seen.above(poses.correlation, _FOLLOWS_CLOSELY, held)
    for gain, at in (
        (poses.least_gain, seen.above(poses.least_gain, _OTHER_UNITS, following)),
        (poses.most_gain, seen.below(poses.most_gain, 1 / _OTHER_UNITS, held)),
    ):
        if at := seen.new(at):
            factor = np.median([gain([index])[0] for index in at])
            at = sorted({*at, *robot.joints}) if 2 * len(set(at) & set(robot.joints)) > len(robot.joints) else at
            size = f"{float(f'{max(factor, 1 / factor):.2g}'):g} times too {'large' if factor > 1 else 'small'}"
            yield seen.found(Cause.UNITS, at, f"{{name}} follow{{s}} the recording, in numbers about {size}.")


def exchanged(seen: Evidence) -> Iterator[Finding]:
    """Some dimensions fit each other's recordings, in the data's own units."""
    scales, among = seen.robot.scales, seen.open(range(len(seen.robot.dimensions)))
    if not among:
        return
    ours, theirs = ((each * scales)[..., among] for each in (seen.poses.ours, seen.poses.theirs))
    x, y = (each[~np.isnan(theirs[..., 0])] for each in (ours, theirs))
    gaps = (x * x).sum(axis=0)[:, None] + (y * y).sum(axis=0) - 2 * x.T @ y
    gaps[np.diag_indices_from(gaps)] *= _NEARER  # so that dimensions that are alike keep their places
    if (gaps.diagonal() <= gaps.min(axis=1)).all():
        return
    from scipy.optimize import linear_sum_assignment

    source = linear_sum_assignment(gaps)[1]
    own, other = (seen.by_state(np.square(ours - each)) / scales[among] ** 2 for each in (theirs, theirs[..., source]))
    moved = []
    for ring in _rings(source):
        share = seen.estimate(seen.mean(other[:, ring]) / seen.mean(own[:, ring]))
        is_each_nearer = (other[:, ring].mean(axis=0) < _NEARER * own[:, ring].mean(axis=0)).all()
        if share.below(_FITS_BETTER) and is_each_nearer and seen.is_new([among[place] for place in ring]):
            moved += ring
    if set(at := [among[place] for place in moved]) & set(seen.robot.moving):
        drop = 1 - np.sqrt(other[:, moved].mean() / own[:, moved].mean())
        what = f"{{name}} are in each other's places (put back, their error falls by {drop:.0%})."
        yield seen.found(Cause.EXCHANGED, at, what)


def _rings(source: np.ndarray) -> Iterator[list[int]]:
    """The cycles of a permutation."""
    for first in range(len(source)):
        ring = [first]
        while source[ring[-1]] != first:
            ring.append(int(source[ring[-1]]))
        if len(ring) > 1 and first == min(ring):
            yield ring


def reversed_signs(seen: Evidence) -> Iterator[Finding]:
    """A position may be mirrored as a whole, or only in its move from where the robot is."""
    for cause, among, views, verb in (
        (Cause.REVERSED, seen.robot.joints, (seen.poses, seen.moves), "move{s} the wrong way"),
        (Cause.GRIPPER_INVERTED, seen.robot.grippers, (seen.poses,), "open{s} where the recording closes"),
    ):
        for view in views:
            if at := seen.new(seen.below(view.correlation, _OPPOSES, seen.open(among))):
                evidence = f"correlation {view.correlation(at)[0]:.1f} with the recorded actions"
                yield seen.found(cause, at, f"{{name}} {verb} ({evidence}).")


def unrelated(seen: Evidence) -> Iterator[Finding]:
    """Whatever else such actions seem to show is chance."""
    at = seen.below(seen.moves.correlation, _UNRELATED, seen.open(seen.robot.joints))
    if 2 * len(at) > len(seen.robot.joints) and seen.is_new(at):
        what = f"The moves have little to do with the recorded ones (correlation {seen.moves.correlation(at)[0]:.2f})."
        yield seen.found(Cause.UNRELATED, seen.open(range(len(seen.robot.dimensions))), what)


def driven_while_idle(seen: Evidence) -> Iterator[Finding]:
    errors = np.sqrt(seen.by_state(np.square(seen.poses.ours - seen.poses.theirs)))
    if at := seen.new(seen.above(lambda at: seen.mean(errors[:, at]), _DRIVEN, seen.open(seen.robot.idle))):
        gap = (errors * seen.robot.scales)[:, at].mean()
        yield seen.found(Cause.NOT_IDLE, at, f"{{name}} move{{s}} by {gap:.2g}, where the recording stays idle.")
