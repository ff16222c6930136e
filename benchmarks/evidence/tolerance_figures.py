"""The figures of tolerance_proof.toml, from the measurements that benchmarks.evidence.tolerance_proof kept."""

import json
import tomllib
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from probes.analysis.estimates import Bootstrap, Estimate
from probes.analysis.proportions import share
from probes.registration.files import load_registration

PLAN = tomllib.loads(Path(__file__).with_name("tolerance_proof.toml").read_text())
RESULTS = Path("build/tolerance")
PREDICTORS = ("ratio", "error", "pixels")


@dataclass(frozen=True)
class Dosed:
    """One policy under one dose."""

    policy: str
    name: str
    dose: float
    loss: float
    ratio: float
    high: float  # the upper end of the ratio's interval
    error: float
    pixels: float
    floor: str


def counts(kept: dict[str, Any]) -> bool:
    return _by_checkpoint(kept)[-1] >= PLAN["least_success"]


def dosed(policy: str, kept: dict[str, Any], doses: dict[str, list[float]]) -> list[Dosed]:
    """Empty for a policy that succeeds too seldom to count."""
    if not counts(kept):
        return []
    usual = _by_checkpoint(kept)[-1]
    pairs = [(name, dose, f"{name} {dose}") for name, ladder in doses.items() for dose in ladder]
    return [
        Dosed(policy, name, dose, round(usual - np.mean(kept[f"trials {key}"]), 9), **kept[f"offline {key}"])
        for name, dose, key in pairs
        if kept[f"offline {key}"]
    ]


def over_all_doses(rows: list[Dosed]) -> list[Estimate]:
    """Each predictor's correlation with the loss, and then the ratio's minus the error's."""
    bootstrap = _bootstrap([f"{row.policy} {row.name}" for row in rows])
    found = [bootstrap.spearman(_column(rows, key), _column(rows, "loss")) for key in PREDICTORS]
    return [bootstrap.estimate("", each) for each in (*found, found[0] - found[1])]


def across_policies(rows: list[Dosed]) -> list[Estimate]:
    """As `over_all_doses`, within each dose that tells the policies apart."""

    def correlation(alike: list[Dosed], key: str) -> float:
        values = _column(alike, key)
        return stats.spearmanr(values, _column(alike, "loss")).statistic if np.ptp(values) else 0

    doses = _grouped(rows, lambda row: (row.name, row.dose)).values()
    telling = [alike for alike in doses if np.ptp(_column(alike, "loss")) > PLAN["harmful"]]
    bootstrap = _bootstrap(list(range(len(telling))))
    found = [bootstrap.mean(np.array([correlation(alike, key) for alike in telling])) for key in PREDICTORS]
    return [bootstrap.estimate("", each) for each in (*found, found[0] - found[1])]


def harmful(rows: list[Dosed], threshold: float = 1, *, tolerated: bool = True) -> Estimate:
    hits = [row.loss > PLAN["harmful"] for row in rows if (row.high < threshold) == tolerated]
    return share("", np.array(hits, bool), 1)


def threshold_for(rows: list[Dosed]) -> float | None:
    return next((each for each in PLAN["thresholds"] if harmful(rows, each).value < PLAN["aim_harmful_share"]), None)


def choices(kept: dict[str, Any]) -> dict[str, float]:
    """The success of the checkpoint that each way of choosing gives."""
    success = _by_checkpoint(kept)
    chosen = success[kept["ranking"][0]["checkpoint"]]
    return {"sweep": chosen, "last": success[-1], "best": success.max(), "mean": success.mean()}


def report(simulator: str) -> None:
    plan = PLAN[simulator]
    kept = {policy: json.loads((RESULTS / simulator / f"{policy}.json").read_text()) for policy in plan["policies"]}
    rows = [row for policy in kept for row in dosed(policy, kept[policy], plan["doses"])]
    _print_policies(kept, rows)
    _print_correlations(rows)
    _print_thresholds(rows, plan["setting"])
    _print_sweep([choices(each) for each in kept.values() if "ranking" in each])
    _print_afterthoughts(
        [row for row in rows if np.mean(kept[row.policy]["blinded"]) < _by_checkpoint(kept[row.policy])[-1]]
    )


