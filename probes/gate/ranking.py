"""Which of a sweep's checkpoints to put on the robot, and how far equally good ones differ."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import permutations

import numpy as np

from probes.analysis.measures import ERROR, FROZEN, MOTION, ROUTE_ERROR, RUN_ERROR, START, Expressed, Key, Measure
from probes.analysis.study import Study
from probes.gate.comparison import Measured, States, compare, gate
from probes.gate.margins import Comparison
from probes.record import Figure, Ranked, Spread
from probes.registration.schema import Case

_LISTED = 3  # rules
_SHORTLISTED = 3  # checkpoints
_CLEARLY = 0.02  # the rise in route error that a later step must be shown to have, for an earlier one to be chosen


class Ranking:
    """Checkpoints that share their states and draws. Each two are compared over all the steps that both would run.

    They are ordered by their route error. But training usually goes on helping after that has stopped falling, so
    within a run the later checkpoint is preferred unless it is clearly worse.
    """

    def __init__(self, studies: Mapping[str, Study], faults: Mapping[str, str]) -> None:
        """`faults` says what is wrong with each checkpoint that is known to be unsound by itself."""
        any_study = next(iter(studies.values()))
        self._studies, self._faults = studies, faults
        self._states, self._rules = States.of(any_study.table), any_study.registration.gate
        self._gate = cache(self._full_gate)
        self._ran = [name for name, study in studies.items() if RUN_ERROR.name in study.columns]
        self._ran.sort(key=lambda name: (-studies[name].run_steps, self._mean(name, ROUTE_ERROR)))
        sound = [name for name in self._ran if name not in faults]
        self._far_off = {name: why for name in sound if (why := self._why_far_off(name, sound))}
        self.sound = [name for name in sound if name not in self._far_off]
        self.best = self._best()

    def places(self) -> list[Ranked]:
        """The best, the others by their route error, the blocked, and then those that could not be run."""
        places = [self._place(name) for name in self._ran]
        places.sort(key=lambda place: (place.blocked, place.policy != self.best))
        for place in _shortlist(places):
            place.shortlisted = True
        for rank, place in enumerate(places, 1):
            place.rank = rank
        for name, study in self._studies.items():
            if name not in self._ran:
                places.append(
                    _unranked(name).model_copy(update={"blocked": True, "unsound": True, "why": study.problem})
                )
        return places

    def spreads(self) -> list[Spread]:
        """For each rule, how far the sound checkpoints differ when each is gated against each other one."""
        by_rule: dict[str, list[Comparison]] = {}
        for candidate, baseline in permutations(self.sound, 2):
            for comparison in self._gate(candidate, baseline):
                by_rule.setdefault(comparison.rule.key, []).append(comparison)
        return [_spread(comparisons) for comparisons in by_rule.values()]

    def _mean(self, name: str, measure: Measure) -> float:
        return float(np.nanmean(self._studies[name].columns[measure.name][self._states.counted]))

    def _rise(self, name: str, other: str, measure: Measure) -> Comparison:
        """How far `name`'s mean lies above `other`'s."""
        rule = Case(name="rank", claim="", rule="", origin="", measure=measure.name, margin=1)
        return compare(*self._pair(name, other), self._states, rule)

    def _why_far_off(self, name: str, others: Sequence[str]) -> str:
        """A checkpoint that is far worse than another in some states has a fault, however low its mean error is.

        The other one is no witness if its own outliers are larger by the rule's `limit`.
        """
        for other in others:
            if other == name or not (ours := self._largest_outliers(name, other)):
                continue
            theirs = self._largest_outliers(other, name)
            if theirs is None or _size(theirs) < (ours.rule.limit or 1) * _size(ours):
                return f"Against {other} it fails the gate's {ours.rule.key}. {ours.summary}"
        return ""

    def _largest_outliers(self, candidate: str, baseline: str) -> Comparison | None:
        """Of the rules on outliers that block the candidate, the one whose outliers are the largest."""
        rules = [rule for rule in self._rules if Key.of(str(rule.measure)).measure.expressed is Expressed.OUTLIERS]
        comparisons = gate(*self._pair(candidate, baseline), self._states, rules)
        return max((each for each in comparisons if each.blocks and not each.doubt), key=_size, default=None)

    def _best(self) -> str | None:
        """The first in the order that no later step of its run is preferred to, and that no other plainly beats."""
        preferred = [name for name in self.sound if not self._gives_way_to_a_later_step(name)]
        for name in [*preferred, *self.sound]:
            if not any(self._beats(other, name) for other in self.sound if other != name):
                return name
        return self.sound[0] if self.sound else None

    def _gives_way_to_a_later_step(self, name: str) -> bool:
        own = _unranked(name)
        for other in map(_unranked, self.sound):
            is_later = own.step is not None and other.run == own.run and (other.step or 0) > own.step
            if is_later and not self._rise(other.policy, name, ROUTE_ERROR).above(_CLEARLY):
                return True
        return False

    def _beats(self, one: str, other: str) -> bool:
        """Whether `one` fails no rule against `other`, which stalls or is far less accurate on their common steps."""
        measures = (START, FROZEN, RUN_ERROR, ROUTE_ERROR)
        rules = [rule for rule in self._rules if Key.of(str(rule.measure)).measure in measures]
        is_worse = any(_has_failed(each) for each in gate(*self._pair(other, one), self._states, rules))
        return is_worse and not self._failed(one, other)

    def _place(self, name: str) -> Ranked:
        place = _unranked(name)
        place.error, place.route_error = self._mean(name, RUN_ERROR), self._mean(name, ROUTE_ERROR)
        place.steps = self._studies[name].run_steps
        place.unsound = name in self._faults
        place.why = self._faults.get(name, "")
        if self.best is not None:
            rise, failed = self._rise(name, self.best, ROUTE_ERROR), self._failed(name, self.best)
            place.above_best = Figure.of(self._rise(name, self.best, RUN_ERROR), name)
            place.route_above_best = Figure.of(rise, name)
            place.tied_with_best = not (rise.doubt or rise.above(0))
            place.fails = [str(each.rule.measure) for each in failed]
            place.why = place.why or _why_blocked(failed, self.best)
        place.why = place.why or self._far_off.get(name, "")
        place.blocked = bool(place.why)
        place.tied_with_best = place.tied_with_best and not place.blocked
        return place

    def _failed(self, candidate: str, baseline: str) -> list[Comparison]:
        """The rules that it fails outright, apart from those on a joint that hardly moves."""
        failed = filter(_has_failed, self._gate(candidate, baseline))
        return [each for each in failed if not self._hardly_moves(Key.of(str(each.rule.measure)), baseline)]

    def _hardly_moves(self, key: Key, baseline: str) -> bool:
        """Whether the key is of a joint that moves by less than the baseline's error in it.

        What a policy does with such a joint is mostly noise, which shrinks and grows by chance.
        """
        columns = self._studies[baseline].columns
        robot = self._studies[baseline].sample.robot
        if key.measure not in (ERROR, MOTION) or key.part not in [robot.dimensions[i].name for i in robot.joints]:
            return False
        recorded = columns[f"baseline.zero_velocity.{key.part}"]
        return np.nanmean(recorded) < np.nanmean(columns[f"error.{key.part}"][~np.isnan(recorded)])

    def _full_gate(self, candidate: str, baseline: str) -> list[Comparison]:
        """The rules that both have."""
        comparisons = gate(*self._pair(candidate, baseline), self._states, self._rules)
        return [comparison for comparison in comparisons if not comparison.is_lost]

    def _pair(self, candidate: str, baseline: str) -> tuple[Measured, Measured]:
        one, other = self._studies[candidate], self._studies[baseline]
        horizon = min(one.predictions.horizon, other.predictions.horizon)
        run_steps = min(one.run_steps, other.run_steps)
        return Measured.of_study(one, horizon, run_steps), Measured.of_study(other, horizon, run_steps)


def _size(comparison: Comparison) -> float:
    return comparison.outliers.size if comparison.outliers else 0


def _has_failed(comparison: Comparison) -> bool:
    return comparison.beyond_margin and comparison.blocks


def _why_blocked(failed: Sequence[Comparison], best: str) -> str:
    if not failed:
        return ""
    more = f" and {len(failed) - _LISTED} more" if len(failed) > _LISTED else ""
    return f"Against {best} it fails the gate's {', '.join(each.rule.key for each in failed[:_LISTED])}{more}."


def _shortlist(places: Sequence[Ranked]) -> list[Ranked]:
    """The best, and the next one or two that are not blocked. A third must be tied with the best.

    Neighbouring steps of one run do much the same, so the last step of each run comes before the other steps.
    """
    if not places or not places[0].tied_with_best:
        return []
    best, *others = [place for place in places if not place.blocked]
    last_steps: dict[str, int] = {}
    for place in [best, *others]:
        last_steps[place.run] = max(last_steps.get(place.run, 0), place.step or 0)
    others.sort(key=lambda place: (place.step or 0) < last_steps[place.run])
    return [best, *others[:1], *(place for place in others[1:] if place.tied_with_best)][:_SHORTLISTED]


def _unranked(name: str) -> Ranked:
    """A training run's checkpoints are named `<run>/<step>`, with `#<n>` after a name that is given twice."""
    place = Ranked(policy=name, rank=None)
    if numbered := re.fullmatch(r"(.+)/(\d+)(#\d+)?", name):
        place.run, place.step = numbered[1] + (numbered[3] or ""), int(numbered[2])
    return place


def _spread(comparisons: list[Comparison]) -> Spread:
    rule, margin = comparisons[0].rule, comparisons[0].margin
    needed = [comparison.passing_margin for comparison in comparisons if comparison.blocks]
    changes = [comparison.value for comparison in comparisons if np.isfinite(comparison.value)]
    return Spread(
        rule=rule.key,
        measure=str(rule.measure),
        in_points=comparisons[0].in_points,
        margin=margin,
        largest=max(changes, key=lambda change: change * margin, default=0),
        blocked=len(needed),
        pairs=len(comparisons),
        offered=None if None in needed else max(filter(None, [margin, *needed]), key=abs),
    )
