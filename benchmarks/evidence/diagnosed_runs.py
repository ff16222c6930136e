"""Runs with a fault put in, and their findings, computed in this process.

Each policy is predicted once on a pool of 30 episodes. A trial draws some of them, keeps the states that such a run
would have, and applies the product's own rules.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import StrEnum
from functools import partial
from itertools import cycle
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from benchmarks.evidence.pools import Pool, Sets
from benchmarks.evidence.sized_faults import Split, fault_for, sized_causes
from benchmarks.evidence.symptoms import Predicted, is_true
from benchmarks.evidence.trials import Trial, Trials
from benchmarks.faults import Fault, fault
from probes.analysis.findings import Finding
from probes.checks import preflight
from probes.checks.diagnosis.conclusion import conclude
from probes.checks.diagnosis.evidence import Evidence
from probes.checks.diagnosis.examination import findings_in
from probes.fixtures import finds_nothing
from probes.predictions.chunks import Chunks
from probes.predictions.requests import GLANCED
from probes.record import Outcome
from probes.robots.robot import Kind
from probes.support.hashing import seeded

EPISODES = (10, 30)


class Run(StrEnum):
    GATE = "--baseline"
    RECORD = "--record"  # no baseline, and the gate's states
    PLAIN = "neither"  # no baseline, and five states an episode


class Case(NamedTuple):
    name: str
    faulty: Predicted
    seed: int  # of the policy that has the fault
    is_right: Callable[[Finding], bool]


class Bench:
    def __init__(self, pool: Pool, split: Split) -> None:
        self.pool, self.split, self.sample, self.robot = pool, split, pool.sample, pool.sample.robot
        self._draws = {count: Trials(self.sample, pool.rules, count).draws() for count in EPISODES}
        self._policies = {seed: pool.make(pool, seed, False) for seed in split.seeds}
        self._healthy = {seed: pool.predict(policy) for seed, policy in self._policies.items()}
        self.good = {seed: self._measured(sets) for seed, sets in self._healthy.items()}

    def _measured(self, sets: Sets) -> Predicted:
        return Predicted(sets["unchanged"], self.pool.columns(sets))

    def _with(self, given: Fault, seed: int) -> Predicted:
        return self._measured(self.pool.predict(self._policies[seed], given, self._healthy[seed]))

    def findings(self, new: Predicted, old: Predicted, run: Run, count: int) -> list[Finding]:
        """The findings of one trial."""
        trial = next(self._draws[count])
        kept = np.intersect1d(trial.at, self.sample.studied) if run is Run.PLAIN else trial.at
        states = np.intersect1d(kept, new.chunks.states)
        if np.isin(new.chunks.not_finite, states).any():
            return conclude("", "The actions are not finite.", [], [], self.robot)

        is_kept = np.isin(np.arange(len(self.sample.states)), kept)
        columns = {name: np.where(is_kept, values, np.nan) for name, values in new.columns.items()}
        tests, baseline = list(self._preflight(new.chunks, states)), None
        if run is Run.GATE:
            tests += self._gate(trial, new, old)
            baseline = old.columns
        evidence = Evidence("", self.sample, Chunks(states, new.chunks.at(states)), columns, baseline)
        return conclude("", "", findings_in(evidence), tests, self.robot)

    def _gate(self, trial: Trial, new: Predicted, old: Predicted) -> Iterator[Outcome]:
        """The rules that do not pass."""
        for comparison in trial.gate(new.columns, old.columns, self.pool.rules):
            if comparison.within_margin:
                continue
            rule = comparison.rule
            yield _outcome(
                case=rule.name,
                markers=["gate"],
                verdict="fail" if comparison.beyond_margin else "unclassified",
                blocks=comparison.blocks,
                figures=[comparison.name],
                measure=rule.measure,
                condition=rule.condition,
                compared=replace(comparison, worst=[]).record(),  # a trial only numbers its episodes
            )

    def _preflight(self, chunks: Chunks, states: np.ndarray) -> Iterator[Outcome]:
        """Those that fail, of the two tests that read actions."""
        studied = np.intersect1d(states, self.sample.studied)
        at = studied[np.linspace(0, len(studied) - 1, GLANCED).round().astype(int)]
        study: Any = SimpleNamespace(
            sample=self.sample,
            measured=lambda _: None,
            chunks=lambda _: Chunks(at, chunks.at(at)),
            predictions=SimpleNamespace(horizon=self.robot.window),
        )
        for name, check in (
            ("preflight_actions.velocities", preflight.positions),
            ("preflight_units.fit", preflight.other_units),
        ):
            if problems := check(study, self.pool.registration.cases[name].limit):
                findings = list(finds_nothing(problems).findings)
                yield _outcome(case=name, markers=["preflight"], verdict="fail", blocks=True, findings=findings)

    def _ignoring(self) -> Iterator[tuple[str, list[str], Fault]]:
        """A fault for each camera, and for the instruction where there are several, with its cause and its input."""
        first = self.pool.questions["unchanged"][0].call.obs
        for camera in self.robot.cameras:
            if self.split.stale:
                yield "camera_ignored", [camera.name], fault("stale", inputs={camera.key: first[camera.key]})
            else:
                yield "camera_ignored", [camera.name], fault("blind", cameras=[camera.key])
        if "wrong_instruction" in self.pool.questions:
            unheard = fault("stale", inputs={"prompt": "do it"}) if self.split.stale else fault("deaf")
            yield "instruction_ignored", ["prompt"], unheard

    def listed(self, variants: int) -> Iterator[Case]:
        """So many of each cause. A rate in units that are too small is a policy that barely moves."""
        random = seeded("whose fault")
        for sized in sized_causes(self.robot, self.split, variants):
            seed = random.choice(self.split.seeds)
            dimensions = [self.robot.dimensions[index] for index in sized.dimensions]
            right = sized.cause
            if sized.cause == "units" and sized.size < 1 and dimensions[0].kind is Kind.RATE:
                right = "barely_moves"
            names = [dimension.name for dimension in dimensions] if len(dimensions) <= 2 else []
            yield Case(sized.cause, self._with(fault_for(sized, self.robot), seed), seed, partial(_names, right, names))

        ignoring = list(self._ignoring())
        of_each_cause = Counter(cause for cause, _, _ in ignoring)
        for (cause, names, given), seed in zip(ignoring, cycle(self.split.seeds)):
            case = Case(cause, self._with(given, seed), seed, partial(_names, cause, names))
            for _ in range(variants // of_each_cause[cause]):
                yield case

    def others(self) -> Iterator[Case]:
        """Those of `make proof`."""
        seed = self.split.seeds[0]
        for name, sets in self.pool.faulty(seed, self._healthy[seed]):
            faulty = self._measured(sets)
            yield Case(name, faulty, seed, partial(is_true, name, faulty, self.good[seed], self.robot))


def _names(cause: str, about: list[str], finding: Finding) -> bool:
    return finding.cause == cause and (not about or set(about) == set(finding.about))


def _outcome(**fields: Any) -> Outcome:
    """An outcome with none of the words that only a report reads."""
    words = dict.fromkeys(("id", "policy", "reason", "title", "claim"), "")
    return Outcome(**{"figures": []} | words | fields)
