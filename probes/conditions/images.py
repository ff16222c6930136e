"""What happens to a real camera, done to its image. Each takes uint8 (height, width, 3) and a dose.

`way` picks the direction or the place: the sheet gives each state another, since a rig may move in any.
"""

import numpy as np
from PIL import Image, ImageFilter

from probes.conditions.disturbances import disturbance

_GREY = 128
_PLACES = ((0.5, 0.5), (0, 1), (1, 0), (0.5, 1), (0, 0), (1, 0.5), (0.5, 0), (1, 1), (0, 0.5))  # of a cover


def _sign(way: int) -> int:
    return 1 - 2 * (way % 2)


def _warped(image: np.ndarray, matrix: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Each point (x, y) from the centre shows `matrix @ point + offset`. Beyond the border, the edge goes on."""
    size = np.array(image.shape[1::-1])
    margin = int(np.ceil((np.abs(matrix) @ size / 2 + np.abs(offset) - size / 2).clip(0).max())) + 1
    padded = Image.fromarray(np.pad(image, ((margin, margin), (margin, margin), (0, 0)), "edge"))
    terms = np.column_stack([matrix, size / 2 + margin + offset - matrix @ size / 2]).ravel().tolist()
    return np.asarray(padded.transform(tuple(size.tolist()), Image.Transform.AFFINE, terms, Image.Resampling.BILINEAR))


@disturbance("cameras", unit="%")
def shift(image: np.ndarray, dose: float, way: int = 0) -> np.ndarray:
    """By this share of its width sideways, and as far up or down."""
    return _warped(image, np.eye(2), -dose * image.shape[1] * np.array([_sign(way), _sign(way // 2)]))


@disturbance("cameras", unit="°")
def rotation(image: np.ndarray, dose: float, way: int = 0) -> np.ndarray:
    angle = np.radians(dose) * _sign(way)
    return _warped(image, np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]), np.zeros(2))


@disturbance("cameras", unit="%")
def zoom(image: np.ndarray, dose: float, way: int = 0) -> np.ndarray:
    """Larger, or smaller, by a factor of 1 + dose."""
    return _warped(image, np.eye(2) / (1 + dose) ** _sign(way), np.zeros(2))


@disturbance("cameras", unit="%")
def brightness(image: np.ndarray, dose: float) -> np.ndarray:
    """Dimmer by this share."""
    return image * np.float32(1 - dose)


@disturbance("cameras", unit="%")
def white_balance(image: np.ndarray, dose: float, way: int = 0) -> np.ndarray:
    """Red up and blue down by this share, or the reverse."""
    return image * (1 + dose * _sign(way) * np.array([1, 0, -1], np.float32))


@disturbance("cameras", unit="%")
def blur(image: np.ndarray, dose: float) -> np.ndarray:
    """Gaussian, with a standard deviation of this share of its width."""
    return np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(dose * image.shape[1])))


@disturbance("cameras", unit="%")
def cover(image: np.ndarray, dose: float, way: int = 0) -> np.ndarray:
    """A grey rectangle hides this share of its area."""
    size = np.array(image.shape[:2])
    side = np.round(size * min(dose, 1) ** 0.5).astype(int)
    top, left = np.round((size - side) * _PLACES[way % len(_PLACES)]).astype(int)
    covered = image.copy()
    covered[top : top + side[0], left : left + side[1]] = _GREY
    return covered
