"""Actions of the right shape that are shifted, too large or too small."""

from collections.abc import Iterator

import numpy as np

from probes.gate.diagnosis.causes import Cause
from probes.gate.diagnosis.evidence import Evidence
from probes.record import Finding
from probes.robots.robot import Kind

_OFFSET = 0.15  # in scales
_OF_THE_ERROR = 0.5  # the least offset, as a share of the root mean square error
_GAIN = 1.25  # or its inverse
_FOLLOWS = 0.3  # a correlation with the recording
_MANY = 3  # joints, which then share one cause


def stretched(seen: Evidence) -> Iterator[Finding]:
    """A position that is scaled as a whole, and not only in its move from where the robot is."""
    poses, dimensions = seen.poses, seen.robot.dimensions
    held = [index for index in seen.open(seen.robot.moving) if dimensions[index].kind is not Kind.RATE]
    held = [index for index in held if poses.unexplained(index) < seen.moves.unexplained(index)]
    held = seen.above(poses.correlation, 2 * _FOLLOWS, held)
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
    gaps = _gaps(seen).mean(axis=0)
    errors = np.sqrt(seen.by_state(np.square(seen.poses.ours - seen.poses.theirs)).mean(axis=0))
    large = [index for index in seen.open(seen.robot.moving) if abs(gaps[index]) > _OF_THE_ERROR * errors[index]]
    if at := sorted(_shifted(seen, _OFFSET, large), key=lambda index: -abs(gaps[index])):
        gap, most = gaps[at[0]], "up to " * (len(at) > 1)
        size = f"{most}{gap * seen.robot.scales[at[0]]:+.2g} ({abs(gap) / 2:.0%} of the range)"
        yield seen.found(Cause.OFFSET, at, f"{{name}} sit{{s}} off the recording by {size}.")


def scaled(seen: Evidence) -> Iterator[Finding]:
    """Against a baseline, both the motion and the part of it that follows the recording must have changed."""
    moves, gain, motion = seen.moves, seen.change("along"), seen.change("motion")
    among = seen.above(moves.correlation, _FOLLOWS, seen.open(seen.robot.joints))
    if np.isfinite(gain(seen.robot.moving)[0]):
        larger = seen.new(seen.above(motion, _GAIN, seen.above(gain, _GAIN, among)))
        smaller = seen.below(motion, 1 / _GAIN, seen.below(gain, 1 / _GAIN, among))
    else:
        larger, smaller = (
            seen.new(seen.above(moves.least_gain, _GAIN, among)),
            seen.below(moves.most_gain, 1 / _GAIN, among),
        )
        smaller = smaller if seen.before is None else seen.below(motion, 1 / _GAIN, smaller)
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
    return [merged if finding is sized[0] else finding for finding in findings if finding not in sized[1:]]
