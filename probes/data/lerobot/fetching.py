"""Remote files as seekable ones, in few requests: parts are fetched in large spans, and the recent ones are kept."""

import io
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from probes.data.location import Location

LARGEST = 48 * 2**20  # bytes in a span that is fetched on a guess
_SMALL = 2**20  # a file of this size is always fetched whole
_KEPT = 4 * LARGEST


class Fetcher:
    """Opens the files of one dataset. With `whole`, most of a file will be read, so it is fetched at once."""

    def __init__(self, *, whole: bool) -> None:
        self._whole = LARGEST if whole else _SMALL
        self._spans: OrderedDict[tuple[str, int], bytes] = OrderedDict()  # by path and start, the stalest first

    @contextmanager
    def open(self, file: Location) -> Iterator[Any]:
        if file.is_local:
            with Path(file.path).open("rb") as local:
                yield local
            return
        remote = RemoteFile(file, self._spans)
        if remote.size <= self._whole:
            remote.span(0, remote.size)
        try:
            yield remote
        finally:
            if remote.failure:
                raise remote.failure


class RemoteFile(io.RawIOBase):
    """A failure to fetch is kept in `failure` and reads as the end, since a decoder would report it as damage."""

    def __init__(self, file: Location, spans: OrderedDict[tuple[str, int], bytes]) -> None:
        self._file, self._spans, self._at = file, spans, 0
        self.size = file.size()
        self.ahead = 0  # the least number of bytes to fetch
        self.next_ahead = 0  # the same, for the next request alone
        self.grows = False  # whether to fetch more and more for a reader that goes straight on
        self.failure: BaseException | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = (0, self._at, self.size)[whence] + offset
        return self._at

    def read(self, size: int = -1) -> bytes:
        end = self.size if size < 0 else min(self._at + size, self.size)
        if self.failure or end <= self._at:
            return b""
        try:
            content = self.span(self._at, end)
        except BaseException as error:  # Ctrl-C too
            self.failure = error
            return b""
        self._at = end
        return content

    def span(self, start: int, end: int) -> bytes:
        """These bytes, of which only those that are not at hand are fetched."""
        parts, length = [], self.ahead
        while start < end:
            first = self._holding(start)
            if first is None:
                first, length, self.next_ahead = start, max(length, self.next_ahead), 0
                self._keep(start, self._file.read_range(start, min(max(end, start + length), self.size)))
            self._spans.move_to_end((self._file.path, first))
            content = self._spans[self._file.path, first]
            parts.append(content[start - first : end - first])
            start += len(parts[-1])
            if self.grows:
                length = max(self.ahead, 4 * min(len(content), _SMALL))
        return b"".join(parts)

    def _holding(self, place: int) -> int | None:
        """The start of the freshest span that holds this byte, if any does."""
        for (path, first), content in reversed(self._spans.items()):
            if path == self._file.path and first <= place < first + len(content):
                return first
        return None

    def _keep(self, start: int, content: bytes) -> None:
        while self._spans and sum(map(len, self._spans.values())) + len(content) > _KEPT:
            self._spans.popitem(last=False)
        self._spans[self._file.path, start] = content
