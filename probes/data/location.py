"""A folder, here or in a bucket or on a hub."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from probes.support.errors import SetupError, one_line

# Public, so no credentials are looked for.
_PUBLIC = "gs://gresearch/"


@dataclass(frozen=True)
class Location:
    fs: fsspec.AbstractFileSystem
    path: str

    @classmethod
    def at(cls, address: str) -> "Location":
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

    def exists(self) -> bool:
        return self.fs.exists(self.path)

    def read_json(self) -> Any:
        try:
            return json.loads(self.fs.cat_file(self.path))
        except (OSError, ValueError) as error:
            raise SetupError(f"{self} cannot be read ({one_line(error)}). Copy it again.") from error

    def stamps(self) -> dict[str, list[str]]:
        """Each file below this folder, with what changes when the file does."""
        keys = ("size", "mtime", "etag", "blob_id")
        return {
            name.removeprefix(f"{self.path}/"): [str(info.get(key)) for key in keys]
            for name, info in self.fs.find(self.path, detail=True).items()
        }

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """This file on the local disk, for as long as the block lasts."""
        if self.is_local:
            yield Path(self.path)
            return
        with TemporaryDirectory() as folder:
            self.fs.get_file(self.path, f"{folder}/copy")
            yield Path(folder, "copy")
