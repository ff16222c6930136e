"""Some dimensions of an action that together spell one rotation, and the distance between two such spellings."""

import math
import warnings
from enum import StrEnum

import numpy as np
from pydantic import BaseModel, ConfigDict

RADIANS, DEGREES = 2 * math.pi, 360.0  # a whole turn
_UNIT_LENGTHS = (0.5, 2.0)  # a quaternion of such a length is read as its direction. Beyond, its length is an error


class Spelling(StrEnum):
    ANGLE = "angle"  # one that wraps
    EULER = "euler"
    VECTOR = "rotation_vector"
    QUATERNION = "quaternion"  # in either order, since distances do not depend on it


WIDTHS = {Spelling.ANGLE: 1, Spelling.EULER: 3, Spelling.VECTOR: 3, Spelling.QUATERNION: 4}


class Rotation(BaseModel):
    """Its methods take whole actions, (..., dimensions), which broadcast. NaN passes through."""

    model_config = ConfigDict(frozen=True)

    spelling: Spelling
    dimensions: tuple[int, ...]
    turn: float = RADIANS  # a whole one, in the dataset's units
    axes: str = "xyz"  # of Euler angles, as SciPy writes them: lower case for fixed axes
    centre: tuple[float, ...] = ()  # the mean of the recorded rotations
    evidence: str = ""
    doubt: str = ""  # what the data leaves open

    @property
    def radian(self) -> float:
        """The length of `difference` for a small turn, for each radian of it."""
        return 0.5 if self.spelling is Spelling.QUATERNION else self.turn / RADIANS

    def centred_on(self, actions: np.ndarray) -> "Rotation":
        """This rotation with the mean of (steps, dimensions) as its centre, whichever way they are spelled."""
        from scipy.spatial import transform  # slow to import, and most robots have no rotation

        values, per_radian = self._own(actions), self.turn / RADIANS
        if self.spelling is Spelling.ANGLE:
            centre = np.angle(np.exp(1j * values / per_radian).mean(axis=0)) * per_radian
            return self.model_copy(update={"centre": tuple(centre.tolist())})
        quaternions = self._quaternions(values)
        mean = np.linalg.eigh(quaternions.T @ quaternions)[1][:, -1]  # either sign of each gives the same
        if self.spelling is Spelling.QUATERNION:
            centre = mean * np.sign(mean[np.abs(mean).argmax()])
        elif self.spelling is Spelling.VECTOR:
            centre = transform.Rotation.from_quat(mean).as_rotvec() * per_radian
        else:
            with warnings.catch_warnings(action="ignore"):  # at gimbal lock, any of the spellings will do
                centre = transform.Rotation.from_quat(mean).as_euler(self.axes) * per_radian
        return self.model_copy(update={"centre": tuple(centre.tolist())})

    def angle(self, actions: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """The smallest turn that takes one rotation to the other, in radians, of shape (...,)."""
        first, second = self._own(actions), self._own(reference)
        if self.spelling is Spelling.ANGLE:
            return np.abs(self._wrapped(first - second))[..., 0] * RADIANS / self.turn
        first, second = self._quaternions(first), self._quaternions(second)
        chord = np.minimum(_length(first - second), _length(first + second))
        return 4 * np.arcsin(np.minimum(chord[..., 0], math.sqrt(2)) / 2)

    def respelled(self, actions: np.ndarray, near: np.ndarray | None = None) -> np.ndarray:
        """This rotation's numbers, (..., its dimensions), spelled as near to `near` as they can be, or to `centre`."""
        return self._nearest(self._own(actions), np.array(self.centre) if near is None else self._own(near))

    def difference(self, actions: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """One rotation minus the other, (..., its dimensions), whichever way either is spelled.

        It points along the plain difference of their nearest spellings. Its length is the angle between them, in the
        dataset's units. For quaternions it is the chord between them, which is about half that angle.
        """
        start = self.respelled(reference)
        end = self._nearest(self._own(actions), start)
        if self.spelling is Spelling.ANGLE:
            return end - start
        if self.spelling is Spelling.QUATERNION:
            return _unit(end) - _unit(start)
        angle = self.angle(actions, reference)[..., None] * self.turn / RADIANS
        return (end - start) * angle / np.maximum(_length(end - start), 1e-300)

    def _own(self, actions: np.ndarray) -> np.ndarray:
        own = np.asarray(actions)[..., list(self.dimensions)].astype(float)
        return np.where(np.isfinite(own), own, np.nan)

    def _wrapped(self, angles: np.ndarray) -> np.ndarray:
        return angles - self.turn * np.round(angles / self.turn)

    def _nearest(self, values: np.ndarray, near: np.ndarray) -> np.ndarray:
        """Of all the spellings of `values`, the one nearest to `near`."""
        if self.spelling is Spelling.QUATERNION:
            return np.where(np.sum(values * near, axis=-1, keepdims=True) < 0, -values, values)
        if self.spelling is Spelling.VECTOR:  # whole turns may be added along its axis
            length = _length(values)
            axis = values / np.maximum(length, 1e-300)
            along = np.sum(near * axis, axis=-1, keepdims=True)
            return values + axis * self.turn * np.round((along - length) / self.turn)
        plain = near + self._wrapped(values - near)
        if self.spelling is Spelling.ANGLE:
            return plain
        # Half a turn on the first and the last angle, with the middle one mirrored, is the same rotation.
        mirror = 0 if self.axes[0] == self.axes[2] else self.turn / 2
        other = values * [1, -1, 1] + [self.turn / 2, mirror, self.turn / 2]
        other = near + self._wrapped(other - near)
        return np.where(_length(other - near) < _length(plain - near), other, plain)

    def _quaternions(self, values: np.ndarray) -> np.ndarray:
        if self.spelling is Spelling.QUATERNION:
            return _unit(values)
        from scipy.spatial import transform  # slow to import, and most robots have no rotation

        radians = np.nan_to_num(values).reshape(-1, 3) * RADIANS / self.turn
        if self.spelling is Spelling.EULER:
            rotations = transform.Rotation.from_euler(self.axes, radians)
        else:
            rotations = transform.Rotation.from_rotvec(radians)
        quaternions = rotations.as_quat().reshape(*values.shape[:-1], 4)
        return np.where(np.isnan(values).any(axis=-1, keepdims=True), np.nan, quaternions)


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def _unit(quaternions: np.ndarray) -> np.ndarray:
    return quaternions / np.clip(_length(quaternions), *_UNIT_LENGTHS)
