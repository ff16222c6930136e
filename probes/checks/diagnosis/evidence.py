"""A policy's predictions beside the recording and a baseline, as statistics with intervals over episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from probes.analysis.blocks import Columns
from probes.analysis.distances import standing_still
from probes.analysis.estimates import Estimate
from probes.analysis.jackknife import Jackknife, Units
from probes.checks.diagnosis.causes import Cause
from probes.data.sample import Sample
from probes.predictions.chunks import Chunks, Floor
from probes.record import Finding

LEAST_EPISODES = 5
_WORSE = 1.1  # times the baseline's error
_ROUNDING = 1e-12  # what is smaller is 0
_NAMED = 2  # dimensions in one sentence

Dimensions = Sequence[int]
Statistic = Callable[[Dimensions], np.ndarray]  # of some dimensions together, as `Jackknife` takes it


@dataclass(frozen=True)
class View:
    """Predicted and recorded actions, each (states, steps, dimensions) in scales, and counted from one origin."""

    seen: "Evidence"
    ours: np.ndarray  # the mean of the draws
    theirs: np.ndarray

    @cached_property
    def _moments(self) -> np.ndarray:
        x, y = self.ours, self.theirs
        each = np.stack([self.seen.by_state(values) for values in (x, y, x * x, y * y, x * y)])
        x, y, xx, yy, xy = (np.stack([self.seen.mean(column) for column in part.T], axis=1) for part in each)
        return np.stack([np.maximum(xx - x * x, 0), np.maximum(yy - y * y, 0), xy - x * y])

    def _pooled(self, at: Dimensions) -> np.ndarray:
        """The variance of the predictions and of the recording, and their covariance."""
        return self._moments[..., at].mean(axis=-1)

    def correlation(self, at: Dimensions) -> np.ndarray:
        ours, theirs, shared = self._pooled(at)
        return shared / np.sqrt((ours + _ROUNDING) * (theirs + _ROUNDING))

    def spread(self, at: Dimensions) -> np.ndarray:
        """As a multiple of the recording's."""
        ours, theirs, _ = self._pooled(at)
        return np.sqrt(ours / theirs)

    def least_gain(self, at: Dimensions) -> np.ndarray:
        """The predictions over the recording. A policy's errors can only lower it."""
        _, theirs, shared = self._pooled(at)
        return shared / theirs

    def most_gain(self, at: Dimensions) -> np.ndarray:
        """The same, where errors can only raise it. One that hedges when it is unsure still has 1."""
        ours, _, shared = self._pooled(at)
        return np.where(shared > 0, ours / shared, np.nan)

    def unexplained(self, index: int) -> float:
        """The variance of the predictions that no gain accounts for."""
        ours, theirs, shared = self._pooled([index])[:, 0]
        return float(ours - shared**2 / theirs)


