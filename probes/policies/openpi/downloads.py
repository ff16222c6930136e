"""Copies of gs:// checkpoints in openpi's download cache, kept equal to the bucket's.

openpi's own downloader never looks at the bucket again, fetches `train_state`, and can keep half a download.
Here files grow in a folder beside the copy, and a record beside it says which of the bucket's files it holds.
"""

import base64
import json
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from probes.policies.openpi.bucket import Blob, Bucket
from probes.policies.openpi.files import checkpoint_files, has_weights
from probes.support.cache import Cache, write_atomically
from probes.support.errors import SetupError, one_line
from probes.support.hashing import digest
from probes.support.progress import progress, say

TOKENIZER = "gs://big_vision/paligemma_tokenizer.model"
PIECE = 32 << 20
_THREADS = 8


def local_path(address: str) -> Path:
    """Where openpi looks for it."""
    home = Path(os.environ.get("OPENPI_DATA_HOME", "~/.cache/openpi")).expanduser().resolve()
    return home / address.removeprefix("gs://")


def tokenizer() -> Path:
    if not (path := local_path(TOKENIZER)).is_file():
        with _downloading(TOKENIZER):
            bucket = Bucket(TOKENIZER)
            blob = bucket.blob(TOKENIZER)
            content = bucket.read(blob, 0, blob.size)
        write_atomically(path, content)
    return path


def find(address: str) -> tuple[str, Callable[[], Path]]:
    """The address of the checkpoint, or of a training run's latest finished step; and a way to get its files."""
    try:
        bucket = Bucket(address)
        step = address if bucket.checkpoint(address) else next(bucket.finished_steps(address), None)
    except Exception as error:  # gcsfs's, aiohttp's and those of Google's credentials
        step = _kept_step(address, error)
        return step, partial(local_path, step)
    if step is None:
        raise SetupError(
            f"{address} has no params folder, no model.safetensors and no finished step. "
            "Give a checkpoint, or the training run's folder that holds the numbered steps."
        )
    return step, Copy(step).updated


def steps_in(address: str) -> list[str]:
    """A training run's finished steps, the earliest first."""
    try:
        return list(Bucket(address).finished_steps(address))[::-1]
    except Exception as error:
        raise SetupError(
            f"{address} cannot be listed ({one_line(error)}). Check the address and the network."
        ) from error


def _kept_step(address: str, error: Exception) -> str:
    folder = local_path(address)
    names = [path.name for path in folder.iterdir() if path.name.isdecimal()] if folder.is_dir() else []
    for step in (address, *(f"{address}/{name}" for name in sorted(names, key=int, reverse=True))):
        if Copy(step).is_whole():
            say(f"{address} cannot be reached ({one_line(error)}). Using {local_path(step)}, which may be out of date.")
            return step
    raise SetupError(
        f"{address} cannot be reached ({one_line(error)}), and there is no whole copy here. "
        "Check the address, the network and your credentials, or give --policy a folder."
    ) from error


