"""Two studies on one sample, of policies that should be one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probes.analysis.distances import distance, pairs_of_draws
from probes.analysis.estimates import Estimate, quotient
from probes.analysis.findings import Cause, Finding
from probes.analysis.rules import Verdict, decide, finds_nothing
from probes.analysis.study import Study
from probes.checks.agreement.departures import Gaps, Limits, Place, departures, gaps_between, unlike_lengths
from probes.checks.agreement.explanations import explanations
from probes.data.states import COURSE
from probes.predictions.chunks import Noise
from probes.predictions.requests import WHOLE_COURSE
from probes.registration.schema import Case
from probes.robots.robot import Robot
from probes.support.errors import NotApplicableError

_SETS = ("unchanged", "moments", WHOLE_COURSE)  # between them they hold every state

UNLIKE_DRAWS = Cause("unlike_draws", "`probes serve` gives both the same noise, which shows where they differ.")


@dataclass(frozen=True)
class Agreement:
    first: Study
    second: Study

    @cached_property
    def is_paired(self) -> bool:
        """Whether both can be given the same noise. A stock server samples on its own."""
        for study in (self.first, self.second):
            study.measured("unchanged")
        return Noise.OWN not in (self.first.predictions.noise, self.second.predictions.noise)

    @property
    def has_floor(self) -> bool:
        """Whether `ratio` can be measured."""
        columns = self.first.measured("unchanged").columns
        return "floor" in columns and bool((columns["floor"] > 0).any())

    @cached_property
    def ratio(self) -> Estimate:
        """The usual distance between the two, over the first one's floor."""
        is_paired = self.is_paired
        if not self.has_floor:
            raise NotApplicableError("the first policy has no floor to measure against")
        return self._paired_ratio() if is_paired else self._unpaired_ratio()

    def verdict(self, case: Case) -> Verdict:
        """A pass if the copy is usually near the first policy, and nowhere far from it.

        Without a floor, only a gross departure can be judged.
        """
        departures = self.departures(case)
        if departures and not self.has_floor:
            return finds_nothing(departures)
        assert case.pass_below is not None
        assert case.fail_above is not None
        ratio = self.ratio
        passes = ratio.below(case.pass_below) and not departures
        fails = ratio.above(case.fail_above) or any(finding.proven for finding in departures)
        explanations = self.explanations() if ratio.value >= case.pass_below else []
        return decide(ratio, passes=passes, fails=fails, findings=[*explanations, *departures])

    def departures(self, case: Case) -> list[Finding]:
        """Gross differences in any state, any dimension and any step that is run, which `ratio` may not show."""
        limits, states = Limits.of(case), self.first.sample.states
        parts, places = [], []
        for indices, first, second in self._blocks(*_SETS):
            parts.append(gaps_between(first, second, self._robot, self._run_steps, limits, self.is_paired))
            for index in indices:
                places.append(Place(states[index].episode.id, states[index].step, states[index].phase == COURSE))
        found = unlike_lengths(first.shape[2], second.shape[2], self._run_steps)
        return found + departures(Gaps.joined(parts), places, self._robot, limits, self.is_paired)

    def explanations(self) -> list[Finding]:
        """How the two usually differ, the likeliest cause first. It runs each model on a few more inputs."""
        if not self.is_paired:
            return [UNLIKE_DRAWS.found("One of the two samples on its own, so only their spreads of actions compare.")]
        try:
            return explanations(self.first, self.second, self._spans[-1])
        finally:
            self.first.predictor.release()
            self.second.predictor.release()

    def differences(self) -> str:
        """The `explanations`, in words."""
        return " ".join(map(str, self.explanations()))

    @property
    def _robot(self) -> Robot:
        return self.first.sample.robot

    @property
    def _run_steps(self) -> int:
        return max(self.first.run_steps, self.second.run_steps)

    @cached_property
    def _spans(self) -> list[int]:
        """The steps that distances are taken over: the study's, and those that are run if they are more."""
        studies = (self.first, self.second)
        horizon = min(study.predictions.horizon for study in studies)
        length = min(study.chunks("glance").actions.shape[2] for study in studies)
        run = min(self._run_steps, length)
        return [horizon, run] if run > horizon else [horizon]

    def _blocks(self, *names: str) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Some states of these sets at a time: their indices, the first policy's chunks and the second's."""
        for study in (self.first, self.second):
            study.measured(*names)
        for name in names:
            if name in self.first.predictions.sets:
                for indices, chunks in self.first.chunks(name).blocks():
                    yield indices, chunks, self.second.chunks(name).at(indices)

    def _paired_ratio(self) -> Estimate:
        """The median distance under the same noise, over the median floor."""
        table = self.first.table
        apart = np.full(len(table.sample.states), np.nan)
        for indices, first, second in self._blocks("unchanged"):
            for steps in self._spans:
                distances = distance(first[:, :, :steps], second[:, :, :steps], self._robot).mean(axis=1)
                apart[indices] = np.fmax(apart[indices], distances)
        return replace(table, columns=table.columns | {"agreement": apart}).ratio("agreement.ratio", "agreement")

    def _unpaired_ratio(self) -> Estimate:
        """The part of the distance that sampling does not explain, over the floor, both as root mean squares.

        Let draws of the first lie f apart, those of the second g, and the two policies' means d. A draw of one is then
        c from a draw of the other, with c² = d² + (f² + g²) / 2. So c² - fg = d² + (f - g)² / 2, which is 0 only if
        both their means and their spreads agree. It is noisy, so it takes every state.
        """
        table, steps = self.first.table, self._spans[-1]
        across, within_first, within_second = np.full((3, len(table.sample.states)), np.nan)
        for indices, first, second in self._blocks(*_SETS):
            first, second = first[:, :, :steps], second[:, :, :steps]
            across[indices] = self._mean_square(first[:, :, None], second[:, None])
            within_first[indices] = self._mean_square(*pairs_of_draws(first))
            within_second[indices] = self._mean_square(*pairs_of_draws(second))
        floors = np.square(table.columns["floor"]) if self.first.predictions.noise is Noise.NONE else within_first
        at, bootstrap = replace(table, columns={"agreement": floors}).resample("agreement")
        spreads = np.sqrt(bootstrap.mean(within_first[at]) * bootstrap.mean(within_second[at]))
        unexplained = np.maximum(bootstrap.mean(across[at]) - spreads, 0)
        ratio = np.sqrt(quotient(unexplained, bootstrap.mean(floors[at])))
        return replace(bootstrap.estimate("agreement.ratio", ratio), floor=table.floor)

    def _mean_square(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """For each state, of the distances between these draws."""
        squares = np.square(distance(one, other, self._robot))
        return squares.reshape(len(squares), -1).mean(axis=1)
