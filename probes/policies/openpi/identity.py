"""All that can change a checkpoint's predictions, as one digest, without loading the model.

openpi's version is always 0.1.0 and its configs have no stable text, so source files stand for both.
"""

import json
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

from probes.policies.imports import is_reference, source_of
from probes.policies.openpi.checkpoint import Checkpoint
from probes.policies.openpi.downloads import local_path, tokenizer
from probes.policies.openpi.files import checkpoint_files, files_below, is_pytorch, python_files
from probes.policies.weights import digests
from probes.support.cache import Cache
from probes.support.errors import SetupError, one_line
from probes.support.hashing import digest, files_digest

# Stands for our own loading and sampling. Raise it when they give other actions; test_revision.py holds it to them.
REVISION = 1
TORCH_REVISION = 2  # the same for PyTorch checkpoints, whose engine is another

LIBRARIES = (
    *("jax", "jaxlib", "flax", "orbax-checkpoint", "ml-dtypes", "numpy", "scipy", "einops", "pillow"),
    *("torch", "transformers", "safetensors", "tokenizers", "sentencepiece"),
)
_PATCHED = ("gemma", "paligemma", "siglip")  # openpi's PyTorch model copies its own files over these of transformers


def fingerprint(checkpoint: Checkpoint, cache: Cache, tokenizers: Callable[[str], list[str]], *, engine: bool) -> str:
    """`tokenizers` names a config's action tokenizers."""
    folder, known = checkpoint.folder(), cache / "digests"
    named = known_of(checkpoint.config, cache, "tokenizers", tokenizers)
    patched = [source_of("transformers") / "models" / name for name in _PATCHED] if is_pytorch(folder) else []
    weights = digests({str(path.relative_to(folder)): path for path in checkpoint_files(folder)}, known)
    return digest(
        TORCH_REVISION if is_pytorch(folder) else REVISION,
        weights,
        _code(checkpoint.config, *patched),
        [files_digest(files) for files in ([tokenizer()], *map(_tokenizer_files, named))],
        {name: _version(name) for name in LIBRARIES},
        engine,
    )


def known_of(config: str, cache: Cache, question: str, ask: Callable[[str], Any]) -> Any:
    """Asking a config imports JAX and PyTorch, so its answer is kept for as long as its code stays the same."""
    known, key = cache / "digests", digest(question, _code(config))
    if (answer := known.get(key)) is None:
        known.put(key, answer := json.dumps(ask(config)).encode())
    return json.loads(answer)


def _code(config: str, *others: Path) -> str:
    roots = [source_of("openpi"), source_of("openpi_client")]  # the second resizes the images
    if is_reference(config):
        roots.append(source_of(config))
    return digest(config, files_digest([file for root in (*roots, *others) for file in python_files(root)]))


def _version(library: str) -> str | None:
    """Without the build, as in 2.7.1+cpu: the device is no part of the key."""
    try:
        return metadata.version(library).partition("+")[0]
    except metadata.PackageNotFoundError:
        return None


def _tokenizer_files(name: str) -> list[Path]:
    """What loading would read now. The hub is asked, and its cache serves when it does not answer."""
    folder = local_path(name) if name.startswith("gs://") else Path(name)
    if name.startswith("gs://") or folder.exists():
        return list(files_below(folder))
    try:
        from huggingface_hub import snapshot_download

        folder = Path(snapshot_download(name, allow_patterns=["*.json", "*.py"]))
    except Exception as error:  # the hub's, and the network's
        raise SetupError(
            f"The action tokenizer {name} is not a folder, and cannot be fetched from the Hugging Face hub "
            f"({one_line(error)}). Check the name and the network."
        ) from error
    return [path for path in files_below(folder) if path.suffix in (".json", ".py")]
