"""How well the sweep chooses and the gate blocks, against the bench's closed-loop scores. `aims.toml` has the aims.

    python -m benchmarks.evidence.bench.choice tuning|test

Intervals are 95%, from a bootstrap over runs.
"""

import argparse
import tomllib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.evidence.bench.runs import SIMULATORS, TEST, TUNING, Run, runs_of, scores_of
from benchmarks.evidence.bench.stored import episode_sets, study_of
from probes.analysis.study import Study
from probes.checks.diagnosis import examine
from probes.gate.comparison import Measured, States, gate
from probes.gate.ranking import Ranking
from probes.gate.sweep import faults_of
from probes.support.hashing import seeded

AIMS = tomllib.loads((Path(__file__).parent / "aims.toml").read_text())
_RESAMPLES = 1000

Studies = dict[Run, dict[int, Study]]  # by run and step


@dataclass
class Tally:
    """The outcomes at one number of episodes. Each list has an entry for each set of episodes."""

    lost: dict[str, dict[Run, list[float]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))
    last_means: dict[str, dict[Run, list[float]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )
    pairs: dict[tuple[str, str], list[tuple[Run, Run, bool]]] = field(default_factory=lambda: defaultdict(list))
    unsound: list[str] = field(default_factory=list)


def score(run: Run, step: int) -> float:
    return _scores[run.simulator][run.name, step].mean


def gets_worse(run: Run) -> bool:
    return _lost(run, max(run.checkpoints)) > AIMS["worse_by"]


def _lost(run: Run, step: int) -> float:
    return max(score(run, each) for each in run.checkpoints) - score(run, step)


def add_choices(tally: Tally, run: Run, studies: dict[int, Study]) -> None:
    """The points that each way of choosing loses in one run. A sweep that blocks all is taken to choose the last."""
    faults = faults_of({str(step): examine(study) for step, study in studies.items()})
    tally.unsound += [f"{run.name}/{step} ({score(run, int(step)):.0f} points): {why}" for step, why in faults.items()]
    chosen = {
        "the last step": max(studies),
        "the error": min(studies, key=lambda step: _mean(studies[step], "run_error")),
    }
    for way, form in {"the sweep": "run/{}", "the sweep, steps hidden": "policy {}"}.items():
        steps = {form.format(step): step for step in studies}
        named = {name: studies[step] for name, step in steps.items()}
        best = Ranking(named, {form.format(step): why for step, why in faults.items()}).best
        chosen[way] = steps[best] if best else max(studies)
    for way, step in chosen.items():
        tally.lost[way][run].append(_lost(run, step))
    if run.simulator == "pusht":  # the others have too few runs for a correlation
        for measure in ("route_error", "run_error"):
            tally.last_means[measure][run].append(_mean(studies[max(studies)], measure))


def _mean(study: Study, measure: str) -> float:
    return float(np.nanmean(study.columns[measure][States.of(study.table).counted]))


def add_gates(tally: Tally, studies: Studies) -> None:
    """Gate each checkpoint of a task against each other one that is far better than it, or about as good."""
    measured = {}
    for run, by_step in studies.items():
        for step, study in by_step.items():
            measured[run, step] = Measured(study.columns, study.predictions.floor, study.predictions.noise)
    states, rules = States.of(study.table), study.registration.gate
    for candidate, baseline in permutations(measured, 2):
        fall = score(*baseline) - score(*candidate)
        if fall >= AIMS["gate"]["far_worse_by"]:
            kind = "far worse"
        elif abs(fall) <= AIMS["gate"]["alike_within"]:
            kind = "alike"
        else:
            continue
        comparisons = list(gate(measured[candidate], measured[baseline], states, rules))
        blockers = {each.rule.key for each in comparisons if each.blocks}
        earlier = {each.rule.key for each in comparisons if each.blocks or each.has_yielded} - {"route_error"}
        gates = {"the gate": blockers, "route_error alone": blockers & {"route_error"}, "without it": earlier}
        for way, blocking in gates.items():
            tally.pairs[kind, way].append((candidate[0], baseline[0], bool(blocking)))
            if candidate[0] is baseline[0]:
                tally.pairs[f"{kind}, within a run", way].append((candidate[0], baseline[0], bool(blocking)))


def with_interval(statistic: Callable[[np.ndarray], float], count: int, digits: int = 1) -> str:
    """`statistic` takes the indices of some of `count` runs."""
    resamples = seeded("choice").randint(count, size=(_RESAMPLES, count))
    low, high = np.nanquantile([statistic(each) for each in resamples], [0.025, 0.975])
    return f"{statistic(np.arange(count)):.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"


def report(tally: Tally, runs: Sequence[Run]) -> None:
    for title, is_worse in {"training only improves": False, "training makes it worse": True}.items():
        chosen = [run for run in runs if gets_worse(run) == is_worse]
        print(f"  Points lost where {title} ({len(chosen)} runs)")
        for way, by_run in tally.lost.items():
            lost = np.array([np.mean(by_run[run]) for run in chosen])
            print(f"    {way:26}{with_interval(lambda at, lost=lost: lost[at].mean(), len(lost))}")
    for measure, by_run in tally.last_means.items():
        scores, means = np.array([score(run, max(run.checkpoints)) for run in by_run]), np.array([*by_run.values()])

        def correlation(at: np.ndarray, scores: np.ndarray = scores, means: np.ndarray = means) -> float:
            return np.mean([spearmanr(scores[at], -each[at]).statistic for each in means.T])

        print(f"  Rank correlation of {len(scores)} runs, {measure}: {with_interval(correlation, len(scores), 2)}")
    for (kind, way), pairs in sorted(tally.pairs.items()):
        print(f"  Blocked, {kind}, {way}: {_percent_blocked(pairs, runs)}% of {len(pairs)}")
    print(f"  Called unsound: {len(tally.unsound)}", *sorted(set(tally.unsound)), sep="\n    ")


def _percent_blocked(pairs: Sequence[tuple[Run, Run, bool]], runs: Sequence[Run]) -> str:
    place = {run: index for index, run in enumerate(runs)}
    ones, others, blocked = np.array([(place[one], place[other], blocks) for one, other, blocks in pairs]).T

    def percent(at: np.ndarray) -> float:
        counts = np.bincount(at, minlength=len(runs))
        weights = np.where(ones == others, counts[ones], counts[ones] * counts[others])
        return 100 * (weights @ blocked) / weights.sum() if weights.any() else np.nan

    return with_interval(percent, len(runs), 0)


_scores = {simulator: scores_of(simulator) for simulator in SIMULATORS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=(TUNING, TEST))
    parser.add_argument("simulators", nargs="*", default=SIMULATORS)
    arguments = parser.parse_args()
    tasks = [[run for run in runs_of(name) if run.split == arguments.split] for name in arguments.simulators]
    for size in AIMS["episodes"]:
        tally = Tally()
        for runs in tasks:
            for episodes in episode_sets(runs[0], size):
                studies = {run: {step: study_of(run, step, episodes) for step in run.checkpoints} for run in runs}
                for run in runs:
                    add_choices(tally, run, studies[run])
                add_gates(tally, studies)
        print(f"From {size} held-out episodes")
        report(tally, [run for runs in tasks for run in runs])
        for run, lost in tally.lost["the sweep"].items():
            if np.mean(lost) > AIMS["worse_by"]:
                print(f"  The sweep loses {np.mean(lost):.0f} points in {run.simulator} {run.name}", flush=True)


if __name__ == "__main__":
    main()
