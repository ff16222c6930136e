"""What preflight asks of a checkpoint."""

import math
from collections.abc import Sequence

import numpy as np

from probes.data.states import State
from probes.policies.lerobot import groot
from probes.policies.lerobot.checkpoint import POSTPROCESSOR, PREPROCESSOR, Checkpoint
from probes.policies.lerobot.columns import Column, outputs_of
from probes.policies.lerobot.loading import Model
from probes.policies.protocol import CheckpointFacts, Observation, RelativeActions

_MASK = "observation.language.attention_mask"
_STEPS = 5  # of each chunk, since a relative action grows along it


def examine(model: Model, prompts: list[str], states: Sequence[State]) -> CheckpointFacts:
    numbers = [column for column in (*model.inputs, *outputs_of(model.checkpoint)) if not column.is_camera]
    example = states[0].inputs.observation() if states else {}
    return CheckpointFacts(
        statistics={column.name: _listed(column) for column in numbers if column.statistics} or None,
        statistics_path=f"the statistics file of {PREPROCESSOR} or {POSTPROCESSOR}",
        scaling={column.name: column.scaling for column in numbers},
        dropped_weights=model.coverage.unused,
        missing_weights=model.coverage.missing,
        unloaded_weights=model.coverage.unloaded,
        cut_prompts=[prompt for prompt in prompts if _is_cut(model, prompt)],
        cameras={column.name: _expected(column, example) for column in model.inputs if column.is_camera},
        shapes={column.name: column.shape for column in numbers},
        relative=_relative_actions(model.checkpoint, numbers, states),
    )


def _expected(camera: Column, example: Observation) -> tuple[int, ...]:
    """A camera's shape. One that takes any size expects the data's."""
    if camera.any_size and camera.name in example:
        return (*np.shape(example[camera.name])[:2], camera.shape[-1])
    return camera.shape


def _relative_actions(checkpoint: Checkpoint, numbers: list[Column], states: Sequence[State]) -> RelativeActions | None:
    """None for absolute actions, and for data of other shapes, which is named by another check."""
    columns = {column.key: column for column in numbers}
    if not states or not {"action", "observation.state"} <= columns.keys():
        return None
    action, origin, robot = columns["action"], columns["observation.state"], states[0].inputs.robot
    dimensions = _relative_dimensions(checkpoint, action.shape[-1])
    slices = [robot.state_slices[part.name] for part in robot.state if part.key == origin.name]
    if not dimensions or not slices or len(robot.dimensions) != action.shape[-1]:
        return None
    starts = np.array([state.inputs.state for state in states])[:, slices[0]]
    if starts.shape[1] <= max(dimensions):
        return None
    rows = []
    for state, start in zip(states, starts, strict=True):
        chunk = state.recorded[np.isfinite(state.recorded).all(axis=1)][: checkpoint.config.get("chunk_size")]
        if len(chunk):
            some = chunk[np.linspace(0, len(chunk) - 1, _STEPS).round().astype(int)]
            some[:, dimensions] -= start[dimensions]
            rows += some.tolist()
    return RelativeActions(column=action.name, origin=origin.name, dimensions=dimensions, rows=rows)


def _relative_dimensions(checkpoint: Checkpoint, width: int) -> list[int]:
    """All but those whose names hold an excluded word, as LeRobot chooses them."""
    settings = checkpoint.step_config(PREPROCESSOR, "relative_actions_processor")
    if not settings.get("enabled"):
        return groot.relative_dimensions(checkpoint)
    words = [word.lower() for word in settings.get("exclude_joints") or () if word]
    excluded = set()
    for index, name in enumerate(settings.get("action_names") or ()):
        if any(word in str(name).lower() for word in words):
            excluded.add(index)
    return [index for index in range(width) if index not in excluded]


def _listed(column: Column) -> dict[str, list[float | None] | None]:
    return {
        name: [value if math.isfinite(value) else None for value in values.ravel().tolist()]
        for name, values in column.statistics.items()
        if name != "count"
    }


def _is_cut(model: Model, prompt: str) -> bool:
    """The tokens are full."""
    limits = [step.max_length for step in model.preprocessor.steps if getattr(step, "truncation", False)]
    if not limits:
        return False
    mask = model.prepared([model.made_up_frame() | {"prompt": prompt}]).get(_MASK)
    return mask is not None and int(mask.sum()) >= min(limits)
