"""Which of a sweep's checkpoints to put on the robot, and how far equally good ones differ."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import permutations

import numpy as np

from probes.analysis.measures import FROZEN, RUN_ERROR, START, Expressed, Key
from probes.analysis.study import Study
from probes.gate.comparison import Measured, States, compare, gate
from probes.gate.margins import Comparison
from probes.record import Figure, Ranked, Spread
from probes.registration.schema import Case

_LISTED = 3  # rules
_RISE = Case(name="rank", claim="", rule="", origin="", measure=RUN_ERROR.name, margin=1)


class Ranking:
    """Checkpoints that share their states and draws. Each two are compared over all the steps that both would run."""

    def __init__(self, studies: Mapping[str, Study], faults: Mapping[str, str]) -> None:
        """`faults` says what is wrong with each checkpoint that is known to be unsound by itself."""
        any_study = next(iter(studies.values()))
        self._studies, self._faults = studies, faults
        self._states, self._rules = States.of(any_study.table), any_study.registration.gate
        self._gate = cache(self._full_gate)
        self._ran = [name for name, study in studies.items() if RUN_ERROR.name in study.columns]
        self._ran.sort(key=lambda name: (-studies[name].run_steps, self._error(name)))
        sound = [name for name in self._ran if name not in faults]
        self._far_off = {name: why for name in sound if (why := self._why_far_off(name, sound))}
        self.sound = [name for name in sound if name not in self._far_off]
        self.best = self._best()

    def places(self) -> list[Ranked]:
        """The best, the others by their error, the blocked, and then those that could not be run."""
        places = [self._place(name) for name in self._ran]
        places.sort(key=lambda place: (place.blocked, place.policy != self.best))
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

    def _error(self, name: str) -> float:
        return float(np.nanmean(self._studies[name].columns[RUN_ERROR.name][self._states.counted]))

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
        """Of those that run the most steps, the one with the lowest error, unless another plainly beats it."""
        for name in self.sound:
            if not any(self._beats(other, name) for other in self.sound if other != name):
                return name
        return self.sound[0] if self.sound else None

    def _beats(self, one: str, other: str) -> bool:
        """Whether `one` fails no rule against `other`, which stalls or is far less accurate on their common steps."""
        rules = [rule for rule in self._rules if Key.of(str(rule.measure)).measure in (START, FROZEN, RUN_ERROR)]
        is_worse = _failed(list(gate(*self._pair(other, one), self._states, rules)))
        return bool(is_worse) and not _failed(self._gate(one, other))

    def _place(self, name: str) -> Ranked:
        place = _unranked(name)
        place.error, place.steps = self._error(name), self._studies[name].run_steps
        place.unsound = name in self._faults
        place.why = self._faults.get(name, "")
        if self.best is not None:
            rise = compare(*self._pair(name, self.best), self._states, _RISE)
            place.above_best = Figure.of(rise, name)
            place.why = place.why or self._why_blocked(name, self.best)
            place.tied_with_best = not (rise.doubt or rise.above(0))
        place.why = place.why or self._far_off.get(name, "")
        place.blocked = bool(place.why)
        place.tied_with_best = place.tied_with_best and not place.blocked
        return place

    def _why_blocked(self, name: str, best: str) -> str:
        failed = _failed(self._gate(name, best))
        if not failed:
            return ""
        more = f" and {len(failed) - _LISTED} more" if len(failed) > _LISTED else ""
        return f"Against {best} it fails the gate's {', '.join(failed[:_LISTED])}{more}."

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


def _failed(comparisons: Sequence[Comparison]) -> list[str]:
    return [each.rule.key for each in comparisons if each.beyond_margin and each.blocks]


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
