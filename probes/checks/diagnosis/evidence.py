"""What a detector is given, and what it gives back.

It is given a policy's predictions beside the recording and a baseline, as statistics with intervals over episodes.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probes.analysis.blocks import Block, Columns
from probes.analysis.distances import standing_still
from probes.analysis.estimates import Estimate
from probes.analysis.jackknife import Jackknife, Units
from probes.checks.diagnosis.limits import LIMITS
from probes.data.sample import Sample
from probes.data.states import State
from probes.predictions.chunks import Chunks, Floor
from probes.robots.robot import Kind, Robot
from probes.robots.rotation import Rotation

_ROUNDING = 1e-12  # what is smaller is 0
_SPELLED_OUT = 2  # dimensions in the subject of a sentence

Dimensions = Sequence[int]
Replicates = np.ndarray  # a statistic on all the episodes, and then without each one: see `Jackknife`
Statistic = Callable[[Dimensions], Replicates]  # of some dimensions together


def value_of(replicates: Replicates) -> float:
    """The statistic on all the episodes."""
    return replicates[0]


def are_most(some: Dimensions, among: Dimensions) -> bool:
    """Whether they are more than half."""
    return 2 * len(some) > len(among)


def spelled_rotations(robot: Robot) -> list[Rotation]:
    """The rotations that take several numbers to spell. A single angle that wraps is a joint like any other."""
    return [rotation for rotation in robot.rotations if len(rotation.dimensions) > 1]


def spelled_alike(recorded: np.ndarray, robot: Robot) -> np.ndarray:
    """Recorded actions, (states, steps, dimensions), with each rotation spelled in one way throughout.

    All other actions are spelled as near to these as they can be, so that plain arithmetic holds for rotations too.
    """
    return robot.respelled(recorded, robot.respelled(recorded[:, :1]))


@dataclass(frozen=True)
class Symptom:
    """What a detector saw. Its cause's record makes a finding of it."""

    what: str  # a sentence, with its evidence
    dimensions: Dimensions = ()  # no later detector looks at these
    inputs: Sequence[str] = ()
    may_be_weakness: bool = False  # so that it proves nothing, whatever its cause
    is_beyond_weakness: bool = False  # so that it is a fault, though its cause has mimics
    rank: float = 0  # within a stage, the lowest is told first
    replaces: Sequence["Symptom"] = ()  # earlier ones, which it sums up


@dataclass(frozen=True)
class Earlier:
    """The symptoms that were seen before a detector's turn, each with the name of its cause."""

    symptoms: tuple[tuple[str, Symptom], ...] = ()

    def of(self, *causes: str) -> list[Symptom]:
        """The symptoms of these causes."""
        return [symptom for cause, symptom in self.symptoms if cause in causes]

    def unnamed(self, among: Iterable[int]) -> list[int]:
        """The dimensions that no symptom is about yet. A dimension gets one finding."""
        named: set[int] = set()
        for _, symptom in self.symptoms:
            named.update(symptom.dimensions)
        return [index for index in among if index not in named]


@dataclass(frozen=True)
class Fit:
    """The straight line through predicted actions over recorded ones. Its fields are numbers, or replicates."""

    predicted_variance: np.ndarray
    recorded_variance: np.ndarray
    covariance: np.ndarray
    rounding: float = 0  # a variance that is no more than 0

    @property
    def correlation(self) -> np.ndarray:
        variances = (self.predicted_variance + self.rounding) * (self.recorded_variance + self.rounding)
        return self.covariance / np.sqrt(variances)

    @property
    def spread(self) -> np.ndarray:
        """The predictions' standard deviation over the recording's."""
        return np.sqrt(self.predicted_variance / self.recorded_variance)

    @property
    def least_gain(self) -> np.ndarray:
        """The predictions over the recording, as the slope that a policy's errors can only lower."""
        return self.covariance / self.recorded_variance

    @property
    def most_gain(self) -> np.ndarray:
        """The same, as the slope that errors can only raise. A policy that hedges when it is unsure still has 1."""
        return np.where(self.covariance > 0, self.predicted_variance / self.covariance, np.nan)

    @property
    def unexplained(self) -> np.ndarray:
        """The variance of the predictions that no gain accounts for."""
        return self.predicted_variance - self.covariance**2 / self.recorded_variance


