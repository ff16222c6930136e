"""How often the first finding names the fault that was put in, and how often a good policy gets one."""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import cycle, islice, permutations

import numpy as np

from benchmarks.evidence.diagnosed_runs import EPISODES, Bench, Case, Run
from benchmarks.evidence.families import FAMILIES, pools
from benchmarks.evidence.sized_faults import HELD_OUT, TUNING
from probes.checks.diagnosis.causes import UNKNOWN

LEAST_NAMED, MOST_WRONG, MOST_ALARMS = 0.8, 0.05, 0.05
COLUMNS = [(run, count) for run in Run for count in EPISODES]
Tally = dict[str, dict[tuple[Run, int], Counter[str]]]  # by fault and column: "right", "none" or a wrong cause


def tally(bench: Bench, faults: Iterator[Case], trials: int) -> Tally:
    found: Tally = defaultdict(lambda: defaultdict(Counter))
    for name, faulty, seed, is_right in faults:
        baselines = cycle(good for other, good in bench.good.items() if other != seed)
        for run, count in COLUMNS:
            for old in islice(baselines, trials):
                first = next(iter(bench.findings(faulty, old, run, count)), None)
                if first is not None and is_right(first):
                    said = "right"
                elif first is None or first.cause == UNKNOWN.name:
                    said = "none"
                else:
                    said = first.cause
                found[name][run, count][said] += 1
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
    parser.add_argument("family", choices=FAMILIES)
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
