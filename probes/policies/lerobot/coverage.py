"""Which weights reached the model. LeRobot's loaders only log a mismatch, and some return an unloaded model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from safetensors import safe_open

from probes.policies.lerobot.checkpoint import ADAPTER, Checkpoint
from probes.support.errors import SetupError, one_line


@dataclass(frozen=True)
class Load:
    """One call of `load_state_dict`."""

    module: torch.nn.Module
    missing: frozenset[str] = frozenset()
    unused: frozenset[str] = frozenset()
    error: Exception | None = None


@dataclass(frozen=True)
class Coverage:
    missing: list[str]
    unused: list[str]
    unloaded: list[str]

    def with_adapter(self, adapted: torch.nn.Module, loads: list[Load]) -> "Coverage":
        """An adapter's file holds only the weights that PEFT added, which it names `default`."""
        own = [load for load in loads if load.module is adapted]
        missing = sorted(name for load in own for name in load.missing if "default" in name.split("."))
        unused = sorted(name for load in own for name in load.unused)
        return replace(self, missing=self.missing + missing, unused=self.unused + unused)


@contextmanager
def watching_loads() -> Iterator[list[Load]]:
    """Each type renames its weights in its own way, so we watch what torch is given in the end."""
    loads: list[Load] = []
    original = torch.nn.Module.load_state_dict

    def watched(module: torch.nn.Module, *arguments: Any, **options: Any) -> Any:
        try:
            result = original(module, *arguments, **options)
        except Exception as error:
            loads.append(Load(module, error=error))
            raise
        loads.append(Load(module, frozenset(result.missing_keys), frozenset(result.unexpected_keys)))
        return result

    with patch.object(torch.nn.Module, "load_state_dict", watched):
        yield loads


def coverage(checkpoint: Checkpoint, network: torch.nn.Module, loads: list[Load]) -> Coverage:
    own = [load for load in loads if load.module is network]
    if errors := [load.error for load in own if load.error]:
        raise SetupError(
            f"The weights of {checkpoint.name} do not fit its config ({one_line(errors[0])}). "
            "Use the config.json that was saved with them."
        )
    if not own:
        files = sorted((checkpoint.base or checkpoint.folder).glob("model*.safetensors"))
        advice = "use the version of LeRobot that trained it"
        unloaded = [f"{file.name} was not loaded: {advice}" for file in files if not _arrived(file, network)]
        return Coverage([], [], unloaded + _lost_adapter(checkpoint))
    missing = frozenset.intersection(*(load.missing for load in own))
    places = {name: tensor.data_ptr() for name, tensor in network.state_dict().items()}
    filled = {place for name, place in places.items() if name not in missing}  # tied weights are saved once
    return Coverage(
        missing=sorted(name for name in missing if places.get(name) not in filled),
        unused=sorted(name for load in own for name in load.unused),
        unloaded=_lost_adapter(checkpoint),
    )


def _arrived(file: Path, network: torch.nn.Module) -> bool:
    """For a loader that we could not watch: most of the file's matrices begin as one of the network's does."""

    def start(tensor: torch.Tensor) -> tuple[float, ...]:
        return tuple(tensor.flatten()[:16].bfloat16().tolist())

    present = {start(tensor) for tensor in network.state_dict().values()}
    with safe_open(file, "pt") as stored:
        found = [start(tensor) in present for tensor in map(stored.get_tensor, stored.keys()) if tensor.ndim > 1]
    return 2 * sum(found) >= len(found)


def _lost_adapter(checkpoint: Checkpoint) -> list[str]:
    if checkpoint.base:
        return []
    if checkpoint.config.get("use_peft"):
        return [
            f"config.json has use_peft, and the adapter is missing: copy {' and '.join(ADAPTER)} beside it, "
            "or set use_peft to false if the adapter was merged"
        ]
    if (checkpoint.folder / ADAPTER[1]).exists():
        return [f"{ADAPTER[1]} was not loaded: set use_peft to true in config.json"]
    return []
