"""From a study's predictions to the findings that they show."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probes.analysis.blocks import Columns
from probes.analysis.experiments import Control, Experiments
from probes.analysis.findings import Finding, Nature
from probes.analysis.measures import FLOOR, Key, columns_of
from probes.analysis.study import Study
from probes.checks.diagnosis.causes import CAUSES, FEW, ROLLOUTS, UNDERTRAINED, Detectable, Stage, unsure
from probes.checks.diagnosis.evidence import Earlier, Evidence, Symptom
from probes.checks.diagnosis.explanations import Inquiry, explanations, named_as_rollouts, untrimmed_pauses
from probes.checks.diagnosis.learning import shows_in, with_the_control
from probes.checks.diagnosis.limits import LIMITS
from probes.data.states import START
from probes.predictions.chunks import Chunks, Floor
from probes.record import PolicyRecord


class _Seen(NamedTuple):
    cause: Detectable
    symptom: Symptom
    proven: bool  # by its cause, or by that of a symptom which it sums up


def examine(study: Study, baseline: PolicyRecord | None = None, baseline_name: str = "the baseline") -> list[Finding]:
    """What the predictions show, worst first. With a baseline, only what the baseline does not have."""
    predictions = study.predictions
    steps = predictions.horizon
    if baseline and baseline.horizon:
        steps = baseline.horizon
    if study.problem or not predictions.sets or predictions.horizon < steps:
        return []
    predicted = predictions.sets.get("unchanged") or predictions.sets["glance"]
    states = _states_to_read(study, predicted)
    if len(study.sample.episodes) < LIMITS.least_episodes or not len(states):
        return []

    chunks = Chunks(states, predicted.at(states)[:, :, :steps])
    if "unchanged" in predictions.sets:
        columns = study.columns_over(steps)
    else:
        columns = columns_of(study.sample, {"unchanged": chunks}, steps)
    before = _comparable(baseline, predictions.floor) if baseline else None
    tested = Evidence(
        study.predictor.source.name, study.sample, chunks, columns, before, predictions.floor, baseline_name
    )
    findings = findings_in(tested) or _in_later_steps(tested, predicted, study.run_steps)
    if study.experiments and (findings or tested.is_worse(tested.robot.moving)):
        findings = _explained(_inquiry(tested, study.experiments, study.run_steps), findings)
    if findings and findings[0].cause != ROLLOUTS.name and (hint := named_as_rollouts(study.sample)):
        faults = [finding for finding in findings if finding.proven]
        findings = [*faults, hint, *(finding for finding in findings if not finding.proven)]
    if study.training is None:
        findings = [_with_the_way_to_tell(finding) for finding in findings]
    return [finding.model_copy(update={"policy": tested.policy}) for finding in findings]


def _inquiry(tested: Evidence, experiments: Experiments, run_steps: int) -> Inquiry:
    """The training episodes are no control if the policy does far worse on them, as when its code converts inputs."""
    inquiry = Inquiry(tested, _on_training(tested, experiments.control), experiments, run_steps)
    if inquiry.gap > LIMITS.no_control:
        return inquiry
    trials = [trial for trial in experiments.trials if not trial.is_on_training and trial.unlikeness == 1]
    return Inquiry(tested, None, replace(experiments, control=None, trials=trials), run_steps)


@np.errstate(all="ignore")
def _explained(inquiry: Inquiry, seen: list[Finding]) -> list[Finding]:
    """The findings, once the symptoms that were `seen` are weighed against the experiments."""
    explained, trained = explanations(inquiry), inquiry.trained
    on_training = findings_in(trained) if trained else []
    proven = [finding for finding in seen if finding.proven and (trained is None or shows_in(finding, on_training))]
    if explained and not explained[0].likely:
        return [*explained, *proven] if explained[0].cause != ROLLOUTS.name else explained
    if trained:
        seen = with_the_control(inquiry, seen, on_training)
    faults = [finding for finding in seen if finding.nature is Nature.FAULT]
    if pauses := untrimmed_pauses(inquiry):
        return [*faults, pauses, *explained, *(each for each in seen if each not in faults and each.cause != "frozen")]
    if explained:  # the other symptoms may well follow from it
        return [*faults, *explained]
    return seen


def _on_training(tested: Evidence, control: Control | None) -> Evidence | None:
    """The like evidence on the training episodes, if some of their states are in motion."""
    if control is None:
        return None
    states = np.flatnonzero([not state.is_paused and state.phase != START for state in control.sample.states])
    if not len(states):
        return None
    steps = min(tested.errors.shape[1], control.sample.robot.window)
    chunks = Chunks(states, control.chunks.at(states)[:, :, :steps])
    columns = columns_of(control.sample, {"unchanged": chunks}, steps)
    return Evidence(tested.policy, control.sample, chunks, columns, None, tested.floor)


def _in_later_steps(tested: Evidence, predicted: Chunks, run_steps: int) -> list[Finding]:
    """The symptoms in the steps that the robot runs after the first second.

    No policy foresees those well. So a symptom counts only if it is proven, or if the baseline does better there.
    """
    first, sample = tested.robot.window, tested.sample
    at = [
        index
        for index in tested.chunks.states
        if sample.states[index].step + first < sample.states[index].episode.steps
    ]
    if run_steps <= first + 1 or not at:
        return []
    if tested.baseline is not None:
        rise = tested.of_means(np.divide, tested.measure("run_error"), tested.baseline_measure("run_error"))
        if not rise.above(LIMITS.worse):
            return []
    chunks = Chunks(np.array(at), predicted.at(np.array(at))[:, :, first:run_steps])
    findings = []
    for finding in findings_in(replace(tested, chunks=chunks, columns={}, baseline=None, first_step=first)):
        if finding.proven or tested.baseline is not None:
            findings.append(finding.model_copy(update={"what": f"After a chunk's first second: {finding.what}"}))
    return findings


def _with_the_way_to_tell(finding: Finding) -> Finding:
    if {FEW.name, UNDERTRAINED.name}.isdisjoint(finding.likely):
        return finding
    return finding.model_copy(update={"check": f"{finding.check} Give --trained-on to tell."})


def _states_to_read(study: Study, predicted: Chunks) -> np.ndarray:
    """As many of the predicted states as are read. In a leading pause, to stay and to start are both right."""
    states = np.array([index for index in predicted.states if not study.sample.states[index].is_paused], int)
    return states[np.linspace(0, len(states) - 1, min(len(states), LIMITS.most_states), dtype=int)]


def _comparable(baseline: PolicyRecord, floor: Floor) -> Columns:
    """The baseline's measures, without its floor if that is of another kind than the policy's."""
    columns = baseline.columns()
    if (baseline.floor or Floor.SAMPLING) is not floor:
        for name in list(columns):
            key = Key.parse(name)
            if key and key.measure is FLOOR:
                del columns[name]
    return columns


def _is_lost(evidence: Evidence, symptom: Symptom) -> bool:
    """Whether the other dimensions are far off too, as in episodes that are unlike all that the policy has seen."""
    others = [index for index in evidence.robot.moving if index not in symptom.dimensions]
    return bool(others) and evidence.share_of_still(others) > LIMITS.lost


@np.errstate(all="ignore")  # a statistic that is not finite is never clear
def findings_in(evidence: Evidence) -> list[Finding]:
    """The findings of every cause in `CAUSES`, worst first."""
    seen: list[_Seen] = []
    for cause in sorted(CAUSES, key=lambda cause: cause.stage):
        earlier = Earlier(tuple((each.cause.name, each.symptom) for each in seen))
        if cause.stage is Stage.LOST_INPUT and not earlier.unnamed(evidence.robot.joints or evidence.robot.moving):
            continue
        if cause.stage is Stage.SUBTLE and any(each.cause.stage is Stage.LOST_INPUT for each in seen):
            continue
        for symptom in cause.detect(evidence, earlier):
            summed_up = [each for each in seen if each.symptom in symptom.replaces]
            seen = [each for each in seen if each not in summed_up]
            is_proven = cause.proven or any(each.proven for each in summed_up)
            is_doubtful = symptom.may_be_weakness or (cause.stage is Stage.GROSS and _is_lost(evidence, symptom))
            seen.append(_Seen(cause, symptom, is_proven and not is_doubtful))

    findings = []
    for cause, symptom, proven in sorted(seen, key=lambda each: (each.cause.stage, each.symptom.rank)):
        about = [*evidence.names(symptom.dimensions), *symptom.inputs]
        finding = cause.found(symptom.what, about)
        if cause.mimics and not (proven or symptom.is_beyond_weakness):
            finding = unsure(symptom.what, [cause, *cause.mimics], about)
        findings.append(finding.model_copy(update={"policy": evidence.policy, "proven": proven}))
    return findings
