"""How often the first finding names the fault that was put in, and how often a good policy gets one.

Each policy is predicted once on a pool of 30 episodes. A trial draws some of them, keeps the states and the sets of
predictions that such a run would have, and applies the product's own rules.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from itertools import cycle, islice, permutations
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.families import Pool, pools
from benchmarks.faults import Fault, Faults, Obs, before
from benchmarks.proof import Trials
from benchmarks.sized_faults import HELD_OUT, TUNING, Sets, SizedFaults, Split
from probes.analysis.measures import Columns, measure
from probes.checks import preflight
from probes.gate.diagnosis import Cause
from probes.gate.diagnosis.conclusion import conclude
from probes.gate.diagnosis.evidence import Evidence
from probes.gate.diagnosis.examination import findings_in
from probes.predictions.chunks import Chunks
from probes.record import Finding, Outcome
from probes.robots.robot import Kind

LEAST_NAMED, MOST_WRONG, MOST_ALARMS = 0.8, 0.05, 0.05
EPISODES = (10, 30)

# For each fault of benchmarks/faults.py, the findings that are true of it. "unknown" always is.
_ANY_SIZE = ("statistics", "scaled", "offset")
TRUE_OF = {
    "wrong_statistics": _ANY_SIZE,
    "other_kind": ("preflight", "units", "statistics"),
    "frozen_at_start": ("frozen",),
    "frozen_in_1_of_20": ("frozen",),
    "reversed_in_1_of_5": ("reversed",),
    "joints_5_and_7_exchanged": ("exchanged",),
    "joint_3_reversed": ("reversed",),
    "joint_7_dead": ("dead",),
    "half_speed": ("statistics", "scaled"),
    "double_speed": ("statistics", "scaled"),
    "jitter": ("noise",),
    "too_noisy": ("noise",),
    "nan_in_1_of_50": ("precondition",),
    "chunk_backwards": (),
    "first_action_repeated": ("frozen", "barely_moves", "lag"),
    "gripper_stuck_at_rest": ("gripper_stuck",),
    "gripper_stuck_acting": ("gripper_stuck",),
    "gripper_inverted": ("gripper_inverted",),
    "gripper_goes_half_way": ("scaled", "offset"),
    "gripper_half_a_second_late": ("gripper_late",),
    "blind_to_state": ("state_ignored",),
    "state_in_degrees": ("state_ignored",),
    "idle_arm_moves": ("not_idle",),
    "deaf": ("instruction_ignored",),
}


class Run(StrEnum):
    GATE = "--baseline"
    RECORD = "--record"  # no baseline, and the gate's states
    PLAIN = "neither"  # no baseline, and five states an episode


@dataclass(frozen=True)
class Predicted:
    chunks: Chunks  # of the unchanged inputs
    columns: Columns


class Bench:
    def __init__(self, pool: Pool, split: Split) -> None:
        self.pool, self.split, self.sample, self.robot = pool, split, pool.sample, pool.sample.robot
        rules = list(pool.registration.claims["gate"].values())
        self._trials = {count: Trials(self.sample, rules, count) for count in EPISODES}
        self._draws = {count: trials.draws() for count, trials in self._trials.items()}
        self._policies = {seed: pool.make(self.sample, seed, False) for seed in split.seeds}
        self.sets = {seed: self.predict(seed) for seed in split.seeds}
        self.good = {seed: self.measured(sets) for seed, sets in self.sets.items()}

    def predict(self, seed: int, fault: Fault = lambda act, obs, _: act(obs)) -> Sets:
        def act(known: np.ndarray | None, given: Obs, noise: np.ndarray, seen: Obs) -> np.ndarray:
            if known is not None and seen is given:
                return known
            return self._policies[seed].infer(seen, noise=noise)["actions"]

        found, sets = {}, getattr(self, "sets", {}).get(seed)
        for name, rows in self.pool._sets.items():
            known = sets[name].actions if sets else [None] * len(rows)
            actions = [fault(partial(act, k, obs, z), obs, z) for k, (_, obs, z) in zip(known, rows, strict=True)]
            found[name] = Chunks(np.array([index for index, _, _ in rows]), np.array(actions, np.float32))
        return found

    def measured(self, sets: Sets) -> Predicted:
        finite = {name: Chunks(each.states, np.nan_to_num(each.actions)) for name, each in sets.items()}
        return Predicted(sets["unchanged"], measure(self.sample, finite, self.robot.window))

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

    def listed(self, variants: int) -> Iterator[tuple[str, Predicted, int, Callable[[Finding], bool], int]]:
        """Each listed cause, with its policy, that one's seed, what counts as naming it, and its weight in trials."""
        sized, seeds = SizedFaults(self.sample), cycle(self.split.seeds)
        for place, (cause, at, size) in enumerate(sized.cases(self.split, variants)):
            seed = self.split.seeds[(place + place // 16) % len(self.split.seeds)]
            faulty = self.measured(sized.applied(self.sets[seed], cause, at, size))
            is_slow = cause == "units" and size < 1 and self.robot.dimensions[at[0]].kind is Kind.RATE
            names = [self.robot.dimensions[index].name for index in at] if len(at) <= 2 else []
            yield cause, faulty, seed, partial(_names, "barely_moves" if is_slow else cause, names), 1
        ignoring = list(self.ignoring())
        for (cause, names, fault), seed in zip(ignoring, seeds, strict=False):
            share = variants // sum(each[0] == cause for each in ignoring)
            yield cause, self.measured(self.predict(seed, fault)), seed, partial(_names, cause, names), share

    def others(self) -> Iterator[tuple[str, Predicted, int, Callable[[Finding], bool], int]]:
        """A fault of the images leaves the policy without a camera."""
        seed = self.split.seeds[0]
        for name, fault in Faults(self.sample).all().items():
            true = (Cause.UNKNOWN, *TRUE_OF.get(name, (Cause.CAMERA_IGNORED,)))
            yield name, self.measured(self.predict(seed, fault)), seed, lambda found, true=true: found.cause in true, 1
        lost = replace(self.pool, make=lambda sample, seed, _: self.pool.make(sample, seed, True))
        self._policies[-1] = lost.make(self.sample, seed, True)
        yield "lost_adapter", self.measured(self.predict(-1)), seed, lambda found: found.cause == Cause.UNKNOWN, 1


def _names(cause: str, about: list[str], finding: Finding) -> bool:
    return finding.cause == cause and (not about or set(about) == set(finding.about))


def _outcome(case: str, marker: str, verdict: Any, blocks: bool, figures: list[str]) -> Outcome:
    words = dict.fromkeys(("id", "policy", "reason", "title", "claim"), "")
    return Outcome(case=case, markers=[marker], verdict=verdict, blocks=blocks, figures=figures, **words)


COLUMNS = [(run, count) for run in Run for count in EPISODES]
Tally = dict[str, dict[tuple[Run, int], Counter[str]]]  # by fault and column: "right", "none" or a wrong cause


def tally(bench: Bench, faults: Iterator[Any], trials: int) -> Tally:
    found: Tally = defaultdict(lambda: defaultdict(Counter))
    for name, faulty, seed, is_right, weight in faults:
        baselines = cycle(good for other, good in bench.good.items() if other != seed)
        for run, count in COLUMNS:
            for old in islice(baselines, trials * weight):
                first = next(iter(bench.findings(faulty, old, run, count)), None)
                is_silent = first is None or (first.cause == Cause.UNKNOWN and not is_right(first))
                found[name][run, count]["none" if is_silent else "right" if is_right(first) else first.cause] += 1
    return found


def show(title: str, found: Tally) -> list[tuple[float, float]]:
    """A table of the shares that are right and wrong. Returns those of all the faults, for each column."""

    def shares(counts: Counter[str]) -> tuple[float, float]:
        return counts["right"] / counts.total(), 1 - (counts["right"] + counts["none"]) / counts.total()

    rows = found | {"all": {at: sum((row[at] for row in found.values()), Counter[str]()) for at in COLUMNS}}
    print(f"{title}: % right/wrong with {', '.join(f'{run} at {count}' for run, count in COLUMNS)}")
    for name, row in rows.items():
        cells = " ".join("{:4.0f}/{:<4.1f}".format(*np.multiply(100, shares(row[at]))) for at in COLUMNS)
        wrong = {key: n for key, n in sum(row.values(), Counter[str]()).most_common() if key not in ("right", "none")}
        print(f"  {name:28}{cells} {wrong if wrong and name != 'all' else ''}", flush=True)
    return [shares(rows["all"][at]) for at in COLUMNS]


def false_alarms(bench: Bench, trials: int) -> list[float]:
    shares = []
    for run, count in COLUMNS:
        pairs = islice(cycle(permutations(bench.good.values(), 2)), trials)
        found = Counter(each[0].cause for new, old in pairs if (each := bench.findings(new, old, run, count)))
        print(f"Good, {run} at {count}: {found.total()} of {trials} get a finding {dict(found) or ''}", flush=True)
        shares.append(found.total() / trials)
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=["demo", "replay", "learned"])
    parser.add_argument("dataset")
    parser.add_argument("--tuning", action="store_true", help="the faults that the rules were tuned on")
    options = parser.parse_args()
    bench = Bench(pools(options.family, options.dataset)[0], TUNING if options.tuning else HELD_OUT)
    print(f"{options.family} policies on {options.dataset}")
    alarms = false_alarms(bench, 48)
    listed = show("Listed causes", tally(bench, bench.listed(6), 2))
    others = show("The gate's faults", tally(bench, bench.others(), 2))
    is_good = max(alarms) <= MOST_ALARMS and min(right for right, _ in listed) >= LEAST_NAMED
    is_good &= max(wrong for _, wrong in listed + others) <= MOST_WRONG
    sys.exit(0 if is_good else "Too few causes were named, or too many findings were wrong.")


if __name__ == "__main__":
    main()
