"""All that can change a checkpoint's predictions, as one digest, without loading the model.

openpi's version is always 0.1.0 and its configs have no stable text, so source files stand for both.
"""

import json
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from probes.policies.imports import is_reference, source_of
from probes.policies.openpi.checkpoint import Checkpoint
from probes.policies.openpi.downloads import local_path, tokenizer
from probes.policies.openpi.files import checkpoint_files, files_below, python_files
from probes.support.cache import Cache
from probes.support.errors import SetupError, one_line
from probes.support.hashing import digest, files_digest
from probes.support.progress import progress

# Stands for our own loading and sampling. Raise it when they give other actions; test_revision.py holds it to them.
REVISION = 1

LIBRARIES = (
    *("jax", "jaxlib", "flax", "orbax-checkpoint", "ml-dtypes", "numpy", "scipy", "einops", "pillow"),
    *("torch", "transformers", "safetensors", "tokenizers", "sentencepiece"),
)
_PATCHED = ("gemma", "paligemma", "siglip")  # openpi's PyTorch model copies its own files over these of transformers


def fingerprint(checkpoint: Checkpoint, cache: Cache, tokenizers: Callable[[str], list[str]], *, engine: bool) -> str:
    """`tokenizers` names a config's action tokenizers. It imports JAX, so its answer is kept."""
    folder, known = checkpoint.folder(), cache / "digests"
    code = digest(checkpoint.config, files_digest(_sources(checkpoint)))
    if (named := known.get(digest("tokenizers", code))) is None:
        known.put(digest("tokenizers", code), named := json.dumps(tokenizers(checkpoint.config)).encode())
    try:
        weights = _digests(checkpoint_files(folder), folder, known)
    except OSError as error:
        raise SetupError(
            f"{error.filename} cannot be read: {error.strerror}. Has training removed this step?"
        ) from error
    return digest(
        REVISION,
        weights,
        code,
        [files_digest(files) for files in ([tokenizer()], *map(_tokenizer_files, json.loads(named)))],
        {name: _version(name) for name in LIBRARIES},
        engine,
    )


def _sources(checkpoint: Checkpoint) -> list[Path]:
    roots = [source_of("openpi"), source_of("openpi_client")]  # the second resizes the images
    if is_reference(checkpoint.config):
        roots.append(source_of(checkpoint.config))
    if (checkpoint.folder() / "model.safetensors").is_file():
        roots += [source_of("transformers") / "models" / name for name in _PATCHED]
    return [file for root in roots for file in python_files(root)]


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


def _digests(paths: list[Path], folder: Path, known: Cache) -> dict[str, str]:
    """Each file is hashed once, and again only when it has been written to, or a link leads to another."""
    stats = {path: path.stat() for path in paths}
    keys = {path: digest(str(path.resolve()), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats.items()}
    if new := [path for path, key in keys.items() if known.get(key) is None]:
        with progress("Hashing the checkpoint (MB)", sum(stats[path].st_size >> 20 for path in new)) as advance:
            for path in new:
                known.put(keys[path], files_digest([path]).encode())
                advance(stats[path].st_size >> 20)
    return {str(path.relative_to(folder)): str(known.get(key)) for path, key in keys.items()}
