"""Which of a stored run's policies to put on the robot, and how far equally good ones differ."""

import re
from collections.abc import Iterator, Mapping
from itertools import permutations

import numpy as np

from probes.analysis.study import Study
from probes.checks.diagnosis import diagnose_sweep
from probes.gate.comparison import Measured, States, compare, gate
from probes.gate.margins import Comparison
from probes.record import Decision, Figure, PolicyRecord, Ranked, Reason, Results, Spread
from probes.record.schema import SOUNDNESS
from probes.registration.schema import Case
from probes.support.errors import SetupError


class Field:
    """The policies of one run, which share their states and draws."""

    def __init__(self, results: Results, study: Study) -> None:
        """`study` is any one of theirs."""
        self._results, self._registration, self._table = results, study.registration, study.table
        self._error = f"error.steps_{results.robot.executed}"
        self._ran = [policy for policy in results.policies if self._error in policy.measures]
        self._columns = {policy.name: policy.columns() for policy in self._ran}
        self._ran.sort(key=self._mean_error)
        self._sound = [policy for policy in self._ran if not self._unsound(policy)]

    def ranking(self) -> list[Ranked]:
        """By the error over the steps that the robot runs. The blocked come last, and then those that did not run."""
        places = sorted(map(self._placed, self._ran), key=lambda place: place.blocked)
        unranked = [policy for policy in self._results.policies if policy not in self._ran]
        return [
            *(place.model_copy(update={"rank": rank}) for rank, place in enumerate(places, 1)),
            *(_named(policy, blocked=True, why=policy.problem) for policy in unranked),
        ]

    def spreads(self) -> list[Spread]:
        """Each sound policy is gated against each other one."""
        found: dict[str, list[Comparison]] = {}
        for candidate, baseline in permutations(self._sound, 2):
            for comparison in self._gate(candidate, baseline):
                found.setdefault(comparison.rule.key, []).append(comparison)
        return [_spread(key, comparisons) for key, comparisons in found.items()]

    def _mean_error(self, policy: PolicyRecord) -> float:
        return float(np.nanmean(self._columns[policy.name][self._error]))

    def _unsound(self, policy: PolicyRecord) -> str:
        own = (test for test in self._results.tests if test.policy == policy.name)
        failed = next((test for test in own if test.blocks and SOUNDNESS & set(test.markers)), None)
        return f"It fails {failed.case}: {failed.detail}." if failed else ""

    def _placed(self, policy: PolicyRecord) -> Ranked:
        error, why = self._mean_error(policy), self._unsound(policy)
        if not self._sound:
            return _named(policy, error=error, blocked=True, why=why)
        best = self._sound[0]
        rule = Case(name="rank", claim="", rule="", origin="", measure=self._error, margin=1)
        rise = self._compared(policy, best, rule).change
        if failed := [each.rule.key for each in self._gate(policy, best) if each.beyond_margin and each.blocks]:
            more = f" and {len(failed) - 3} more" if len(failed) > 3 else ""
            why = why or f"Against {best.name} it fails the gate's {', '.join(failed[:3])}{more}."
        figure, is_tied = Figure.of(rise, policy.name), not why and not rise.above(0)
        return _named(policy, error=error, above_best=figure, tied_with_best=is_tied, blocked=bool(why), why=why)

    def _compared(self, candidate: PolicyRecord, baseline: PolicyRecord, rule: Case) -> Comparison:
        return compare(Measured.of(candidate), Measured.of(baseline), States.of(self._table), rule)

    def _gate(self, candidate: PolicyRecord, baseline: PolicyRecord) -> Iterator[Comparison]:
        found = gate(Measured.of(candidate), Measured.of(baseline), States.of(self._table), self._registration.gate)
        return (each for each in found if each.episodes)


def conclude_sweep(results: Results, studies: Mapping[str, Study], *, with_margins: bool) -> Results:
    """With the ranking, the findings and the decision."""
    field = Field(results, next(iter(studies.values())))
    ranking = field.ranking()
    if not any(place.rank for place in ranking) and len({place.why for place in ranking}) == 1 and len(ranking) > 1:
        raise SetupError(f"No checkpoint could be run. {ranking[0].why}")
    if (spreads := field.spreads() if with_margins else None) == []:
        raise SetupError("--margins takes two or more checkpoints that pass preflight.")
    decision = results.decision
    if decision.reason is not Reason.TEST_RAISED:
        decision = Decision(reason=Reason.NONE_SOUND if all(place.blocked for place in ranking) else Reason.RANKED)
    update = {"ranking": ranking, "spreads": spreads, "decision": decision, "exit_status": decision.exit_status}
    results = results.model_copy(update=update)
    results.findings = diagnose_sweep(results, studies)
    return results


def _named(policy: PolicyRecord, **fields: object) -> Ranked:
    numbered = re.fullmatch(r"(.+)/(\d+)(#\d+)?", policy.name)
    place = {"run": numbered[1] + (numbered[3] or ""), "step": int(numbered[2])} if numbered else {}
    return Ranked.model_validate({"policy": policy.name, "rank": None, **place, **fields})


def _spread(key: str, comparisons: list[Comparison]) -> Spread:
    rule, margin = comparisons[0].rule, comparisons[0].margin
    blocking = [comparison.passing_margin for comparison in comparisons if comparison.blocks]
    changes = [each.change.value for each in comparisons if np.isfinite(each.change.value)]
    return Spread(
        rule=key,
        measure=str(rule.measure),
        margin=margin,
        largest=max(changes, key=lambda change: change * margin, default=0),
        blocked=len(blocking),
        pairs=len(comparisons),
        offered=None if None in blocking else max(filter(None, [margin, *blocking]), key=abs),
    )
