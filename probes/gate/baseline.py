"""A stored run, as what a candidate is compared with. Its model is not needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from probes.analysis.blocks import Columns
from probes.analysis.study import Study
from probes.data import pictures
from probes.data.sample import Sample
from probes.data.states import BETWEEN, PHASES
from probes.gate.comparison import Measured, States, compare, has_something_to_lose
from probes.gate.margins import Comparison
from probes.predictions.chunks import Floor, Noise
from probes.record import RESULTS, BaselineRecord, ChangedVerdict, Outcome, PolicyRecord, Results, StateRecord, read
from probes.record.measurements import data_record
from probes.record.schema import SOUNDNESS
from probes.registration.lock import differing_keys
from probes.registration.schema import Case, Registration
from probes.robots.droid import DEFAULT
from probes.robots.robot import Robot
from probes.support.errors import LostRuleError, NotApplicableError, SetupError

# The robot and the other columns show in the states themselves, but the first release stored nothing of a second view.
_MUST_AGREE = (
    "study.seed",
    "study.draws",
    "actions.low",
    "actions.high",
    f"data.columns.{DEFAULT.views['camera_swap']}",
)


@dataclass(frozen=True)
class Baseline:
    folder: Path
    results: Results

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

    @cached_property
    def columns(self) -> Columns:
        return self.policy.columns()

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
        self._refuse(list(_other_robot(self.results.robot, robot)))
        changed = differing_keys(self.results.registration.content, registration.content)
        self._refuse([f"the registration's {key} differs" for key in changed if key in _MUST_AGREE])

    def check(self, sample: Sample) -> None:
        """Refuse a comparison on other states."""
        self._refuse(list(_other_states(self._states, data_record(sample).states)))

    def change(self, study: Study, rule: Case | str) -> Comparison:
        """How a rule's measure has changed since the baseline. A measure's name stands for the gate's rule on it."""
        if isinstance(rule, str):
            rule = _rule_on(rule, study.registration)
        baseline = Measured(self.columns, self.policy.floor or Floor.SAMPLING, self.policy.noise or Noise.GIVEN)
        try:
            study.measuring(str(rule.measure))
        except NotApplicableError as error:
            if not has_something_to_lose(baseline, rule):
                raise
            raise LostRuleError(f"The baseline has this rule, and this run has lost it: {error}") from error
        columns = study.columns_over(self.steps_for(study))
        if rule.measure not in columns:
            raise SetupError(f"claims.{rule.name}.measure names no measure: {rule.measure!r}. docs/gate.md lists them.")
        candidate = Measured(columns, study.predictions.floor, study.predictions.noise)
        return compare(candidate, baseline, States.of(study.table), rule)

    def compare(self, study: Study, case: Case) -> Comparison:
        """The same as `change`."""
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
        needed = {
            name
            for rule in self._registered.values()
            if rule.get("enabled", True)
            for name in (rule.get("condition"), *rule.get("needs", ()))
        }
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


def _other_robot(theirs: Robot, ours: Robot) -> Iterator[str]:
    def outline(robot: Robot) -> dict[str, object]:
        return {
            "rate": robot.rate,
            "cameras": [camera.name for camera in robot.cameras],
            "dimensions": [(dimension.name, dimension.moves, dimension.kind.value) for dimension in robot.dimensions],
            "grippers": robot.turns,
        }

    return (f"its robot has other {key}" for key, value in outline(theirs).items() if value != outline(ours)[key])


def _same_pictures(old: StateRecord, new: StateRecord) -> bool:
    """A view that only one of them has costs the rules that need it."""
    if not old.pictures:
        return bool(np.abs(np.subtract(old.brightness, new.brightness)).max(initial=0) <= pictures.SAME_BRIGHTNESS)
    return all(
        pictures.are_alike(old.pictures[name], new.pictures[name]) for name in old.pictures.keys() & new.pictures
    )


def _other_states(stored: list[StateRecord], ours: list[StateRecord]) -> Iterator[str]:
    theirs, mine = ({state.episode for state in states} for states in (stored, ours))
    if theirs != mine:
        yield f"it has {len(theirs)} episodes and this run {len(mine)}, with {len(theirs & mine)} in common"
        return
    for old, new in zip(stored, ours, strict=False):
        if (old.episode, old.step, old.digest) != (new.episode, new.step, new.digest):
            yield f"the steps, states, actions, instructions or partners differ, first in episode {old.episode}"
            return
        if old.instruction != new.instruction:
            yield f"the instructions differ, first at step {old.step} of episode {old.episode}"
            return
        if not _same_pictures(old, new):
            yield f"the images differ, first at step {old.step} of episode {old.episode}"
            return
    if len(stored) != len(ours):
        yield f"the gripper's moves differ in episode {ours[-1].episode}"