@dataclass(frozen=True)
class Series:
    """Predicted and recorded actions, counted from one origin. Each is (states, steps, dimensions), in scales."""

    predicted: np.ndarray  # the mean of the draws
    recorded: np.ndarray  # NaN past an episode's end
    moments: np.ndarray  # (3, replicates, dimensions): the variance of each of the two, and their covariance

    def fit(self, at: Dimensions) -> Fit:
        """The fit of these dimensions together, in replicates."""
        predicted_variance, recorded_variance, covariance = self.moments[..., at].mean(axis=-1)
        return Fit(predicted_variance, recorded_variance, covariance, _ROUNDING)

    def correlation(self, at: Dimensions) -> Replicates:
        return self.fit(at).correlation

    def spread(self, at: Dimensions) -> Replicates:
        return self.fit(at).spread

    def least_gain(self, at: Dimensions) -> Replicates:
        return self.fit(at).least_gain

    def most_gain(self, at: Dimensions) -> Replicates:
        return self.fit(at).most_gain


@dataclass(frozen=True)
class Evidence:
    """All that is known of one policy. Nothing changes it."""

    policy: str
    sample: Sample
    chunks: Chunks  # for the unchanged inputs
    columns: Columns  # its measures, for all of the sample's states
    baseline: Columns | None  # the same, of the policy that it is compared with
    floor: Floor = Floor.SAMPLING
    baseline_name: str = "the baseline"  # in a sentence
    first_step: int = 0  # of the whole chunk, that `chunks` begin with

    @property
    def robot(self) -> Robot:
        return self.sample.robot

    # The actions

    @cached_property
    def draws(self) -> np.ndarray:
        """The predicted actions, (states, draws, steps, dimensions) in scales."""
        near = np.where(np.isnan(self._recorded), self._recorded[:, :1], self._recorded)
        return self.robot.respelled(self.chunks.actions, near[:, None]) / self.robot.scales

    @cached_property
    def poses(self) -> Series:
        """The actions themselves."""
        return self._series(self.draws.mean(axis=1), self._recorded / self.robot.scales)

    @cached_property
    def moves(self) -> Series:
        """The actions minus standing still."""
        return self._series(self.poses.predicted - self.still, self.poses.recorded - self.still)

    @cached_property
    def still(self) -> np.ndarray:
        """The action that moves nothing, (states, 1, dimensions) in scales."""
        still = standing_still(self._states, self.robot)[:, None]
        return self.robot.respelled(still, self._recorded[:, :1]) / self.robot.scales

    @cached_property
    def errors(self) -> np.ndarray:
        """The predicted actions minus the recorded ones, (states, steps, dimensions) in scales."""
        return self.poses.predicted - self.poses.recorded

    def share_of_still(self, at: Dimensions) -> float:
        """The mean error of these dimensions, as a share of that of standing still. The draws' noise is left out."""
        error = np.sqrt(self.by_state(self.errors**2)[:, at].mean(axis=1))
        motion = np.sqrt(self.by_state(self.moves.recorded**2)[:, at].mean(axis=1))
        return float(error.mean() / max(motion.mean(), _ROUNDING))

    def not_rates(self, among: Dimensions) -> list[int]:
        """The dimensions whose actions say where to be, and not how fast to go."""
        return [index for index in among if self.robot.dimensions[index].kind is not Kind.RATE]

    @cached_property
    def _states(self) -> list[State]:
        return [self.sample.states[index] for index in self.chunks.states]

    @cached_property
    def _recorded(self) -> np.ndarray:
        end = self.first_step + self.chunks.actions.shape[2]
        block = Block(self.sample, {}, "", self.chunks.states, self.chunks.actions, end, end)
        return spelled_alike(block.recorded_over(end)[:, 0, self.first_step :], self.robot)

    def _series(self, predicted: np.ndarray, recorded: np.ndarray) -> Series:
        def expected(values: np.ndarray) -> np.ndarray:
            return np.stack([self.mean(dimension) for dimension in self.by_state(values).T], axis=1)

        predicted_mean, recorded_mean = expected(predicted), expected(recorded)
        predicted_variance = np.maximum(expected(predicted**2) - predicted_mean**2, 0)
        recorded_variance = np.maximum(expected(recorded**2) - recorded_mean**2, 0)
        covariance = expected(predicted * recorded) - predicted_mean * recorded_mean
        return Series(predicted, recorded, np.stack([predicted_variance, recorded_variance, covariance]))

    # Means, with intervals over the episodes

    @cached_property
    def _episodes(self) -> np.ndarray:
        return np.array([state.episode.id for state in self.sample.states])

    @cached_property
    def _is_paused(self) -> np.ndarray:
        return np.array([state.is_paused for state in self.sample.states])

    @cached_property
    def _jackknife(self) -> Jackknife:
        return Jackknife(Units(self._episodes[self.chunks.states]), LIMITS.least_episodes)

    def by_state(self, values: np.ndarray) -> np.ndarray:
        """The mean over the steps of (states, steps, dimensions), up to the episode's end.

        Fewer steps than a chunk has, as in the changes from step to step, are taken as its last ones.
        """
        first = self._recorded.shape[1] - values.shape[1]
        is_recorded = ~np.isnan(self._recorded[:, first:, :1])
        return np.where(is_recorded, values, 0).sum(axis=1) / np.maximum(is_recorded.sum(axis=1), 1)

    def mean(self, values: np.ndarray) -> Replicates:
        """The mean of a value for each predicted state, or of several for each."""
        if values.ndim > 1:
            values = values.mean(axis=1)
        return self._jackknife.mean(values)

    def estimate(self, replicates: Replicates) -> Estimate:
        return self._jackknife.estimate("", replicates)

    def above(self, statistic: Statistic, limit: float, among: Dimensions, *, together: bool = True) -> list[int]:
        """The dimensions that are clearly above the limit. Where most are above it, they may be clear together."""
        estimates = {index: self.estimate(statistic([index])) for index in among}
        past = [index for index in among if estimates[index].value > limit]
        if together and are_most(past, among) and self.estimate(statistic(among)).above(limit):
            return past
        return [index for index in past if estimates[index].above(limit)]

    def below(self, statistic: Statistic, limit: float, among: Dimensions) -> list[int]:
        """The dimensions that are clearly below the limit, alone or together."""
        return self.above(lambda at: -statistic(at), -limit, among)

    # The stored measures, which a baseline has too

    def measure(self, name: str) -> np.ndarray | None:
        """The policy's value for each of the sample's states, if it was measured."""
        return self.columns.get(name)

    def baseline_measure(self, name: str) -> np.ndarray | None:
        """The baseline's value for each of the sample's states, if there is one and it was measured."""
        return None if self.baseline is None else self.baseline.get(name)

    def of_means(self, function: Callable[..., Replicates], *measures: np.ndarray | None) -> Estimate:
        """A function of the means of some measures, over the unpaused states that have them all; NaN if none does."""
        given = [measure for measure in measures if measure is not None]
        has_all = ~np.isnan(given).any(axis=0) & ~self._is_paused
        if len(given) < len(measures) or not has_all.any():
            return Estimate("", np.nan, np.nan, np.nan, 0, 0, "no state has it")
        jackknife = Jackknife(Units(self._episodes[has_all]), LIMITS.least_episodes)
        means = [jackknife.mean(measure[has_all]) for measure in given]
        return jackknife.estimate("", function(*means))

    def dimension_mean(self, family: str, at: Dimensions, columns: Columns | None) -> Replicates:
        """The mean of a measure that each dimension has. It is NaN if one lacks it, and so is never clear."""
        values = np.full((len(at), len(self.chunks.states)), np.nan)
        for row, name in enumerate(self.names(at)):
            if columns and f"{family}.{name}" in columns:
                values[row] = columns[f"{family}.{name}"][self.chunks.states]
        return self.mean(values.T)

    def over_baseline(self, family: str) -> Statistic:
        """The statistic that gives a measure of each dimension as a multiple of the baseline's."""

        def multiple(at: Dimensions) -> Replicates:
            before = np.maximum(self.dimension_mean(family, at, self.baseline), _ROUNDING)
            return self.dimension_mean(family, at, self.columns) / before

        return multiple

    def is_worse(self, at: Dimensions) -> bool:
        """Whether these dimensions' error rose, so that the baseline does not share their fault."""
        if self.baseline is None:
            return True
        return self.estimate(self.over_baseline("error")(at)).above(LIMITS.worse)

    def worse(self, among: Dimensions) -> list[int]:
        """The dimensions whose error rose: all of them, without a baseline."""
        if self.baseline is None:
            return list(among)
        return self.above(self.over_baseline("error"), LIMITS.worse, among)

    # Words

    def names(self, at: Dimensions) -> list[str]:
        return [self.robot.dimensions[index].name for index in at]

    def subject(self, at: Dimensions) -> str:
        """The dimensions, to begin a sentence: "Joint 1 and joint 2"."""
        joints = self.robot.joints
        if len(at) > _SPELLED_OUT and joints and set(at) >= set(joints):
            return "The joints" if len(at) == len(joints) else "The actions"
        label = self.robot.dimensions[at[0]].label
        first = label[0].upper() + label[1:] if label else self.robot.dimensions[at[0]].name
        if len(at) == 1:
            return first
        if len(at) > _SPELLED_OUT:
            return f"{first} and {len(at) - 1} more"
        return f"{first} and {self.robot.labels(list(at[1:]))}"

    def clause(self, at: Dimensions, verb: str) -> str:
        """The dimensions with a verb that agrees: "Joint 1 moves", or "The joints move"."""
        if len(at) == 1:
            return f"{self.subject(at)} {verb}s"
        return f"{self.subject(at)} {verb}"


Detector = Callable[[Evidence, Earlier], Iterable[Symptom]]
