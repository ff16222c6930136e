"""A policy's measures for each state, and the estimates that are made from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probes.analysis.blocks import Columns
from probes.analysis.estimates import Bootstrap, Estimate, Recipe, quotient
from probes.analysis.measures import Key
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
    def _floors(self) -> dict[tuple[str, bytes, bytes], np.ndarray]:
        """Median floors, which many ratios share."""
        return {}

    def has(self, measure: str) -> np.ndarray:
        return ~np.isnan(self.columns[measure])

    def partner(self, measure: str) -> str | None:
        """The kind of partner that a measure borrows from, if any."""
        key = Key.parse(measure)
        return self._partners.get(key.condition) if key and key.condition else None

    @property
    def pairs(self) -> dict[str, np.ndarray]:
        """For each condition that borrows from a partner, each state's pair of episodes."""
        return {name: self._units[partner] for name, partner in self._partners.items() if partner}

    def resample(self, measure: str, where: np.ndarray | bool = True) -> tuple[np.ndarray, Bootstrap]:
        """The states that have this measure, and their resamples: of pairs, if it needs a partner."""
        at = self._having(measure, where)
        return at, self._bootstrap(at, self.partner(measure))

    def median(self, name: str, measure: str, where: np.ndarray | bool = True) -> Estimate:
        at = self._having(measure, where)
        return self._estimate(name, measure, at, lambda bootstrap: bootstrap.median(self.columns[measure][at]))

    def ratio(self, name: str, measure: str, where: np.ndarray | bool = True, floor: str = "floor") -> Estimate:
        """The median of a measure over the median floor of the same states."""
        at = self._having(measure, where & self.has(floor))

        def statistic(bootstrap: Bootstrap) -> np.ndarray:
            key = (floor, at.tobytes(), bootstrap.units.tobytes())
            if key not in self._floors:
                self._floors[key] = bootstrap.median(self.columns[floor][at])
            return quotient(bootstrap.median(self.columns[measure][at]), self._floors[key])

        return self._estimate(name, measure, at, statistic, self.floor)

    def error_minus(self, baseline: str, part: str = "") -> Estimate:
        at = self._having("error", True)
        gaps = self.columns[f"error{part}"] - self.columns[f"baseline.{baseline}{part}"]
        name = f"baseline.{baseline}.difference{part}"
        return self._estimate(name, "error", at, lambda bootstrap: bootstrap.median(gaps[at]))

    def _having(self, measure: str, where: np.ndarray | bool) -> np.ndarray:
        at = self.has(measure) & where
        if not at.any():
            raise NotApplicableError(f"no state has {measure}")
        return at

    def _bootstrap(self, at: np.ndarray, partner: str | None) -> Bootstrap:
        episodes = len(np.unique(self._units[None][at]))
        return Bootstrap(self._units[partner][at], episodes, self.design, self.design.widen_intervals)

    def _estimate(
        self,
        name: str,
        measure: str,
        at: np.ndarray,
        statistic: Callable[[Bootstrap], np.ndarray],
        floor: Floor | None = None,
    ) -> Estimate:
        def under(partner: str | None) -> Estimate:
            bootstrap = self._bootstrap(at, partner)
            return replace(bootstrap.estimate(name, statistic(bootstrap)), floor=floor)

        episodes = frozenset(self.sample.states[index].episode.id for index in np.flatnonzero(at))
        partners = frozenset(filter(None, [self.partner(measure)]))
        return Recipe(episodes, partners, under).estimate()
