"""Files that are whole or absent: a kill or a full disk leaves no half, and damage reads as a miss."""

import hashlib
import io
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock, Timeout

from probes.support.errors import SetupError
from probes.support.progress import say

FORMAT = "v1"
_CHECKSUM = hashlib.sha256().digest_size


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SetupError(
            f"{path} cannot be written: {error.strerror}. Free some space or choose another folder, "
            "then run the same command: it goes on where it stopped."
        ) from error


@dataclass(frozen=True)
class Cache:
    """A folder of entries, each its content's SHA-256 followed by the content."""

    folder: Path

    @classmethod
    def at(cls, root: str | Path | None = None) -> "Cache":
        root = root or os.environ.get("PROBES_CACHE") or platformdirs.user_cache_path("policy-probes")
        return cls(Path(root).expanduser().absolute() / FORMAT)

    def __truediv__(self, name: str) -> "Cache":
        return Cache(self.folder / name)

    def get(self, key: str) -> bytes | None:
        try:
            entry = (self.folder / key).read_bytes()
        except OSError:
            return None
        checksum, content = entry[:_CHECKSUM], entry[_CHECKSUM:]
        return content if hashlib.sha256(content).digest() == checksum else None

    def put(self, key: str, content: bytes) -> None:
        write_atomically(self.folder / key, hashlib.sha256(content).digest() + content)

    def get_array(self, key: str) -> np.ndarray | None:
        content = self.get(key)
        return None if content is None else np.load(io.BytesIO(content), allow_pickle=False)

    def put_array(self, key: str, array: np.ndarray) -> None:
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        self.put(key, buffer.getvalue())

    @contextmanager
    def locked(self, *, announce: bool = True) -> Iterator[None]:
        """Keep other processes from filling this folder. The lock dies with its process."""
        lock = FileLock(self.folder.with_suffix(".lock"))
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=5 if announce else -1)
        except Timeout:
            say(f"Waiting for another run that is filling {self.folder}")
            lock.acquire()
        except OSError as error:
            raise SetupError(
                f"{self.folder} cannot be written: {error.strerror}. "
                "Free some space, or choose another --prediction-cache."
            ) from error
        try:
            yield
        finally:
            lock.release()
