"""Runs with a fault put in, and their findings, computed in this process.

Each policy is predicted once on a pool of 30 episodes. A trial draws some of them, keeps the states that such a run
would have, and applies the product's own rules.
"""

from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from itertools import cycle
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from benchmarks.families import Pool
from benchmarks.gate_faults import Fault, Faults, Obs, before
from benchmarks.proof import Trials
from benchmarks.sized_faults import Sets, SizedFaults, Split
from benchmarks.symptoms import Predicted, is_true
from probes.analysis.measures import columns_of
from probes.checks import preflight
from probes.checks.diagnosis.conclusion import conclude
from probes.checks.diagnosis.evidence import Evidence
from probes.checks.diagnosis.examination import findings_in
from probes.predictions.chunks import Chunks
from probes.record import Finding, Outcome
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
        rules = list(pool.registration.claims["gate"].values())
        self._trials = {count: Trials(self.sample, rules, count) for count in EPISODES}
        self._draws = {count: trials.draws() for count, trials in self._trials.items()}
        self.sets = {seed: self.predict(pool.make(self.sample, seed, False)) for seed in split.seeds}
        self.good = {seed: self.measured(sets) for seed, sets in self.sets.items()}

    def predict(self, policy: Any, fault: Fault | None = None, healthy: Sets | None = None) -> Sets:
        """An input that the fault leaves alone is looked up in `healthy`."""

        def answer(given: Obs, noise: np.ndarray, known: np.ndarray | None) -> np.ndarray:
            def act(seen: Obs) -> np.ndarray:
                return known if seen is given and known is not None else policy.infer(seen, noise=noise)["actions"]

            return fault(act, given, noise) if fault else act(given)

        found = {}
        for name, rows in self.pool._sets.items():
            known = healthy[name].actions if healthy else [None] * len(rows)
            actions = [answer(obs, noise, each) for each, (_, obs, noise) in zip(known, rows, strict=True)]
            found[name] = Chunks(np.array([index for index, _, _ in rows]), np.array(actions, np.float32))
        return found

    def measured(self, sets: Sets) -> Predicted:
        finite = {name: Chunks(each.states, np.nan_to_num(each.actions)) for name, each in sets.items()}
        return Predicted(sets["unchanged"], columns_of(self.sample, finite, self.robot.window))

    def findings(self, new: Predicted, old: Predicted, run: Run, count: int) -> list[Finding]:
        """Of one trial."""
        at, units = next(self._draws[count])
        kept = np.intersect1d(at, self.sample.studied) if run is Run.PLAIN else at
        states, is_kept = np.intersect1d(kept, new.chunks.states), np.isin(np.arange(len(self.sample.states)), kept)
        if np.isin(new.chunks.not_finite, states).any():
            return conclude("", "The actions are not finite.", [], [], self.robot)
        columns = {name: np.where(is_kept, values, np.nan) for name, values in new.columns.items()}
        tests, baseline = list(self._preflight(new.chunks, states)), old.columns if run is Run.GATE else None
        if baseline:
            trials = self._trials[count]
            for each in trials.gate(new.columns, baseline, at, units, trials.rules):
                verdict = "pass" if each.within_margin else "fail" if each.beyond_margin else "unclassified"
                tests.append(_outcome(each.rule.name, "gate", verdict, each.blocks, [each.change.name]))
        seen = Evidence("", self.sample, Chunks(states, new.chunks.at(states)), columns, baseline)
        return conclude("", "", findings_in(seen), tests, self.robot)

    def _preflight(self, chunks: Chunks, states: np.ndarray) -> Iterator[Outcome]:
        """The two tests that read actions."""
        studied = np.intersect1d(states, self.sample.studied)
        at = studied[np.linspace(0, len(studied) - 1, 16).round().astype(int)]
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
            if check(study, self.pool.registration.cases[name].limit):
                yield _outcome(name, "preflight", "fail", True, [])

    def ignoring(self) -> Iterator[tuple[str, list[str], Fault]]:
        """Each camera, and the instruction where there are several."""
        first = self.pool._sets["unchanged"][0][1]
        for camera in self.robot.cameras:
            image = first[camera.key] * self.split.stale
            yield "camera_ignored", [camera.name], before(lambda _, given={camera.key: image}: given)
        if "wrong_instruction" in self.pool._sets:
            yield "instruction_ignored", ["prompt"], before(lambda _: {"prompt": "do it" * self.split.stale})

    def listed(self, variants: int) -> Iterator[Case]:
        """So many of each cause. A rate in units that are too small is a policy that barely moves."""
        sized, random = SizedFaults(self.sample), seeded("whose fault")
        for cause, at, size in sized.cases(self.split, variants):
            seed = random.choice(self.split.seeds)
            faulty = self.measured(sized.applied(self.sets[seed], cause, at, size))
            is_slow = cause == "units" and size < 1 and self.robot.dimensions[at[0]].kind is Kind.RATE
            names = [self.robot.dimensions[index].name for index in at] if len(at) <= 2 else []
            yield Case(cause, faulty, seed, partial(_names, "barely_moves" if is_slow else cause, names))
        ignoring = list(self.ignoring())
        for (cause, names, fault), seed in zip(ignoring, cycle(self.split.seeds)):
            faulty = self.measured(self.predict(self.pool.make(self.sample, seed, False), fault))
            case = Case(cause, faulty, seed, partial(_names, cause, names))
            yield from [case] * (variants // sum(each[0] == cause for each in ignoring))

    def others(self) -> Iterator[Case]:
        """Those of `make proof`."""
        seed = self.split.seeds[0]
        for name, fault in (*Faults(self.sample).all().items(), ("lost_adapter", None)):
            policy = self.pool.make(self.sample, seed, fault is None)
            faulty = self.measured(self.predict(policy, fault, self.sets[seed] if fault else None))
            yield Case(name, faulty, seed, partial(is_true, name, faulty, self.good[seed], self.robot))


def _names(cause: str, about: list[str], finding: Finding) -> bool:
    return finding.cause == cause and (not about or set(about) == set(finding.about))


def _outcome(case: str, marker: str, verdict: Any, blocks: bool, figures: list[str]) -> Outcome:
    words = dict.fromkeys(("id", "policy", "reason", "title", "claim"), "")
    return Outcome(case=case, markers=[marker], verdict=verdict, blocks=blocks, figures=figures, **words)