def _print_policies(kept: dict[str, Any], rows: list[Dosed]) -> None:
    _line("\nPolicy", "Successes by checkpoint", "Sweep's choice", "Blinded", "Correlation", "Tolerated and harmful")
    for policy, each in kept.items():
        counts = " ".join(f"{success * len(each['blinded']):.0f}" for success in _by_checkpoint(each))
        own = [row for row in rows if row.policy == policy]
        figures = [f"{over_all_doses(own)[0].value:.2f}", _counted(harmful(own))] if own else []
        chosen = each["ranking"][0]["checkpoint"] + 1 if "ranking" in each else ""
        _line(policy, counts, chosen, sum(each["blinded"]), *figures)


def _print_correlations(rows: list[Dosed]) -> None:
    _line("\nCorrelation with the loss", "Count", *PREDICTORS, "ratio minus error")
    parts = {"all": rows, "cameras": [row for row in rows if not row.name.startswith("state.")]}
    for label, part in (parts | _grouped(rows, lambda row: f"{row.floor} floor")).items():
        for method in (over_all_doses, across_policies):
            found = method(part)
            _line(f"{method.__name__}, {label}", found[0].states, *map(_shown, found))


def _print_thresholds(rows: list[Dosed], setting: list[str]) -> None:
    _line("\nDoses", "Threshold", "Harmful, of those within", "Harmful, of those beyond")

    def line(label: str, part: list[Dosed], threshold: float) -> None:
        _line(label, threshold, *(_counted(harmful(part, threshold, tolerated=side)) for side in (True, False)))

    line("all", rows, 1)
    for floor, alike in _grouped(rows, lambda row: row.floor).items():
        line(f"{floor} floor", alike, 1)
        halves = _grouped(alike, lambda row: row.policy in setting)
        if (threshold := threshold_for(halves[True])) is None:
            _line(f"{floor} floor, set", "none meets the aim")
            continue
        line(f"{floor} floor, set", halves[True], threshold)
        line(f"{floor} floor, tested", halves[False], threshold)
    for name, alike in _grouped(rows, lambda row: row.name).items():
        line(name, alike, 1)


def _print_sweep(runs: list[dict[str, float]]) -> None:
    _line("\nCheckpoint", "Success", "The sweep's minus this")
    for way in runs[0]:
        gaps = [run["sweep"] - run[way] for run in runs]
        gap, reach = np.mean(gaps), stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)
        _line(way, f"{np.mean([run[way] for run in runs]):.0%}", f"{gap:+.0%} [{gap - reach:+.0%}, {gap + reach:+.0%}]")


def _print_afterthoughts(rows: list[Dosed]) -> None:
    _line("\nNot in the design: only the policies that do worse when blinded", len(rows))
    _line("over_all_doses", *map(_shown, over_all_doses(rows)))
    for threshold in (1, 2, 4):
        _line(f"harmful, of those within {threshold}", _counted(harmful(rows, threshold)))


def _by_checkpoint(kept: dict[str, Any]) -> np.ndarray:
    return np.mean([trials for key, trials in kept.items() if key.startswith("checkpoint")], axis=1)


def _bootstrap(units: list) -> Bootstrap:
    return Bootstrap(np.array(units), len(set(units)), load_registration().study)


def _column(rows: list[Dosed], key: str) -> np.ndarray:
    return np.array([getattr(row, key) for row in rows])


def _grouped(rows: list[Dosed], key: Callable[[Dosed], Hashable]) -> dict[Any, list[Dosed]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def _shown(estimate: Estimate) -> str:
    return f"{estimate.value:.2f} [{estimate.low:.2f}, {estimate.high:.2f}]"


def _counted(found: Estimate) -> str:
    if not found.states:
        return "0 of 0"
    return f"{found.value * found.states:.0f} of {found.states}, {found.value:.0%} [{found.low:.0%}, {found.high:.0%}]"


def _line(*cells: object) -> None:
    print(*cells, sep=" | ")
