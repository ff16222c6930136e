"""The end of a sweep: its ranking, its findings and its decision."""

from collections.abc import Mapping, Sequence

from probes.analysis.study import Study
from probes.checks.diagnosis import diagnose_sweep, examine
from probes.gate.ranking import Ranking
from probes.record import Decision, Finding, Outcome, Ranked, Reason, Results
from probes.record.schema import SOUNDNESS
from probes.support.errors import SetupError


def conclude_sweep(results: Results, studies: Mapping[str, Study], *, with_margins: bool) -> Results:
    """The same results, with all that a sweep adds."""
    examined = {name: examine(study) for name, study in studies.items()}
    ranking = Ranking(studies, faults_of(examined, results.tests))
    places = ranking.places()
    if len(places) > 1 and not any(place.rank for place in places) and len({place.why for place in places}) == 1:
        raise SetupError(f"No checkpoint could be run. {places[0].why}")
    if with_margins and len(ranking.sound) == 1:
        blocked = " ".join(f"{place.policy}: {place.why}" for place in places if place.blocked)
        raise SetupError(f"--margins takes two or more sound checkpoints. {blocked}".strip())

    decision = results.decision
    if decision.reason is not Reason.TEST_RAISED:
        decision = decide_sweep(places)
    spreads = ranking.spreads() if with_margins and ranking.sound else None
    update = {"ranking": places, "spreads": spreads, "decision": decision, "exit_status": decision.exit_status}
    results = results.model_copy(update=update)
    results.findings = diagnose_sweep(results, studies, examined)
    return results


def faults_of(examined: Mapping[str, Sequence[Finding]], tests: Sequence[Outcome] = ()) -> dict[str, str]:
    """For each checkpoint that has a proven fault of its own, a sentence that names it."""
    faults: dict[str, str] = {}
    for test in tests:
        if test.blocks and SOUNDNESS & set(test.markers):
            faults.setdefault(test.policy, f"It fails {test.case}: {test.detail}.")
    for name, findings in examined.items():
        if name not in faults and (proven := [finding for finding in findings if finding.proven]):
            faults[name] = proven[0].what
    return faults


def decide_sweep(places: Sequence[Ranked]) -> Decision:
    """It passes only if it names a best checkpoint, from enough episodes to tell."""
    first = places[0]
    if first.blocked:
        return Decision(reason=Reason.NONE_SOUND, policies=[place.policy for place in places])
    if not first.tied_with_best:
        return Decision(reason=Reason.TOO_FEW_EPISODES)
    return Decision(reason=Reason.RANKED, policies=[first.policy])
