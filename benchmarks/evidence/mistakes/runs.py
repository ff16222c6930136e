"""What a run says of a policy, by the product's own code in this process."""

from pathlib import Path

from benchmarks.evidence.mistakes.catalogue import Case
from probes.analysis.findings import Finding
from probes.analysis.study import Study
from probes.checks import preflight
from probes.checks.checkpoint import facts_of
from probes.checks.diagnosis.conclusion import conclude
from probes.checks.diagnosis.examination import examine
from probes.checks.diagnosis.experiments import experiment
from probes.fixtures import finds_nothing
from probes.policies.own import source_of_object
from probes.record import Outcome
from probes.session import Session, StudyOptions
from probes.support.errors import NotApplicableError

# The runs take these in turn: so many episodes, and whether they have the states of --record or of a plain run.
_RUNS = ((20, False), (10, False), (20, False), (10, True))
_PREFLIGHT = {
    "preflight_statistics.fit": preflight.bad_statistics,
    "preflight_actions.velocities": preflight.positions,
    "preflight_units.fit": preflight.other_units,
    "preflight_output.varies": preflight.constant_output,
}


def session_of(case: Case, turn: int, cache: Path) -> Session:
    episodes, is_recorded = _RUNS[turn % len(_RUNS)]
    options = StudyOptions(
        policies=(case.policy,) if isinstance(case.policy, str) else (),
        dataset=case.dataset.address,
        episodes=episodes,
        cache=cache,
        for_a_gate=is_recorded,
        trained_on=case.training.address if case.training else None,
    )
    return Session(options, sources=[] if isinstance(case.policy, str) else [source_of_object(case.policy)])


def studied(session: Session) -> Study:
    """The session's one study, with all that the diagnosis reads."""
    (study,) = session.studies.values()
    study.prepare(["unchanged", "same_noise", *(f"other_{camera.name}" for camera in study.sample.robot.cameras)])
    experiment(study, session.cache, facts_of(study) if study.predictor.source.examine else None)
    return study


def without_training(study: Study, session: Session) -> Study:
    """The same study, had its training episodes not been known."""
    study.training = None
    experiment(study, session.cache)
    return study


def findings_of(study: Study) -> list[Finding]:
    """The run's findings, in which a failed test of preflight has its place."""
    name, failed = study.predictor.source.name, []
    for case, check in _PREFLIGHT.items():
        try:
            problems = check(study, study.registration.cases[case].limit)
        except NotApplicableError:
            continue
        if problems:
            words = dict.fromkeys(("id", "reason", "title", "claim"), "")
            found = {"findings": list(finds_nothing(problems).findings), "verdict": "fail", "blocks": True}
            failed.append(
                Outcome.model_validate(words | found | {"case": case, "policy": name, "markers": ["preflight"]})
            )
    return conclude(name, study.problem, examine(study), failed, study.sample.robot)