class Evidence:
    """`columns` and `before` are the measures of the policy and of its baseline, for all of the sample's states."""

    def __init__(
        self,
        policy: str,
        sample: Sample,
        chunks: Chunks,
        columns: Columns,
        before: Columns | None,
        floor: Floor = Floor.SAMPLING,
    ) -> None:
        self.floor = floor
        self.policy, self.robot, self.columns, self.before = policy, sample.robot, columns, before
        self._episodes, self._at = np.array([state.episode.id for state in sample.states]), chunks.states
        self._jackknife = Jackknife(Units(self._episodes[self._at]), LEAST_EPISODES)
        states, actions, scales = [sample.states[index] for index in self._at], chunks.actions, self.robot.scales
        recorded = np.stack([state.recorded[: actions.shape[2]] for state in states]) / scales
        self._lasts = ~np.isnan(recorded[..., :1])
        self.draws = actions / scales  # (states, draws, steps, dimensions)
        self.poses = View(self, self.draws.mean(axis=1), recorded)
        still = standing_still(states, self.robot)[:, None] / scales
        self.moves = View(self, self.poses.ours - still, recorded - still)
        self._named: set[int] = set()

    def by_state(self, values: np.ndarray) -> np.ndarray:
        """The mean over the steps of (states, steps, dimensions), up to the episode's end."""
        lasts = self._lasts[:, self._lasts.shape[1] - values.shape[1] :]
        return np.where(lasts, values, 0).sum(axis=1) / np.maximum(lasts.sum(axis=1), 1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of a value for each predicted state, or of several."""
        return self._jackknife.mean(values.mean(axis=1) if values.ndim > 1 else values)

    def estimate(self, statistic: np.ndarray) -> Estimate:
        return self._jackknife.estimate("", statistic)

    def measured(self, measure: str, at: Dimensions, columns: Columns | None) -> np.ndarray:
        """The mean of a measure that each dimension has. It is NaN if one lacks it, and so is never clear."""
        lacking = np.full(len(self._episodes), np.nan)
        each = [(columns or {}).get(f"{measure}.{name}", lacking)[self._at] for name in self.names(at)]
        return self.mean(np.transpose(each))

    def change(self, measure: str) -> Statistic:
        """As a multiple of the baseline's."""
        now, before = (partial(self.measured, measure, columns=columns) for columns in (self.columns, self.before))
        return lambda at: now(at) / np.maximum(before(at), _ROUNDING)

    def of_columns(self, statistic: Callable[..., np.ndarray], *columns: np.ndarray | None) -> Estimate:
        """A statistic of the means of some measures, over the states that have them all."""
        given = [column for column in columns if column is not None]
        if len(given) < len(columns) or not (at := ~np.isnan(given).any(axis=0)).any():
            return Estimate("", np.nan, np.nan, np.nan, 0, 0, "no state has it")
        jackknife = Jackknife(Units(self._episodes[at]), LEAST_EPISODES)
        return jackknife.estimate("", statistic(*(jackknife.mean(column[at]) for column in given)))

    def both(self, measure: str) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The policy's, and the baseline's."""
        return self.columns.get(measure), (self.before or {}).get(measure)

    def is_new(self, at: Dimensions) -> bool:
        """Whether these dimensions' error rose, so that the baseline does not share their fault."""
        return self.before is None or self.estimate(self.change("error")(at)).above(_WORSE)

    def above(self, statistic: Statistic, limit: float, among: Dimensions) -> list[int]:
        """The dimensions that are clearly past the limit. Where most are past it, they may be clear together."""
        estimates = {index: self.estimate(statistic([index])) for index in among}
        past = [index for index, estimate in estimates.items() if estimate.value > limit]
        if 2 * len(past) > len(among) and self.estimate(statistic(among)).above(limit):
            return past
        return [index for index in past if estimates[index].above(limit)]

    def below(self, statistic: Statistic, limit: float, among: Dimensions) -> list[int]:
        return self.above(lambda at: -statistic(at), -limit, among)

    def new(self, among: Dimensions) -> list[int]:
        """Those whose error rose."""
        return list(among) if self.before is None else self.above(self.change("error"), _WORSE, among)

    def open(self, among: Dimensions) -> list[int]:
        """Those that no finding is about yet. A dimension gets one finding."""
        return [index for index in among if index not in self._named]

    def found(self, cause: Cause, at: Dimensions, what: str) -> Finding:
        """In `what`, {name} stands for the dimensions and {s} for the ending of their verb."""
        self._named |= set(at)
        what = what.format(name=self._subject(at), s="s" * (len(at) == 1))
        return cause.found(self.policy, what, self.names(at))

    def names(self, at: Dimensions) -> list[str]:
        return [self.robot.dimensions[index].name for index in at]

    def _subject(self, at: Dimensions) -> str:
        robot, first = self.robot, self.robot.dimensions[at[0]]
        if len(at) > _NAMED and set(at) >= set(robot.joints) and robot.joints:
            return "The joints" if len(at) == len(robot.joints) else "The actions"
        rest = f"{len(at) - 1} more" if len(at) > _NAMED else robot.labels(list(at[1:]))
        return " and ".join(filter(None, [first.label[:1].upper() + first.label[1:] or first.name, rest]))
