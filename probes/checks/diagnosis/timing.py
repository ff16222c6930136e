"""Actions that come later or earlier than the recorded ones.

A delay is read from a fit of one series of moves as a multiple of the other and of its lateness, so a policy that is
only slow has none.
"""

from collections.abc import Iterator

import numpy as np

from probes.analysis.accuracy import lateness
from probes.analysis.blocks import Columns
from probes.checks.diagnosis.causes import Cause
from probes.checks.diagnosis.evidence import Evidence
from probes.record import Finding

_ALONE, _AGAINST_A_BASELINE = 0.1, 0.08  # seconds
_FOLLOWS = 0.3  # a correlation with the recording
_TOO_LARGE = 1.8  # times the recording's motion, which no delay accounts for
_BACKWARDS = 0.8  # the squared error of a chunk that is turned round, over its own


def _seconds(seen: Evidence, moves: np.ndarray, along: np.ndarray, behind: np.ndarray) -> np.ndarray:
    """How far a series lags `moves`, from its mean products with them and with their lateness."""
    late = lateness(moves)
    mm, ml, ll = (seen.mean(seen.by_state(each)) for each in (moves * moves, moves * late, late * late))
    return (behind * mm - along * ml) / (along * ll - behind * ml) / seen.robot.rate


def _of_stored(seen: Evidence, at: list[int], columns: Columns | None) -> np.ndarray:
    """A baseline has this too. A policy that is less sure of later steps seems early by it."""
    along, behind = (seen.measured(measure, at, columns) for measure in ("along", "behind"))
    return _seconds(seen, seen.moves.theirs[..., at], along, behind)


def _of_chunks(seen: Evidence, at: list[int]) -> np.ndarray:
    """The fit the other way round, which has no such bias, but overstates a long delay."""
    theirs = seen.moves.theirs[..., at]
    ours = np.where(np.isnan(theirs), np.nan, seen.moves.ours[..., at])
    return -_seconds(seen, ours, *(seen.mean(seen.by_state(theirs * each)) for each in (ours, lateness(ours))))


def _best_shift(seen: Evidence, at: list[int]) -> float:
    """The delay whose undoing makes the predictions most like the recording, in seconds.

    Shifting the recording instead would have the bias of the stored fit.
    """
    ours, theirs = seen.moves.ours[..., at], seen.moves.theirs[..., at]
    steps, last = np.arange(theirs.shape[1]), np.isfinite(theirs[..., 0]).sum(axis=1, keepdims=True) - 1

    def fit(shift: int) -> float:
        shifted = ours[np.arange(len(ours))[:, None], np.clip(steps + shift, 0, last)]
        shifted = np.where(np.isnan(theirs), np.nan, shifted)
        return float(seen.by_state(theirs * shifted).sum() / np.sqrt(seen.by_state(shifted * shifted).sum() or 1))

    return max(range(1 - len(steps), len(steps)), key=fit) / seen.robot.rate


def _delay(seen: Evidence, at: list[int]) -> float:
    """Seconds behind the recording; 0 unless it is clear and new. To come nearer its timing is no fault."""
    if not at or not seen.estimate(seen.moves.correlation(at)).above(_FOLLOWS):
        return 0
    if seen.moves.spread(at)[0] > _TOO_LARGE:
        return 0
    delay, now, before = _of_chunks(seen, at), _of_stored(seen, at, seen.columns), _of_stored(seen, at, seen.before)
    sign = np.sign(delay[0])
    if np.isfinite(before[0]):
        is_clear = seen.estimate(sign * (now - before)).above(_AGAINST_A_BASELINE) and abs(delay[0]) > _ALONE / 2
    else:  # a policy's errors pull the two fits apart, and a delay moves both
        is_clear = seen.estimate(sign * delay).above(_ALONE) and delay[0] * now[0] > _ALONE**2 and seen.is_new(at)
    return seconds if is_clear and sign * (seconds := _best_shift(seen, at)) > _ALONE / 2 else 0


def mistimed(seen: Evidence) -> Iterator[Finding]:
    """A gripper that is late along with the joints is part of their lag."""
    joints, grippers = seen.open(seen.robot.joints), seen.open(seen.robot.grippers)
    if 2 * len(joints) > len(seen.robot.joints) and (seconds := _delay(seen, joints)) > 0:
        yield seen.found(Cause.LAG, joints + grippers, f"The actions lag about {seconds:.1f} s behind the recording.")
    elif seconds := _delay(seen, grippers):
        cause, word = (Cause.GRIPPER_LATE, "later") if seconds > 0 else (Cause.GRIPPER_EARLY, "earlier")
        yield seen.found(cause, grippers, f"{{name}} act{{s}} about {abs(seconds):.1f} s {word} than in the recording.")


def backwards(seen: Evidence) -> Iterator[Finding]:
    """Such a chunk would pass for an early one."""
    at, poses = seen.open(seen.robot.moving), seen.poses
    if at != seen.robot.moving:
        return
    turned, own = (seen.by_state(np.square(ours - poses.theirs))[:, at] for ours in (poses.ours[:, ::-1], poses.ours))
    share = seen.estimate(seen.mean(turned) / seen.mean(own))
    if share.below(_BACKWARDS) and seen.is_new(at):
        what = f"The chunks run backwards (turned round, their error falls by {1 - share.value**0.5:.0%})."
        yield seen.found(Cause.BACKWARDS, at, what)
