"""A stored run, as what a candidate is compared with. Its model is not needed."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from probes.analysis.blocks import Columns
from probes.analysis.measures import Key
from probes.analysis.study import Study
from probes.data.sample import Sample
from probes.data.states import BETWEEN, PHASES, Step
from probes.gate.comparison import Measured, States, after_yielding, compare, has_something_to_lose
from probes.gate.margins import Comparison
from probes.gate.mismatches import other_design, other_robot, other_states
from probes.predictions.requests import WHOLE_COURSE
from probes.record import RESULTS, BaselineRecord, ChangedVerdict, Outcome, PolicyRecord, Results, StateRecord, read
from probes.record.measurements import data_record
from probes.record.schema import SOUNDNESS
from probes.registration.schema import Case, Registration
from probes.robots.robot import Robot
from probes.support.errors import LostRuleError, NotApplicableError, SetupError
from probes.support.text import some_of


@dataclass(frozen=True)
class Baseline:
    folder: Path
    results: Results = field(repr=False)

    @classmethod
    def load(cls, path: str | Path) -> "Baseline":
        folder = Path(path).parent if Path(path).name == RESULTS else Path(path)
        baseline = cls(folder, read(Results, folder / RESULTS))
        if flaw := baseline.flaw:
            raise SetupError(f"{folder} cannot be a baseline: {flaw}. Make one of a sound policy with --record.")
        return baseline

    @property
    def policy(self) -> PolicyRecord:
        return self.results.policies[0]

    @property
    def columns(self) -> Columns:
        return self.measured.columns

    @cached_property
    def measured(self) -> Measured:
        return Measured.of(self.policy)

    @property
    def steps(self) -> dict[str, list[Step]]:
        """Its states, by episode."""
        steps: dict[str, list[Step]] = {}
        for state in self._states:
            steps.setdefault(state.episode, []).append((state.phase, state.step))
        return steps

    @property
    def episodes(self) -> list[str]:
        return sorted({state.episode for state in self._states})

    @property
    def states_each(self) -> int:
        """Evenly spaced states an episode."""
        spaced = sum(state.phase in (BETWEEN, *PHASES.values()) for state in self._states)
        return spaced // len(self.episodes)

    @property
    def _states(self) -> list[StateRecord]:
        return self.results.data.states if self.results.data else []

    @property
    def rules(self) -> list[str]:
        """Those of the gate that it was recorded under."""
        return [f"gate.{key}" for key in self._registered]

    @property
    def _registered(self) -> dict[str, dict[str, Any]]:
        return self.results.registration.content.get("claims", {}).get("gate", {})

    def check_design(self, registration: Registration, robot: Robot) -> None:
        """Refuse a comparison of other measures."""
        self._refuse([*other_robot(self.results.robot, robot), *other_design(self.results.registration, registration)])

    def check(self, sample: Sample) -> None:
        """Refuse a comparison on other states, or with a baseline that bad data has blunted."""
        flawed = sorted({*sample.reading.copies, *sample.reading.glitches} & set(self.episodes))
        if flawed and self.results.data and not self.results.data.findings:
            raise SetupError(
                f"{self.folder} cannot be this run's baseline: it took glitched steps or copies of an episode for "
                f"evidence (episodes {some_of(flawed)}), which blunts its verdicts. `probes inspect` names them. "
                "Record it again with --record."
            )
        self._refuse(other_states(self._states, data_record(sample).states))

    def change(self, study: Study, rule: Case | str) -> Comparison:
        """How a rule's measure has changed since the baseline. A measure's name stands for the gate's rule on it."""
        if isinstance(rule, str):
            rule = _rule_on(rule, study.registration)
        try:
            study.measuring(str(rule.measure))
        except NotApplicableError as error:
            if not has_something_to_lose(self.measured, rule):
                raise
            raise LostRuleError(f"The baseline has this rule, and this run has lost it: {error}") from error
        key, horizon = Key.of(str(rule.measure)), self.steps_for(study)
        run_steps = min(self.policy.run_steps or horizon, study.predictions.chunk_steps)
        candidate = Measured.of_study(study, horizon, run_steps)
        if key.part and rule.measure not in candidate.columns:
            raise SetupError(
                f"claims.{rule.name}.measure names no measure: {rule.measure!r}. docs/reference.md#measures lists them."
            )
        if WHOLE_COURSE in key.needs:
            self._require_the_same_steps(study)
        counted = np.array([not state.paused for state in self._states])
        states = replace(States.of(study.table), counted=counted)
        comparison = compare(candidate, self.measured, states, rule)
        other = study.registration.claims["gate"].get(rule.yields_to or "")
        if other is None or not comparison.blocks or not self._covers_the_steps_of(study):
            return comparison
        study.prepare(study.needs_of([other]))
        return after_yielding(comparison, Measured.of_study(study, horizon, run_steps), self.measured, states, [other])

    def _covers_the_steps_of(self, study: Study) -> bool:
        recorded = self.policy.run_steps
        return recorded is None or study.run_steps <= recorded <= study.predictions.chunk_steps

    def _require_the_same_steps(self, study: Study) -> None:
        """Steps that only one of the two policies has cannot be compared, and a gate must not pass over them."""
        recorded = self.policy.run_steps
        if recorded is None or self._covers_the_steps_of(study):
            return
        if study.run_steps > recorded:
            raise LostRuleError(
                f"The baseline covers {recorded} steps of a chunk, and this policy may run {study.run_steps}. "
                f"If the robot runs no more than {recorded}, say so as robot.executed in the registration"
            )
        raise LostRuleError(
            f"The baseline covers {recorded} steps of a chunk, and this policy gives {study.predictions.chunk_steps}. "
            "Record it again with that number as robot.executed in the registration"
        )

    def compare(self, study: Study, case: Case) -> Comparison:
        """`change`, under the name that it was released with."""
        return self.change(study, case)

    def steps_for(self, study: Study) -> int:
        """The steps of a chunk that are compared, which are the baseline's."""
        steps, own = self.policy.horizon or 0, study.predictions.horizon
        if own < steps:
            self._refuse([f"its measures span {steps} steps, and this policy gives {own}"])
        return steps

    def record(self, outcomes: list[Outcome], rules: list[str]) -> BaselineRecord:
        before = {test.case: test.verdict for test in self.results.tests if "gate" not in test.markers}
        changed = [
            ChangedVerdict(policy=test.policy, case=test.case, before=before[test.case], after=test.verdict)
            for test in outcomes
            if before.get(test.case, test.verdict) != test.verdict
        ]
        unchecked = list(dict.fromkeys(test.case for test in outcomes if test.lacks == "baseline"))
        return BaselineRecord(
            path=str(self.folder), policy=self.policy.name, changed=changed, rules=rules, unchecked=unchecked
        )

    @property
    def flaw(self) -> str:
        """Why it can be nobody's baseline; or ""."""
        if len(self.results.policies) != 1:
            return f"it holds {len(self.results.policies)} policies, and a baseline is one"
        if not self._states:
            return "its run did not select `gate`, and read no data"
        if self.policy.problem:
            return f"its policy broke a precondition ({self.policy.problem})"
        if failed := [test.case for test in self.results.tests if test.blocks and SOUNDNESS & set(test.markers)]:
            return f"its run did not pass {', '.join(failed)}"
        needed = set()
        for rule in self._registered.values():
            if rule.get("enabled", True):
                needed.update([rule.get("condition"), *rule.get("needs", ())])
        if lacking := set(filter(None, needed)) - set(self.policy.predicted):
            return f"its run did not select `gate`, so it lacks {', '.join(sorted(lacking))}"
        return ""

    def _refuse(self, differences: list[str]) -> None:
        if differences:
            raise SetupError(
                f"{self.folder} cannot be this run's baseline: {'; '.join(differences)}. Use its dataset, "
                "--episodes and registration, or make a new baseline with --record."
            )


def _rule_on(measure: str, registration: Registration) -> Case:
    for rule in registration.claims["gate"].values():
        if rule.measure == measure:
            return rule
    return Case(name=f"gate.{measure}", claim="", rule="", origin="", measure=measure, margin=1)
