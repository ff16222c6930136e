"""All that can change a checkpoint's predictions, as one digest, without loading the model."""

import pkgutil
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec

from probes.policies.imports import source_of
from probes.policies.lerobot.checkpoint import Checkpoint
from probes.policies.weights import digests
from probes.support.cache import Cache
from probes.support.hashing import digest, files_digest

REVISION = 2  # of this package. Raise it with any change that moves a prediction, or a fact of `examine`.

_LIBRARIES = ("lerobot", "torch", "torchvision", "numpy", "diffusers", "transformers", "tokenizers", "peft")
# People edit these in place, under the same version: LeRobot in its clone, and transformers for pi0.
_SOURCES = {
    "lerobot": ["."],
    "diffusers": ["schedulers"],
    "transformers": [f"models/{name}" for name in ("gemma", "paligemma", "siglip", "smolvlm", "llama")],
}


def fingerprint(checkpoint: Checkpoint, cache: Cache, *, engine: bool) -> str:
    plugins = {module.name: ["."] for module in pkgutil.iter_modules() if module.name.startswith("lerobot_policy_")}
    return digest(
        digests(checkpoint.files(), cache / "digests"),
        {name: _version(name) for name in _LIBRARIES},
        {name: _source(name, folders) for name, folders in (_SOURCES | plugins).items() if find_spec(name)},
        engine,
        REVISION,
    )


def _version(library: str) -> str | None:
    try:
        return version(library).partition("+")[0]  # without the build: the device is no part of the key
    except PackageNotFoundError:
        return None


def _source(package: str, folders: list[str]) -> str:
    root = source_of(package)
    if root.is_file():
        return files_digest([root])
    return files_digest(file for folder in folders for file in sorted((root / folder).rglob("*.py")))
