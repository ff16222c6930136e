"""Files that are whole or absent: a kill or a full disk leaves no half, and damage reads as a miss."""

import hashlib
import io
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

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


def write_together(folder: Path, files: Mapping[str, bytes]) -> None:
    """All of `files` take the place of their namesakes in `folder`, or none does. Other files there stay."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=folder) as aside:
            for name, content in files.items():
                Path(aside, name).write_bytes(content)
                if (folder / name).exists():
                    shutil.copy(folder / name, Path(aside, f"old-{name}"))
            _move_in(list(files), Path(aside), folder)
    except OSError as error:
        raise SetupError(
            f"{folder} cannot be written ({error}), so what it held is unchanged. "
            "Free some space or choose another --out, then run the same command."
        ) from error


def _move_in(names: list[str], aside: Path, folder: Path) -> None:
    """Move the files into `folder`. If that is interrupted, put back what the moved ones replaced."""
    try:
        for name in names:
            (aside / name).replace(folder / name)
    except BaseException:
        moved = [name for name in names if not (aside / name).exists()]
        for name in moved:
            if (old := aside / f"old-{name}").exists():
                old.replace(folder / name)
            else:
                (folder / name).unlink()
        raise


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
