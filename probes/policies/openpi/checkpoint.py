"""Which checkpoint and which config the user means."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache as remembered
from pathlib import Path, PurePosixPath

from probes.policies.openpi import downloads
from probes.policies.openpi.files import has_weights
from probes.robots import presets
from probes.support.errors import SetupError

# In the bucket, and in openpi's download cache.
_RELEASED = re.compile(r"(?:^gs://|/)openpi-assets/checkpoints/(?:\w+/)?(?P<config>\w+)$")


@dataclass(frozen=True)
class Checkpoint:
    address: str  # an absolute path, or gs://
    config: str  # a name, or module:attribute
    folder: Callable[[], Path] = field(compare=False)  # downloads it, if need be

    @property
    def name(self) -> str:
        parts = PurePosixPath(self.address).parts
        return "/".join(parts[-2:]) if parts[-1].isdecimal() else parts[-1]

    @property
    def is_released(self) -> bool:
        """It is the subject of a published study."""
        match = _RELEASED.search(self.address)
        if match is None or match["config"] != self.config:
            return False
        return any(preset.study and preset.study.config == self.config for preset in presets.every())


def locate(spec: str, config: str | None) -> Checkpoint:
    if spec.startswith("gs://"):
        address, folder = downloads.find(spec.rstrip("/"))
    else:
        step = _finished_step(spec)
        address, folder = str(step), lambda: step
    parts = PurePosixPath(address).parts
    if config is None and (released := _RELEASED.search(address)):
        config = released["config"]
    if config is None and len(parts) > 3 and parts[-1].isdecimal():
        config = parts[-3]
    if config is None:
        raise SetupError(
            f"The config of {spec} cannot be told from its path, and a wrong one would load silently. "
            "Give it with --openpi-config, as a name or as module:attribute."
        )
    return Checkpoint(address, config, remembered(folder))


def _finished_step(spec: str) -> Path:
    """The folder itself, or a training run's latest step. Unfinished steps have longer names."""
    folder = Path(spec).expanduser().resolve()
    if not folder.is_dir():
        raise SetupError(
            f"{spec} is not a folder. Give --policy the whole path of a LeRobot or openpi checkpoint or training run, "
            "such as outputs/train/my_act/checkpoints/002000; or gs://, hf://, ws://host:port, "
            "package.module:factory or `demo`."
        )
    if has_weights(folder):
        return folder
    steps = [path for path in folder.iterdir() if path.name.isdecimal() and has_weights(path)]
    if not steps:
        raise SetupError(
            f"{spec} has no params folder, no model.safetensors and no finished step. "
            "Give a checkpoint, or the training run's folder that holds the numbered steps."
        )
    return max(steps, key=lambda path: int(path.name))
