"""Which checkpoint and which config the user means."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from probes.support.errors import SetupError, one_line

# In the bucket, and in openpi's download cache.
_RELEASED = re.compile(r"(?:^gs://|/)openpi-assets/checkpoints/(?:\w+/)?(?P<config>\w+)$")


@dataclass(frozen=True)
class Checkpoint:
    address: str  # an absolute path, or gs://
    config: str  # a name, or module:attribute

    @property
    def name(self) -> str:
        parts = PurePosixPath(self.address).parts
        return "/".join(parts[-2:]) if parts[-1].isdecimal() else parts[-1]

    @property
    def is_released(self) -> bool:
        """It is the subject of the 2026 study."""
        match = _RELEASED.search(self.address)
        return match is not None and match["config"] == self.config == "pi05_droid"

    def folder(self) -> Path:
        return downloaded(self.address) if "://" in self.address else Path(self.address)


def locate(spec: str, config: str | None) -> Checkpoint:
    address = spec.rstrip("/") if spec.startswith("gs://") else str(_finished_step(spec))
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
    return Checkpoint(address, config)


def _finished_step(spec: str) -> Path:
    """The folder itself, or a training run's latest step. Unfinished steps have longer names."""
    folder = Path(spec).expanduser().resolve()
    if not folder.is_dir():
        raise SetupError(
            f"{spec} is not a folder. Give --policy an openpi checkpoint (a folder or gs://), "
            "ws://host:port, package.module:factory or `demo`."
        )
    if _has_weights(folder):
        return folder
    steps = [path for path in folder.iterdir() if path.name.isdecimal() and _has_weights(path)]
    if not steps:
        raise SetupError(
            f"{spec} has no params folder, no model.safetensors and no finished step. "
            "Give a checkpoint, or the training run's folder that holds the numbered steps."
        )
    return max(steps, key=lambda path: int(path.name))


def _has_weights(folder: Path) -> bool:
    return (folder / "params").is_dir() or (folder / "model.safetensors").is_file()


def downloaded(address: str) -> Path:
    """Through openpi's own cache. Its public buckets are read without credentials."""
    public = address.startswith(("gs://openpi-assets/", "gs://big_vision/"))
    try:
        from openpi.shared import download

        return download.maybe_download(address, **({"gs": {"token": "anon"}} if public else {}))
    except Exception as error:  # gsutil's and gcsfs's
        raise SetupError(
            f"{address} cannot be downloaded ({one_line(error)}). Check the address and the network, "
            f"or put a copy at $OPENPI_DATA_HOME/{address.removeprefix('gs://')}."
        ) from error
