"""The gate and the sweep in the test's own process, through the suite's own test and a baseline's stored form."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from probes.checks.agreement import Agreement
from probes.checks.diagnosis import examine
from probes.fixtures import verdict_of
from probes.gate.baseline import Baseline
from probes.gate.decision import Mode, decide_run
from probes.gate.outcomes import outcome_of
from probes.gate.ranking import Ranking
from probes.gate.sweep import decide_sweep, faults_of
from probes.record import Decision, Reason, RegistrationRecord, Results
from probes.record.measurements import data_record, policy_record
from probes.support.errors import BrokenPolicyError, LostRuleError, NotApplicableError
from tests_behavioral import test_agreement, test_gate


def measured(study):
    """The same study, with all that the gate reads."""
    study.prepare(study.needs_of(study.registration.gate))
    return study


def recorded(study):
    """What --record stores of a study."""
    content = study.registration.content
    return Results(
        created=datetime.now(UTC),
        exit_status=0,
        decision=Decision(reason=Reason.RECORDED),
        arguments=["--record"],
        versions={},
        registration=RegistrationRecord(path=None, sha256="", changed=None, content=content),
        baseline=None,
        tests=[],
        figures=[],
        policies=[policy_record(measured(study))],
        data=data_record(study.sample),
        robot=study.sample.robot,
    )


def baseline_of(study):
    return Baseline(Path("baseline"), Results.model_validate_json(recorded(study).model_dump_json()))


@dataclass
class Gated:
    tests: dict  # outcomes, by the key of their rule
    decision: Decision

    @property
    def status(self):
        return self.decision.exit_status

    @property
    def blocking(self):
        return {key for key, test in self.tests.items() if test.blocks}

    @property
    def failed(self):
        return {key for key, test in self.tests.items() if test.verdict == "fail"}


def gated(study, baseline, rules=None):
    """As `-m gate --baseline`. `rules` are keys or cases, by default all of the registration's."""
    registered = study.registration.claims["gate"]
    cases = [registered[rule] if isinstance(rule, str) else rule for rule in rules or study.registration.gate]
    study.prepare(study.needs_of(cases))
    mode, tests = Mode(gated=True), {}
    for case in cases:
        try:
            ending = verdict_of(test_gate.test_no_worse_than_the_baseline, study, baseline, case)
        except (BrokenPolicyError, LostRuleError, NotApplicableError) as error:
            ending = error
        tests[case.key] = outcome_of(ending, case, mode, test_id=case.name, policy="it", markers={"gate"})
    return Gated(tests, decide_run(list(tests.values()), mode))


def agreed(first, copy):
    """The verdict of `-m agreement`."""
    case = first.registration.cases["agreement.copy"]
    for study in (first, copy):
        study.prepare(study.needs_of([case]))
    return verdict_of(test_agreement.test_copy_agrees_with_the_first_policy, Agreement(first, copy), case).outcome


@dataclass
class Swept:
    ranking: Ranking
    places: dict  # by name, the best first
    status: int

    @property
    def blocked(self):
        return {name for name, place in self.places.items() if place.blocked}


def swept(**studies):
    """As `probes sweep`, without preflight."""
    studies = {name: measured(study) for name, study in studies.items()}
    ranking = Ranking(studies, faults_of({name: examine(study) for name, study in studies.items()}))
    places = ranking.places()
    return Swept(ranking, {place.policy: place for place in places}, decide_sweep(places).exit_status)
