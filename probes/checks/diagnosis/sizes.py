"""Actions of the right shape that are shifted, too large or too small."""

from collections.abc import Iterator

import numpy as np

from probes.checks.diagnosis.causes import Cause
from probes.checks.diagnosis.evidence import Evidence
from probes.record import Finding
from probes.robots.robot import Kind

_OFFSET = 0.15  # in scales
_OF_THE_ERROR = 0.5  # the least offset, as a share of the root mean square error
_GAIN = 1.25  # or its inverse
_ALIKE = 1.4
_FOLLOWS, _FOLLOWS_WELL = 0.3, 0.55  # correlations with the recording
_MANY = 3  # joints, which then share one cause


def stretched(seen: Evidence) -> Iterator[Finding]:
    """A position that is scaled as a whole, and not only in its move from where the robot is."""
    poses, dimensions = seen.poses, seen.robot.dimensions
    held = [index for index in seen.open(seen.robot.moving) if dimensions[index].kind is not Kind.RATE]
    held = [index for index in held if poses.unexplained(index) < seen.moves.unexplained(index)]
    held = seen.above(poses.correlation, _FOLLOWS_WELL, held)
    for at in (seen.above(poses.least_gain, _GAIN, held), seen.below(poses.most_gain, 1 / _GAIN, held)):
        if at := seen.new(at):
            yield seen.found(
                Cause.SCALED, at, f"{{name}} span{{s}} {poses.spread(at)[0]:.2g} times the recorded range."
            )


def _gaps(seen: Evidence) -> np.ndarray:
    return seen.by_state(seen.poses.ours - seen.poses.theirs)


def _shifted(seen: Evidence, limit: float, among: list[int]) -> list[int]:
    gaps = _gaps(seen)
    return seen.new([index for index in among if seen.estimate(np.abs(seen.mean(gaps[:, index]))).above(limit)])


def offset(seen: Evidence) -> Iterator[Finding]:
    """It must be much of the error, and most of what the error has gained on the baseline's."""
    gaps = _gaps(seen).mean(axis=0)
    errors = np.sqrt(seen.by_state(np.square(seen.poses.ours - seen.poses.theirs)).mean(axis=0))

    def is_large(index: int) -> bool:
        now, before = (seen.measured("error", [index], columns)[0] for columns in (seen.columns, seen.before))
        is_outgrown = gaps[index] ** 2 < (now**2 - before**2) / 2
        follows = seen.poses.correlation([index])[0] > _FOLLOWS_WELL
        return abs(gaps[index]) > _OF_THE_ERROR * errors[index] and follows and not is_outgrown

    large = list(filter(is_large, seen.open(seen.robot.moving)))
    if at := sorted(_shifted(seen, _OFFSET, large), key=lambda index: -abs(gaps[index])):
        gap, most = gaps[at[0]], "up to " * (len(at) > 1)
        size = f"{most}{gap * seen.robot.scales[at[0]]:+.2g} ({abs(gap) / 2:.0%} of the range)"
        yield seen.found(Cause.OFFSET, at, f"{{name}} sit{{s}} off the recording by {size}.")


def scaled(seen: Evidence) -> Iterator[Finding]:
    """Against a baseline, the motion and the part of it that follows the recording must have changed alike."""
    moves, gain, motion = seen.moves, seen.change("along"), seen.change("motion")
    among = seen.above(moves.correlation, _FOLLOWS, seen.open(seen.robot.joints))
    if among and np.isfinite(gain(among)[0]):
        among = [index for index in among if gain([index])[0] > motion([index])[0] / _ALIKE]
        larger, smaller = seen.above(gain, _GAIN, among), seen.below(gain, 1 / _GAIN, among)
    else:
        larger, smaller = seen.above(moves.least_gain, _GAIN, among), seen.below(moves.most_gain, 1 / _GAIN, among)
    if seen.before is not None:
        larger, smaller = seen.new(seen.above(motion, _GAIN, larger)), seen.below(motion, 1 / _GAIN, smaller)
    size, other = (moves.spread, "recording") if seen.before is None else (motion, "baseline")
    for at in filter(None, (larger, smaller)):
        yield seen.found(Cause.SCALED, at, f"{{name}} move{{s}} {size(at)[0]:.2g} times as far as in the {other}.")


def as_statistics(seen: Evidence, findings: list[Finding]) -> list[Finding]:
    """Where many joints are shifted or scaled, that is one finding. Beside a large offset, small ones count."""
    sized = [finding for finding in findings if finding.cause in (Cause.OFFSET, Cause.SCALED)]
    names, joints = {name for finding in sized for name in finding.about}, seen.names(seen.robot.joints)
    if names & set(joints):
        names |= set(seen.names(_shifted(seen, _OFFSET / 2, seen.open(seen.robot.joints))))
    if (count := len(names & set(joints))) < max(2, min(_MANY, len(joints))):
        return findings
    widest = max(sized, key=lambda finding: len(finding.about))
    what = f"{count} joints are shifted or scaled. " * (count > len(widest.about)) + widest.what
    merged = Cause.STATISTICS.found(seen.policy, what, [*joints, *sorted(names - set(joints))])
    return [merged, *(finding for finding in findings if finding not in sized)]
