"""A dataset in memory as small frames, and the defects that are put into its episodes.

Each defect takes an episode and returns another. None uses the code that detects it.
"""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from PIL import Image
from scipy import ndimage

from probes.data.episodes import Episode, Footage, Holds, encode_png
from probes.data.footage import read_footage
from probes.data.recordings import selection_of

WIDTH = 64  # of the frames that are kept


@dataclass(frozen=True)
class Take:
    states: np.ndarray
    actions: np.ndarray
    times: np.ndarray
    frames: dict  # for each camera, uint8 (steps, height, width, 4): red, green, blue, and the reader's own thumbnail

    def __len__(self):
        return len(self.states)

    def at(self, steps):
        """These steps, on a clock that runs on evenly."""
        times = np.arange(len(steps)) * (self.times[1] - self.times[0])
        frames = {camera: pixels[steps] for camera, pixels in self.frames.items()}
        return Take(self.states[steps], self.actions[steps], times, frames)

    def showing(self, camera, pixels):
        return replace(self, frames=self.frames | {camera: pixels})


def read_takes(recordings, half, most):
    """Every second episode from the first or the second on. The demo's are in the order in which they are made."""
    dataset, wiring = recordings.dataset, recordings.wiring
    episodes = list(islice(dataset.episodes(0, lambda _: True, selection_of(wiring)), 300))
    episodes.sort(key=lambda episode: episode.index or 0)
    takes = []
    for episode in episodes[half::2][:most]:
        states, actions = wiring.track(episode.numbers)
        frames = {}
        for camera, (thumbnails, whole) in read_footage(episode, wiring.cameras, range(len(states))).items():
            small = [Image.fromarray(each).resize(thumbnails.shape[:0:-1], Image.Resampling.BOX) for each in whole]
            frames[camera] = np.concatenate([np.array(small), thumbnails[..., None]], axis=-1)
        times = np.arange(len(states)) / wiring.rate if episode.timestamps is None else episode.timestamps
        takes.append(Take(states, actions, times, frames))
    return takes


class InMemory:
    """Takes as a dataset with the columns of the one that they came from, numbered in their order."""

    format, name = "memory", "memory"

    def __init__(self, takes, columns, wiring, fingerprint):
        self.takes, self._wiring, self.fingerprint = takes, wiring, fingerprint
        self.total, self.rate, self.notes = len(takes), wiring.rate, []
        used = {*wiring.numbers, *wiring.cameras.values()}
        self.columns = {name: each for name, each in columns.items() if name in used or each.holds is Holds.TEXT}
        self._cameras = {column: camera for camera, column in wiring.cameras.items()}

    def episodes(self, seed, wanted, selection):
        for index in np.random.RandomState(seed).permutation(self.total).tolist():
            if wanted(str(index)):
                yield self._episode(index, self.takes[index], selection)

    def _episode(self, index, take, selection):
        numbers = {}
        for values, pieces in ((take.states, self._wiring.state), (take.actions, self._wiring.action)):
            ends = np.cumsum([piece.stop - piece.start for piece in pieces])
            numbers |= zip((piece.column for piece in pieces), np.split(values, ends[:-1], axis=1), strict=False)

        def scan(column, steps):
            pixels = take.frames[self._cameras[column]]
            return Footage(np.ascontiguousarray(pixels[..., 3]), list(pixels[steps][..., :3]))

        def frames(steps):
            return {column: list(map(encode_png, scan(column, list(steps)).frames)) for column in selection.cameras}

        return Episode(str(index), None, None, numbers, [()] * len(take), frames, (), index, take.times, scan)


def part(take, start, stop):
    """The steps between two shares of the episode."""
    return slice(round(start * len(take)), round(stop * len(take)))


def black(take, camera, steps):
    pixels = take.frames[camera].copy()
    pixels[steps] //= 64
    return take.showing(camera, pixels)


def frozen(take, camera, steps):
    pixels = take.frames[camera].copy()
    pixels[steps] = pixels[steps.start]
    return take.showing(camera, pixels)


def grey(take, camera):
    return take.showing(camera, take.frames[camera][..., [3] * 4])


def exchanged(take):
    first, second = list(take.frames)[:2]
    return replace(take, frames=take.frames | {first: take.frames[second], second: take.frames[first]})


def late(take, camera, steps):
    return take.showing(camera, take.frames[camera][(np.arange(len(take)) - steps).clip(0, len(take) - 1)])


def repeated(take, camera, times):
    """A camera that is so many times as slow. Its first new picture is the same one as before."""
    return take.showing(camera, take.frames[camera][np.arange(len(take)) // times * times])


def written_twice(take):
    return take.at(np.arange(2 * len(take)) // 2)


def shifted(take, camera, right, down, steps=slice(None)):
    """By shares of the width, in whole pixels. The edge is drawn out."""
    pixels = take.frames[camera].copy()
    rows = (np.arange(pixels.shape[1]) - round(down * WIDTH)).clip(0, pixels.shape[1] - 1)
    columns = (np.arange(pixels.shape[2]) - round(right * WIDTH)).clip(0, pixels.shape[2] - 1)
    pixels[steps] = pixels[steps][:, rows][:, :, columns]
    return take.showing(camera, pixels)


def rotated(take, camera, degrees):
    """Each pixel takes that of the nearest place, so that a whole episode is one lookup."""
    pixels = take.frames[camera]
    places = np.arange(pixels[0, ..., 0].size).reshape(pixels.shape[1:3])
    sources = ndimage.rotate(places, degrees, reshape=False, order=0, mode="nearest")
    return take.showing(camera, pixels.reshape(len(pixels), -1, 4)[:, sources])


def slower(take, share):
    return replace(take, times=take.times / share)


def with_reading(take, number, change, steps=slice(None)):
    states = take.states.copy()
    states[steps, number] = change(states[steps, number])
    return replace(take, states=states)


def stuck(take, number, steps=slice(None)):
    return with_reading(take, number, lambda values: values[:1], steps)


def inverted(take, number, middle):
    return with_reading(take, number, lambda values: 2 * middle - values)


def glitched(take, number, step, value):
    return with_reading(take, number, lambda _: value, slice(step, step + 1))


def recalibrated(take, number, offset, dimension=None):
    """The reading is off, and so is the command of this dimension, if the operator made up for it."""
    actions = take.actions.copy()
    if dimension is not None:
        actions[:, dimension] += offset
    return replace(with_reading(take, number, lambda values: values + offset), actions=actions)


def paused(take, step, steps, rates):
    """`rates` are the dimensions of the action that are 0 at rest."""
    longer = take.at(np.insert(np.arange(len(take)), step, [step] * steps))
    longer.actions[step : step + steps, rates] = 0
    return longer


def given_up(take, share):
    return take.at(np.arange(round(share * len(take))))
