"""JSON Lines, and parts of parquet files. From a remote parquet file, only those parts are fetched."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from probes.data.lerobot.fetching import Fetcher, RemoteFile
from probes.data.location import Location
from probes.support.errors import SetupError, one_line, require

Where = Mapping[str, Sequence[int]]  # for some columns, the values of the rows that are wanted

_WORTH_A_REQUEST = 2**20  # bytes between two columns


@contextmanager
def reading(file: Location) -> Iterator[None]:
    """Turn whatever is wrong with a file into one message that names it. The network's failures have their own."""
    try:
        yield
    except (SetupError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise SetupError(f"{file} is missing. Copy or download the whole dataset again.") from error
    except PermissionError as error:
        raise SetupError(f"{file} cannot be read ({one_line(error)}). Ask for the right to read it.") from error
    except Exception as error:  # pyarrow, av and Pillow share no narrower class
        raise SetupError(
            f"{file} cannot be read ({one_line(error)}). "
            "It is cut short or damaged: copy it again (in a git clone, with `git lfs pull`)."
        ) from error


def read_lines(file: Location) -> list[Any]:
    lines = file.read_bytes().decode("utf-8-sig").split("\n")
    return [json.loads(line) for line in lines if line.strip()]


def read_table(
    file: Location, fetcher: Fetcher, names: Sequence[str], optional: Sequence[str] = (), where: Where | None = None
) -> Any:
    """The named columns and the `optional` ones that exist, in the rows that `where` wants, as far as it applies."""
    arrow, parquet = require("pyarrow", "lerobot"), require("pyarrow.parquet", "lerobot")
    # Reading ahead would fetch the neighbouring columns, which may be images.
    with reading(file), fetcher.open(file) as handle:
        reader = parquet.ParquetFile(handle, pre_buffer=False)
        present = reader.schema_arrow.names
        if absent := [name for name in names if name not in present]:
            raise SetupError(f"{file} lacks the column `{absent[0]}`. Copy or convert the dataset again.")
        where = {name: values for name, values in (where or {}).items() if name in present}
        names = [name for name in dict.fromkeys([*names, *optional, *where]) if name in present]
        paths = [reader.schema.column(i).path for i in range(len(reader.schema))]
        tables = []
        for number in range(reader.num_row_groups):
            group = reader.metadata.row_group(number)
            if all(_may_hold(group.column(paths.index(name)), where[name]) for name in where if name in paths):
                if isinstance(handle, RemoteFile):
                    _fetch_together(handle, group, names)
                tables.append(_matching(reader.read_row_group(number, names, use_threads=False), where))
        return arrow.concat_tables(tables) if tables else reader.schema_arrow.empty_table().select(names)


def _may_hold(column: Any, values: Sequence[int]) -> bool:
    known = column.statistics
    return not (known and known.has_min_max) or any(known.min <= value <= known.max for value in values)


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


def _matching(table: Any, where: Where) -> Any:
    for name, values in where.items():
        table = table.filter(np.isin(flat(table[name]), values))
    return table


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
