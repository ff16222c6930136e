"""All that can change a checkpoint's predictions, as one digest, without loading the model.

openpi's version is always 0.1.0 and its configs have no stable text, so source files stand for both.
"""

from importlib.metadata import version
from pathlib import Path

from probes.policies.imports import is_reference, source_of
from probes.policies.openpi.checkpoint import Checkpoint, downloaded
from probes.support.cache import Cache
from probes.support.errors import SetupError
from probes.support.hashing import digest, files_digest
from probes.support.progress import progress

TOKENIZER = "gs://big_vision/paligemma_tokenizer.model"


def fingerprint(checkpoint: Checkpoint, cache: Cache, *, engine: bool) -> str:
    code = [source_of("openpi"), Path(__file__).parent]
    if is_reference(checkpoint.config):
        code.append(source_of(checkpoint.config))
    sources = [file for root in code for file in (sorted(root.rglob("*.py")) or [root])]
    return digest(
        _weights(checkpoint.folder(), cache / "digests"),
        checkpoint.config,
        files_digest([*sources, downloaded(TOKENIZER)]),
        [version(package) for package in ("jax", "flax")],
        engine,
    )


def checkpoint_files(folder: Path) -> list[Path]:
    """What inference reads. A training step also holds a large `train_state`."""
    found = [*(folder / "params").rglob("*"), *(folder / "assets").rglob("*"), folder / "model.safetensors"]
    return sorted(path for path in found if path.is_file())


def _weights(folder: Path, known: Cache) -> dict[str, str]:
    """Each file is hashed once, and again only when it has been written to."""
    try:
        stats = {path: path.stat() for path in checkpoint_files(folder)}
        keys = {path: digest(str(path), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats.items()}
        if new := [path for path, key in keys.items() if known.get(key) is None]:
            with progress("Hashing the checkpoint (MB)", sum(stats[path].st_size >> 20 for path in new)) as advance:
                for path in new:
                    known.put(keys[path], files_digest([path]).encode())
                    advance(stats[path].st_size >> 20)
    except OSError as error:
        raise SetupError(
            f"{error.filename} cannot be read: {error.strerror}. Has training removed this step?"
        ) from error
    return {str(path.relative_to(folder)): str(known.get(key)) for path, key in keys.items()}
