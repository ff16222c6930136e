"""What one camera's stream usually does over an episode, and what it does in one more."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probes.checks.rig.course import Course, Stretch
from probes.checks.rig.delays import Synchrony
from probes.checks.rig.episodes import View
from probes.checks.rig.limits import Limits
from probes.support.sequences import runs

_NEXT = 6  # steps
_SAMPLED = 24  # episodes


def largest_change(frames: np.ndarray) -> int:
    """The most that any pixel differs from the first frame's, in grey levels."""
    return int(np.abs(frames.astype(np.int16) - frames[0]).max())


class StreamReference:
    """The usual course of one camera, from those episodes of which every frame was read."""

    def __init__(
        self, views: Sequence[View], poses: Sequence[np.ndarray], visible: list[int], rate: float, limits: Limits
    ) -> None:
        self._views, self._visible, self._rate, self._limits = views, visible, rate, limits
        self._courses = [view.course for view in views if view.course]
        self._poses = [each for view, each in zip(views, poses, strict=True) if view.course]
        self.sizes = {view.size for view in views}
        self.blank_alarm = limits.blank.level([course.is_flat.mean() for course in self._courses])
        self.held = int(
            np.quantile([course.held for course in self._courses if course.held] or [1], 0.5, method="lower")
        )
        self.colour = float(np.quantile([np.median(view.colour) for view in views], 0.5 + limits.most_odd / 2))
        self.usual_change = float(np.median([largest_change(view.frames) for view in views]))

        travels, moving = [], []
        for course, each in zip(self._courses, self._poses, strict=True):
            if not course.is_flat.any():
                travels.append(self.unseen_travel(course, each).size)
                moving.append(limits.motion * np.quantile(course.change, 0.75) if len(course.change) else 0)
        self.frozen_alarm = limits.frozen.level(travels)
        self._moving = float(np.median(moving)) if moving else 0  # a change of the picture that shows motion

    @cached_property
    def synchrony(self) -> Synchrony:
        return Synchrony(self._courses, self._poses, self._rate, self._limits)

    @cached_property
    def knock_alarm(self) -> float:
        return self._limits.knock.level([self.knock_size(view) for view in self._views if view.course])

    @cached_property
    def dead_alarm(self) -> float:
        """In seconds: see `unmeasured_motion`."""
        pairs = zip(self._courses, self._poses, strict=True)
        return self._limits.dead.level([self.unmeasured_motion(course, each).size for course, each in pairs])

    def knock_size(self, view: View) -> float:
        """The share of the width by which the picture clearly shifts within the episode, or 0."""
        knock, limits = view.knock, self._limits
        if knock is None or knock.lead < limits.knock_lead or knock.score < limits.after_a_shift_alone:
            return 0
        if self._is_fixed:
            return knock.shift
        change = view.course.change if view.course else np.zeros(1)
        return knock.shift if change[view.knocked_at - 1] > limits.sudden * np.quantile(change, 0.95) else 0

    @cached_property
    def _is_fixed(self) -> bool:
        """Whether the later frames of most episodes show what the earlier ones do, unlike a camera's on the arm."""
        unshifted = [view.knock.score - view.knock.lead for view in self._views[:_SAMPLED] if view.knock]
        return bool(unshifted) and float(np.median(unshifted)) >= self._limits.same_scene

    def unseen_travel(self, course: Course, poses: np.ndarray) -> Stretch:
        """The largest share of its range that a visible number goes through while the picture stays the same.

        A picture that thaws catches up in one step. One that sets off gently was live, with the robot out of view.
        """
        furthest, visible = Stretch(), poses[:, self._visible] if poses.shape[1] else poses
        for start, stop in course.stills:
            if stop - start < self._limits.frozen_seconds * self._rate:
                continue
            later = course.change[stop : stop + _NEXT]
            if not len(later) or course.change[stop - 1] > self._limits.catches_up * np.quantile(later, 0.75):
                travel = float(np.ptp(visible[start:stop], axis=0).max(initial=0))
                furthest = max(furthest, Stretch(travel, start, stop))
        return furthest

    def unmeasured_motion(self, course: Course, poses: np.ndarray) -> Stretch:
        """The most seconds for which the picture moves, in a stretch in which the state stays exactly the same."""
        longest = Stretch()
        if not poses.shape[1]:
            return longest
        for start, stop in runs(np.count_nonzero(np.diff(poses, axis=0), axis=1) == 0):
            seconds = np.count_nonzero(course.change[start:stop] > self._moving) / self._rate
            longest = max(longest, Stretch(float(seconds), start, stop + 1))
        return longest


@dataclass(frozen=True)
class Stream:
    """Whether a camera gives a live picture of the right shape. Each fault hides those after it."""

    view: View
    course: Course
    reference: StreamReference
    has_usual_size: bool
    has_usual_aspect: bool
    is_blanker_than_usual: bool
    is_blank: bool  # that, or mostly blank
    repeats: bool  # a moving picture is held for too many steps
    unseen_travel: Stretch
    is_still: bool  # all through the episode
    is_frozen: bool
    looks_away: bool  # it stays because it shows another scene, in which the robot is not

    @property
    def is_live(self) -> bool:
        return not self.is_blank and not self.is_frozen

    @cached_property
    def is_knocked(self) -> bool:
        size = self.reference.knock_size(self.view)
        return self.is_live and size > 0 and size > self.reference.knock_alarm

    @property
    def is_comparable(self) -> bool:
        return self.has_usual_aspect and self.is_live and not self.is_knocked
