"""What preflight asks of a checkpoint, without loading its weights."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax import nnx, traverse_util
from openpi import transforms

from probes.data.states import State
from probes.policies.openpi import pytorch
from probes.policies.openpi.checkpoint import Checkpoint
from probes.policies.openpi.configs import configured, statistics_path
from probes.policies.openpi.feeding import Feed
from probes.policies.openpi.files import is_pytorch
from probes.policies.protocol import CheckpointFacts
from probes.support.errors import SetupError, one_line


def examine(checkpoint: Checkpoint, states: Sequence[State], prompts: list[str]) -> CheckpointFacts:
    folder = checkpoint.folder()
    config, data = configured(checkpoint)
    path, feed = statistics_path(checkpoint, data), Feed(checkpoint.config, data)
    transformed = _transformed(feed, states, config.model.action_horizon)
    fixed = feed.fixed_prompt(states[0].inputs.observation())
    return CheckpointFacts(
        statistics=json.loads(path.read_bytes())["norm_stats"] if path.is_file() else None,
        statistics_path=str(path.relative_to(folder)),
        transformed=transformed,
        dropped_weights=(
            pytorch.dropped_weights(checkpoint, config)
            if is_pytorch(folder)
            else _dropped_weights(folder / "params", config.model)
        ),
        cut_prompts=[
            each for each in ([fixed] if fixed else prompts) if _is_cut(each, len(transformed["state"][0]), data)
        ],
    )


def _transformed(feed: Feed, states: Sequence[State], horizon: int) -> dict[str, list[list[float]]]:
    """Each state, and the first, middle and last of its actions: a delta grows along the chunk."""
    first = states[0].inputs
    images = {camera.key: first.cameras[camera.name].pixels() for camera in first.robot.cameras}  # any will do
    rows: dict[str, list[list[float]]] = {"state": [], "actions": []}
    for state in states:
        numbers, robot = np.array(state.inputs.state, np.float32), state.inputs.robot
        parts = {part.key: numbers[robot.state_slices[part.name]] for part in robot.state}
        recorded = state.recorded[~np.isnan(state.recorded[:, 0])][:horizon].astype(np.float32)
        chunk = np.pad(recorded, ((0, horizon - len(recorded)), (0, 0)), "edge")  # as training pads an episode's end
        found = feed.before_scaling({**images, **parts, "prompt": state.inputs.prompt}, chunk)
        rows["state"].append(np.ravel(found["state"]).tolist())
        if (actions := found.get("actions")) is not None:
            rows["actions"] += np.asarray(actions)[[0, len(actions) // 2, -1]].tolist()
    return {key: values for key, values in rows.items() if values}


def _dropped_weights(params: Path, model_config: Any) -> list[str]:
    """Loading discards, in silence, whatever the config's model has no place for."""
    try:
        with ocp.PyTreeCheckpointer() as checkpointer:
            stored = checkpointer.metadata(params)["params"]
    except Exception as error:
        raise SetupError(f"{params} is not a whole Orbax checkpoint ({one_line(error)}). Copy it again.") from error
    expected = nnx.state(nnx.eval_shape(model_config.create, jax.random.key(0))).to_pure_dict()
    stored_names, expected_names = (
        {"/".join(map(str, path)).removesuffix("/value") for path in traverse_util.flatten_dict(tree)}
        for tree in (stored, expected)
    )
    return sorted(stored_names - expected_names)


def _is_cut(prompt: str, state_width: int, data: Any) -> bool:
    """The tokens are full, with the state at its longest: pi0.5 reads it as text after the prompt."""
    tokenizers = (transforms.TokenizePrompt, transforms.TokenizeFASTInputs)
    return any(
        transform({"prompt": prompt, "state": np.ones(state_width)})["tokenized_prompt_mask"].all()
        for transform in data.model_transforms.inputs
        if isinstance(transform, tokenizers)
    )
