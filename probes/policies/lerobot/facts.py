"""What preflight asks of a checkpoint."""

import math

from probes.policies.lerobot.checkpoint import POSTPROCESSOR, PREPROCESSOR
from probes.policies.lerobot.columns import Column, outputs_of
from probes.policies.lerobot.loading import Model
from probes.policies.protocol import CheckpointFacts

_MASK = "observation.language.attention_mask"


def examine(model: Model, prompts: list[str]) -> CheckpointFacts:
    numbers = [column for column in (*model.inputs, *outputs_of(model.checkpoint)) if not column.is_camera]
    return CheckpointFacts(
        statistics={column.name: _listed(column) for column in numbers if column.statistics} or None,
        statistics_path=f"the statistics file of {PREPROCESSOR} or {POSTPROCESSOR}",
        scaling={column.name: column.scaling for column in numbers},
        dropped_weights=model.coverage.unused,
        missing_weights=model.coverage.missing,
        unloaded_weights=model.coverage.unloaded,
        cut_prompts=[prompt for prompt in prompts if _is_cut(model, prompt)],
        cameras={column.name: column.shape for column in model.inputs if column.is_camera},
        shapes={column.name: column.shape for column in numbers},
    )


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
