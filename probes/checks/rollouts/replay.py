"""How far a rollout's recorded actions are from what the policy makes of its recorded inputs.

The robot's noise is not recorded, so a recorded action is one more draw. What the policy's own draws explain is taken
off the squared distance. The rest is measured against the replanning floor, and is not 0 even for the policy that
ran, since it saw its images before they were compressed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from probes.analysis.distances import squares
from probes.analysis.estimates import Estimate
from probes.checks.rollouts.episodes import Recorded, Replayer
from probes.checks.rollouts.schedules import BETTER, Plans, Schedule, best_schedule, in_turn, lead_of
from probes.data.inputs import Inputs
from probes.robots.robot import half_window
from probes.support.sequences import evenly

_CHUNKS = 16  # of a rollout that are replayed, where it is known at which steps they begin
_FLOORS = 8  # pairs of chunks
_SEARCHED = 3  # seconds of a rollout in which another schedule is sought, unless a chunk is longer
_LEAST_PARTS = 5
ENOUGH = 3  # rollouts, to show that the robot did not run a policy, and to seek the cause in


@dataclass(frozen=True)
class Setup:
    """What lies between the recording and the policy, on the way in and on the way out. By default, nothing."""

    edit: Callable[[Inputs], Inputs] = lambda inputs: inputs
    played: Callable[[np.ndarray], np.ndarray] = lambda chunks: chunks
    pace: float = 1


@dataclass(frozen=True)
class Replay:
    """Of one rollout."""

    episode: str
    schedule: Schedule
    floor: float  # in scales
    misses: np.ndarray  # (steps, dimensions): what the policy gives less what was recorded, in scales
    whole: float  # the square of the mean distance, noise and all, in floors
    parts: np.ndarray  # for each chunk or so, the squared distance that noise does not explain, in squared floors

    @property
    def ratio(self) -> Estimate:
        return ratio_of([self])


def ratio_of(replays: Sequence[Replay]) -> Estimate:
    """The root of the mean of their parts, with a t interval that is one-sided at 95% each way."""
    from scipy.special import stdtrit

    parts = np.concatenate([replay.parts for replay in replays])
    doubt, reach = f"it takes {_LEAST_PARTS} chunks, not {len(parts)}", np.nan
    if len(parts) >= _LEAST_PARTS:
        doubt, reach = "", stdtrit(len(parts) - 1, 0.95) * parts.std(ddof=1) / np.sqrt(len(parts))
    value, low, high = np.sqrt(np.maximum(parts.mean() + np.array([0, -reach, reach]), 0)).tolist()
    return Estimate("replay.ratio", value, low, high, len(parts), len(replays), doubt)


class Replaying:
    """One rollout and the policy. `executed` is how many steps of a chunk its config says to run, if it says."""

    def __init__(self, rollout: Recorded, replayer: Replayer, executed: int | None, least_floor: float) -> None:
        self.rollout, self.replayer, self._robot = rollout, replayer, rollout.robot
        self._length = self._chunks([rollout.steps.start], Setup()).shape[2]
        self._executed = min(executed or self._length, self._length)
        self._least_floor, self._offset = least_floor, half_window(min(self._robot.window, self._length))
        self.floor = self._replanning_floor(self._offset, self._robot.window)

    def as_configured(self, setup: Setup) -> Replay:
        return self.measured(self.usual(setup), setup)

    def searched(self, setup: Setup) -> Replay:
        """Under the config's schedule, unless another fits far better where the rollout is liveliest."""
        usual, start = self.as_configured(setup), self.rollout.steps.start
        length = self.plans([start], setup).length
        steps = self._liveliest(max(_SEARCHED * self._robot.window, length))
        plans = self.plans(range(max(start, steps.start - lead_of(length, self._robot)), steps.stop), setup)
        other = self.measured(best_schedule(plans, steps, self.rollout.actions), setup)
        places = (np.array(steps) - start) % usual.schedule.span
        there = Schedule.unmixed("", np.array(steps), np.array(steps) - places, places, usual.schedule.span)
        return other if other.whole < BETTER * self.measured(there, setup).whole else usual

    def usual(self, setup: Setup, count: int = _CHUNKS) -> Schedule:
        """Some chunks from all over the rollout, if the first began with it and each was run as the config says."""
        steps, length = self.rollout.steps, int((self._length - 1) / setup.pace + 1e-9) + 1
        period = max(min(round(self._executed / setup.pace), length), 1)
        return in_turn(evenly(steps[::period], count), period, steps.stop)

    def plans(self, origins: Sequence[int], setup: Setup) -> Plans:
        return Plans(origins, self._chunks(origins, setup), self._robot)

    def measured(self, schedule: Schedule, setup: Setup) -> Replay:
        plans, floor = self.plans(schedule.needed, setup), self._floor_of(schedule)
        whole = plans.squares(schedule, self.rollout.actions) / floor**2
        unexplained = whole - plans.noise(schedule) / floor**2
        size = min(max(schedule.span, half_window(self._robot.rate)), 2 * self._robot.window)
        _, part = np.unique((schedule.steps - schedule.steps[0]) // size, return_inverse=True)
        parts = np.bincount(part, unexplained) / np.bincount(part)
        misses = plans.misses(schedule, self.rollout.actions)
        return Replay(self.rollout.id, schedule, floor, misses, float(np.sqrt(whole).mean() ** 2), parts)

    def _chunks(self, origins: Sequence[int], setup: Setup) -> np.ndarray:
        return setup.played(self.replayer.chunks(self.rollout, origins, setup.edit))

    def _floor_of(self, schedule: Schedule) -> float:
        """The floor, or a smaller one for a schedule that runs only the first few steps of each chunk.

        Those hardly leave the state, which follows the last action, so that any policy would seem to fit.
        """
        reach = round(2 * (schedule.weights * schedule.places).sum(axis=1).mean()) + 1
        return min(self.floor, self._replanning_floor(reach, reach)) if reach < self._offset else self.floor

    def _replanning_floor(self, offset: int, steps: int) -> float:
        """The root mean square distance between a chunk and the first `steps` of the one made `offset` steps later."""
        origins = [step for step in self.usual(Setup(), _FLOORS).needed if step + offset in self.rollout.steps]
        if offset >= self._length or not origins:
            return self._least_floor
        end = min(self._length, steps + offset)
        now = self._chunks(origins, Setup())[:, :, offset:end]
        later = self._chunks([step + offset for step in origins], Setup())[:, :, : end - offset]
        floor = np.sqrt(squares(now, later, self._robot)[..., self._robot.moving].mean())
        return max(float(floor), self._least_floor)

    def _liveliest(self, count: int) -> range:
        """So many steps in a row, where the actions change most. If there is room, a chunk's length comes before."""
        steps = self.rollout.steps
        steps = steps[min(self._length - 1, max(len(steps) - count, 0)) :]
        if len(steps) <= count:
            return steps
        actions = self.rollout.actions[steps.start : steps.stop]
        changes = np.sqrt(squares(actions[1:], actions[:-1], self._robot)[:, self._robot.moving].mean(axis=1))
        start = int(np.convolve(changes, np.ones(count - 1), "valid").argmax())
        return steps[start : start + count]


def replayed(replayings: Sequence[Replaying], setup: Setup, limit: float) -> list[Replay]:
    """Each rollout under its schedule. They end with the third that is over `limit` floors off under any.

    Another schedule than the config's is sought only if that one does not fit, since the search is slow, and would
    also fit some of a sampling policy's noise.
    """
    replays = [each.as_configured(setup) for each in replayings]
    if ratio_of(replays).value < limit and not any(replay.ratio.above(limit) for replay in replays):
        return replays
    found = []
    for each, replay in zip(replayings, replays, strict=True):
        found.append(replay if replay.ratio.value < limit else each.searched(setup))
        if sum(replay.ratio.above(limit) for replay in found) == ENOUGH:
            break
    return found
