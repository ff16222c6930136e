"""How often the gate blocks a policy that is as good as its baseline, and the smallest loss that it catches."""

import dataclasses
import sys
from collections import Counter
from contextlib import suppress

import numpy as np

from benchmarks.replay import REGISTRATION, Replay
from probes.analysis.measures import measure
from probes.analysis.table import Table
from probes.data.sample import Sample, load_sample
from probes.gate.comparison import Comparison, compare
from probes.support.cache import Cache
from probes.support.errors import NotApplicableError
from probes.support.hashing import seeded

RULES = REGISTRATION.claims["gate"]
TRIALS = 200


def subset(sample: Sample, count: int, trial: int) -> Sample:
    """Annotated episodes first, as in a held-out set of one's own."""
    shuffled = [sample.episodes[index] for index in seeded("subset", trial).permutation(len(sample.episodes))]
    kept = {episode.id for episode in sorted(shuffled, key=lambda episode: not episode.instructions)[:count]}
    episodes = [episode for episode in sample.episodes if episode.id in kept]
    return dataclasses.replace(sample, episodes=episodes, states=[s for s in sample.states if s.episode.id in kept])


def table_of(policy: Replay, sample: Sample) -> Table:
    chunks = {name: policy.chunks(name) for name in REGISTRATION.needs(*RULES.values())}
    return Table(sample, measure(sample, chunks, 15), REGISTRATION.study)


def gate(candidate: Table, baseline: Table) -> dict[str, Comparison]:
    found = {}
    for key, case in RULES.items():
        with suppress(NotApplicableError):
            found[key] = compare(candidate, baseline.columns, case.measure, case.margin)
    return found


def trial(sample: Sample, count: int, number: int) -> dict[str, Comparison]:
    """A new baseline and a new candidate each time."""
    chosen = subset(sample, count, number)
    return gate(*(table_of(Replay(chosen, 2 * number + side), chosen) for side in (0, 1)))


def main(dataset: str) -> None:
    sample = load_sample(dataset, 100, REGISTRATION, Cache.at())
    print(f"Equally good policies, {TRIALS} a row; the loss is a rise in every state's error, caught 9 times in 10")
    print("| Episodes | Blocked | Failed outright | Loss that blocks | Loss that fails | Rules that blocked most |")
    for count in (10, 20, 30, 100):
        trials = [trial(sample, count, number) for number in range(TRIALS)]
        blockers = [[key for key, rule in each.items() if not rule.within_margin] for each in trials]
        failed = np.mean([any(rule.beyond_margin for rule in each.values()) for each in trials])
        # Multiplying the candidate's errors multiplies both ends of the interval of their ratio.
        ends = np.array([(each["error"].change.high, each["error"].change.low) for each in trials])
        blocks, fails = np.quantile((1 + RULES["error"].margin) / (1 + ends) - 1, 0.9, axis=0)
        most = ", ".join(f"{key} {n}" for key, n in Counter(k for each in blockers for k in each).most_common(4))
        blocked = np.mean(list(map(bool, blockers)))
        print(f"| {count} | {blocked:.1%} | {failed:.1%} | {blocks:+.0%} | {fails:+.0%} | {most} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
