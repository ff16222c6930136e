"""Actions that come later or earlier than the recorded ones.

A delay is read from a fit of one series of moves as a multiple of the other and of its lateness, so a policy that is
only slow has none.
"""

from collections.abc import Iterator

import numpy as np

from probes.analysis.measures import Columns, lateness
from probes.gate.diagnosis.causes import Cause
from probes.gate.diagnosis.evidence import Evidence
from probes.record import Finding

_ALONE, _AGAINST_A_BASELINE = 0.1, 0.08  # seconds
_FOLLOWS = 0.3  # a correlation with the recording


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
    """The fit the other way round, which has no such bias."""
    theirs = seen.moves.theirs[..., at]
    ours = np.where(np.isnan(theirs), np.nan, seen.moves.ours[..., at])
    return -_seconds(seen, ours, *(seen.mean(seen.by_state(theirs * each)) for each in (ours, lateness(ours))))


def _delay(seen: Evidence, at: list[int]) -> tuple[float, str]:
    """In seconds, and against what; 0 unless it is clear. To come nearer the recording's timing is no fault."""
    if not at or not seen.estimate(seen.moves.correlation(at)).above(_FOLLOWS):
        return 0, ""
    delay, now, before = _of_chunks(seen, at), _of_stored(seen, at, seen.columns), _of_stored(seen, at, seen.before)
    sign = np.sign(delay[0])
    if np.isfinite(before[0]):
        return (now - before)[0] if seen.estimate(sign * (now - before)).above(_AGAINST_A_BASELINE) else 0, "baseline"
    is_clear = seen.estimate(sign * delay).above(_ALONE) and sign * (delay + now)[0] > _ALONE
    return delay[0] if is_clear and seen.is_new(at) else 0, "recording"


def mistimed(seen: Evidence) -> Iterator[Finding]:
    """A gripper that is late along with the joints is part of their lag."""
    joints, grippers = seen.open(seen.robot.joints), seen.open(seen.robot.grippers)
    seconds, other = _delay(seen, joints) if 2 * len(joints) > len(seen.robot.joints) else (0, "")
    if seconds > 0:
        yield seen.found(Cause.LAG, joints + grippers, f"The actions lag about {seconds:.1f} s behind the {other}.")
        return
    seconds, other = _delay(seen, grippers)
    if seconds:
        cause, word = (Cause.GRIPPER_LATE, "later") if seconds > 0 else (Cause.GRIPPER_EARLY, "earlier")
        yield seen.found(cause, grippers, f"{{name}} act{{s}} about {abs(seconds):.1f} s {word} than in the {other}.")
