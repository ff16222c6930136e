"""Too little motion: in all the joints, in one dimension, or in some of the states."""

from collections.abc import Iterator

import numpy as np

from probes.checks.diagnosis.causes import Cause
from probes.checks.diagnosis.evidence import Evidence, Statistic
from probes.record import Finding

_BARELY, _DEAD = 0.35, 0.15  # of the recording's motion
_LESS, _SOMEWHAT_LESS = 0.6, 0.8  # of the baseline's
_FROZEN = 0.02  # of the states


def _motion(seen: Evidence) -> Statistic:
    """As a multiple of the recording's."""
    ours, theirs = (seen.by_state(np.square(each)) for each in (seen.moves.ours, seen.moves.theirs))
    return lambda at: np.sqrt(seen.mean(ours[:, at]) / seen.mean(theirs[:, at]))


def _lost(seen: Evidence, among: list[int]) -> list[int]:
    return among if seen.before is None else seen.below(seen.change("motion"), _LESS, among)


def barely_moves(seen: Evidence) -> Iterator[Finding]:
    """Grippers that are as still are part of it."""
    motion, joints = _motion(seen), seen.robot.joints
    if 2 * len(at := seen.below(motion, _BARELY, seen.open(joints))) <= len(joints):
        return
    if seen.before is None or seen.estimate(seen.change("motion")(at)).below(_SOMEWHAT_LESS):
        what = f"The policy barely moves: its joints go {motion(at)[0]:.0%} as far as in the recording."
        still = [index for index in seen.robot.grippers if motion([index])[0] < _LESS]
        yield seen.found(Cause.BARELY_MOVES, joints + still, what)


def dead(seen: Evidence) -> Iterator[Finding]:
    """It stays where it is, or always asks for one value."""
    motion = _motion(seen)
    for cause, among in ((Cause.DEAD, seen.robot.joints), (Cause.GRIPPER_STUCK, seen.robot.grippers)):
        if at := _lost(seen, seen.below(motion, _DEAD, seen.open(among))):
            yield seen.found(cause, at, f"{{name}} hardly move{{s}} ({motion(at)[0]:.0%} as far as in the recording).")
        if at := seen.new(seen.below(seen.poses.spread, _DEAD, seen.open(among))):
            value = f"{seen.poses.ours[..., at[0]].mean() * seen.robot.scales[at[0]]:.2g}"
            evidence = f"{seen.poses.spread(at)[0]:.0%} of the recording's spread"
            yield seen.found(cause, at, f"{{name}} stay{{s}} at {value if len(at) == 1 else 'one value'} ({evidence}).")


def frozen(seen: Evidence) -> Iterator[Finding]:
    if not (joints := seen.open(seen.robot.joints)):
        return
    now, before = seen.both("frozen")
    share = seen.of_columns(lambda share: share, now)
    rise = share if seen.before is None else seen.of_columns(np.subtract, now, before)
    if rise.above(_FROZEN) or (before is None and share.above(_FROZEN) and seen.is_new(joints)):
        what = f"The policy freezes, or holds one action, in {share.value:.0%} of the states where the recording moves."
        yield seen.found(Cause.FROZEN, joints, what)


def does_not_start(seen: Evidence) -> Iterator[Finding]:
    start, joints = seen.of_columns(np.divide, *seen.both("motion.start")), seen.robot.joints
    if joints and seen.open(joints) == joints and start.below(_BARELY):
        what = f"The policy freezes at the start of an episode ({start.value:.0%} of the baseline's motion there)."
        yield seen.found(Cause.FROZEN, joints, what)
