"""A LeRobot folder as a `Dataset`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from probes.data.episodes import INSTRUCTIONS, JOINTS, Episode
from probes.data.lerobot import files
from probes.data.lerobot.columns import CAMERAS, SIGNALS, assign, width
from probes.data.lerobot.layout import FPS, INFO, Entry, Layout
from probes.data.location import Location
from probes.registration.ids import Origin, origin
from probes.support.errors import SetupError
from probes.support.hashing import digest, seeded

# What openpi's converter writes for an episode that nobody annotated.
_NO_INSTRUCTION = "Do something"

Steps = dict[str, list[Any]]  # one value a step, for each column


def find(location: Location) -> Location | None:
    """The dataset's folder, if `location` is that, its `meta` folder or its `meta/info.json`."""
    above = Location(location.fs, location.path.removesuffix(f"/{INFO}").removesuffix("/meta"))
    return next((folder for folder in (location, above) if (folder / INFO).exists()), None)


class LeRobotDataset:
    """`columns` maps roles to column names, where the known names do not serve."""

    def __init__(self, location: Location, columns: Mapping[str, str]) -> None:
        self._layout = Layout(location)
        self._columns = assign(self._layout.features, columns, location / INFO)
        self._instructions = [name for name in INSTRUCTIONS if name in self._layout.features]
        self.format = f"LeRobot {self._layout.version}"
        self.name = location.path.rpartition("/")[2]
        self.total = self._layout.total
        self.fingerprint = digest(self._layout.stamps(), self._columns)

    def episodes(self, seed: int, wanted: Callable[[str], bool]) -> Iterator[Episode]:
        # A file holds neighbours in time, so the shuffle is over episodes and not over files.
        order = seeded("lerobot", seed).permutation(self.total)
        for entry in self._layout.entries(order):
            source = self._origin(entry)
            if wanted(source.id):
                yield self._episode(entry, source)

    def _origin(self, entry: Entry) -> Origin:
        name = self._columns.get("episode_path")
        path = _read_steps(entry, [name])[name][0] if name else ""
        return origin(path or "", entry.index)

    def _episode(self, entry: Entry, source: Origin) -> Episode:
        names = {role: name for role, name in self._columns.items() if role in (*SIGNALS, "success")}
        steps = _read_steps(entry, [*names.values(), "timestamp", *(self._instructions or ["task_index"])])
        _check_clock(entry, steps["timestamp"])
        values = {role: self._numbers(entry, name, steps[name]) for role, name in names.items()}
        return Episode(
            id=source.id,
            lab=source.lab,
            # Some recorders raise the flag on the last step only.
            success=bool(values["success"].any()) if "success" in values else source.success,
            instructions=self._instructions_in(entry, steps),
            joints=values["joint_position"][:, :JOINTS],
            gripper=values["gripper_position"][:, -1],
            actions=np.column_stack([values["joint_velocity"][:, :JOINTS], values["gripper_action"][:, -1]]),
            frames=partial(self._frames, entry),
        )

    def _numbers(self, entry: Entry, name: str, values: list[Any]) -> np.ndarray:
        expected = width(self._layout.features[name])
        if any(value is None or np.size(value) != expected for value in values):
            raise SetupError(
                f"{entry.data}: `{name}` does not hold {expected} numbers at every step of episode "
                f"{entry.index}, as {INFO} says it does. Convert the dataset again."
            )
        return np.array(values, np.float32).reshape(entry.length, expected)

    def _instructions_in(self, entry: Entry, steps: Steps) -> tuple[str, ...]:
        texts = [steps[name][0] for name in self._instructions]
        texts = texts or [self._layout.task(steps["task_index"][0], entry)]
        stripped = [(text or "").strip() for text in texts]
        return tuple(text for text in stripped if text not in ("", _NO_INSTRUCTION))

    def _frames(self, entry: Entry, steps: Sequence[int]) -> dict[str, list[bytes]]:
        if not all(0 <= step < entry.length for step in steps):
            raise IndexError(f"Episode {entry.index} has {entry.length} steps; {steps} were asked for.")
        cameras = {role: self._columns[role] for role in CAMERAS if role in self._columns}
        images = {name: self._images(entry, name, steps) for name in dict.fromkeys(cameras.values())}
        return {role: images[name] for role, name in cameras.items()}

    def _images(self, entry: Entry, name: str, steps: Sequence[int]) -> list[bytes]:
        if self._layout.features[name]["dtype"] == "image":
            return files.read_images(entry.data, name, entry.index, steps)
        video, start = self._layout.video(entry, name)
        return files.read_frames(video, [start + step / FPS for step in steps])


def _read_steps(entry: Entry, names: list[str]) -> Steps:
    table = files.read_table(entry.data, [*names, "frame_index"], episode_index=[entry.index])
    steps = table.sort_by("frame_index").to_pydict()
    if not entry.length or steps["frame_index"] != list(range(entry.length)):
        raise SetupError(
            f"{entry.data} holds {len(table)} steps of episode {entry.index}, where the list of episodes in "
            f"meta/ promises {entry.length}, numbered from 0. Copy or convert the dataset again."
        )
    return steps


def _check_clock(entry: Entry, timestamps: list[Any]) -> None:
    times = np.array(timestamps, float).ravel()
    agrees = np.abs(times - np.arange(entry.length) / FPS) <= files.TOLERANCE
    if not agrees.all():
        step = agrees.argmin()
        raise SetupError(
            f"{entry.data}: step {step} of episode {entry.index} has the timestamp {times[step]:.3f} s, "
            f"where {FPS} frames a second give {step / FPS:.3f} s. Convert the dataset again, with no "
            "step dropped."
        )
