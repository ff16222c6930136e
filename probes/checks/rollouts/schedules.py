"""How a policy's chunks became a rollout's actions. Plain NumPy; no model.

A rollout records neither where a chunk began nor how chunks were mixed. So each of the ways in which LeRobot runs
a policy is fitted, and each says the same kind of thing: a step's action is a weighted mean of steps of chunks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from probes.robots.robot import Robot

BETTER = 0.5  # of a squared distance. A freer schedule always fits a little better, and counts if it leaves less
_COEFFICIENTS = (0.01, 0.1, -0.1)  # of temporal ensembling: ACT's own, and one to each side


@dataclass(frozen=True)
class Schedule:
    """The arrays but `steps` are (steps, chunks that are mixed)."""

    name: str  # it fits after "with"
    steps: np.ndarray  # of the rollout, ascending
    origins: np.ndarray  # the step at whose inputs a chunk was made
    places: np.ndarray  # in that chunk
    weights: np.ndarray
    span: int  # for how many steps one chunk lasts

    @classmethod
    def unmixed(cls, name: str, steps: np.ndarray, origins: np.ndarray, places: np.ndarray, span: int) -> "Schedule":
        return cls(name, steps, origins[:, None], places[:, None], np.ones((len(steps), 1)), span)

    @property
    def needed(self) -> list[int]:
        """The steps whose chunks it takes."""
        return np.unique(self.origins).tolist()


class Plans:
    """The policy's chunks at some steps of a rollout: the mean of their draws, and their variance in scales."""

    def __init__(self, origins: Sequence[int], chunks: np.ndarray, robot: Robot) -> None:
        self.origins, self.robot, draws = np.array(origins), robot, chunks.shape[1]
        offsets = robot.difference(chunks, chunks[:, :1])
        self.means = chunks[:, 0] + offsets.mean(axis=1)
        # Of one more draw about that mean, which is itself a little off.
        self._variances = (offsets / robot.scales).var(axis=1, ddof=1) * (1 + 1 / draws)

    @property
    def length(self) -> int:
        return self.means.shape[1]

    def planned(self, schedule: Schedule) -> np.ndarray:
        """The actions that the schedule mixes: (steps, chunks, dimensions)."""
        return self.means[np.searchsorted(self.origins, schedule.origins), schedule.places]

    def misses(self, schedule: Schedule, actions: np.ndarray) -> np.ndarray:
        """What the schedule expects less what was recorded, in scales: (steps, dimensions)."""
        gaps = self.robot.difference(self.planned(schedule), actions[schedule.steps, None]) / self.robot.scales
        return (schedule.weights[..., None] * gaps).sum(axis=1)

    def squares(self, schedule: Schedule, actions: np.ndarray) -> np.ndarray:
        """The mean squared miss at each step, in the dimensions that move."""
        return np.square(self.misses(schedule, actions)[:, self.robot.moving]).mean(axis=1)

    def noise(self, schedule: Schedule) -> np.ndarray:
        """What `squares` would be on average, were the recorded actions further draws."""
        variances = self._variances[np.searchsorted(self.origins, schedule.origins), schedule.places]
        return (np.square(schedule.weights[..., None]) * variances).sum(axis=1)[:, self.robot.moving].mean(axis=1)


def in_turn(starts: Sequence[int], period: int, end: int) -> Schedule:
    """The chunks made at these steps, each run for `period` steps, or until the rollout's `end`."""
    steps = np.concatenate([np.arange(start, min(start + period, end)) for start in starts])
    origins = np.array(starts)[np.searchsorted(starts, steps, side="right") - 1]
    return Schedule.unmixed(_every(period), steps, origins, steps - origins, period)


def best_schedule(plans: Plans, steps: range, actions: np.ndarray) -> Schedule:
    """The schedule that fits these steps best. `plans` has a chunk for every step that may lead to one of them."""
    stretch = _Stretch(plans, np.array(steps), actions)
    best = min([stretch.periodic(), *stretch.ensembles()], key=stretch.cost)
    freer = min([stretch.queued(), stretch.overlapping()], key=stretch.cost)
    return freer if stretch.cost(freer) < BETTER * stretch.cost(best) else best


def lead_of(length: int, robot: Robot) -> int:
    """By how many steps a chunk's inputs may come before an action of it: its length, and a wait in a queue."""
    return length - 1 + _longest_wait(length, robot)


def _longest_wait(length: int, robot: Robot) -> int:
    return min(length, robot.window)


def _every(period: int) -> str:
    return "a new chunk at every step" if period == 1 else f"a new chunk every {period} steps"


