"""What meta/ says: the columns, the episodes, and the files that hold them."""

import math
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from probes.data.episodes import Column
from probes.data.lerobot import features, files
from probes.data.lerobot.fetching import Fetcher
from probes.data.lerobot.info import INFO, ListedEpisode, Task, read_info, understood
from probes.data.lerobot.tables import Tables
from probes.data.lerobot.video import Clip
from probes.data.location import Location
from probes.support.errors import SetupError

_PLACE = ("chunk_index", "file_index")
_STRETCH = ("from_timestamp", "to_timestamp")


@dataclass(frozen=True, slots=True)
class Entry:
    """An episode, as the list of episodes has it."""

    index: int
    length: int
    row: dict[str, Any]


class Layout:
    """Version 2 gives each episode files of its own. In version 3, episodes share files."""

    def __init__(self, root: Location) -> None:
        self._root = root
        info = read_info(root / INFO)
        self.version, self.rate, self.shared = info.codebase_version, info.fps, info.is_shared
        self.total = info.total_episodes or 0
        self._templates = {"data": info.data_path, "videos": info.video_path or ""}
        self._chunks_size = info.chunks_size or 1000
        declared = {name: each for name, each in info.features.items() if name not in features.BOOKKEEPING}
        found = {name: features.describe(name, feature) for name, feature in declared.items()}
        self.fetcher = Fetcher(whole=not self.shared)
        self.tables = Tables(self.fetcher)
        self._listing = root / ("meta/episodes" if self.shared else "meta/episodes.jsonl")
        self._last_ends: dict[str, float] = {}
        self.stamps = self._stamps()
        self._all_seen = not any(name.endswith("/") for name in self.stamps)
        videos = [name for name in found if declared[name].dtype == "video" and isinstance(found[name], Column)]
        self._unfilmed = [name for name in videos if not self._filmed(name)]
        found |= dict.fromkeys(self._unfilmed, f"{INFO} declares it, but it has no video files")
        self.columns = {name: column for name, column in found.items() if isinstance(column, Column)}
        self.videos = [name for name in videos if name in self.columns]
        self.notes = [f"`{name}` is left out: {why}." for name, why in found.items() if isinstance(why, str)]
        if not self.shared:  # the list of version 3 takes pyarrow, so it waits until episodes are read
            self.total = len(self.entries)

    def _stamps(self) -> dict[str, list[str]]:
        tops = ["meta", *(template.removeprefix("./").partition("/")[0] for template in self._templates.values())]
        wanted = re.compile("|".join(_pattern(top) for top in tops))
        with files.reading(self._root):
            return self._root.stamps(lambda name: bool(wanted.fullmatch(name)))

    def _filmed(self, name: str) -> bool:
        """Whether a camera has any file. On the hub, only the folder of its first one is listed."""
        paths = list(self.stamps)
        if not self._all_seen and self._templates["videos"]:
            first = defaultdict(int) if self.shared else self._rows[0]
            folder = self._path(first, name).rpartition("/")[0]
            paths = [f"{folder}/{file}" for file in (self._root / folder).listing()]
        return any(map(re.compile(_pattern(self._templates["videos"].removeprefix("./"), name)).fullmatch, paths))

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        names = ["episode_index", "length"]
        if self.shared:
            names += [f"data/{field}" for field in _PLACE]
            names += [f"videos/{name}/{field}" for name in self.videos for field in (*_PLACE, *_STRETCH)]
        rows = self._listed(names)
        if not rows:
            raise SetupError(f"{self._listing} lists no episode. Let the recording or conversion finish.")
        if blank := next((name for row in rows for name in names if not _is_number(row[name])), None):
            raise SetupError(f"{self._listing} has a `{blank}` that is no number. Convert the dataset again.")
        index, count = Counter(row["episode_index"] for row in rows).most_common(1)[0]
        if count > 1:
            raise SetupError(f"{self._listing} lists episode {index} {count} times. Convert the dataset again.")
        return rows

    def _listed(self, names: Sequence[str], optional: Sequence[str] = ()) -> list[dict[str, Any]]:
        """The rows of the list of episodes, with at least these keys."""
        if not self.shared:
            return [row.model_dump() for row in files.read_lines(self._listing, ListedEpisode)]
        with files.reading(self._listing):
            parts = self._parts()
        return [row for part in parts for row in self.tables.read(part, names, optional).to_pylist()]

    @cached_property
    def listed_tasks(self) -> dict[int, list[Any]]:
        """What the list of episodes gives as each one's tasks."""
        found = {}
        for row in self._listed(["episode_index"], ["tasks"]):
            tasks = row.get("tasks") or []
            found[int(row["episode_index"])] = tasks if isinstance(tasks, list) else [tasks]
        return found

    def _parts(self) -> list[Location]:
        """The files of version 3's list."""
        folders, parts = [self._listing], []
        for folder in folders:
            for name, info in folder.listing().items():
                if info["type"] == "directory":
                    folders.append(folder / name)
                elif name.endswith(".parquet") and not name.startswith("."):
                    parts.append(folder / name)
        if not parts:
            raise FileNotFoundError(self._listing.path)
        return sorted(parts, key=lambda part: part.path)

    @cached_property
    def entries(self) -> list[Entry]:
        """The listed episodes, but for those that were not downloaded."""
        listed = [Entry(int(row["episode_index"]), int(row["length"]), row) for row in self._rows]
        if len(listed) != self.total:
            self.notes.append(f"{INFO} counts {self.total} episodes, but {len(listed)} are listed. The list is used.")
        absent = set(self._not_downloaded(listed)) if self._all_seen else set()
        if len(absent) == len(listed):
            raise SetupError(f"{self.data(listed[0])} is missing. Copy or download the whole dataset again.")
        empty = {entry.index for entry in listed if entry.length <= 0}
        for indices, why in (
            (absent, "their files are absent, as after a partial download"),
            (empty, "they are empty"),
        ):
            if indices:
                some = ", ".join(map(str, sorted(indices)[:5])) + (", ..." if len(indices) > 5 else "")
                self.notes.append(f"{len(indices)} of {len(listed)} listed episodes ({some}) are left out: {why}.")
        return [entry for entry in listed if entry.index not in absent and entry.index not in empty]

    def has_every_file(self) -> bool:
        return not self._unfilmed and all(self._files_of(row) <= self.stamps.keys() for row in self._rows)

    def _files_of(self, row: dict[str, Any]) -> set[str]:
        return {self._path(row, name) for name in (None, *self.videos)}

    def _not_downloaded(self, listed: list[Entry]) -> Iterator[int]:
        """Those with no file, apart from any that a whole episode shares. Other gaps are errors when they are met."""
        needs = {entry.index: self._files_of(entry.row) for entry in listed}
        lacking = {index: paths for index, paths in needs.items() if not paths <= self.stamps.keys()}
        used = {path for index, paths in needs.items() if index not in lacking for path in paths}
        return (index for index, paths in lacking.items() if all(p in used or p not in self.stamps for p in paths))

    def check_clips(self, cameras: Sequence[str]) -> None:
        """Raise if two episodes of the whole list claim the same frame. `clip` needs the files' ends noted here."""
        if not self.shared:
            return
        for name in cameras:
            if name not in self.videos:
                continue
            claims = sorted(
                (self._path(entry.row, name), *_stretch(entry.row, name), entry.index) for entry in self.entries
            )
            for (path, _, end, one), (next_path, start, next_end, other) in pairwise(claims):
                if path == next_path and start < end - 0.5 / self.rate:
                    raise SetupError(
                        f"{self._root / path}: meta/episodes gives episodes {one} and {other} the same stretch of it, "
                        f"{start:.3f} s to {min(end, next_end):.3f} s, so one would be shown the other's frames. "
                        "Convert or merge the dataset again."
                    )
            self._last_ends |= {path: end for path, _, end, _ in claims}

    def data(self, entry: Entry) -> Location:
        return self._root / self._path(entry.row)

    def clip(self, entry: Entry, name: str) -> Clip:
        path = self._path(entry.row, name)
        if not self.shared:
            return Clip(self._root / path, self.rate)
        start, end = _stretch(entry.row, name)
        # The last steps would otherwise show the next episode.
        if end - max(start, 0) < (entry.length - 0.25) / self.rate:
            raise SetupError(
                f"{self._root / path}: meta/episodes gives episode {entry.index} the timestamps {start:.3f} s to "
                f"{end:.3f} s, too short for its {entry.length} steps. Convert the dataset again."
            )
        return Clip(self._root / path, self.rate, start, end, self._last_ends[path])

    def _path(self, row: dict[str, Any], video: str | None = None) -> str:
        if self.shared:
            prefix = f"videos/{video}" if video else "data"
            fields = {field: int(row[f"{prefix}/{field}"]) for field in _PLACE}
        else:
            index = int(row["episode_index"])
            chunk = index // self._chunks_size
            fields = {"episode_index": index, "episode_chunk": chunk, "chunk_index": chunk}
        return self._templates["videos" if video else "data"].format(video_key=video, **fields).removeprefix("./")

    def listed_task(self, entry: Entry) -> str:
        """The episode's first task in the list of episodes, or "". It serves where the steps name none."""
        tasks = self.listed_tasks[entry.index]
        if not all(isinstance(task, str) for task in tasks):
            raise SetupError(f"{self._listing}: the `tasks` of episode {entry.index} are not texts. Mend them.")
        note = "The steps have no `task_index`, so an episode that lists several tasks is given its first throughout."
        if len(tasks) > 1 and note not in self.notes:
            self.notes.append(note)
        return tasks[0] if tasks else ""

    def task(self, index: int, entry: Entry) -> str:
        texts = self._tasks.get(index, [])
        if len(texts) != 1:
            fault = f"has {len(texts)} different texts for task {index}" if texts else f"lacks task {index}"
            raise SetupError(f"{self._tasks_file} {fault}, which episode {entry.index} uses. Copy or convert it again.")
        return texts[0]

    @property
    def _tasks_file(self) -> Location:
        return self._root / ("meta/tasks.parquet" if self.shared else "meta/tasks.jsonl")

    @cached_property
    def _tasks(self) -> dict[int, list[str]]:
        file = self._tasks_file
        if self.shared:
            # The text is a pandas index, which has a name only in some releases.
            table = self.tables.read(file, ["task_index"], ["task", "__index_level_0__"])
            if "task" not in table.column_names:
                table = table.rename_columns(["task_index", "task"][: table.num_columns])
            rows = [understood(Task, row, file) for row in table.to_pylist()]
        else:
            rows = files.read_lines(file, Task)
        tasks = defaultdict(list)
        for index, text in dict.fromkeys((row.task_index, row.task or "") for row in rows):
            tasks[index].append(text)
        return tasks


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _stretch(row: dict[str, Any], video: str) -> tuple[float, float]:
    start, end = (row[f"videos/{video}/{field}"] for field in _STRETCH)
    return start, end


def _pattern(template: str, video: str | None = None) -> str:
    """A regular expression for the paths that a template can give."""
    fields = {None: "", "video_key": re.escape(video) if video else ".+"}
    return "".join(re.escape(text) + fields.get(key, r"\d+") for text, key, _, _ in string.Formatter().parse(template))
