"""What meta/ says: the columns, the episodes, and the files that hold them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from probes.data.episodes import CHUNK
from probes.data.lerobot import files
from probes.data.location import Location
from probes.support.errors import SetupError, require

INFO = "meta/info.json"
FPS = CHUNK  # a chunk lasts one second

_VERSIONS = ("v2.0", "v2.1", "v3.0")
_VIDEO_FIELDS = ("chunk_index", "file_index", "from_timestamp", "to_timestamp")


@dataclass(frozen=True)
class Entry:
    """An episode, as the list of episodes has it."""

    index: int
    length: int
    data: Location
    row: dict[str, Any]


class Layout:
    """Version 2 gives each episode files of its own. In version 3, episodes share files."""

    def __init__(self, root: Location) -> None:
        self._root = root
        info = (root / INFO).read_json()
        with files.reading(root / INFO):
            self.version: str = info["codebase_version"]
            _check_supported(info, root / INFO)
            self.total = int(info["total_episodes"])
            self.features = {
                name: {"dtype": feature["dtype"], "shape": tuple(feature["shape"])}
                for name, feature in info["features"].items()
            }
            self._templates = {"data": info["data_path"], "videos": info.get("video_path")}
        self._chunks_size = info.get("chunks_size")
        self._shared = self.version == "v3.0"

    def stamps(self) -> list[dict[str, list[str]]]:
        """What changes when the files do. Listing a remote tree is slow, so there meta/ stands for it."""
        templates = filter(None, self._templates.values()) if self._root.is_local else ()
        folders = ["meta", *(template.partition("{")[0].rpartition("/")[0] for template in templates)]
        with files.reading(self._root):
            return [(self._root / folder).stamps() for folder in folders]

    def entries(self, order: Iterable[int]) -> Iterator[Entry]:
        """The episodes at these places in the list."""
        listing = self._root / ("meta/episodes" if self._shared else "meta/episodes.jsonl")
        with files.reading(listing):
            table = self._read_listing(listing)
        if len(table) != self.total:
            raise SetupError(
                f"{listing} lists {len(table)} episodes, where {INFO} counts {self.total}. "
                "Copy the dataset again, or let the recording or conversion finish."
            )
        for place in order:
            [row] = table.slice(place, 1).to_pylist()
            yield Entry(row["episode_index"], row["length"], self._file(row), row)

    def _read_listing(self, listing: Location) -> Any:
        arrow = require("pyarrow", "lerobot")
        names = ["episode_index", "length"]
        if not self._shared:
            return arrow.Table.from_pylist([{n: row[n] for n in names} for row in files.read_lines(listing)])
        videos = [name for name, feature in self.features.items() if feature["dtype"] == "video"]
        names += ["data/chunk_index", "data/file_index"]
        names += [f"videos/{name}/{field}" for name in videos for field in _VIDEO_FIELDS]
        paths = sorted(path for path in listing.fs.find(listing.path) if path.endswith(".parquet"))
        if not paths:
            raise FileNotFoundError(listing.path)
        tables = [files.read_table(Location(listing.fs, path), names) for path in paths]
        return arrow.concat_tables(tables, promote_options="permissive")

    def video(self, entry: Entry, name: str) -> tuple[Location, float]:
        """The file that holds a camera's frames, and the second at which the episode starts in it."""
        file = self._file(entry.row, name)
        if not self._shared:
            return file, 0.0
        start, end = (entry.row[f"videos/{name}/{edge}_timestamp"] for edge in ("from", "to"))
        # The last steps would otherwise show the next episode.
        if end - start < entry.length / FPS - files.TOLERANCE:
            raise SetupError(
                f"{file}: meta/episodes gives episode {entry.index} the timestamps {start:.3f} s to "
                f"{end:.3f} s, too short for its {entry.length} steps. Convert the dataset again."
            )
        return file, start

    def _file(self, row: dict[str, Any], video: str | None = None) -> Location:
        index = row["episode_index"]
        prefix = f"videos/{video}" if video else "data"
        with files.reading(self._root / INFO):
            if self._shared:
                fields = {field: int(row[f"{prefix}/{field}"]) for field in ("chunk_index", "file_index")}
            else:
                fields = {"episode_index": index, "episode_chunk": index // self._chunks_size}
            template = self._templates["videos" if video else "data"]
            return self._root / template.format(video_key=video, **fields)

    def task(self, index: int, entry: Entry) -> str:
        if index not in self._tasks:
            raise SetupError(f"{self._tasks_file} lacks task {index}, which episode {entry.index} uses. Copy it again.")
        return self._tasks[index]

    @property
    def _tasks_file(self) -> Location:
        return self._root / ("meta/tasks.parquet" if self._shared else "meta/tasks.jsonl")

    @cached_property
    def _tasks(self) -> dict[int, str]:
        file = self._tasks_file
        with files.reading(file):
            rows = files.read_table(file).to_pylist() if self._shared else files.read_lines(file)
            # In version 3 the text is a pandas index, which has a name only in some releases.
            return {row["task_index"]: row["task" if "task" in row else "__index_level_0__"] for row in rows}


def _check_supported(info: dict[str, Any], file: Location) -> None:
    if info["codebase_version"] not in _VERSIONS:
        raise SetupError(
            f"{file} is of LeRobot version {info['codebase_version']}. "
            f"Convert the dataset to one that can be read: {', '.join(_VERSIONS)}."
        )
    if info["fps"] != FPS:
        raise SetupError(
            f"{file} gives {info['fps']} frames a second. DROID policies act at {FPS}, so their steps "
            f"would not line up with the recorded ones. Record or resample the dataset at {FPS}."
        )