class Copy:
    def __init__(self, address: str) -> None:
        self._address, self._folder = address, local_path(address)
        self._record = self._folder.with_name(f"{self._folder.name}.probes.json")
        self._growing = self._folder.with_name(f"{self._folder.name}.probes.partial")

    def is_whole(self) -> bool:
        """A copy with no record was put there by openpi or by the user. Loading finds a cut file in it."""
        if not self._record.exists():
            endings = {path.suffix for path in self._files().values()}
            return has_weights(self._folder) and (self._folder / "assets").is_dir() and ".gstmp" not in endings
        record = self._recorded()
        sizes = {name: path.stat().st_size for name, path in self._files().items()}
        return bool(record) and sizes == {name: size for name, (_, size, _) in record.items()}

    def updated(self) -> Path:
        with _downloading(self._address):
            bucket = Bucket(self._address)
            if not self._holds(bucket.checkpoint(self._address)):
                with Cache(self._growing).locked():
                    self._update(bucket)
        return self._folder

    def _files(self) -> dict[str, Path]:
        return {path.relative_to(self._folder).as_posix(): path for path in checkpoint_files(self._folder)}

    def _recorded(self) -> dict[str, list[object]]:
        try:
            return json.loads(self._record.read_bytes())
        except (OSError, ValueError):
            return {}

    def _holds(self, blobs: dict[str, Blob]) -> bool:
        if not blobs:
            raise SetupError(f"{self._address} is no longer there. Has training removed this step?")
        files = self._files()
        return files.keys() == blobs.keys() and self._recorded() == {n: _entry(blobs[n], files[n]) for n in blobs}

    def _update(self, bucket: Bucket) -> None:
        blobs = bucket.checkpoint(self._address)
        if not self._holds(blobs):  # the run that we waited for may have done it
            record, files = self._recorded(), self._files()
            new = {
                name: self._growing / digest(name, blob.stamp)
                for name, blob in blobs.items()
                if name not in files
                or not (record.get(name) == _entry(blob, files[name]) or _matches(files[name], blob))
            }
            write_atomically(self._record, b"{}")  # until all is in place, the copy is not whole
            self._growing.mkdir(exist_ok=True)
            _fetch(bucket, {path: blobs[name] for name, path in new.items()}, self._address)
            if bucket.checkpoint(self._address) != blobs:
                raise SetupError(f"{self._address} changed while it was read. Let it be written, and run again.")
            for name in files.keys() - blobs.keys():
                files[name].unlink()
            for name, path in new.items():
                (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
                path.replace(self._folder / name)
            record = {name: _entry(blob, self._folder / name) for name, blob in blobs.items()}
            write_atomically(self._record, json.dumps(record).encode())
        shutil.rmtree(self._growing, ignore_errors=True)


def _entry(blob: Blob, path: Path) -> list[object]:
    return [blob.stamp, path.stat().st_size, path.stat().st_mtime_ns]


def _matches(path: Path, blob: Blob) -> bool:
    """By the bucket's checksum, so that a copy which openpi made is not fetched again."""
    if blob.crc32c is None or path.stat().st_size != blob.size:
        return False
    from google_crc32c import Checksum  # comes with gcsfs

    checksum = Checksum()
    with path.open("rb") as file:
        while piece := file.read(PIECE):
            checksum.update(piece)
    return base64.b64encode(checksum.digest()).decode() == blob.crc32c


def _fetch(bucket: Bucket, blobs: dict[Path, Blob], address: str) -> None:
    """Each file goes on from the byte at which it stopped."""
    stop = threading.Event()

    def grow(path: Path, blob: Blob) -> None:
        with path.open("ab") as file:
            while (start := file.tell()) < blob.size:
                if stop.is_set():
                    return
                if not (piece := bucket.read(blob, start, min(start + PIECE, blob.size))):
                    raise ConnectionError(f"{blob.path} ended at byte {start} of {blob.size}")
                file.write(piece)
                advance(len(piece) >> 20)
        if blob.crc32c is not None and not _matches(path, blob):
            path.unlink()
            raise ConnectionError(f"{blob.path} arrived with another checksum than the bucket's")

    left = 0  # megabytes
    for path, blob in blobs.items():
        arrived = path.stat().st_size if path.exists() else 0
        left += (blob.size - arrived) >> 20
    with progress(f"Downloading {address} (MB)", left) as advance, ThreadPoolExecutor(_THREADS) as pool:
        try:
            for done in as_completed([pool.submit(grow, path, blob) for path, blob in blobs.items()]):
                done.result()
        finally:
            stop.set()


@contextmanager
def _downloading(address: str) -> Iterator[None]:
    try:
        yield
    except SetupError:
        raise
    except Exception as error:  # the network's, and the disk's
        raise SetupError(
            f"{address} cannot be downloaded to {local_path(address)} ({one_line(error)}). Check the network and "
            "the space on that disk, and run the same command again: it goes on where it stopped."
        ) from error
