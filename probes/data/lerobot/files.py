"""Parts of JSON Lines, parquet and video files. From a remote file, only those parts are fetched."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from probes.data.episodes import CHUNK, encode_png
from probes.data.location import Location
from probes.support.errors import SetupError, one_line, require

TOLERANCE = 0.25 / CHUNK  # seconds: far above any rounding, and too little to reach the next frame

_VIDEO_BLOCK = 256 * 1024  # bytes to read ahead


@contextmanager
def reading(file: Location) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one message that names it."""
    try:
        yield
    except (SetupError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise SetupError(f"{file} is missing. Copy or download the whole dataset again.") from error
    except Exception as error:  # pyarrow, av, Pillow and the hub's client share no narrower class
        advice = (
            "It is cut short or damaged: copy it again (in a git clone, with `git lfs pull`)."
            if file.is_local
            else "Check the connection and try again, or download the dataset and give its folder."
        )
        raise SetupError(f"{file} cannot be read ({one_line(error)}). {advice}") from error


def read_lines(file: Location) -> list[Any]:
    lines = file.fs.cat_file(file.path).decode("utf-8-sig").split("\n")
    return [json.loads(line) for line in lines if line.strip()]


def read_table(file: Location, names: Sequence[str] | None = None, **where: Sequence[int]) -> Any:
    """The named columns, in the rows where each keyword's column has one of the values given."""
    arrow, parquet = require("pyarrow", "lerobot"), require("pyarrow.parquet", "lerobot")
    # Reading ahead would fetch the neighbouring columns, which may be images.
    with reading(file), file.fs.open(file.path, "rb", cache_type="none") as handle:
        reader = parquet.ParquetFile(handle, pre_buffer=False)
        present = reader.schema_arrow.names
        names = list(dict.fromkeys([*(names or present), *where]))
        if absent := [name for name in names if name not in present]:
            raise SetupError(f"{file} lacks the column `{absent[0]}`. Copy or convert the dataset again.")
        groups = [i for i in range(reader.num_row_groups) if _may_hold(reader.metadata.row_group(i), where)]
        tables = [_matching(reader.read_row_group(i, names, use_threads=False), where) for i in groups]
        return arrow.concat_tables(tables) if tables else reader.schema_arrow.empty_table().select(names)


def _may_hold(group: Any, where: dict[str, Sequence[int]]) -> bool:
    columns = [group.column(i) for i in range(group.num_columns)]
    return all(
        any(column.statistics.min <= value <= column.statistics.max for value in where[column.path_in_schema])
        for column in columns
        if column.path_in_schema in where and column.statistics and column.statistics.has_min_max
    )


def _matching(table: Any, where: dict[str, Sequence[int]]) -> Any:
    for name, values in where.items():
        table = table.filter(np.isin(table[name].to_numpy(), values))
    return table


def read_images(file: Location, name: str, episode: int, steps: Sequence[int]) -> list[bytes]:
    """The encoded images that a parquet column holds at these steps."""
    rows = read_table(file, [name], episode_index=[episode], frame_index=steps).to_pylist()
    with reading(file):
        images = {row["frame_index"]: row[name]["bytes"] for row in rows}
        if None in images.values():
            raise SetupError(
                f"{file}: `{name}` holds the paths of images, not the images. "
                "Convert the dataset again with a LeRobot that embeds them, or as video."
            )
        for image in images.values():
            Image.open(io.BytesIO(image)).verify()
        return [images[step] for step in steps]


def read_frames(file: Location, times: Sequence[float]) -> list[bytes]:
    """A video's frames at these seconds, as PNG."""
    av = require("av", "lerobot")
    with (
        reading(file),
        file.fs.open(file.path, "rb", block_size=_VIDEO_BLOCK) as handle,
        av.open(handle, "r") as container,
    ):
        # By default FFmpeg paints over damage, and the policy would be shown a smeared frame.
        container.streams.video[0].codec_context.options = {"err_detect": "explode"}
        # In order of time, so that one fetched block serves neighbouring frames.
        frames = {time: _frame_at(container, time, file) for time in sorted(set(times))}
    return [frames[time] for time in times]


def _frame_at(container: Any, time: float, file: Location) -> bytes:
    stream = container.streams.video[0]
    container.seek(int((time + TOLERANCE) / stream.time_base), stream=stream)  # to the key frame before
    frame = next((frame for frame in container.decode(stream) if frame.time >= time - TOLERANCE), None)
    if frame is None or frame.time > time + TOLERANCE:
        raise SetupError(
            f"{file} has no frame at {time:.3f} s: it is cut short, or its timestamps disagree with the "
            "episode's. Copy or convert the dataset again."
        )
    if frame.is_corrupt:
        raise ValueError(f"the frame at {time:.3f} s is corrupt")
    return encode_png(frame.to_ndarray(format="rgb24"))
