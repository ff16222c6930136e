"""Which training episodes show what a recording shows, and how far its picture has moved from theirs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

_REACH = 0.3  # the largest shift that is looked for, as a share of each side
_REFINED = 4  # of the best matches
_ROUNDS = 12
_OUTLIER = 0.3  # a gap between two outlines at which a pixel counts half
_TIE = (0.005, 0.03)  # by which a score may be lower than the best: the less, the more perfect that is
_SLIGHT = 0.02  # a turn or a growth that moves the edge by less than a pixel
_TURNS, _GROWTHS = (0, -0.14, 0.14), (0, -0.14, 0.14)  # from which a wide search starts


class Move(NamedTuple):
    """What was done to a training picture to give today's: a turn and a zoom about its centre, then a shift."""

    right: float = 0  # as a share of the width
    down: float = 0  # as a share of the width too
    turn: float = 0  # radians, clockwise
    growth: float = 0  # the logarithm of the zoom


class Match(NamedTuple):
    episode: int  # its place among the training episodes
    score: float  # the correlation of the two outlines, once the move is undone
    move: Move


def outline(frames: np.ndarray) -> np.ndarray:
    """The edges that stay in place through (frames, height, width, 3). Light and colour hardly change them."""
    grey = np.log(frames.mean(axis=-1, dtype=np.float32) + 10)
    edges = ndimage.gaussian_filter(grey, (0, 0.7, 0.7)) - ndimage.gaussian_filter(grey, (0, 2, 2))
    strength = np.sqrt(ndimage.gaussian_filter(edges**2, (0, 3, 3)))
    return (edges / (strength + 0.01)).mean(axis=0)


def undone(picture: np.ndarray, move: Move) -> np.ndarray:
    """A picture of (height, width) as it was before the move, with NaN where it does not reach."""
    x, y = _grid(picture.shape)
    height, width = picture.shape
    cos, sin = np.exp(move.growth) * np.array([np.cos(move.turn), np.sin(move.turn)])
    rows = (sin * x + cos * y + move.down) * width + (height - 1) / 2
    columns = (cos * x - sin * y + move.right) * width + (width - 1) / 2
    return ndimage.map_coordinates(picture, [rows, columns], np.float32, order=1, cval=np.nan)


def _grid(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's place from the centre, in widths."""
    rows, columns = np.indices(shape, np.float32)
    return (columns - (shape[1] - 1) / 2) / shape[1], (rows - (shape[0] - 1) / 2) / shape[1]


class Outlines:
    """Those of one camera in the training episodes."""

    def __init__(self, outlines: Sequence[np.ndarray]) -> None:
        self._outlines = outlines
        self._reach = [int(_REACH * side) for side in outlines[0].shape]
        self._padded = [fft.next_fast_len(int((1 + _REACH) * side), real=True) for side in outlines[0].shape]
        self._spectra = np.conj([self._spectrum(each) for each in outlines])

    def _spectrum(self, outline: np.ndarray) -> np.ndarray:
        outline = np.nan_to_num(outline)
        return fft.rfft2((outline / (np.linalg.norm(outline) + 1e-6)).astype(np.float32), self._padded)

    def score(self, outline: np.ndarray, without: int | None = None) -> float:
        """Of the episode that fits best after a shift alone. Another camera's outline is stretched to fit."""
        if outline.shape != (shape := self._outlines[0].shape):
            outline = ndimage.zoom(outline, np.divide(shape, outline.shape), order=1)
        return self._shifted(outline, Move(), without)[0].score

    def matches(self, outline: np.ndarray, without: int | None = None, *, wide: bool = False) -> list[Match]:
        """Every episode, the best first. Of those that fit equally well, that is the one that is least moved.

        A `wide` search also finds a large turn or zoom.
        """
        starts = [Move(0, 0, turn, growth) for turn in _TURNS for growth in _GROWTHS] if wide else [Move()]
        every = max((self._shifted(outline, start, without) for start in starts), key=lambda found: found[0].score)
        first = self._refined(outline, every[0])
        if np.hypot(first.move.turn, first.move.growth) > _SLIGHT:  # then a shift alone ranked them badly
            every = self._shifted(outline, first.move, without)
            first = self._refined(outline, every[0])
        best = [first, *(self._refined(outline, match) for match in every[1:_REFINED])]
        top = max(match.score for match in best)
        tied = top - np.clip((1 - top) / 4, *_TIE)
        best.sort(key=lambda match: (match.score < tied, np.linalg.norm(match.move)))
        return best + every[_REFINED:]

    def _shifted(self, outline: np.ndarray, start: Move, without: int | None) -> list[Match]:
        """Every episode, best first, at the turn and zoom of `start` and its best shift in whole pixels."""
        spectrum = self._spectrum(undone(outline, Move(0, 0, start.turn, start.growth)))
        downs, rights = (np.arange(-reach, reach + 1) for reach in self._reach)
        lines = fft.ifft(self._spectra * spectrum, axis=1, overwrite_x=True)[:, downs]
        scores = fft.irfft(lines, self._padded[1])[:, :, rights]
        scores = scores.reshape(len(scores), -1)
        rows, columns = np.divmod(scores.argmax(axis=1), len(rights))
        shifts = (rights[columns] + 1j * downs[rows]) * np.exp(start.growth + 1j * start.turn) / outline.shape[1]
        moves = [Move(shift.real, shift.imag, start.turn, start.growth) for shift in shifts.tolist()]
        best = scores.max(axis=1)
        return [Match(i, float(best[i]), moves[i]) for i in np.argsort(-best).tolist() if i != without]

    def _refined(self, outline: np.ndarray, match: Match) -> Match:
        """Gauss-Newton steps, in which what differs, such as an object in another place, counts for little."""
        theirs, move = self._outlines[match.episode], np.array(match.move)
        x, y = _grid(theirs.shape)
        for _ in range(_ROUNDS):
            ours = undone(outline, Move(*move))
            dy, dx = np.gradient((ours + theirs) / 2 * theirs.shape[1])
            seen = np.isfinite(dx + dy + ours)
            slopes = np.stack([dx, dy, x * dy - y * dx, x * dx + y * dy])[:, seen]
            gaps = (theirs - ours)[seen]
            weighted = slopes / (1 + (gaps / _OUTLIER) ** 2)
            step = np.linalg.solve(weighted @ slopes.T + np.eye(4), weighted @ gaps)
            move += step
            if np.abs(step).max() < 1e-3:
                break
        ours, theirs = ours[seen], theirs[seen]
        score = ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6)
        return Match(match.episode, float(score), Move(*move.tolist()))