class _Stretch:
    """Consecutive steps of a rollout, and the best schedule of each kind for them."""

    def __init__(self, plans: Plans, steps: np.ndarray, actions: np.ndarray) -> None:
        self._plans, self._steps, self._actions = plans, steps, actions
        self._first, self._length = int(plans.origins[0]), plans.length
        self._shortest = max(min(self._length // 4, plans.robot.window // 2), min(2, self._length))
        self._costs = [self._costs_after(wait) for wait in range(_longest_wait(self._length, plans.robot) + 1)]

    def _costs_after(self, wait: int) -> np.ndarray:
        """(steps, places): the squared miss if a step is that place of a chunk which began `wait` steps late."""
        costs = np.full((len(self._steps), self._length), np.inf)
        for place in range(self._length):
            known = self._steps - place - wait >= self._first
            steps = self._steps[known]
            schedule = Schedule.unmixed("", steps, steps - place - wait, np.full(len(steps), place), 1)
            costs[known, place] = self._plans.squares(schedule, self._actions)
        return costs

    def cost(self, schedule: Schedule) -> float:
        return float(self._plans.squares(schedule, self._actions).mean())

    def _periods(self, shortest: int) -> Iterator[tuple[int, np.ndarray]]:
        """Each period and phase that the known chunks allow, as the period and the place of each step."""
        for period in range(shortest, self._length + 1):
            for phase in range(period):
                places = (self._steps - phase) % period
                if self._steps[0] - places[0] >= self._first:
                    yield period, places

    def periodic(self) -> Schedule:
        """The robot waits for each chunk, and runs a fixed number of its steps."""
        rows = np.arange(len(self._steps))
        period, places = min(self._periods(1), key=lambda each: self._costs[0][rows, each[1]].sum())
        return Schedule.unmixed(_every(period), self._steps, self._steps - places, places, period)

    def ensembles(self) -> Iterator[Schedule]:
        """Every step has a chunk, and an action is the mean of all that cover it, weighted by exp(-c * its rank)."""
        places = np.minimum(np.arange(self._length), self._steps[:, None] - self._first)
        is_there = places == np.arange(self._length)
        for coefficient in _COEFFICIENTS:
            weights = is_there * np.exp(coefficient * places)
            weights /= weights.sum(axis=1, keepdims=True)
            yield Schedule("temporal ensembling", self._steps, self._steps[:, None] - places, places, weights, 1)

    def queued(self) -> Schedule:
        """Each chunk is made while the last still runs, waits until that ends, and is run from its first step."""
        costs, rows = np.array(self._costs), np.arange(len(self._steps))
        found, least = self.periodic(), np.inf
        for period, places in self._periods(self._shortest):
            starts = np.flatnonzero((places == 0) | (rows == 0))
            by_wait = np.add.reduceat(costs[:, rows, places], starts, axis=1)
            if (cost := by_wait.min(axis=0).sum()) < least:
                waits = np.repeat(by_wait.argmin(axis=0), np.diff(starts, append=len(rows)))
                name = f"chunks of {period} steps that wait in a queue"
                found, least = Schedule.unmixed(name, self._steps, self._steps - places - waits, places, period), cost
        return found

    def overlapping(self) -> Schedule:
        """A new chunk takes over whenever it is ready, from the step that is due, and may fade in, as under RTC."""
        origins = self._takeovers()
        older = origins.copy()
        for start in np.flatnonzero(np.diff(origins)) + 1:
            still_covers = (origins == origins[start]) & (self._steps - origins[start - 1] < self._length)
            older[still_covers] = origins[start - 1]
        old, new = (
            self._plans.misses(Schedule.unmixed("", self._steps, each, self._steps - each, 1), self._actions)
            for each in (older, origins)
        )
        between = np.square(old - new).sum(axis=1)
        share = np.divide((new * (new - old)).sum(axis=1), between, out=np.zeros(len(old)), where=between > 0)
        weights = np.column_stack([share.clip(0, 1), 1 - share.clip(0, 1)])
        both = np.column_stack([older, origins])
        span = len(origins) // len(set(origins.tolist()))
        return Schedule("chunks that overlap", self._steps, both, self._steps[:, None] - both, weights, span)

    def _takeovers(self) -> np.ndarray:
        """The origin of each step's chunk, where each chunk but the first and the last runs for some steps at least.

        By dynamic programming over the step at which a chunk's run ends.
        """
        count, length = len(self._steps), self._length
        least, runs = np.append(0, np.full(count, np.inf)), {}
        for start in range(count):
            sums = np.zeros(length)  # by the place of the chunk at `start`
            for run in range(1, min(length, count - start) + 1):
                sums = sums[: length - run + 1] + self._costs[0][start + run - 1, run - 1 :]
                is_allowed = run >= self._shortest or start == 0 or start + run == count
                if is_allowed and least[start] + sums.min() < least[start + run]:
                    least[start + run] = least[start] + sums.min()
                    runs[start + run] = start, self._steps[start] - int(sums.argmin())
        origins, end = np.empty(count, int), count
        while end:
            start, origins_of_run = runs[end]
            origins[start:end], end = origins_of_run, start
        return origins
