"""One of today's episodes against the training episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probes.checks.rig import cameras, signals
from probes.checks.rig.ranges import TrainedState
from probes.checks.rig.remarks import Cause, Remark, Standing
from probes.checks.rig.state import judge_state
from probes.checks.rig.takes import Take
from probes.checks.rig.trained import FIRM, TrainedCamera
from probes.checks.rig.views import View

_BRIEF = 0.5  # of the way that the robot goes in a usual training episode


@dataclass(frozen=True)
class Comparison:
    today: Take
    remarks: list[Remark]
    nearest: dict[str, Take]  # for each camera, the training episode that it is most like


class Rig:
    """As the training episodes show it."""

    def __init__(self, takes: Sequence[Take], names: Sequence[str], moving: Sequence[int]) -> None:
        """`names` are those of the state's numbers, and `moving` the places of those that show motion."""
        self.takes, states = takes, [take.states for take in takes if take.states is not None]
        self.state = TrainedState(states, names, moving) if states else None
        self._views = {name: [take.views[name] for take in takes] for name in takes[0].views}
        poses = [self._poses(take, take.states) for take in takes]
        self._way = np.median([_way(each) for each in poses])
        self._liveness = {name: signals.Liveness(views, poses) for name, views in self._views.items()}

    @cached_property
    def _whole(self) -> dict[str, TrainedCamera]:
        return {name: TrainedCamera(views) for name, views in self._views.items()}

    @cached_property
    def _openings(self) -> dict[str, TrainedCamera]:
        """For a recording in which little happens, and which looks like an episode's start."""
        return {name: TrainedCamera([view.opening() for view in views]) for name, views in self._views.items()}

    def _poses(self, take: Take, states: np.ndarray | None) -> np.ndarray:
        if self.state is None or states is None:
            return np.zeros((len(take.moments), 0))
        return self.state.poses(states[take.moments])

    def compare(self, today: Take) -> Comparison:
        of_state, states = list[Remark](), today.states
        if self.state and states is not None:
            of_state, states = judge_state(states, self.state)
        poses, remarks, live = self._poses(today, states), [], dict[str, View]()
        for name, view in today.views.items():
            faults, is_comparable = self._signal(name, view, poses)
            remarks += faults
            live |= {name: view} if is_comparable else {}
        is_brief = states is not None and _way(poses) < _BRIEF * self._way
        trained = dict(self._whole)
        for name in live if is_brief else ():
            if self._openings[name].outlines.score(live[name].opening().outline) >= FIRM:
                trained[name], live[name] = self._openings[name], live[name].opening()
        readings, nearest = cameras.readings_of(live, trained), dict.fromkeys(self._views, self.takes[0])
        remarks += cameras.exchanges(readings)
        for name, reading in readings.items():
            if reading.source == name:
                found, seen = cameras.judge(live[name], reading, trained)
                remarks += found
                nearest[name] = self.takes[seen.match.episode]
        return Comparison(today, remarks + of_state, nearest)

    def _signal(self, name: str, view: View, poses: np.ndarray) -> tuple[list[Remark], bool]:
        """What is wrong with the stream itself, and whether its picture can still be compared."""
        training = self._views[name]
        dead = signals.blank(name, view, training) or self._liveness[name].frozen(name, view, poses)
        if dead and dead.cause is Cause.FROZEN and signals.flickers(view) and self._looks_away(name, view):
            dead = None
        is_dead = dead and (dead.standing is Standing.CHANGED or dead.cause is Cause.BLACK)
        faults = [fault for fault in (signals.other_size(name, view, training), dead) if fault]
        return faults, not is_dead and signals.has_their_aspect(view, training)

    def _looks_away(self, name: str, view: View) -> bool:
        """Then it may be live and only not see the robot, and what is found is the other view."""
        camera = self._whole[name]
        return camera.repeats and camera.see(view).match.score < FIRM


def _way(poses: np.ndarray) -> float:
    return float(np.ptp(poses, axis=0).sum())
