"""How often the gate is right: on equally good policies, on policies with a fault, and exactly at a margin.

Each policy is measured once on a pool of episodes. A trial draws some of them, and calls the product's own gate.
"""

import argparse
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, cycle, islice, permutations

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.evidence.families import FAMILIES, pools
from benchmarks.evidence.gate_faults import IN_FEW_STATES
from benchmarks.evidence.pools import Pool
from benchmarks.evidence.trials import LEAST_EPISODES, Pair, Trials
from probes.analysis.blocks import Columns
from probes.analysis.jackknife import Jackknife, Units
from probes.analysis.measures import EFFECT, Expressed, Key
from probes.analysis.reliance import NEGLIGIBLE
from probes.gate.comparison import gate
from probes.registration.schema import Case
from probes.support.hashing import seeded

MOST_BLOCKED = {5: 0.2, 10: 0.05, 20: 0.02, 30: 0.02, 100: 0.02}  # of good checkpoints, by episodes
LEAST_CAUGHT = 0.95
GOOD_TRIALS, FAULT_TRIALS, MARGIN_TRIALS = 400, 100, 1000


@dataclass(frozen=True)
class Family:
    """A pool's policies, measured: each seed's, and the first seed's with each fault."""

    pool: Pool
    seeds: range

    @cached_property
    def good(self) -> list[Columns]:
        return [self.pool.columns(self.pool.good(seed)) for seed in self.seeds]

    @cached_property
    def faulty(self) -> dict[str, Columns]:
        first = self.seeds[0]
        return {name: self.pool.columns(sets) for name, sets in self.pool.faulty(first, self.pool.good(first))}

    @property
    def strict_rules(self) -> list[Case]:
        """Those that apply, and block whenever they are undecided."""
        return [rule for rule in self.pool.rules if rule.undecided_blocks == "always" and rule.measure in self.good[0]]

    def trials(self, count: int) -> Trials:
        return Trials(self.pool.sample, self.pool.rules, count)


def _is_a_share(rule: Case) -> bool:
    return Key.of(rule.measure).measure.expressed is Expressed.POINTS


def _pairs(policies: list[Columns]) -> list[Pair]:
    return list(permutations(policies, 2))


def least_blocked(family: Family, count: int) -> tuple[float, str]:
    """The least share of equally good policies that any test must block, and the rule that forces it.

    It is that of the most powerful test of a normal mean that passes 5% at the margin, and knows the spread.
    """
    at = np.concatenate(list(family.trials(count).fixed_states.values()))
    episodes = np.array([family.pool.sample.states[index].episode.id for index in at])
    found = []
    for rule in family.strict_rules:
        has = ~np.isnan(family.good[0][rule.measure][at])
        if _is_a_share(rule) or not has.any():
            continue
        jackknife = Jackknife(Units(episodes[has]), LEAST_EPISODES)
        by_episode = [jackknife.each(policy[rule.measure][at][has]) for policy in family.good]
        spread = np.mean([np.std(a / a.mean() - b / b.mean(), ddof=1) for a, b in combinations(by_episode, 2)])
        margin_in_errors = abs(np.log1p(rule.margin)) * count**0.5 / spread
        found.append((ndtr(ndtri(0.95) - margin_in_errors), rule.key))
    return max(found)


