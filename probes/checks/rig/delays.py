"""How many steps after the state the video shows the same motion."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from probes.checks.rig.course import Course
from probes.checks.rig.limits import Limits

_REACH = 2.0  # seconds either way, and at most a third of the episode
_SMOOTH, _TREND = 0.04, 0.25  # seconds: motion that is faster or slower than these says little of timing
_RIDGE = 0.01  # of the mean variance of the state's motions
_FEWEST_STEPS, _FEWEST_SECONDS = 30, 2


class Delay(NamedTuple):
    steps: int  # by which the video is late; negative if it is early
    score: float  # the correlation at that delay
    lags: np.ndarray  # each delay that was tried
    scores: np.ndarray

    def lead_over(self, steps: int) -> float:
        """By how much the best delay fits better than this one."""
        return self.score - float(np.interp(steps, self.lags, self.scores))


class _Motions(NamedTuple):
    """Two readings of one motion, each (steps, numbers): which way it goes, and how fast."""

    direction: np.ndarray
    speed: np.ndarray


class Synchrony:
    """How one camera's picture moves with the state.

    The model is picture(t + delay) = state(t) @ weights, for the picture's flow against the joints' velocities, and
    for its change against their speeds. The weights are fitted to all the episodes, at the delay that fits most of
    them. One episode then has only its delay left to fit, which a few seconds of motion settle.
    """

    def __init__(self, courses: Sequence[Course], poses: Sequence[np.ndarray], rate: float, limits: Limits) -> None:
        self._rate = rate
        self._shortest = max(_FEWEST_STEPS, _FEWEST_SECONDS * rate)
        self._weights: list[np.ndarray] = []
        self.usual = 0  # steps
        episodes = []
        for course, each in zip(courses, poses, strict=True):
            if len(each) >= self._shortest and each.shape[1] and not course.is_flat.any():
                episodes.append((self._of_the_picture(course), self._of_the_state(each)))
        if episodes:
            self._fit(episodes)

        clear = []
        for picture, state in episodes:
            delay = self._delay(picture, state)
            if delay.score >= limits.moves_along:
                clear.append(abs(delay.steps - self.usual) / rate)
        self.is_known = len(clear) >= max(limits.least_episodes, len(episodes) / 2)
        self.alarm = max(limits.delay.level(clear), 1 / rate)  # seconds. One step is within the fit's error

    def delay(self, course: Course, poses: np.ndarray) -> Delay | None:
        """The delay of one episode, or None if it is too short, or the reference does not show how the two move."""
        if not self.is_known or len(poses) < self._shortest:
            return None
        return self._delay(self._of_the_picture(course), self._of_the_state(poses))

    def _delay(self, picture: _Motions, state: _Motions) -> Delay:
        lags = self._lags(len(state.speed))
        scores = np.zeros(len(lags))
        for seen, measured, weights in zip(picture, state, self._weights, strict=True):
            expected = measured @ weights
            products = signal.fftconvolve(seen, expected[::-1], axes=0).sum(axis=1)
            scores += products[len(seen) - 1 + lags] / (np.linalg.norm(seen) * np.linalg.norm(expected) + 1e-9) / 2
        return Delay(int(lags[scores.argmax()]), float(scores.max()), lags, scores)

    def _fit(self, episodes: Sequence[tuple[_Motions, _Motions]]) -> None:
        """Least squares at each delay. Zeros between the episodes keep one from being paired with the next."""
        lags = self._lags(max(len(state.speed) for _, state in episodes))
        explained, fits = np.zeros(len(lags)), []
        for reading in range(len(_Motions._fields)):
            seen = np.vstack([np.pad(picture[reading], ((0, lags[-1]), (0, 0))) for picture, _ in episodes])
            measured = np.vstack([np.pad(state[reading], ((0, lags[-1]), (0, 0))) for _, state in episodes])
            gram = measured.T @ measured
            gram += (_RIDGE * np.trace(gram) / len(gram) + 1e-9) * np.eye(len(gram))
            products = np.array([measured.T @ np.roll(seen, -lag, axis=0) for lag in lags])
            fits.append(np.linalg.solve(gram, products))
            explained += (fits[-1] * products).sum(axis=(1, 2)) / (np.square(seen).sum() + 1e-9)
        self.usual = int(lags[explained.argmax()])
        self._weights = [fit[explained.argmax()] for fit in fits]

    def _lags(self, length: int) -> np.ndarray:
        reach = max(1, min(round(_REACH * self._rate), length // 3))
        return np.arange(-reach, reach + 1)

    def _of_the_picture(self, course: Course) -> _Motions:
        return _Motions(self._filtered(course.flow), self._filtered(course.change[:, None]))

    def _of_the_state(self, poses: np.ndarray) -> _Motions:
        velocities = np.diff(poses, axis=0)
        speeds = np.column_stack([np.abs(velocities), np.linalg.norm(velocities, axis=1)])
        return _Motions(self._filtered(velocities), self._filtered(speeds))

    def _filtered(self, motion: np.ndarray) -> np.ndarray:
        """The motion at unit size, without its trend. Fast motion is damped, so that a few steps cannot decide."""
        smooth = ndimage.gaussian_filter1d(motion.astype(float), _SMOOTH * self._rate, axis=0, mode="nearest")
        size = np.linalg.norm(smooth, axis=1, keepdims=True)
        damped = smooth / np.sqrt(size + 0.3 * size.mean() + 1e-12)
        quick = damped - ndimage.gaussian_filter1d(damped, _TREND * self._rate, axis=0, mode="nearest")
        return quick / (np.sqrt(np.square(quick).mean()) + 1e-9)
