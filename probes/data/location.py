"""A folder, here or in a bucket or on a hub."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import fsspec
from fsspec.implementations.local import LocalFileSystem

from probes.data import network
from probes.support.errors import SetupError, one_line

T = TypeVar("T")

# Public, so no credentials are looked for.
_PUBLIC = "gs://gresearch/"
# What remote file systems give that changes with the content.
_VERSION_KEYS = ("size", "mtime", "created", "etag", "ETag", "generation", "blob_id", "tree_id")


@dataclass(frozen=True)
class Location:
    fs: fsspec.AbstractFileSystem
    path: str

    @classmethod
    def at(cls, address: str) -> "Location":
        if "://" not in address:  # fsspec would take `::` in a folder's name for a chain of addresses
            return cls(LocalFileSystem(), os.path.abspath(Path(address).expanduser()))  # noqa: PTH100
        options = {"token": "anon"} if address.startswith(_PUBLIC) else {}
        try:
            fs, path = fsspec.core.url_to_fs(address, **options)
        except (ImportError, ValueError) as error:
            raise SetupError(
                f"{address} cannot be opened ({one_line(error)}). "
                "gs:// needs the `rlds` extra and hf:// the `lerobot` extra."
            ) from error
        return cls(fs, path.rstrip("/"))

    def __truediv__(self, name: str) -> "Location":
        return Location(self.fs, f"{self.path}/{name}")

    def __str__(self) -> str:
        return self.path if self.is_local else self.fs.unstrip_protocol(self.path)

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return Location(self.fs, self.path.rpartition("/")[0])

    @property
    def _brief(self) -> dict[str, bool]:
        """Old releases of the hub's client would also ask for each file's last commit."""
        return {"expand_info": False} if self.fs.protocol == "hf" else {}

    def _ask(self, request: Callable[[], T]) -> T:
        return request() if self.is_local else network.patiently(request, str(self))

    def size(self) -> int:
        return self._ask(lambda: self.fs.info(self.path, **self._brief))["size"]

    def exists(self) -> bool:
        try:
            self.size()  # `fs.exists` answers False when the network fails
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def read_range(self, start: int, end: int) -> bytes:
        return self._ask(lambda: network.fetch_range(self.fs, self.path, start, end)) if end > start else b""

    def read_bytes(self) -> bytes:
        return Path(self.path).read_bytes() if self.is_local else self.read_range(0, self.size())

    def read_json(self) -> Any:
        try:
            return json.loads(self.read_bytes())
        except OSError as error:
            raise SetupError(f"{self} cannot be read ({one_line(error)}). Copy it again.") from error
        except ValueError as error:
            raise SetupError(
                f"{self} is not JSON ({error}). If it is cut short, copy it again; if it was edited, mend that place."
            ) from error

    def listing(self) -> dict[str, dict[str, Any]]:
        """What this folder holds, by name, with links followed. Nothing, if it is no folder."""
        try:
            if self.is_local:
                return {path.name: _local_info(path) for path in Path(self.path).iterdir() if path.exists()}
            found = self._ask(lambda: self.fs.ls(self.path, detail=True, **self._brief))
        except (FileNotFoundError, NotADirectoryError):
            return {}
        paths = {info["name"].rstrip("/"): info for info in found}
        return {path.rpartition("/")[2]: info for path, info in paths.items() if path != self.path}

    def stamps(self, only: Callable[[str], bool] = lambda name: True) -> dict[str, list[str]]:
        """Each file below this folder, with what changes when the file does. `only` chooses at the top level.

        A folder on the hub has a hash of all that it holds, so it is not listed, and stands here as `name/`.
        """
        return dict(self._stamps(only, ()))

    def _stamps(self, only: Callable[[str], bool], above: tuple[object, ...]) -> Iterator[tuple[str, list[str]]]:
        for name, info in self.listing().items():
            if not only(name):
                continue
            is_a_folder = info["type"] == "directory"
            if not is_a_folder or info.get("tree_id"):
                yield f"{name}/" if is_a_folder else name, [str(info.get(key)) for key in _VERSION_KEYS]
            elif (place := info.get("target", object())) not in above:  # a link may lead back up
                for below, stamp in (self / name)._stamps(lambda _: True, (*above, place)):
                    yield f"{name}/{below}", stamp

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """This file on the local disk, for as long as the block lasts."""
        if self.is_local:
            yield Path(self.path)
            return
        with TemporaryDirectory() as folder:
            self._ask(lambda: self.fs.get_file(self.path, f"{folder}/copy"))
            yield Path(folder, "copy")


def _local_info(path: Path) -> dict[str, Any]:
    if path.is_dir():
        return {"type": "directory", "target": path.resolve()}
    # A copy can keep the size and the time of modification, but not the inode and the time of its last change.
    stat = path.stat()
    return {"type": "file", "size": stat.st_size, "mtime": stat.st_mtime_ns, "etag": (stat.st_ino, stat.st_ctime_ns)}
