"""Whether a camera gives a live picture of the right size at all."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from probes.checks.rig.remarks import Cause, Remark, changed, limit_of, not_judged
from probes.checks.rig.views import View

_STILL = 4  # grey levels that a codec may add to any pixel of a small frame
_LEAST_TRAVEL = 0.15  # of a dimension's range: any live camera that sees the robot shows this much
_DARK = 25  # grey levels


def other_size(name: str, view: View, training: Sequence[View]) -> Remark | None:
    if any(view.size == each.size for each in training):
        return None
    aspect = "" if has_their_aspect(view, training) else " That is another aspect, so its picture was not compared."
    sizes = ["{}x{}".format(*each.size) for each in (view, training[0])]
    what = f"{name} has another size: {sizes[0]}, and {sizes[1]} in training.{aspect}"
    return changed(name, Cause.SIZE, what, "Check its resolution. Another one often has another field of view too.")


def has_their_aspect(view: View, training: Sequence[View]) -> bool:
    return any(abs(view.size[0] * each.size[1] / (view.size[1] * each.size[0]) - 1) < 0.02 for each in training)


def blank(name: str, view: View, training: Sequence[View]) -> Remark | None:
    usual = float(np.quantile([each.blank for each in training], 0.95))
    if view.blank > usual + 0.2:
        shade = "is black" if view.frames.mean(axis=(1, 2, 3)).min() < _DARK else "is blank"
        what = f"{name} {shade}: {view.blank:.0%} of its sampled frames show one flat colour."
        return changed(name, Cause.BLACK, what, "Check its cable, its lens cap and its exposure.")
    if view.blank > 0.5:
        return not_judged(name, Cause.BLACK, f"{name} shows one flat colour, as it does in some training episodes.")
    return None


class Liveness:
    """How one camera's picture changes in training as the robot moves. `poses` are in shares of each range."""

    def __init__(self, training: Sequence[View], poses: Sequence[np.ndarray]) -> None:
        self._still = max(_STILL, float(np.median([_change(view.frames) for view in training])) / 10)
        self._usual = list(map(self._travel_unseen, training, poses))

    def _travel_unseen(self, view: View, poses: np.ndarray) -> float:
        """How far the robot went while the picture stayed the same."""
        count, starts = len(view.frames), [0]
        for place in range(1, count):
            starts += [place] if _change(view.frames[[starts[-1], place]]) > self._still else []
        return max(float(np.ptp(poses[a:b], axis=0).max(initial=0)) for a, b in pairwise([*starts, count]))

    def frozen(self, name: str, view: View, poses: np.ndarray) -> Remark | None:
        travel, is_still = self._travel_unseen(view, poses), _change(view.frames) <= self._still
        if travel > limit_of(self._usual, _LEAST_TRAVEL):
            when = "all through the recording" if is_still else "for part of the recording"
            what = f"{name} is frozen {when}: its picture stays while the robot goes through {travel:.0%} of its range."
            return changed(name, Cause.FROZEN, what, "Check its cable, and that the recorder reads new frames from it.")
        if is_still:
            why = "as happens in training" if travel > _LEAST_TRAVEL else "but the robot is not seen to move either"
            return not_judged(name, Cause.FROZEN, f"{name} is not shown to be live: its picture never changes, {why}.")
        return None


def flickers(view: View) -> bool:
    """Whether its frames differ by more than a codec makes equal ones differ."""
    return _change(view.frames) > _STILL


def _change(frames: np.ndarray) -> int:
    """The most that any pixel differs from the first frame's."""
    return int(np.abs(frames.astype(np.int16) - frames[0]).max())
