"""From a study's predictions to the findings that they show."""

from typing import NamedTuple

import numpy as np

from probes.analysis.blocks import Columns
from probes.analysis.findings import Finding
from probes.analysis.measures import FLOOR, Key, columns_of
from probes.analysis.study import Study
from probes.checks.diagnosis.causes import CAUSES, Detectable, Stage
from probes.checks.diagnosis.evidence import Earlier, Evidence, Symptom
from probes.checks.diagnosis.limits import LIMITS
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
    name = study.predictor.source.name
    return findings_in(Evidence(name, study.sample, chunks, columns, before, predictions.floor, baseline_name))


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
            seen.append(_Seen(cause, symptom, is_proven and not symptom.may_be_weakness))

    findings = []
    for cause, symptom, proven in sorted(seen, key=lambda each: (each.cause.stage, each.symptom.rank)):
        about = [*evidence.names(symptom.dimensions), *symptom.inputs]
        finding = cause.found(symptom.what, about, check=symptom.check)
        findings.append(finding.model_copy(update={"policy": evidence.policy, "proven": proven}))
    return findings
