"""A policy's measures for each state, and the estimates that are made from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probes.analysis.estimates import Bootstrap, Estimate, quotient
from probes.analysis.measures import Columns
from probes.conditions import conditions_of
from probes.data.sample import Sample
from probes.data.states import PHASES
from probes.predictions.chunks import Floor
from probes.registration.schema import Design
from probes.support.errors import NotApplicableError


@dataclass(frozen=True)
class Table:
    sample: Sample
    columns: Columns
    design: Design
    floor: Floor = Floor.SAMPLING

    @cached_property
    def groups(self) -> dict[str, np.ndarray]:
        """The states of each phase, outcome and lab, by the ending of their figures' names."""
        states = self.sample.states
        labs = sorted({episode.lab for episode in self.sample.episodes if episode.lab})
        return {
            **{phase: np.array([s.phase == phase for s in states]) for phase in PHASES.values()},
            "success": np.array([state.episode.success is True for state in states]),
            "failure": np.array([state.episode.success is False for state in states]),
            **{f"lab.{lab}": np.array([state.episode.lab == lab for state in states]) for lab in labs},
        }

    @cached_property
    def _units(self) -> dict[str | None, np.ndarray]:
        ids = [state.episode.id for state in self.sample.states]
        paired: dict[str | None, np.ndarray] = {
            kind: np.array([pairing.unit.get(key, -1) for key in ids]) for kind, pairing in self.sample.pairings.items()
        }
        return {None: np.unique(ids, return_inverse=True)[1], **paired}

    @cached_property
    def _partners(self) -> dict[str, str | None]:
        return {name: condition.partner for name, condition in conditions_of(self.sample).items()}

    @cached_property
    def _floors(self) -> dict[tuple[str, bytes, str | None], np.ndarray]:
        """Median floors, which many ratios share."""
        return {}

    def has(self, measure: str) -> np.ndarray:
        return ~np.isnan(self.columns[measure])

    def pairs(self, measure: str) -> np.ndarray | None:
        """For each state, its pair of episodes, if the measure borrows from a partner."""
        partner = self._partners.get(measure.partition(".")[0])
        return self._units[partner] if partner else None

    def resample(self, measure: str, where: np.ndarray | bool = True) -> tuple[np.ndarray, Bootstrap]:
        """The states that have this measure, and their resamples: of pairs, if it needs a partner."""
        at = self.has(measure) & where
        if not at.any():
            raise NotApplicableError(f"no state has {measure}")
        units = self._units[None] if (pairs := self.pairs(measure)) is None else pairs
        widened = self.sample.robot.preset is None  # a preset's figures stay comparable with its published ones
        return at, Bootstrap(units[at], len(np.unique(self._units[None][at])), self.design, widened)

    def median(self, name: str, measure: str, where: np.ndarray | bool = True) -> Estimate:
        at, bootstrap = self.resample(measure, where)
        return bootstrap.estimate(name, bootstrap.median(self.columns[measure][at]))

    def ratio(self, name: str, measure: str, where: np.ndarray | bool = True, floor: str = "floor") -> Estimate:
        """The median of a measure over the median floor of the same states."""
        at, bootstrap = self.resample(measure, where & self.has(floor))
        if (key := (floor, at.tobytes(), self._partners.get(measure.partition(".")[0]))) not in self._floors:
            self._floors[key] = bootstrap.median(self.columns[floor][at])
        ratio = quotient(bootstrap.median(self.columns[measure][at]), self._floors[key])
        return replace(bootstrap.estimate(name, ratio), floor=self.floor)

    def error_minus(self, baseline: str, part: str = "") -> Estimate:
        at, bootstrap = self.resample("error")
        gaps = self.columns[f"error{part}"] - self.columns[f"baseline.{baseline}{part}"]
        return bootstrap.estimate(f"baseline.{baseline}.difference{part}", bootstrap.median(gaps[at]))
