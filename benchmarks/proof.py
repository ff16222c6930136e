"""How often the gate is right: on equally good policies, on policies with a fault, and exactly at a margin.

Each policy is measured once on a pool of episodes. A trial draws some of them, partners together, keeps the states
that a gate on so many would have, and applies the gate's own rules.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, cycle, islice, permutations

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.families import Pool, pools
from benchmarks.gate_faults import IN_FEW_STATES
from probes.analysis.blocks import Columns
from probes.data.sample import Sample
from probes.data.states import BETWEEN, states_each
from probes.gate.comparison import Comparison, Jackknife, Units, compare, is_a_share
from probes.registration.schema import Case
from probes.support.errors import NotApplicableError
from probes.support.hashing import seeded

MOST_BLOCKED = {5: 0.2, 10: 0.05, 20: 0.02, 30: 0.02, 100: 0.02}  # of good checkpoints, by episodes
LEAST_CAUGHT = 0.95
GOOD_TRIALS, FAULT_TRIALS, MARGIN_TRIALS = 400, 100, 1000


@dataclass(frozen=True)
class Trials:
    sample: Sample
    rules: list[Case]
    count: int  # episodes

    def draws(self, *, again: bool = False) -> Iterator[tuple[np.ndarray, Units]]:
        """Each trial's states, and their episodes and pairs. With `again`, a pair may be drawn more than once."""
        random, kept = seeded("trials", self.count, again), self._kept_states()
        rings = [[kept[episode.id] for episode in ring] for ring in self.sample.pairings["scene"].rings]
        while True:
            order = random.randint(len(rings), size=self.count) if again else random.permutation(len(rings))
            chosen = [(pair, states) for pair, place in enumerate(order) for states in rings[place]][: self.count]
            sizes, pairs = [len(states) for _, states in chosen], [pair for pair, _ in chosen]
            if pairs[-1] != pairs[-2]:  # an odd one makes a ring of three
                pairs[-1] = pairs[-2]
            at = np.concatenate([states for _, states in chosen])
            yield at, Units(np.repeat(np.arange(self.count), sizes), np.repeat(pairs, sizes))

    def _kept_states(self) -> dict[str, np.ndarray]:
        kept: dict[str, list[int]] = {}
        each = states_each(self.count)
        for index, state in enumerate(self.sample.states):
            spaced = {odd * state.episode.steps // (2 * each) for odd in range(1, 2 * each, 2)}
            if state.phase != BETWEEN or (each > 5 and state.step in spaced):
                kept.setdefault(state.episode.id, []).append(index)
        return {name: np.array(states) for name, states in kept.items()}

    def gate(self, new: Columns, old: Columns, at: np.ndarray, units: Units, rules: list[Case]) -> Iterator[Comparison]:
        for rule in rules:
            names = {rule.measure, f"{rule.measure}.in_order", "floor"} & old.keys()
            own = units if rule.condition and rule.condition != "camera_swap" else Units(units.episodes)
            if rule.measure in old:
                with suppress(NotApplicableError):
                    yield compare({n: new[n][at] for n in names}, {n: old[n][at] for n in names}, own, rule, 5)

    def outcomes(self, pairs: list[tuple[Columns, Columns]], trials: int) -> tuple[float, float, Counter[str]]:
        """The shares of trials that are blocked and that fail outright, and how often each rule blocks."""
        blocked, failed, blockers = 0, 0, Counter[str]()
        for (new, old), (at, units) in islice(zip(cycle(pairs), self.draws()), trials):
            is_broken = bool(new["not_finite"][at].any())
            found = [] if is_broken else list(_until_one_fails(self.gate(new, old, at, units, self.rules)))
            blocked += is_broken or bool(found)
            failed += is_broken or any(each.beyond_margin for each in found)
            blockers.update(["a precondition"] if is_broken else [each.rule.key for each in found])
        return blocked / trials, failed / trials, blockers

    def least_blocked(self, good: list[Columns]) -> tuple[float, str]:
        """The least share of equally good policies that any test must block, and the rule that forces it.

        It is that of the most powerful test of a normal mean that passes 5% at the margin, and knows the spread.
        """
        at, found = np.concatenate(list(self._kept_states().values())), []
        episodes = np.unique([self.sample.states[index].episode.id for index in at], return_inverse=True)[1]
        for rule in self.rules:
            if rule.undecided_blocks == "always" and rule.measure in good[0] and not is_a_share(rule.measure):
                has = ~np.isnan(good[0][rule.measure][at])
                each = [Jackknife(Units(episodes[has]), 5).each(policy[rule.measure][at][has]) for policy in good]
                spread = np.mean([np.std(a / a.mean() - b / b.mean(), ddof=1) for a, b in combinations(each, 2)])
                found.append((ndtr(ndtri(0.95) - abs(np.log1p(rule.margin)) * self.count**0.5 / spread), rule.key))
        return max(found)

    def passed_at_the_margin(self, pairs: list[tuple[Columns, Columns]], rule: Case) -> float:
        """The candidate's measure is scaled until, over the whole pool, it lies exactly on the margin."""
        every, measure, random, passed = (
            np.concatenate(list(self._kept_states().values())),
            rule.measure,
            seeded("share"),
            [],
        )
        for (new, old), (at, units) in islice(zip(cycle(pairs), self.draws(again=True)), MARGIN_TRIALS):
            ours, theirs = new[measure], old[measure]
            if is_a_share(measure):  # anew for each drawn state, so the states become the trial's own
                old, at = {name: old[name][at] for name in (measure, "floor")}, np.arange(len(at))
                new, ours = old, old[measure] + (random.uniform(size=len(at)) < rule.margin)
            else:
                least = 0.1 * np.nanmean(old["floor"][every]) * (measure.endswith(".effect") and rule.margin > 0)
                ours = ours * (1 + rule.margin) * max(np.nanmean(theirs[every]), least) / np.nanmean(ours[every])
            passed += [each.within_margin for each in self.gate(new | {measure: ours}, old, at, units, [rule])]
        return float(np.mean(passed)) if passed else np.nan


def _until_one_fails(comparisons: Iterator[Comparison]) -> Iterator[Comparison]:
    """Those that block."""
    for comparison in (each for each in comparisons if each.blocks):
        yield comparison
        if comparison.beyond_margin:
            return


@dataclass(frozen=True)
class Measured:
    """A pool's policies: each seed's, and the first seed's with each fault."""

    pool: Pool
    good: list[Columns]
    faulty: dict[str, Columns]

    @classmethod
    def of(cls, pool: Pool, seeds: range) -> "Measured":
        return cls(pool, [pool.good(seed) for seed in seeds], dict(pool.faulty(seeds[0])))

    def trials(self, count: int) -> Trials:
        return Trials(self.pool.sample, list(self.pool.registration.claims["gate"].values()), count)


def report(measured: list[Measured]) -> bool:
    """Whether the gate is as good as it is meant to be."""
    cases = {n: each for each in measured[::-1] for n in MOST_BLOCKED if n <= len(each.pool.sample.episodes)}
    cases, right = dict(sorted(cases.items())), True
    for count, each in cases.items():
        blocked, failed, blockers = each.trials(count).outcomes(list(permutations(each.good, 2)), GOOD_TRIALS)
        print(
            f"Good, {count} episodes: {blocked:.1%} blocked, {failed:.1%} failed; {blockers.most_common(4)}", flush=True
        )
        trials = each.trials(count)
        without = [trials.outcomes(list(permutations(rest, 2)), FAULT_TRIALS)[0] for rest in combinations(each.good, 4)]
        print("  No test could block under {:.1%}, for {}.".format(*trials.least_blocked(each.good)), end=" ")
        print(f"Without the most unlike seed: {min(without):.0%}", flush=True)
        right &= blocked <= MOST_BLOCKED[count]
    print(f"Faults: blocked/failed outright at {', '.join(map(str, cases))} episodes, and the first rules that block")
    for name in measured[0].faulty:
        found = [
            e.trials(n).outcomes([(e.faulty[name], old) for old in e.good[1:]], FAULT_TRIALS) for n, e in cases.items()
        ]
        is_missed = any(blocked < LEAST_CAUGHT for blocked, _, _ in found) and name not in IN_FEW_STATES
        shares, rules = (
            " ".join(f"{b:4.0%}/{f:4.0%}" for b, f, _ in found),
            [key for key, _ in found[-1][2].most_common(3)],
        )
        print(f"  {name:28}{shares}  {', '.join(rules)}{'  MISSED' * is_missed}", flush=True)
        right &= not is_missed
    print("Exactly at the margin: passed at 5, 10 and 100 episodes")
    for rule in (rule for rule in measured[0].trials(5).rules if rule.undecided_blocks == "always"):
        if rule.measure in measured[0].good[0]:
            chosen = [(cases.get(n, measured[0]), n) for n in (5, 10, 100)]
            shares = [e.trials(n).passed_at_the_margin(list(permutations(e.good, 2)), rule) for e, n in chosen]
            print(f"  {rule.key:28}{' '.join(f'{share:6.1%}' for share in shares)}", flush=True)
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=["demo", "replay", "learned"])
    parser.add_argument("dataset")
    parser.add_argument("--first-seed", type=int, default=5, help="of five; the rules were tuned on 0 to 4")
    options = parser.parse_args()
    print(f"{options.family} policies on {options.dataset}")
    seeds = range(options.first_seed, options.first_seed + 5)
    right = report([Measured.of(pool, seeds) for pool in pools(options.family, options.dataset)])
    sys.exit(0 if right else "Too many good checkpoints were blocked, or a fault got through too often.")


if __name__ == "__main__":
    main()
