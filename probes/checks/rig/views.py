"""What one camera showed in one episode, made small."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

import numpy as np
from PIL import Image
from scipy import ndimage

from probes.checks.rig.alignment import outline

_WIDTH = 64  # of the frames that are compared
_DETAILED = 128  # the width at which sharpness is measured
_SHOWN = 320  # the largest side of the frame that the page shows
_FLAT = 2.5  # grey levels: a frame that varies less shows nothing
_BLURS = np.linspace(0, 0.04, 17)  # shares of the width

Size = tuple[int, int]  # width and height


class Flip(Enum):
    """The axes of (frames, height, width, 3) that are reversed."""

    MIRRORED = (2,)
    UPSIDE_DOWN = (1,)
    HALF_A_TURN = (1, 2)

    def of(self, picture: np.ndarray) -> np.ndarray:
        return np.flip(picture, tuple(axis - 1 for axis in self.value))


@dataclass(frozen=True, eq=False)
class View:
    size: Size  # as it was recorded
    frames: np.ndarray  # uint8 (frames, height, width, 3), spread over the episode
    sharpnesses: np.ndarray  # of each frame
    picture: np.ndarray  # the first frame, larger

    @classmethod
    def of(cls, frames: Sequence[np.ndarray], like: Size | None = None) -> "View":
        """`like` gives the aspect at which they are compared, if it is not their own."""
        images = [Image.fromarray(frame) for frame in frames]
        width, height = like or images[0].size
        rows = int(np.clip(round(_WIDTH * height / width), _WIDTH // 4, 2 * _WIDTH))
        small = np.array([image.resize((_WIDTH, rows), Image.Resampling.BOX) for image in images])
        size, sharpnesses = images[0].size, np.array([_sharpness(_detailed(image)) for image in images])
        images[0].thumbnail((_SHOWN, _SHOWN))
        return cls(size, small, sharpnesses, np.asarray(images[0]))

    @cached_property
    def outline(self) -> np.ndarray:
        return outline(self.frames)

    @cached_property
    def background(self) -> np.ndarray:
        """(height, width, 3), without what only passes through."""
        return np.median(self.frames, axis=0).astype(np.float32)

    @cached_property
    def blank(self) -> float:
        """The share of its frames that show one flat colour."""
        return float(np.mean(self.frames.std(axis=(1, 2), dtype=np.float32).max(axis=-1) < _FLAT))

    @property
    def sharpness(self) -> float:
        return float(np.median(self.sharpnesses))

    def blur_to(self, share: float) -> float:
        """The blur, as a share of the width, that leaves this share of its sharpness."""
        grey = _detailed(Image.fromarray(self.picture))
        curve = np.minimum.accumulate([_sharpness(ndimage.gaussian_filter(grey, b * _DETAILED)) for b in _BLURS])
        return float(np.interp(-share * curve[0], -curve, _BLURS))

    def opening(self) -> "View":
        return replace(self, frames=self.frames[:1], sharpnesses=self.sharpnesses[:1])

    def flipped(self, flip: Flip) -> "View":
        return replace(self, frames=np.flip(self.frames, flip.value))

    def in_bgr(self) -> "View":
        return replace(self, frames=self.frames[..., ::-1])


def _detailed(image: Image.Image) -> np.ndarray:
    size = (_DETAILED, max(2, round(_DETAILED * image.height / image.width)))
    return np.asarray(image.convert("L").resize(size, Image.Resampling.BILINEAR), np.float32)


def _sharpness(grey: np.ndarray) -> float:
    """Fine detail over coarse detail, which the brightness does not change."""
    soft, softer = ndimage.gaussian_filter(grey, 1), ndimage.gaussian_filter(grey, 3)
    return float((grey - soft).std() + 1e-3) / float((soft - softer).std() + 1e-3)
