"""Actions that come later or earlier than the recorded ones."""

from collections.abc import Iterator

import numpy as np

from probes.analysis.measures import Columns, lateness
from probes.gate.diagnosis.causes import Cause
from probes.gate.diagnosis.evidence import Evidence
from probes.record import Finding

_ALONE, _AGAINST_A_BASELINE = 0.2, 0.08  # seconds
_FOLLOWS = 0.3  # a correlation with the recording


def _seconds(seen: Evidence, at: list[int], columns: Columns | None) -> np.ndarray:
    """The delay, from a fit of the predicted moves as a multiple of the recorded ones and of their lateness."""
    moves = seen.moves.theirs[..., at]
    late = lateness(moves)
    mm, ml, ll = (seen.mean(seen.by_state(each)) for each in (moves * moves, moves * late, late * late))
    along, behind = (seen.measured(measure, at, columns) for measure in ("along", "behind"))
    return (behind * mm - along * ml) / (along * ll - behind * ml) / seen.robot.rate


def _delay(seen: Evidence, at: list[int]) -> tuple[float, str]:
    """In seconds, and against what; 0 unless it is clear. To come nearer the recording's timing is no fault."""
    if not at or not seen.estimate(seen.moves.correlation(at)).above(_FOLLOWS):
        return 0, ""
    now, before = _seconds(seen, at, seen.columns), _seconds(seen, at, seen.before)
    if np.isfinite(before[0]):
        change = seen.estimate((now - before) * np.sign(now[0]))
        return (now[0] - before[0]) * change.above(_AGAINST_A_BASELINE), "baseline"
    return now[0] * (seen.estimate(now * np.sign(now[0])).above(_ALONE) and seen.is_new(at)), "recording"


def mistimed(seen: Evidence) -> Iterator[Finding]:
    """A gripper that is late along with the joints is part of their lag."""
    joints, grippers = seen.open(seen.robot.joints), seen.open(seen.robot.grippers)
    seconds, other = _delay(seen, joints) if 2 * len(joints) > len(seen.robot.joints) else (0, "")
    if seconds > 0:
        yield seen.found(Cause.LAG, joints + grippers, f"The actions lag about {seconds:.1f} s behind the {other}.")
        return
    seconds, other = _delay(seen, grippers)
    if abs(seconds) > 0:
        cause, word = (Cause.GRIPPER_LATE, "later") if seconds > 0 else (Cause.GRIPPER_EARLY, "earlier")
        yield seen.found(cause, grippers, f"{{name}} act{{s}} about {abs(seconds):.1f} s {word} than in the {other}.")
