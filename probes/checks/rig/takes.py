"""Reading today's episodes and the training episodes in the same way."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from probes.checks.rig.views import Size, View
from probes.data.episodes import Dataset, Episode, Holds, Selection
from probes.data.recordings import SURVEYED, Recordings
from probes.data.stored import decoded
from probes.registration.schema import Registration
from probes.robots.droid_columns import has_droids_columns, wire_droid
from probes.robots.wiring import Wiring
from probes.support.errors import SetupError
from probes.support.progress import progress

FRAMES = 12  # of each episode
MOST_TODAY = 5  # episodes
_LEAST_TRAINING = 3
_MOST_STATES = 2000  # of each episode


@dataclass(frozen=True, eq=False)
class Take:
    """One episode, made small."""

    id: str
    states: np.ndarray | None  # (steps, numbers); None if the state's columns are not those of training
    moments: list[int]  # for each frame of a view, its row in `states`
    views: dict[str, View]  # by camera


def frame_steps(length: int) -> list[int]:
    return np.unique(np.linspace(0, length - 1, FRAMES).astype(int)).tolist()


def take_of(
    name: str, states: np.ndarray | None, length: int, frames: Mapping[str, Sequence[np.ndarray]], like: Sequence[Take]
) -> Take:
    """`frames` are those of `frame_steps`. They are made the shape of those of `like`, if there are any."""
    sizes: dict[str, Size] = {camera: view.size for take in like[:1] for camera, view in take.views.items()}
    stride = -(-length // _MOST_STATES)
    views = {camera: View.of(pictures, sizes.get(camera)) for camera, pictures in frames.items()}
    return Take(name, None if states is None else states[::stride], [s // stride for s in frame_steps(length)], views)


def read_training(training: Recordings, seed: int) -> list[Take]:
    """A seeded sample, without the episodes whose state is not finite."""
    takes: list[Take] = []
    with progress("Reading the training episodes", min(SURVEYED, training.dataset.total)) as advance:
        for episode in islice(_episodes(training.dataset, training.wiring, seed), SURVEYED):
            take = _take(episode, training.dataset, training.wiring, takes)
            takes += [take] if take.states is None or np.isfinite(take.states).all() else []
            advance(1)
    if len(takes) < _LEAST_TRAINING:
        raise SetupError(
            f"{training.address} has {len(takes)} usable episodes, and it takes {_LEAST_TRAINING} to see how they "
            "differ from each other. Give today's recording first, and the training data as --dataset."
        )
    return takes


def read_today(today: Dataset, wiring: Wiring, like: Sequence[Take]) -> list[Take]:
    if takes := [_take(each, today, wiring, like) for each in islice(_episodes(today, wiring, 0), MOST_TODAY)]:
        return takes
    raise SetupError(f"{today.name} holds no episode. Record one, and let the recorder save it.")


def todays_wiring(today: Dataset, training: Recordings, registration: Registration) -> Wiring:
    """That of training. A preset's columns have other names in each format, so there they are looked up again."""
    wiring = training.wiring
    if wiring.preset and not {*wiring.images.values(), *wiring.numbers} <= today.columns.keys():
        offered = today.columns if has_droids_columns(today.columns) else {**training.dataset.columns, **today.columns}
        choices = registration.robot.model_copy(update={"preset": wiring.preset.preset})
        with suppress(SetupError):  # what it lacks is then a finding
            return wire_droid(offered, None, choices, {}, today.name)
    return wiring


def _cameras(dataset: Dataset, wiring: Wiring) -> dict[str, str]:
    there = [name for name, column in dataset.columns.items() if column.holds is Holds.IMAGES]
    return {camera: column for camera, column in wiring.images.items() if column in there}


def _has_state(dataset: Dataset, wiring: Wiring) -> bool:
    widths = {name: column.width for name, column in dataset.columns.items() if column.holds is Holds.NUMBERS}
    fits = (
        widths.get(p.column, 0) >= p.stop if wiring.preset else widths.get(p.column) == p.stop for p in wiring.state
    )
    return bool(wiring.state) and all(fits)


def _episodes(dataset: Dataset, wiring: Wiring, seed: int) -> Iterator[Episode]:
    numbers = tuple(dict.fromkeys(piece.column for piece in wiring.state)) if _has_state(dataset, wiring) else ()
    selection = Selection(numbers, tuple(dict.fromkeys(_cameras(dataset, wiring).values())))
    return (episode for episode in dataset.episodes(seed, lambda _: True, selection) if len(episode.instructions))


def _take(episode: Episode, dataset: Dataset, wiring: Wiring, like: Sequence[Take]) -> Take:
    length, cameras = len(episode.instructions), _cameras(dataset, wiring)
    steps = frame_steps(length)
    encoded = episode.frames(steps) if cameras else {}
    frames = {
        camera: [decoded(frame, episode, camera, step) for frame, step in zip(encoded[column], steps, strict=True)]
        for camera, column in cameras.items()
    }
    parts = [episode.numbers[column][:, start:stop] for column, start, stop in wiring.state if episode.numbers]
    return take_of(episode.id, np.hstack(parts) if parts else None, length, frames, like)
