"""Which rule of the gate catches each injected fault, and what it says of demo policies from other seeds.

Every verdict here comes from `probes run`, as in CI.
"""

import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.faults import DATASET_VARIABLE, NAMES
from probes.record import RESULTS, Outcome, Results, read

SEEDS = range(4)


def run(dataset: str, out: Path, *arguments: str) -> Results:
    options = ["-m", "gate or preflight", "--dataset", dataset, "--out", str(out), *arguments]
    environment = os.environ | {DATASET_VARIABLE: dataset}
    done = subprocess.run(
        [sys.executable, "-m", "probes", "run", *options], env=environment, capture_output=True, text=True
    )
    if done.returncode not in (0, 1, 10):
        sys.exit(done.stdout + done.stderr)
    return read(Results, out / RESULTS)


def caught_by(results: Results) -> str:
    if results.policies[0].problem:
        return "a precondition"
    blocking = sorted((test for test in results.tests if test.blocks), key=lambda test: test.verdict)
    names = [_short(test) for test in blocking]
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "") or "NOT BLOCKED"


def _short(test: Outcome) -> str:
    return test.case.removeprefix("gate.") + "?" * (test.verdict == "unclassified")


def inject(family: str, dataset: str, folder: Path) -> bool:
    """True if every fault was blocked, and the sound policy was not."""
    baseline = folder / family
    run(dataset, baseline, "--policy", f"benchmarks.faults:{family}.baseline", "--record")

    def gated(name: str) -> Results:
        policy = f"benchmarks.faults:{family}.{name}"
        return run(dataset, folder / f"{family}-{name}", "--policy", policy, "--baseline", str(baseline))

    print(f"Faults in the {family} policy, on 100 episodes of {dataset}; ? marks an unclassified rule")
    right = True
    with ThreadPoolExecutor(2) as pool:
        for name, results in zip(NAMES, pool.map(gated, NAMES), strict=True):
            print(f"| {name} | exit {results.exit_status} | {caught_by(results)} |", flush=True)
            right &= bool(results.exit_status) == (name != "none")
    return right


def retrain(folder: Path) -> None:
    demo, blockers = partial(run, "demo"), []
    for seed in SEEDS:
        demo(folder / "seed", "--policy", f"demo:seed{seed}", "--record")
        others = [f"--policy=demo:seed{other}" for other in SEEDS if other != seed]
        results = demo(folder / "others", *others, "--baseline", str(folder / "seed"))
        blockers += [[_short(t) for t in results.tests if t.blocks and t.policy == p.name] for p in results.policies]
    rules = dict(Counter(name for names in blockers for name in names))
    print(f"Demo policies from other seeds: {sum(map(bool, blockers))} of {len(blockers)} pairs blocked, by {rules}")


def main(dataset: str) -> None:
    with TemporaryDirectory() as scratch:
        retrain(Path(scratch))
        right = [inject("replay", dataset, Path(scratch)), inject("demo", "demo", Path(scratch))]
    sys.exit(0 if all(right) else "A fault passed the gate, or a sound policy was blocked.")


if __name__ == "__main__":
    main(sys.argv[1])
