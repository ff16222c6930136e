"""What a gs:// folder holds now."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import fsspec

from probes.policies.openpi.files import PARTS

_PUBLIC = ("gs://openpi-assets/", "gs://big_vision/")  # read without credentials
_ANSWER_SECONDS, _READ_SECONDS = 15, 600
_STAMPS = ("size", "generation", "etag", "crc32c", "md5Hash", "mtime", "created")


@dataclass(frozen=True)
class Blob:
    path: str
    size: int
    stamp: str  # changes when it is overwritten
    crc32c: str | None

    @classmethod
    def of(cls, info: dict[str, Any]) -> "Blob":
        return cls(info["name"], info["size"], " ".join(str(info.get(key)) for key in _STAMPS), info.get("crc32c"))


class Bucket:
    """No address is taken for a pattern or a chain of URLs, so `[v2]` and `::` are plain characters."""

    def __init__(self, address: str) -> None:
        self._fs = fsspec.filesystem("gs", **({"token": "anon"} if address.startswith(_PUBLIC) else {}))

    def blob(self, address: str) -> Blob:
        return Blob.of(self._fs.info(address, timeout=_ANSWER_SECONDS))

    def read(self, blob: Blob, start: int, end: int) -> bytes:
        return self._fs.cat_file(blob.path, start=start, end=end, timeout=_READ_SECONDS)

    def checkpoint(self, address: str) -> dict[str, Blob]:
        """The files that inference reads, by their names in the checkpoint. Empty if it has no weights."""
        entries, found = self._entries(address), {}
        if "params" not in entries and "model.safetensors" not in entries:
            return {}
        for part in entries.keys() & PARTS:
            path = entries[part]["name"].rstrip("/")
            if part == "model.safetensors":
                found[part] = Blob.of(entries[part])
                continue
            for name, info in self._fs.find(path, detail=True, timeout=_ANSWER_SECONDS).items():
                # A name that ends in a slash only marks a folder.
                if name.startswith(f"{path}/") and not name.endswith("/") and ".." not in name.split("/"):
                    found[part + name.removeprefix(path)] = Blob.of(info)
        return found

    def finished_steps(self, run: str) -> Iterator[str]:
        """The latest first."""
        steps = sorted(filter(str.isdecimal, self._entries(run)), key=int, reverse=True)
        return (f"{run}/{step}" for step in steps if self._is_finished(f"{run}/{step}"))

    def _is_finished(self, step: str) -> bool:
        """In a bucket Orbax writes a step under its final name, and marks it last."""
        entries = self._entries(step)
        if "params" not in entries:
            return "model.safetensors" in entries
        if "commit_success.txt" in entries:
            return True
        # A step that was copied from a disk has no such mark, and its metadata says whether it was committed.
        if "_CHECKPOINT_METADATA" in entries:
            metadata = Blob.of(entries["_CHECKPOINT_METADATA"])
            if not metadata.size or not json.loads(self.read(metadata, 0, metadata.size)).get("commit_timestamp_nsecs"):
                return False
        return "_METADATA" in self._entries(f"{step}/params")

    def _entries(self, address: str) -> dict[str, dict[str, Any]]:
        self._fs.invalidate_cache()
        try:
            listed = self._fs.ls(address, detail=True, timeout=_ANSWER_SECONDS)
        except FileNotFoundError:
            return {}
        below = f"{address.removeprefix('gs://')}/"
        return {info["name"].lstrip("/").removeprefix(below).rstrip("/"): info for info in listed}
