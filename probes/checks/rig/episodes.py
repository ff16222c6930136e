"""An episode made small: its numbers, a few frames of each camera, and the course of its picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image
from scipy import ndimage

from probes.checks.rig.alignment import Knock, edges_of, knock
from probes.checks.rig.course import Course

FRAMES = 12  # of each episode
_WIDTH = 64  # pixels, of the frames that are compared
_DETAILED_WIDTH = 128  # at which sharpness is measured
_SHOWN_SIDE = 320  # pixels: the longer side of a frame that the page shows
_BLURS = np.linspace(0, 0.04, 17)  # shares of the width

Size = tuple[int, int]  # width and height


class Flip(Enum):
    """The axes of (height, width) that are reversed."""

    MIRRORED = (1,)
    UPSIDE_DOWN = (0,)
    HALF_A_TURN = (0, 1)

    def of(self, picture: np.ndarray) -> np.ndarray:
        return np.flip(picture, self.value)


@dataclass(frozen=True, eq=False)
class View:
    """What one camera showed in one episode."""

    size: Size  # as it was recorded
    frames: np.ndarray  # uint8 (frames, height, width, 3), spread over the episode
    sharpnesses: np.ndarray  # of each frame
    picture: np.ndarray  # the first frame, larger
    course: Course | None = None  # None unless every frame was read

    @classmethod
    def of(cls, frames: Sequence[np.ndarray], aspect: Size | None, course: Course | None, *, detailed: bool) -> Self:
        """The view of full frames. They are stretched to `aspect`, where one is given, so that they can be compared.

        Unless it is `detailed` it has no sharpness and a small picture, which saves most of the time and the memory.
        """
        images = [Image.fromarray(frame) for frame in frames]
        size = images[0].size
        width, height = aspect or size
        rows = int(np.clip(round(_WIDTH * height / width), _WIDTH // 4, 2 * _WIDTH))
        if not detailed:
            images = [image.reduce(max(1, size[0] // _DETAILED_WIDTH)) for image in images]
        small = np.array([image.resize((_WIDTH, rows), Image.Resampling.BOX) for image in images])
        if not detailed:
            return cls(size, small, np.ones(len(small)), small[0], course)
        sharpnesses = np.array([_sharpness(_detailed_grey(image)) for image in images])
        return cls(size, small, sharpnesses, np.asarray(as_shown(frames[0])), course)

    @cached_property
    def _from_edges(self) -> tuple[np.ndarray, Knock | None]:
        edges = edges_of(self.frames)
        return edges.mean(axis=0), knock(edges)

    @property
    def outline(self) -> np.ndarray:
        """The edges that stay in place through its frames."""
        return self._from_edges[0]

    @cached_property
    def background(self) -> np.ndarray:
        """(height, width, 3), without what only passes through."""
        return np.median(self.frames, axis=0).astype(np.float32)

    @property
    def knock(self) -> Knock | None:
        return self._from_edges[1]

    @property
    def knocked_at(self) -> int:
        """The step of the largest change between the frames on each side of the knock, or 0 if that is not known."""
        if self.knock is None or self.course is None:
            return 0
        before, after = frame_steps(len(self.course.is_flat))[self.knock.frame - 1 : self.knock.frame + 1]
        return before + int(self.course.change[before:after].argmax()) + 1

    @cached_property
    def colour(self) -> np.ndarray:
        """For each frame, by how many levels its colours vary. A grey picture has none, whatever its tint."""
        red, green, blue = np.moveaxis(self.frames.astype(np.float32), -1, 0)
        return np.maximum((red - green).std(axis=(1, 2)), (blue - green).std(axis=(1, 2)))

    @property
    def sharpness(self) -> float:
        return float(np.median(self.sharpnesses))

    def blur_that_leaves(self, share: float) -> float:
        """The blur, as a share of the width, that leaves this share of its sharpness."""
        grey = _detailed_grey(Image.fromarray(self.picture))
        sharpnesses = [_sharpness(ndimage.gaussian_filter(grey, blur * _DETAILED_WIDTH)) for blur in _BLURS]
        falling = np.minimum.accumulate(sharpnesses)
        return float(np.interp(-share * falling[0], -falling, _BLURS))

    def opening(self) -> Self:
        """The view of its first frame alone."""
        return replace(self, frames=self.frames[:1], sharpnesses=self.sharpnesses[:1])

    def flipped(self, flip: Flip) -> Self:
        return replace(self, frames=np.flip(self.frames, tuple(axis + 1 for axis in flip.value)))

    def with_red_and_blue_exchanged(self) -> Self:
        return replace(self, frames=self.frames[..., ::-1])


def as_shown(frame: np.ndarray) -> Image.Image:
    """The frame, made small enough for a page."""
    image = Image.fromarray(frame)
    image.thumbnail((_SHOWN_SIDE, _SHOWN_SIDE))
    return image


def _detailed_grey(image: Image.Image) -> np.ndarray:
    height = max(2, round(_DETAILED_WIDTH * image.height / image.width))
    return np.asarray(image.convert("L").resize((_DETAILED_WIDTH, height), Image.Resampling.BILINEAR), np.float32)


def _sharpness(grey: np.ndarray) -> float:
    """Fine detail over coarse detail, which the brightness does not change."""
    soft = ndimage.gaussian_filter(grey, 1)
    softer = ndimage.gaussian_filter(grey, 3)
    return float((grey - soft).std() + 1e-3) / float((soft - softer).std() + 1e-3)


@dataclass(frozen=True, eq=False)
class EpisodeSummary:
    id: str
    length: int  # steps
    states: np.ndarray | None  # (steps, numbers); None if the episode lacks the state's columns
    actions: np.ndarray | None  # (steps, dimensions); likewise
    rate: float | None  # steps a second, by its timestamps; None if it has none that tell
    views: dict[str, View]  # by camera


def frame_steps(length: int) -> list[int]:
    """The steps of an episode whose frames are kept."""
    return np.unique(np.linspace(0, length - 1, FRAMES).astype(int)).tolist()


def rate_of(timestamps: np.ndarray | None) -> float | None:
    """The mean number of steps a second, or None if the clock did not run."""
    if timestamps is None or not timestamps[-1] > timestamps[0]:
        return None
    return (len(timestamps) - 1) / float(timestamps[-1] - timestamps[0])


def views_of(
    frames: Mapping[str, Sequence[np.ndarray]],
    courses: Mapping[str, Course],
    like: EpisodeSummary | None,
    *,
    detailed: bool = True,
) -> dict[str, View]:
    """Each camera's view, from its frames at `frame_steps`. They get the shapes of `like`'s."""
    views = {}
    for camera, pictures in frames.items():
        aspect = like.views[camera].size if like else None
        views[camera] = View.of(pictures, aspect, courses.get(camera), detailed=detailed)
    return views
