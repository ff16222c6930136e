"""Every figure that a run's measures allow. They describe; verdicts come from the tests."""

from collections.abc import Iterator

import numpy as np

from probes.analysis.accuracy import BASELINES, horizons, parts
from probes.analysis.estimates import Estimate, quotient
from probes.analysis.measures import EFFECT, Key
from probes.analysis.table import Table


def describe(table: Table) -> Iterator[Estimate]:
    yield from _data(table)
    for baseline in BASELINES:
        for part in horizons(table.sample.robot):
            yield table.median(f"baseline.{baseline}{part}", f"baseline.{baseline}{part}")
    if "error" in table.columns:
        yield from _accuracy(table)
    for column in table.columns:
        key = Key.parse(column)
        if key and key.measure is EFFECT and not key.part:
            yield from _condition(table, key.subject)
        elif key and key.measure.is_the_users and table.has(column).any():
            yield table.median(column, column)


def _exact(name: str, value: float, states: int, episodes: int) -> Estimate:
    return Estimate(name, value, np.nan, np.nan, states, episodes)


def _data(table: Table) -> Iterator[Estimate]:
    sample = table.sample
    for name, count in sample.counts.items():
        yield _exact(name, count, len(sample.studied), len(sample.episodes))
    differences = np.array([state.view_difference for state in sample.states], float)
    if not np.isnan(differences).all():
        at, bootstrap = Table(sample, {"pixels": differences}, table.design).resample("pixels")
        yield bootstrap.estimate("data.pixel_difference", bootstrap.median(differences[at]))


def _groups(table: Table, measure: str) -> Iterator[tuple[str, np.ndarray]]:
    return (
        (name, where) for name, where in table.groups.items() if (where & table.has(measure) & table.has("floor")).any()
    )


def _accuracy(table: Table) -> Iterator[Estimate]:
    for measure in ("floor", "error") if table.has("floor").any() else ("error",):
        yield from (table.median(measure + part, measure + part) for part in parts(table.sample.robot))
        yield from (table.median(f"{measure}.{name}", measure, at) for name, at in _groups(table, measure))
    yield from (table.error_minus(baseline, part) for baseline in BASELINES for part in horizons(table.sample.robot))
    if (table.columns["floor"] > 0).any():
        yield table.ratio("error.ratio", "error")
        at, bootstrap = table.resample("error", table.has("floor"))
        correlation = bootstrap.spearman(table.columns["error"][at], table.columns["floor"][at])
        yield bootstrap.estimate("error.spearman_with_floor", correlation)


def _condition(table: Table, name: str) -> Iterator[Estimate]:
    effect = f"{name}.effect"
    yield table.median(effect, effect)
    yield table.median(f"{name}.error_change", f"{name}.error_change")
    if not (table.columns["floor"][table.has(effect)] > 0).any():
        return
    yield from (
        table.ratio(f"{name}.ratio{part}", effect + part, floor=f"floor{part}") for part in parts(table.sample.robot)
    )
    yield from (table.ratio(f"{name}.ratio.{group}", effect, at) for group, at in _groups(table, effect))
    at, bootstrap = table.resample(effect, table.has("floor"))
    effects, floors = table.columns[effect][at], table.columns["floor"][at]
    yield bootstrap.estimate(f"{name}.above_floor", bootstrap.mean(effects > floors))
    yield bootstrap.estimate(f"{name}.above_twice_floor", bootstrap.mean(effects > 2 * floors))
    yield _exact(f"{name}.max_ratio", quotient(effects, floors).max(), len(effects), bootstrap.episodes)
