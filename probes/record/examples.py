"""The state that each condition moved most, with what the policy saw and answered there."""

import base64
import io
from collections.abc import Iterator

import numpy as np
from PIL import Image

from probes.analysis.study import Study
from probes.conditions import conditions_of
from probes.data.inputs import Frame, Inputs
from probes.record.schema import Example, Shown

_THUMBNAIL = (320, 240)


def moved_most(study: Study) -> Iterator[Example]:
    columns, horizon = study.table.columns, study.predictions.horizon
    conditions = conditions_of(study.sample)
    for name in (name for name in conditions if f"{name}.effect" in columns):
        effects, changed = columns[f"{name}.effect"], conditions[name].apply(study.sample)
        for index in sorted(sorted(changed.keys() & set(study.sample.studied)), key=lambda i: -effects[i])[:1]:
            state, at = study.sample.states[index], np.array([index])
            yield Example(
                policy=study.predictor.source.name,
                condition=name,
                changes=sorted(changed[index].differences(state.inputs)),
                episode=state.episode.id,
                step=state.step,
                effect=effects[index],
                floor=np.nan_to_num(columns["floor"][index], nan=np.nanmedian(columns["floor"])),
                before=_shown(state.inputs, study.chunks("unchanged").at(at)[0, :, :horizon]),
                after=_shown(changed[index], study.chunks(name).at(at)[0, :, :horizon]),
                recorded=rounded(state.recorded[: known_steps(state.recorded[:horizon])]),
            )


def known_steps(recorded: np.ndarray) -> int:
    """How many of these actions were recorded before the episode's end or a glitch."""
    is_known = ~np.isnan(recorded).any(axis=1)
    return int(np.cumprod(is_known).sum())


def _shown(inputs: Inputs, actions: np.ndarray) -> Shown:
    return Shown(**thumbnails(inputs), prompt=inputs.prompt, actions=rounded(actions))


def thumbnails(inputs: Inputs) -> dict[str, str]:
    return {name: thumbnail(frame) for name, frame in inputs.cameras.items()}


def rounded(actions: np.ndarray) -> list:
    return actions.astype(float).round(4).tolist()


def thumbnail(frame: Frame) -> str:
    image, buffer = Image.fromarray(frame.pixels()), io.BytesIO()
    image.thumbnail(_THUMBNAIL)
    image.save(buffer, "JPEG", quality=75)
    return base64.b64encode(buffer.getvalue()).decode()
