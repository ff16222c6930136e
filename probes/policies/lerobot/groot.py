"""GR00T's statistics, which lie in a step of its own and not in LeRobot's normalizer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from probes.policies.lerobot.checkpoint import PREPROCESSOR, Checkpoint

PACKING = "groot_n1_7_pack_inputs_v1"


@dataclass(frozen=True)
class ActionGroup:
    """Some adjacent dimensions of the action. A relative group has ends for each step of the chunk."""

    low: np.ndarray
    high: np.ndarray
    std: np.ndarray  # over all the steps
    is_relative: bool
    is_plain: bool  # absolute, or the action less the same dimensions of the state


def packing(checkpoint: Checkpoint) -> dict[str, Any]:
    """The settings of the step that scales GR00T's numbers; empty for any other type."""
    return checkpoint.step_config(PREPROCESSOR, PACKING)


def scaling(checkpoint: Checkpoint, key: str) -> list[str]:
    """The statistics by which a column can be judged. An end effector's relative pose is no plain difference."""
    if key not in ("observation.state", "action") or not packing(checkpoint).get("normalize_min_max"):
        return []
    if key == "action" and not all(group.is_plain for group in action_groups(checkpoint)):
        return []
    return ["min", "max"]


def action_groups(checkpoint: Checkpoint) -> list[ActionGroup]:
    """In the action's order; none unless some of them are relative."""
    settings = packing(checkpoint)
    statistics, layout = settings.get("raw_stats") or {}, settings.get("modality_config") or {}
    if not statistics.get("relative_action") or not checkpoint.config.get("use_relative_actions"):
        return []
    names = layout["action"]["modality_keys"]
    is_as_the_state = layout["state"]["modality_keys"] == names
    groups = []
    for name, form in zip(names, layout["action"]["action_configs"], strict=True):
        if form["rep"].lower() == "relative":
            is_plain = is_as_the_state and form["type"].lower() == "non_eef" and form.get("state_key") in (None, name)
            used = _used(statistics["relative_action"][name], ("min", "max"), checkpoint)
            groups.append(ActionGroup(*used, is_relative=True, is_plain=is_plain))
        else:
            ends = ("q01", "q99") if settings.get("use_percentiles") else ("min", "max")
            used = _used(statistics["action"][name], ends, checkpoint)
            groups.append(ActionGroup(*used, is_relative=False, is_plain=True))
    return groups


def _used(
    statistics: dict[str, Any], ends: tuple[str, str], checkpoint: Checkpoint
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A group's ends at each step of the chunk, and its standard deviation over those steps."""
    steps = checkpoint.config.get("chunk_size")
    low, high, mean, std = (np.atleast_2d(statistics[name])[:steps] for name in (*ends, "mean", "std"))
    return low, high, np.sqrt((std**2).mean(axis=0) + mean.var(axis=0))


def over_all_steps(groups: list[ActionGroup]) -> dict[str, np.ndarray]:
    """Each dimension's lowest and highest end, and its standard deviation."""
    return {
        "min": np.concatenate([group.low.min(axis=0) for group in groups]),
        "max": np.concatenate([group.high.max(axis=0) for group in groups]),
        "std": np.concatenate([group.std for group in groups]),
    }


def relative_dimensions(checkpoint: Checkpoint) -> list[int]:
    flags = []
    for group in action_groups(checkpoint):
        flags += [group.is_relative] * group.low.shape[1]
    return np.flatnonzero(flags).tolist()
