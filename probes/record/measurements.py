"""From studies to their part of the stored run."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import BaseModel

from probes.analysis.accuracy import BASELINES
from probes.analysis.figures import describe
from probes.analysis.measures import EFFECT, GUESSES, Key
from probes.analysis.study import Study
from probes.data.copies import copy_notes
from probes.data.glitches import glitch_notes
from probes.data.pictures import brightness
from probes.data.sample import Sample
from probes.data.states import State
from probes.policies.protocol import PolicySource
from probes.record import DataRecord, Example, Figure, Finding, PolicyRecord, StateRecord, Traces, finite
from probes.record.examples import moved_most
from probes.record.motion import by_steps_of, motion_of
from probes.record.traces import traces_of
from probes.support.hashing import digest
from probes.support.text import some_of


class Measurements(BaseModel):
    data: DataRecord | None = None
    policies: list[PolicyRecord] = []
    figures: list[Figure] = []
    examples: list[Example] = []
    traces: list[Traces] = []

    @classmethod
    def of(cls, studies: list[Study], *, alike: bool = False, findings: Sequence[Finding] = ()) -> "Measurements":
        """Policies that are `alike` are to be ranked, and get no examples."""
        return cls(
            data=data_record(studies[0].sample),
            policies=[policy_record(study) for study in studies],
            figures=[Figure.of(e, s.predictor.source.name) for s in studies for e in describe(s.table)],
            examples=[example for study in studies if not alike for example in moved_most(study)],
            traces=[traces for study in studies if not alike and (traces := traces_of(study, findings))],
        )


def data_record(sample: Sample) -> DataRecord:
    return DataRecord(
        address=sample.recordings.address,
        format=sample.recordings.dataset.format,
        name=sample.recordings.dataset.name,
        total=sample.reading.total,
        is_droid_100=sample.is_droid_100,
        counts=sample.counts,
        labs=dict(Counter(episode.lab for episode in sample.episodes if episode.lab).most_common()),
        notes=list(_notes(sample)),
        findings=_bad_data(sample),
        states=[_state_record(state, sample) for state in sample.states],
    )


def _bad_data(sample: Sample) -> list[Finding]:
    """The glitches and the copies that the sample leaves out, and what an earlier baseline has misread."""
    reading, sampled = sample.reading, {episode.id for episode in sample.episodes}
    findings = []
    for episode, glitches in reading.glitches.items():
        what = " ".join(glitch_notes({episode: glitches}, sampled))
        findings.append(Finding(cause="glitch", what=what, about=glitches.about, episodes=[episode]))
    if reading.copies:
        findings.append(Finding(cause="copy", what=" ".join(copy_notes(reading.copies)), episodes=list(reading.copies)))
    if misread := sample.recordings.misread:
        what = f"The baseline misreads {some_of(misread)}, so this run may miss a fault there or see a false one."
        check = "Record the baseline again with --record."
        findings.append(Finding(cause="misread", what=what, check=check, about=list(misread)))
    return findings


def _notes(sample: Sample) -> Iterator[str]:
    counts, episodes = sample.counts, len(sample.episodes)
    yield from sample.reading.notes
    if bare := episodes - counts["data.annotated"]:
        among = counts["data.failed"] and not counts["data.failed_annotated"]
        failures = f"; all {counts['data.failed']} failures are among them" if among else ""
        yield f"{bare} of {episodes} episodes have no instruction{failures}."
    for lab, count in Counter(episode.lab for episode in sample.episodes).most_common(1):
        if lab and count > 2 * episodes / counts["data.labs"]:
            yield f"One lab, {lab}, has {count} of {episodes} episodes."
    if counts["data.labs"] == 1:
        yield "All episodes are from one lab, so the swapped images come from that lab too."
    elif counts["data.labs"] and (within := sample.pairings["scene"].within_a_lab):
        yield f"One lab has so many episodes that for {within} of them the swapped images come from the same lab."
    unpaired = counts["data.annotated"] - len(sample.pairings["instruction"].donor)
    if unpaired and not sample.pairings["instruction"].donor:
        yield "No episode has another task than the rest, so none can lend a wrong instruction."
    elif unpaired:
        yield f"{unpaired} annotated episodes have no partner with another instruction."


def _state_record(state: State, sample: Sample) -> StateRecord:
    episode = state.episode
    donors = [pairing.donor[episode.id].id for pairing in sample.pairings.values() if episode.id in pairing.donor]
    numbers = np.nan_to_num([*state.inputs.state, *state.recorded.flat])
    return StateRecord(
        episode=episode.id,
        step=state.step,
        phase=state.phase,
        lab=episode.lab,
        success=episode.success,
        instruction=state.inputs.prompt,
        digest=digest(np.round(numbers * 1000).astype(int).tolist(), episode.instructions, donors)[:12],
        brightness=tuple(round(brightness(state.pictures[name]), 1) for name in state.inputs.cameras),
        paused=state.is_paused,
        pictures=state.pictures,
    )


def unmeasured_record(source: PolicySource) -> PolicyRecord:
    return PolicyRecord(
        name=source.name, kind=source.kind, spec=source.spec, config=source.config, released=source.released
    )


def policy_record(study: Study) -> PolicyRecord:
    record = unmeasured_record(study.predictor.source)
    record.trained_on = study.trained_on
    if study.experiments and study.experiments.control:
        record.errors = study.experiments.control.errors
    record.problem, record.predicted = study.problem, sorted(study.predictions.asked)
    ruled = {case.measure for case in study.registration.cases.values()}
    record.measures = {
        name: [finite(float(f"{value:.6g}")) for value in values]
        for name, values in study.columns.items()
        if name in ruled or _is_kept(name)
    }
    if study.predictions.sets:
        traits = study.predictor.traits
        record.fingerprint, record.engine, record.device = study.predictor.fingerprint, traits.engine, traits.device
        predictions = study.predictions
        record.noise, record.floor, record.horizon = predictions.noise, predictions.floor, predictions.horizon
        record.run_steps, record.motion, record.by_steps = study.run_steps, motion_of(study), by_steps_of(study)
    return record


def _is_kept(column: str) -> bool:
    """Effects and guesses are not kept by dimension or by steps: a baseline must be small enough to commit."""
    key = Key.of(column)
    if key.measure is GUESSES:
        return key.part in BASELINES
    return not (key.measure is EFFECT and key.part)
