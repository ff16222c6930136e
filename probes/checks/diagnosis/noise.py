"""Actions that jump from step to step, or from draw to draw."""

from collections.abc import Iterator

import numpy as np

from probes.checks.diagnosis.causes import Cause
from probes.checks.diagnosis.evidence import Dimensions, Evidence
from probes.predictions.chunks import Floor
from probes.record import Finding

_JUMP = 0.1  # the least change in one step that is jitter, in scales
_OF_THE_MOTION, _OF_THE_RECORDING = 0.66, 3  # and as a multiple of the policy's motion, and of the recording's changes
_FLICKERS = 0.15  # of the chunks
_MORE = 1.2  # times the baseline's floor


def jitter(seen: Evidence) -> Iterator[Finding]:
    joints = seen.open(seen.robot.joints)
    if 2 * len(joints) <= len(seen.robot.joints):
        return
    draw = (seen.draws[:, 0] - seen.poses.ours + seen.moves.ours)[..., joints]
    jumps, usual, motion = (
        np.sqrt(seen.by_state(np.square(each)))
        for each in (np.diff(draw, axis=1), np.diff(seen.poses.theirs[..., joints], axis=1), draw)
    )

    def excess(at: Dimensions) -> np.ndarray:
        limits = np.maximum(_OF_THE_MOTION * seen.mean(motion[:, at]), _OF_THE_RECORDING * seen.mean(usual[:, at]))
        return seen.mean(jumps[:, at]) / np.maximum(limits, _JUMP)

    if 2 * len(seen.above(excess, 1, range(len(joints)))) > len(joints) and seen.is_new(joints):
        sizes = f"{jumps.mean() / 2:.0%} of their range, and the recording's by {usual.mean() / 2:.1%}"
        what = f"The actions are noisy: in one step they change by {sizes}."
        yield seen.found(Cause.NOISE, seen.open(seen.robot.moving), what)


def flicker(seen: Evidence) -> Iterator[Finding]:
    """A gripper jumps half its range, and back, within one chunk."""

    def flickers(actions: np.ndarray) -> np.ndarray:
        jumps = np.diff(actions, axis=-2)
        return np.logical_and((jumps > 1).any(axis=-2), (jumps < -1).any(axis=-2))

    ours, theirs = flickers(seen.draws).mean(axis=1), flickers(seen.poses.theirs)
    excess = ours - theirs
    if at := seen.new(seen.above(lambda at: seen.mean(excess[:, at]), _FLICKERS, seen.open(seen.robot.grippers))):
        shares = f"{ours[:, at].mean():.0%} of the chunks ({theirs[:, at].mean():.0%} in the recording)"
        yield seen.found(Cause.GRIPPER_FLICKERS, at, f"{{name}} flicker{{s}} between open and closed in {shares}.")


def more_noise(seen: Evidence) -> Iterator[Finding]:
    """The floor rose, and no finding accounts for it."""
    rise, moving = seen.of_columns(np.divide, *seen.both("floor")), seen.robot.moving
    if seen.open(moving) != moving or not rise.above(_MORE):
        return
    times = f"{rise.value:.1f} times as much as in the baseline"
    if seen.floor is Floor.SAMPLING:
        yield seen.found(Cause.NOISE, moving, f"The actions are noisier: for one moment they vary {times}.")
    else:
        found = seen.found(Cause.NOISE, moving, f"The plan is less steady: one chunk and the next disagree {times}.")
        yield found.model_copy(update={"check": "Check that training was long enough."})
