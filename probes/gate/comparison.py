"""The gate: is a candidate worse than a baseline, on the same states and draws?

These are pure functions of two measured policies and the rules. `--baseline`, the sweep and the proofs all call them.
They compare means, since a median hides a fault in a minority of states.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from probes.analysis.blocks import Columns
from probes.analysis.estimates import Estimate, quotient
from probes.analysis.jackknife import Jackknife, Units
from probes.analysis.measures import EFFECT, ERROR, FLOOR, JUMP, ROUTE_ERROR, Expressed, Key, Subject
from probes.analysis.reliance import NEGLIGIBLE
from probes.analysis.routes import SPREAD_ALLOWED
from probes.analysis.study import Study
from probes.analysis.table import Table
from probes.gate.margins import Comparison
from probes.gate.outliers import find_outliers
from probes.predictions.chunks import Floor, Noise
from probes.record import PolicyRecord
from probes.registration.schema import Case
from probes.support.errors import LostRuleError, NotApplicableError, NotRecordedError

_WORST = 3  # episodes that are named


@dataclass(frozen=True)
class Measured:
    """A policy as the gate sees it."""

    columns: Columns
    floor: Floor = Floor.SAMPLING
    noise: Noise = Noise.GIVEN

    @classmethod
    def of(cls, policy: PolicyRecord) -> "Measured":
        return cls(policy.columns(), policy.floor or Floor.SAMPLING, policy.noise or Noise.GIVEN)

    @classmethod
    def of_study(cls, study: Study, horizon: int, run_steps: int) -> "Measured":
        return cls(study.columns_over(horizon, run_steps), study.predictions.floor, study.predictions.noise)


@dataclass(frozen=True)
class States:
    """The states that both policies were measured at."""

    episodes: np.ndarray  # each state's
    least: int  # the episodes that a verdict takes
    pairs: Mapping[str, np.ndarray] = field(default_factory=dict)  # for each condition that borrows from a partner
    counted: np.ndarray | None = None  # for each state, unless all are; not those in a leading pause

    @classmethod
    def of(cls, table: Table) -> "States":
        episodes = np.array([state.episode.id for state in table.sample.states])
        counted = np.array([not state.is_paused for state in table.sample.states])
        return cls(episodes, table.design.min_units, table.pairs, counted)


def gate(candidate: Measured, baseline: Measured, states: States, rules: Iterable[Case]) -> Iterator[Comparison]:
    """A comparison for each rule that applies. One that the candidate has lost is undecided, and blocks."""
    rules = list(rules)
    for rule in rules:
        try:
            comparison = compare(candidate, baseline, states, rule)
        except LostRuleError as error:
            comparison = Comparison.lost(rule, str(error))
        except NotApplicableError:
            continue
        yield after_yielding(comparison, candidate, baseline, states, rules)


def after_yielding(
    comparison: Comparison, candidate: Measured, baseline: Measured, states: States, rules: Iterable[Case]
) -> Comparison:
    """The same comparison, which no longer blocks if its rule yields to one of `rules` and that one passes.

    It is not enough that the other passes for being negligible, since such a measure could grow manifold.
    A rule on all dimensions together says little of one. So one dimension's error yields only if it would not block
    without the part that the spread between draws explains.
    """
    rule, key = comparison.rule, Key.of(str(comparison.rule.measure))
    other = next((each for each in rules if each.key == rule.yields_to and each.enabled), None)
    if other is None or comparison.is_lost or not comparison.blocks:
        return comparison
    try:
        deciding = compare(candidate, baseline, states, other)
    except (LostRuleError, NotApplicableError):
        return comparison
    if not deciding.within_margin or deciding.after > (1 + deciding.margin) * deciding.before:
        return comparison
    if key.measure is ERROR and key.part and not key.part.startswith("steps_"):
        unexplained = compare(_without_spread(candidate, key), _without_spread(baseline, key), states, rule)
        if unexplained.blocks:
            return comparison
    return replace(comparison, has_yielded=True)


def _without_spread(policy: Measured, error: Key) -> Measured:
    spread = policy.columns.get(str(replace(error, measure=FLOOR)))
    if policy.floor is not Floor.SAMPLING or spread is None:
        return policy
    return replace(policy, columns={str(error): policy.columns[str(error)] - SPREAD_ALLOWED * spread})


def compare(candidate: Measured, baseline: Measured, states: States, rule: Case) -> Comparison:
    """The change in one rule's measure.

    Raises NotApplicableError if there is nothing to compare with, and LostRuleError if only the candidate lacks it.
    """
    key = Key.of(str(rule.measure))
    column = _column(key, baseline)
    if key.measure is FLOOR and candidate.floor is not baseline.floor:
        raise NotApplicableError(f"this policy has a {candidate.floor} floor, and the baseline a {baseline.floor} one")
    had = ~np.isnan(baseline.columns[column])
    if states.counted is not None and not key.measure.counts_in_pauses:
        had &= states.counted
    if not had.any():
        raise NotApplicableError(f"no state has {key}")
    if column not in candidate.columns:
        _require_something_to_lose(baseline, rule)
        raise LostRuleError(f"The baseline has {key}, and this run has lost it")
    if lost := np.isnan(candidate.columns[column][had]).sum():
        raise LostRuleError(f"The baseline has {key} in {had.sum()} states, and this run lacks it in {lost}")

    jackknife = Jackknife(Units(states.episodes, states.pairs.get(key.condition or "")).at(had), states.least)
    expressed, outliers = key.measure.expressed, None
    new, old = candidate.columns[column][had], baseline.columns[column][had]
    if expressed is Expressed.OUTLIERS:
        outliers = find_outliers(candidate.columns, baseline.columns, had, key, rule)
        new, old = outliers.candidates.astype(float), outliers.baselines.astype(float)
    if expressed is Expressed.POINTS or key.measure is JUMP:
        _require_enough_episodes(key, len(jackknife.ids), states)
    after, before = jackknife.mean(new), jackknife.mean(old)
    name = f"gate.{key}"
    if expressed in (Expressed.POINTS, Expressed.OUTLIERS):
        change = jackknife.estimate(name, after - before)
    elif expressed is Expressed.BENEFIT:
        if not jackknife.estimate(name, before).above(0):
            raise NotApplicableError(f"the baseline's {key} is not clearly above 0, so there is none to lose")
        change = jackknife.estimate(name, (after - before) / before[0])
    elif key.measure is ROUTE_ERROR:  # a rise from next to nothing is a fraction of what is negligible
        lift = max(rule.negligible - before[0], 0)
        change = _as_a_fraction(jackknife, name, after + lift, before + lift, 0)
    else:
        _require_something_to_lose(baseline, rule)
        change = _as_a_fraction(jackknife, name, after, before, _negligible(baseline, rule) if rule.may_rise else 0)

    harm = jackknife.each(new - old if rule.may_rise else old - new)
    worst = jackknife.ids[np.argsort(-harm, kind="stable")[:_WORST]].tolist()
    return Comparison(
        **vars(change),
        rule=rule,
        expressed=expressed,
        before=float(before[0]),
        after=float(after[0]),
        worst=worst,
        outliers=outliers,
    )


def has_something_to_lose(baseline: Measured, rule: Case) -> bool:
    try:
        _require_something_to_lose(baseline, rule)
    except NotApplicableError:
        return False
    return True


def _require_something_to_lose(baseline: Measured, rule: Case) -> None:
    """Skip a rule whose measure the baseline lacks, or has too little of for it to fall."""
    key = Key.of(str(rule.measure))
    values = baseline.columns[_column(key, baseline)]
    if np.isnan(values).all():
        raise NotApplicableError(f"no state has {key}")
    if rule.may_rise:
        return
    mean = float(np.nanmean(values))
    size = abs(mean) if key.measure.is_the_users else mean
    if size <= 0 or size < _negligible(baseline, rule):
        raise NotApplicableError(f"the baseline's {key} is too small to lose")


def _column(key: Key, baseline: Measured) -> str:
    """The column to compare. A gripper must also run the right way, which the first release did not store."""
    in_order = str(replace(key, part="in_order"))
    if key.measure.subject is Subject.GRIPPER and in_order in baseline.columns:
        return in_order
    if str(key) in baseline.columns:
        return str(key)
    if key.condition and baseline.noise is Noise.OWN:
        raise NotApplicableError(f"the baseline samples on its own, so it has no {key}")
    raise NotRecordedError(f"the baseline was recorded without this rule or the data for it, so it has no {key}")


def _require_enough_episodes(key: Key, having: int, states: States) -> None:
    """Skip a rule whose move few episodes have. If there are few in all, only a gripper's is."""
    needed = states.least
    if key.measure.subject is not Subject.GRIPPER:
        needed = min(needed, len(np.unique(states.episodes)))
    if having < needed:
        raise NotApplicableError(f"only {having} episodes have the move that {key} is about")


def _negligible(baseline: Measured, rule: Case) -> float:
    """The mean under which a measure doubles or halves by chance."""
    key = Key.of(str(rule.measure))
    if key.measure is not EFFECT or key.part:
        return rule.negligible
    floors = baseline.columns["floor"]
    if np.isnan(floors).all():
        return rule.negligible
    return max(rule.negligible, NEGLIGIBLE * float(np.nanmean(floors)))


def _as_a_fraction(jackknife: Jackknife, name: str, after: np.ndarray, before: np.ndarray, least: float) -> Estimate:
    """The change over the size of the baseline's mean, which counts as at least `least`.

    A ratio is as likely to be halved as to be doubled, so its interval is made even on a log scale.
    """
    reference = np.where(np.abs(before) < least, least, before)
    fractions = np.where(after == reference, 0, quotient(after, reference) - 1)
    fractions = np.where(reference < 0, -fractions, fractions)
    change = jackknife.estimate(name, fractions)
    ratio, reach = 1 + change.value, change.high - change.value
    if not reach < 3 * ratio:  # it is too near 0 to have a logarithm
        return change
    factor = math.exp(reach / ratio)
    return replace(change, low=ratio / factor - 1, high=ratio * factor - 1)
