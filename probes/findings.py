"""From studies to their part of the stored run."""

import base64
import io
from collections import Counter
from collections.abc import Iterator

import numpy as np
from PIL import Image
from pydantic import BaseModel

from probes.conditions import CONDITIONS
from probes.data.sample import Sample
from probes.data.states import Frame, Inputs, State
from probes.figures import describe
from probes.hashing import digest
from probes.policies.protocol import Subject
from probes.record import DataRecord, Example, Figure, PolicyRecord, Shown, StateRecord, finite
from probes.study import Study

_EXAMPLES = 2  # a condition
_THUMBNAIL = (320, 240)


class Findings(BaseModel):
    data: DataRecord | None = None
    policies: list[PolicyRecord] = []
    figures: list[Figure] = []
    examples: list[Example] = []

    @classmethod
    def of(cls, studies: list[Study]) -> "Findings":
        return cls(
            data=data_record(studies[0].sample),
            policies=[policy_record(study) for study in studies],
            figures=[Figure.of(e, s.predictor.subject.name) for s in studies for e in describe(s.table)],
            examples=[example for study in studies for example in _moved_most(study)],
        )


def data_record(sample: Sample) -> DataRecord:
    return DataRecord(
        address=sample.address,
        format=sample.dataset.format,
        name=sample.dataset.name,
        total=sample.dataset.total,
        is_droid_100=sample.is_droid_100,
        counts=sample.counts,
        labs=dict(Counter(episode.lab for episode in sample.episodes if episode.lab).most_common()),
        notes=list(_notes(sample)),
        states=[_state_record(state, sample) for state in sample.states],
    )


def _notes(sample: Sample) -> Iterator[str]:
    counts, episodes = sample.counts, len(sample.episodes)
    if bare := episodes - counts["data.annotated"]:
        among = counts["data.failed"] and not counts["data.failed_annotated"]
        failures = f"; all {counts['data.failed']} failures are among them" if among else ""
        yield f"{bare} of {episodes} episodes have no instruction{failures}."
    for lab, count in Counter(episode.lab for episode in sample.episodes).most_common(1):
        if lab and count > 2 * episodes / counts["data.labs"]:
            yield f"One lab, {lab}, has {count} of {episodes} episodes."
    if within := sample.pairings["scene"].within_a_lab:
        yield f"The labs allow no partner from another lab for {within} episodes; theirs is just another episode."
    if unpaired := counts["data.annotated"] - len(sample.pairings["instruction"].donor):
        yield f"{unpaired} annotated episodes have no partner with another instruction."


def _state_record(state: State, sample: Sample) -> StateRecord:
    episode = state.episode
    donors = [pairing.donor[episode.id].id for pairing in sample.pairings.values() if episode.id in pairing.donor]
    numbers = np.nan_to_num([*state.inputs.joints, state.inputs.gripper, *state.recorded.flat])
    return StateRecord(
        episode=episode.id,
        step=state.step,
        phase=state.phase,
        lab=episode.lab,
        success=episode.success,
        instruction=state.inputs.prompt,
        digest=digest(np.round(numbers * 1000).astype(int).tolist(), episode.instructions, donors)[:12],
        brightness=(round(state.brightness[0], 1), round(state.brightness[1], 1)),
    )


def unmeasured_record(subject: Subject) -> PolicyRecord:
    return PolicyRecord(
        name=subject.name,
        kind=subject.kind,
        spec=subject.spec,
        config=subject.config,
        released=subject.released,
    )


def policy_record(study: Study) -> PolicyRecord:
    record = unmeasured_record(study.predictor.subject)
    record.problem, record.predicted = study.problem, sorted(study.predictions.asked)
    record.measures = {
        name: [finite(float(f"{value:.6g}")) for value in values]
        for name, values in study.table.columns.items()
        if _is_kept(name)
    }
    if study.predictions.sets:
        about = study.predictor.about
        record.fingerprint, record.engine, record.device = (
            study.predictor.fingerprint,
            about.engine,
            about.device,
        )
        record.noise, record.horizon = study.predictions.noise, study.predictions.horizon
    return record


def _is_kept(measure: str) -> bool:
    """Joint by joint and step by step, only what the gate reads: a baseline must be small enough to commit."""
    is_part = ".joint_" in measure or ".steps_" in measure or measure.endswith(".gripper")
    return not is_part or measure.startswith(("error.", "motion."))


def _moved_most(study: Study) -> Iterator[Example]:
    columns = study.table.columns
    for name in (name for name in CONDITIONS if f"{name}.effect" in columns):
        effects, changed = columns[f"{name}.effect"], CONDITIONS[name].apply(study.sample)
        for index in sorted(changed, key=lambda i: -effects[i])[:_EXAMPLES]:
            state, at = study.sample.states[index], np.array([index])
            yield Example(
                policy=study.predictor.subject.name,
                condition=name,
                changes=sorted(changed[index].differences(state.inputs)),
                episode=state.episode.id,
                step=state.step,
                effect=effects[index],
                floor=columns["floor"][index],
                before=_shown(state.inputs, study.chunks("unchanged").at(at)[0, :, : study.predictions.horizon]),
                after=_shown(changed[index], study.chunks(name).at(at)[0, :, : study.predictions.horizon]),
                recorded=_rounded(state.recorded[: min(study.predictions.horizon, state.episode.steps - state.step)]),
            )


def _shown(inputs: Inputs, actions: np.ndarray) -> Shown:
    images = {"exterior": _thumbnail(inputs.exterior), "wrist": _thumbnail(inputs.wrist)}
    return Shown(**images, prompt=inputs.prompt, actions=_rounded(actions))


def _rounded(actions: np.ndarray) -> list:
    return actions.astype(float).round(3).tolist()


def _thumbnail(frame: Frame) -> str:
    image, buffer = Image.fromarray(frame.pixels()), io.BytesIO()
    image.thumbnail(_THUMBNAIL)
    image.save(buffer, "JPEG", quality=75)
    return base64.b64encode(buffer.getvalue()).decode()
