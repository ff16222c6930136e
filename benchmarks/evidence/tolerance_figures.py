"""The figures of tolerance_proof.toml, from what each dose cost and what the sheet said of it."""

from dataclasses import dataclass

import numpy as np

from benchmarks.evidence.tolerance_trials import PLAN
from probes.analysis.estimates import Bootstrap, Estimate
from probes.analysis.proportions import share
from probes.registration.files import load_registration


@dataclass(frozen=True)
class Dosed:
    """One checkpoint under one dose."""

    simulator: str
    line: str  # the checkpoint and the disturbance
    loss: float  # in points
    ratio: float  # to the sheet's yardstick
    is_tolerated: bool
    to_floor: float  # the median effect over the policy's own floor
    is_within_floor: bool
    pixels: float | None  # the image's mean absolute change; None for a dose of the state

    @property
    def is_harmful(self) -> bool:
        return self.loss > PLAN["harmful"]


@dataclass(frozen=True)
class Asked:
    """One checkpoint that was asked for a sheet."""

    score: float
    is_refused: bool


def harmful_of_tolerated(rows: list[Dosed], by: str = "is_tolerated") -> Estimate:
    return _share([row.is_harmful for row in rows if getattr(row, by)])


def tolerated_of_harmless(rows: list[Dosed], by: str = "is_tolerated") -> Estimate:
    return _share([getattr(row, by) for row in rows if not row.is_harmful])


def refused_of(asked: list[Asked], least: float, below: float = np.inf) -> Estimate:
    """Among the checkpoints with such a score."""
    return _share([each.is_refused for each in asked if least <= each.score < below])


def correlation(rows: list[Dosed], predictor: str) -> Estimate:
    """Spearman's, with the loss. Where no pixel changes, the pixel difference is 0."""
    lines = np.array([row.line for row in rows])
    bootstrap = Bootstrap(lines, len(set(lines)), load_registration().study)
    values = np.array([getattr(row, predictor) or 0 for row in rows])
    return bootstrap.estimate(predictor, bootstrap.spearman(values, np.array([row.loss for row in rows])))


def report(rows: list[Dosed], asked: list[Asked]) -> None:
    groups = {"All doses": rows, "Doses of a camera": [row for row in rows if row.pixels is not None]}
    for row in rows:
        groups.setdefault(row.simulator, []).append(row)
    for title, group in groups.items():
        if not group:
            continue
        print(f"\n{title}: {len(group)}")
        for yardstick, by in (("The sheet", "is_tolerated"), ("By the floor", "is_within_floor")):
            print(f"  {yardstick}: harmful of tolerated {_counted(harmful_of_tolerated(group, by))};", end=" ")
            print(f"tolerated of harmless {_counted(tolerated_of_harmless(group, by))}")
        for predictor in ("ratio", "to_floor", "pixels"):
            print(f"  Correlation of {correlation(group, predictor)}")
    least = PLAN["least_score"]
    print(f"\nRefused, of checkpoints that score {least} or more: {_counted(refused_of(asked, least))}")
    print(f"Refused, of the others: {_counted(refused_of(asked, 0, least))}")
    print(f"Aims: {PLAN['aims']}")


def _share(hits: list[bool]) -> Estimate:
    return share("", np.array(hits, bool), 1)


def _counted(found: Estimate) -> str:
    if not found.states:
        return "0 of 0"
    return f"{found.value * found.states:.0f} of {found.states}, {found.value:.0%} [{found.low:.0%}, {found.high:.0%}]"
