"""A LeRobot folder as a `Dataset`."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import distributions
from typing import Any

import numpy as np
from PIL import Image

from probes.data.episodes import Column, Encoded, Episode, Footage, Selection
from probes.data.instructions import by_step, instruction_columns
from probes.data.lerobot import files, video
from probes.data.lerobot.info import INFO
from probes.data.lerobot.layout import Entry, Layout
from probes.data.lerobot.tables import Where, flat, is_ragged
from probes.data.location import Location
from probes.registration.ids import Origin, origin
from probes.support.errors import SetupError
from probes.support.hashing import digest, seeded

# The second is what openpi's converter writes for an episode that nobody annotated.
_NO_INSTRUCTION = ("", "Do something")
_COUNTERS = ("frame_index", "index")  # the first that a file has gives the order of its steps


def find(location: Location) -> Location | None:
    """The dataset's folder, if `location` is that, its `meta` folder or its `meta/info.json`."""
    above = Location(location.fs, location.path.removesuffix(f"/{INFO}").removesuffix("/meta"))
    return next((folder for folder in (location, above) if (folder / INFO).exists()), None)


class LeRobotDataset:
    def __init__(self, location: Location) -> None:
        self._layout = layout = Layout(location)
        self.format = f"LeRobot {layout.version}"
        self.name = location.name
        self.total = layout.total
        self.fingerprint = digest(layout.stamps, *(_decoders() if layout.videos else ()))
        self.rate: float | None = layout.rate
        self.columns: Mapping[str, Column] = layout.columns
        self.notes = layout.notes
        self._instructions = instruction_columns(self.columns)

    def episodes(self, seed: int, wanted: Callable[[str], bool], selection: Selection) -> Iterator[Episode]:
        entries = self._layout.entries
        self.total = len(entries)
        self._layout.check_clips(selection.cameras)
        # A file holds neighbours in time, so the shuffle is over episodes and not over files.
        for place in seeded("lerobot", seed).permutation(len(entries)):
            source = self._origin(entries[place], selection.path)
            if wanted(source.id):
                yield self._episode(entries[place], source, selection)

    def has_every_file(self) -> bool:
        """Whether this local folder holds the data and the videos of every listed episode."""
        return self._layout.has_every_file()

    def first_tasks(self) -> dict[int, str]:
        """For each episode, by its index. LeRobot's trainer splits a dataset by these."""
        return {index: str(tasks[0]) if tasks else "" for index, tasks in self._layout.listed_tasks.items()}

    def _origin(self, entry: Entry, name: str | None) -> Origin:
        path = self._texts(entry, name, self._steps(entry, [name])[name])[0] if name else None
        return origin(path or "", entry.index)

    def _episode(self, entry: Entry, source: Origin, selection: Selection) -> Episode:
        names = [*selection.numbers, *filter(None, [selection.success])]
        steps = self._steps(entry, [*names, *self._instructions], ["timestamp", "task_index"])
        numbers = {name: self._numbers(entry, name, steps[name]) for name in names}
        timestamps = self._timestamps(entry, steps)
        return Episode(
            id=source.id,
            lab=source.lab,
            # Some recorders raise the flag on the last step only.
            success=bool(numbers[selection.success].any()) if selection.success else source.success,
            numbers={name: numbers[name] for name in selection.numbers},
            instructions=by_step(self._told(entry, steps), entry.length, _NO_INSTRUCTION),
            frames=partial(self._frames, entry, selection.cameras, timestamps, _counter(steps)),
            index=entry.index,
            timestamps=timestamps,
            scan=partial(self._scan, entry, timestamps),
        )

    def _read(self, entry: Entry, names: Sequence[str], optional: Sequence[str], where: Where) -> Any:
        names = [*names, "episode_index"] if self._layout.shared else names
        where = {"episode_index": [entry.index], **where}
        return self._layout.tables.read(self._layout.data(entry), names, optional, where)

    def _steps(self, entry: Entry, names: Sequence[str], optional: Sequence[str] = ()) -> Any:
        """A table with one row for each of the episode's steps, in order."""
        table, file = self._read(entry, names, [*optional, *_COUNTERS], {}), self._layout.data(entry)
        if len(table) != entry.length:
            raise SetupError(
                f"{file} holds {len(table)} steps of episode {entry.index}, where the list of episodes in "
                f"meta/ promises {entry.length}. Copy or convert the dataset again."
            )
        for name in _counter(table):
            values = self._checked(entry, name, table[name])[:, 0]
            if len(np.unique(values)) != len(table):
                raise SetupError(
                    f"{file}: two steps of episode {entry.index} have the same `{name}`. Convert the dataset again."
                )
            if (np.diff(values) < 0).any():
                table = table.take(np.argsort(values))
        return table

    def _numbers(self, entry: Entry, name: str, column: Any) -> np.ndarray:
        return self._checked(entry, name, column, self.columns[name].width).astype(np.float32)

    def _checked(self, entry: Entry, name: str, column: Any, width: int = 1) -> np.ndarray:
        """A column that must hold `width` numbers a step, as (steps, width)."""
        values = flat(column)
        is_whole = not column.null_count and values.size == entry.length * width and not is_ragged(column)
        if not is_whole or values.dtype.kind not in "biuf":
            raise SetupError(
                f"{self._layout.data(entry)}: `{name}` does not hold {width} number{'s' if width > 1 else ''} at every "
                f"step of episode {entry.index}, as {INFO} says it does; its type is {column.type}. "
                "Convert the dataset again."
            )
        return values.reshape(entry.length, width)

    def _texts(self, entry: Entry, name: str, column: Any) -> list[str | None]:
        texts = [next(iter(text), None) if isinstance(text, list) else text for text in column.to_pylist()]
        texts = [text.decode(errors="replace") if isinstance(text, bytes) else text for text in texts]
        if not all(isinstance(text, str | None) for text in texts):
            raise SetupError(
                f"{self._layout.data(entry)}: `{name}` holds {column.type}, where {INFO} says text. "
                "Convert the dataset again."
            )
        return texts

    def _told(self, entry: Entry, steps: Any) -> list[list[str | None]]:
        """One text a step, from each language column, or else from `task_index`, or else from the list of episodes."""
        if self._instructions:
            return [self._texts(entry, name, steps[name]) for name in self._instructions]
        if "task_index" not in steps.column_names:
            return [[self._layout.listed_task(entry)] * entry.length]
        indices = self._checked(entry, "task_index", steps["task_index"])[:, 0]
        return [[self._layout.task(index, entry) for index in indices.tolist()]]

    def _timestamps(self, entry: Entry, steps: Any) -> np.ndarray:
        if "timestamp" in steps.column_names and not steps["timestamp"].null_count:
            return self._checked(entry, "timestamp", steps["timestamp"])[:, 0].astype(float)
        return _counter(steps).get("frame_index", np.arange(len(steps))) / self._layout.rate

    def _frames(
        self,
        entry: Entry,
        cameras: Sequence[str],
        timestamps: np.ndarray,
        counter: dict[str, np.ndarray],
        steps: Sequence[int],
    ) -> dict[str, Sequence[Encoded]]:
        if not all(0 <= step < entry.length for step in steps):
            raise IndexError(f"Episode {entry.index} has {entry.length} steps; {steps} were asked for.")
        layout = self._layout
        stored = [name for name in cameras if name not in layout.videos]
        frames: dict[str, Sequence[Encoded]] = {}
        if stored:
            frames |= self._images(entry, stored, counter, steps)
        clips = {name: layout.clip(entry, name) for name in cameras if name in layout.videos}
        read = partial(video.read_frames, timestamps=timestamps, steps=steps, fetcher=layout.fetcher)
        with ThreadPoolExecutor() as pool:
            # Remote files take turns: they share the fetched spans, and a wait for the server must heed Ctrl-C.
            each = pool.map(read, clips.values()) if layout.data(entry).is_local else map(read, clips.values())
            frames |= dict(zip(clips, each, strict=True))
        return {name: frames[name] for name in cameras}

    def _scan(self, entry: Entry, timestamps: np.ndarray, camera: str, steps: Sequence[int]) -> Footage | None:
        if camera not in self._layout.videos:
            return None
        return video.read_footage(self._layout.clip(entry, camera), timestamps, steps, self._layout.fetcher)

    def _images(
        self, entry: Entry, names: Sequence[str], counter: dict[str, np.ndarray], steps: Sequence[int]
    ) -> dict[str, list[bytes]]:
        """The encoded images that the parquet file holds at these steps."""
        file, rows = self._layout.data(entry), list(steps)
        where = {name: values[rows].tolist() for name, values in counter.items()}
        table = self._read(entry, names, (), where)
        for name, values in where.items():
            rows = list(map(flat(table[name]).tolist().index, values))
        with files.reading(file):
            return {name: [_image(table[name][row].as_py(), name, file) for row in rows] for name in names}


def _decoders() -> list[str]:
    """The installed versions of av. The cache holds packets, and another version may turn them into other pixels."""
    return [distribution.version for distribution in distributions(name="av")]


def _counter(table: Any) -> dict[str, np.ndarray]:
    """The column that numbers the steps, under its name. Empty if there is none."""
    for name in _COUNTERS:
        if name in table.column_names:
            return {name: flat(table[name])}
    return {}


def _image(cell: Any, name: str, file: Location) -> bytes:
    image = cell.get("bytes") if isinstance(cell, dict) else cell
    if not isinstance(image, bytes):
        raise SetupError(
            f"{file}: `{name}` holds the paths of images, not the images. "
            "Convert the dataset again with a LeRobot that embeds them, or as video."
        )
    Image.open(io.BytesIO(image)).verify()
    return image