def passed_at_the_margin(family: Family, count: int, rule: Case) -> float:
    """The share that pass, when the candidate's measure is moved until over the whole pool it lies on the margin."""
    trials, measure, random = family.trials(count), rule.measure, seeded("share")
    every = np.concatenate(list(trials.fixed_states.values()))
    read = {measure, f"{measure}.in_order", "floor"} & family.good[0].keys()
    policies = [{name: policy[name] for name in read} for policy in family.good]
    passed = []
    for (new, old), trial in islice(zip(cycle(_pairs(policies)), trials.draws(again=True)), MARGIN_TRIALS):
        candidate, baseline = trial.measured(new), trial.measured(old)
        if _is_a_share(rule):
            moved = baseline.columns[measure] + (random.uniform(size=len(trial.at)) < rule.margin)
        else:
            reference = np.nanmean(old[measure][every])
            if Key.of(measure).measure is EFFECT and rule.may_rise:
                reference = max(reference, NEGLIGIBLE * np.nanmean(old["floor"][every]))
            moved = candidate.columns[measure] * (1 + rule.margin) * reference / np.nanmean(new[measure][every])
        candidate = replace(candidate, columns=candidate.columns | {measure: moved})
        passed += [each.within_margin for each in gate(candidate, baseline, trial.states, [rule])]
    return float(np.mean(passed)) if passed else np.nan


def report_good(families: dict[int, Family]) -> bool:
    """Print how often good checkpoints are blocked, and return whether that is as seldom as it is meant to be."""
    is_right = True
    for count, family in families.items():
        trials = family.trials(count)
        tally = trials.tally(_pairs(family.good), GOOD_TRIALS)
        shares = f"{tally.share_blocked:.1%} blocked, {tally.share_failed:.1%} failed"
        print(f"Good, {count} episodes: {shares}; {tally.blockers.most_common(6)}", flush=True)
        without_one = [trials.tally(_pairs(rest), FAULT_TRIALS) for rest in combinations(family.good, 4)]
        print("  No test could block under {:.1%}, for {}.".format(*least_blocked(family, count)), end=" ")
        print(f"Without the most unlike seed: {min(each.share_blocked for each in without_one):.0%}", flush=True)
        is_right &= tally.share_blocked <= MOST_BLOCKED[count]
    return is_right


def report_faults(families: dict[int, Family]) -> bool:
    """Print how often each fault is caught, and return whether none gets through too often."""
    counts, is_right = ", ".join(map(str, families)), True
    print(f"Faults: blocked/failed outright at {counts} episodes, and the first rules that block")
    for name in families[min(families)].faulty:
        tallies = []
        for count, family in families.items():
            pairs = [(family.faulty[name], old) for old in family.good[1:]]
            tallies.append(family.trials(count).tally(pairs, FAULT_TRIALS))
        shares = " ".join(f"{tally.share_blocked:4.0%}/{tally.share_failed:4.0%}" for tally in tallies)
        line = f"  {name:28}{shares}  {', '.join(key for key, _ in tallies[-1].blockers.most_common(3))}"
        if name not in IN_FEW_STATES and min(tally.share_blocked for tally in tallies) < LEAST_CAUGHT:
            line, is_right = f"{line}  MISSED", False
        print(line, flush=True)
    return is_right


def report_margins(families: dict[int, Family]) -> None:
    print("Exactly at the margin: passed at 5, 10 and 100 episodes")
    smallest = families[min(families)]
    for rule in smallest.strict_rules:
        shares = [passed_at_the_margin(families.get(count, smallest), count, rule) for count in (5, 10, 100)]
        print(f"  {rule.key:28}{' '.join(f'{share:6.1%}' for share in shares)}", flush=True)


def by_episodes(families: list[Family]) -> dict[int, Family]:
    """For each number of episodes, the first pool that has so many."""
    found = {}
    for count in MOST_BLOCKED:
        for family in families:
            if count <= len(family.pool.sample.episodes):
                found[count] = family
                break
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("dataset")
    parser.add_argument("--first-seed", type=int, default=5, help="of five; the rules were tuned on 0 to 4")
    options = parser.parse_args()
    print(f"{options.family} policies on {options.dataset}")
    seeds = range(options.first_seed, options.first_seed + 5)
    families = by_episodes([Family(pool, seeds) for pool in pools(options.family, options.dataset)])
    passes_the_good, catches_the_faults = report_good(families), report_faults(families)
    report_margins(families)
    if not (passes_the_good and catches_the_faults):
        sys.exit("Too many good checkpoints were blocked, or a fault got through too often.")


if __name__ == "__main__":
    main()
