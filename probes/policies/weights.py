"""Digests of large files."""

from collections.abc import Mapping
from pathlib import Path

from probes.support.cache import Cache
from probes.support.errors import SetupError
from probes.support.hashing import digest, files_digest
from probes.support.progress import progress


def digests(files: Mapping[str, Path], known: Cache) -> dict[str, str]:
    """By name. Each file is hashed once, and again only when it, or what it links to, has been written to."""
    try:
        stats = {path: path.stat() for path in files.values()}
        keys = {p: digest(str(p.resolve()), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for p, s in stats.items()}
        if new := [path for path, key in keys.items() if known.get(key) is None]:
            with progress("Hashing the checkpoint (MB)", sum(stats[path].st_size >> 20 for path in new)) as advance:
                for path in new:
                    known.put(keys[path], files_digest([path]).encode())
                    advance(stats[path].st_size >> 20)
    except OSError as error:
        raise SetupError(
            f"{error.filename} cannot be read: {error.strerror}. Has training removed this step?"
        ) from error
    return {name: str(known.get(keys[path])) for name, path in files.items()}
