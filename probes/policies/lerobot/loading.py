"""A checkpoint's model and processors, through LeRobot's own loaders."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from lerobot.utils.import_utils import register_third_party_plugins

from probes.policies.lerobot.checkpoint import POSTPROCESSOR, PREPROCESSOR, Checkpoint
from probes.policies.lerobot.columns import Column, inputs_of
from probes.policies.lerobot.coverage import Coverage, coverage, watching_loads
from probes.policies.lerobot.randomness import seeded_globally
from probes.policies.protocol import Observation
from probes.support.errors import SetupError, one_line
from probes.support.hashing import seeded


@dataclass(frozen=True)
class Model:
    checkpoint: Checkpoint
    network: Any  # LeRobot's policy
    preprocessor: Any
    postprocessor: Any
    device: torch.device
    inputs: list[Column]
    coverage: Coverage

    def prepared(self, frames: Sequence[Observation]) -> dict[str, Any]:
        """One step of each observation, as the batch that the network takes."""
        rows = [prepare_observation_for_inference(self._arrays(f), self.device, f.get("prompt")) for f in frames]
        if len(rows) == 1:
            return self.preprocessor(rows[0])
        tensors = {column.key: torch.cat([row[column.key] for row in rows]) for column in self.inputs}
        return self.preprocessor(rows[0] | tensors | {"task": [row["task"] for row in rows]})

    def _arrays(self, frame: Observation) -> dict[str, np.ndarray]:
        """Copies, since some policies change their inputs in place."""
        return {c.key: np.array(frame[c.name], np.uint8 if c.is_camera else np.float32, ndmin=1) for c in self.inputs}

    def made_up_frame(self) -> Observation:
        """For trials: random pictures, and the mean of each other column."""
        return {"prompt": "pick it up"} | {
            column.name: seeded(column.name).randint(256, size=column.shape, dtype=np.uint8)
            if column.is_camera
            else np.resize(column.statistics.get("mean", 0.0), column.shape)
            for column in self.inputs
        }


def load(checkpoint: Checkpoint, *, trust_remote_code: bool = False) -> Model:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        # The seed settles any weights that the files lack.
        with seeded_globally(0), redirect_stdout(sys.stderr):
            config = _config(checkpoint, device, trust_remote_code)
            network, covered = _network(checkpoint, config)
            processors = make_pre_post_processors(
                config,
                pretrained_path=str(checkpoint.folder),
                preprocessor_overrides=_overrides(checkpoint, PREPROCESSOR, device.type),
                postprocessor_overrides=_overrides(checkpoint, POSTPROCESSOR, "cpu"),
            )
    except SetupError:
        raise
    except Exception as error:
        advice = "Use the version of LeRobot that trained it, with the same extras, or copy the checkpoint again."
        if _brings_code(checkpoint) and not trust_remote_code:
            advice = "It names code that is not LeRobot's. If you trust that code, give --trust-remote-code."
        raise SetupError(
            f"LeRobot {version('lerobot')} cannot load {checkpoint.name} ({one_line(error)}). {advice}"
        ) from error
    return Model(checkpoint, network, processors[0], processors[1], device, inputs_of(checkpoint), covered)


def _brings_code(checkpoint: Checkpoint) -> bool:
    """Whether it has FAST's tokenizer, or a processor's step that is imported from another package."""
    for step in checkpoint.steps(PREPROCESSOR) + checkpoint.steps(POSTPROCESSOR):
        is_foreign = "class" in step and not step["class"].startswith("lerobot.")
        if is_foreign or step.get("config", {}).get("trust_remote_code"):
            return True
    return checkpoint.config.get("type") == "pi0_fast"


def _config(checkpoint: Checkpoint, device: torch.device, trust_remote_code: bool) -> Any:
    register_third_party_plugins()
    config = PreTrainedConfig.from_pretrained(checkpoint.folder)
    config.device = device.type
    config.trust_remote_code = trust_remote_code
    if getattr(config, "pretrained_backbone_weights", None):
        config.pretrained_backbone_weights = None  # it would be downloaded, only to be overwritten
    return config


def _network(checkpoint: Checkpoint, config: Any) -> tuple[Any, Coverage]:
    folder = checkpoint.base or checkpoint.folder
    with watching_loads() as loads:
        network = get_policy_class(config.type).from_pretrained(str(folder), config=config, strict=False)
    covered = coverage(checkpoint, network, loads)
    if checkpoint.base:
        from peft import PeftModel

        with watching_loads() as loads:
            adapted = PeftModel.from_pretrained(network, str(checkpoint.folder))
        network, covered = adapted.get_base_model(), covered.with_adapter(adapted, loads)
    return network.to(config.device).eval(), covered


def _overrides(checkpoint: Checkpoint, processor: str, device: str) -> dict[str, Any]:
    """A processor is saved with the device that trained it.

    We rename columns before it, as training does: it would drop one such as `image` before its own renaming.
    """
    overrides = {"device_processor": {"device": device}, "rename_observations_processor": {"rename_map": {}}}
    names = {step.get("registry_name") for step in checkpoint.steps(processor)}
    return {name: override for name, override in overrides.items() if name in names}
