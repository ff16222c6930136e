"""Parts of parquet files. From a remote file only those parts are fetched, and what episodes share is read once."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from probes.data.lerobot.fetching import Fetcher, RemoteFile
from probes.data.lerobot.files import reading
from probes.data.location import Location
from probes.support.errors import SetupError, require

Where = Mapping[str, Sequence[int]]  # for some columns, the values of the rows that are wanted

_EPISODE = "episode_index"
_WORTH_A_REQUEST = 2**20  # bytes between two columns
_KEPT_FOOTERS = 16
_KEPT_BYTES = 2**27  # of decoded row groups,
_KEPT_GROUPS = 3  # or this many of any size, since an episode's path, its numbers and its images are read apart


class _Footer:
    """What a file says of its columns and its row groups."""

    def __init__(self, file: Location, fetcher: Fetcher) -> None:
        parquet = require("pyarrow.parquet", "lerobot")
        with fetcher.open(file) as handle:
            reader = parquet.ParquetFile(handle, pre_buffer=False)
            self.metadata, self.schema = reader.metadata, reader.schema_arrow
        self._paths = [self.metadata.schema.column(index).path for index in range(self.metadata.num_columns)]
        self._extremes: dict[str, np.ndarray] = {}

    def groups_with(self, where: Where) -> list[int]:
        """The row groups that may hold the wanted rows, by their statistics."""
        may_hold = np.ones(self.metadata.num_row_groups, bool)
        for name in where.keys() & self._paths:
            extremes, values = self._extremes_of(name), np.asarray(where[name])
            may_hold &= ((extremes[:, :1] <= values) & (values <= extremes[:, 1:])).any(axis=1)
        return np.flatnonzero(may_hold).tolist()

    def _extremes_of(self, name: str) -> np.ndarray:
        """The least and the greatest value of a column in each row group, (groups, 2); infinite where unknown."""
        if name not in self._extremes:
            extremes = np.tile([-np.inf, np.inf], (self.metadata.num_row_groups, 1))
            for number in range(len(extremes)):
                known = self.metadata.row_group(number).column(self._paths.index(name)).statistics
                if known and known.has_min_max:
                    extremes[number] = known.min, known.max
            self._extremes[name] = extremes
        return self._extremes[name]


class _Group:
    """Some columns of one row group."""

    def __init__(self, table: Any) -> None:
        self.table = table
        self.size: int = table.nbytes

    def rows(self, where: Where) -> Any:
        """The table of the wanted rows."""
        table = self.table
        if _EPISODE in where:
            table = self._stretch(where[_EPISODE])
        for name, values in where.items():
            table = table.filter(np.isin(flat(table[name]), values))
        return table

    def _stretch(self, episodes: Sequence[int]) -> Any:
        """From the first row of these episodes to their last, found without a pass over all the rows."""
        order, ascending = self._by_episode
        start, stop = np.searchsorted(ascending, min(episodes)), np.searchsorted(ascending, max(episodes), "right")
        rows = order[start:stop]
        return self.table.slice(rows.min(), np.ptp(rows) + 1) if len(rows) else self.table.slice(0, 0)

    @cached_property
    def _by_episode(self) -> tuple[np.ndarray, np.ndarray]:
        episodes = flat(self.table[_EPISODE])
        order = np.argsort(episodes, kind="stable")
        return order, episodes[order]


class Tables:
    """Reads the parquet files of one dataset."""

    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._footer = lru_cache(_KEPT_FOOTERS)(lambda file: _Footer(file, fetcher))
        self._groups: OrderedDict[tuple[str, int, tuple[str, ...]], _Group] = OrderedDict()  # the stalest first

    def read(
        self, file: Location, names: Sequence[str], optional: Sequence[str] = (), where: Where | None = None
    ) -> Any:
        """The named columns and the `optional` ones that exist, in the rows that `where` wants, if it applies."""
        arrow = require("pyarrow", "lerobot")
        with reading(file):
            footer = self._footer(file)
            present = footer.schema.names
            if absent := [name for name in names if name not in present]:
                raise SetupError(f"{file} lacks the column `{absent[0]}`. Copy or convert the dataset again.")
            where = {name: values for name, values in (where or {}).items() if name in present}
            for name in where:
                _check_counts(file, footer.schema.field(name))
            names = [name for name in dict.fromkeys([*names, *optional, *where]) if name in present]
            tables = [self._group(file, number, names).rows(where) for number in footer.groups_with(where)]
            return arrow.concat_tables(tables) if tables else footer.schema.empty_table().select(names)

    def _group(self, file: Location, number: int, names: Sequence[str]) -> _Group:
        key = (file.path, number, tuple(names))
        if key in self._groups:
            self._groups.move_to_end(key)
            return self._groups[key]
        group = _Group(self._decoded(file, number, names))
        if _EPISODE in names and len(group.table[_EPISODE].unique()) > 1:
            self._groups[key] = group
            while len(self._groups) > _KEPT_GROUPS and sum(each.size for each in self._groups.values()) > _KEPT_BYTES:
                self._groups.popitem(last=False)
        return group

    def _decoded(self, file: Location, number: int, names: Sequence[str]) -> Any:
        parquet, metadata = require("pyarrow.parquet", "lerobot"), self._footer(file).metadata
        with self._fetcher.open(file) as handle:
            if isinstance(handle, RemoteFile):
                _fetch_together(handle, metadata.row_group(number), names)
            # Reading ahead would fetch the neighbouring columns, which may be images.
            reader = parquet.ParquetFile(handle, metadata=metadata, pre_buffer=False)
            return reader.read_row_group(number, names, use_threads=False)


def _check_counts(file: Location, field: Any) -> None:
    types, kind = require("pyarrow", "lerobot").types, getattr(field.type, "value_type", field.type)
    if not (types.is_integer(kind) or types.is_floating(kind)):
        raise SetupError(f"{file}: `{field.name}` holds {field.type}, not numbers. Convert the dataset again.")


def _fetch_together(file: RemoteFile, group: Any, names: Sequence[str]) -> None:
    """Neighbouring columns in one request, with what lies between them unless that is images or large."""
    start = end = gap = 0
    for column in map(group.column, range(group.num_columns)):
        path, size = column.path_in_schema, column.total_compressed_size
        if any(path == name or path.startswith(f"{name}.") for name in names):
            first = column.dictionary_page_offset or column.data_page_offset
            start, end, gap = start or first, first + size, 0
        elif path.endswith(".bytes") or (gap := gap + size) > _WORTH_A_REQUEST:
            file.span(start, end)
            start = end = 0
    file.span(start, end)


def flat(column: Any) -> np.ndarray:
    """All the numbers of a column, however deep its lists. A missing list gives none."""
    values = column.combine_chunks()
    values = getattr(values, "storage", values)
    while hasattr(values.type, "value_type"):
        values = values.flatten()
    return values.to_numpy(zero_copy_only=False)


def is_ragged(column: Any) -> bool:
    """Whether its lists differ in length."""
    values = column.combine_chunks()
    return hasattr(values, "value_lengths") and len(values.value_lengths().unique()) > 1
