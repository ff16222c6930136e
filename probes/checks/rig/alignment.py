"""Which episodes show the scene that another shows, and how far its picture has moved from theirs."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

_REACH = 0.3  # the largest shift that is looked for, as a share of each side
_REFINED = 4  # of the best matches
_KNOCKS_TRIED = 3
_ROUNDS = 12  # of refining one
_OUTLIER = 0.3  # a gap between two outlines at which a pixel counts half
_LEAST_TIE, _MOST_TIE = 0.005, 0.03  # by which a score may be lower than the best, and fit as well
_SLIGHT = 0.02  # a turn or a growth that moves the edge by less than a pixel
_WIDE_STARTS = (0, -0.14, 0.14)  # the turns, and the growths, from which a wide search starts


class Move(NamedTuple):
    """What was done to a reference's picture to give another: a turn and a zoom about its centre, then a shift."""

    right: float = 0  # as a share of the width
    down: float = 0  # as a share of the width too
    turn: float = 0  # radians, clockwise
    growth: float = 0  # the logarithm of the zoom


class Match(NamedTuple):
    episode: int  # its place in the reference
    score: float  # the correlation of the two outlines, once the move is undone
    move: Move


class Knock(NamedTuple):
    """The shift that best fits an episode's later frames to its earlier ones."""

    frame: int  # the first of the later ones
    move: Move
    score: float
    lead: float  # by which the shift raises the score

    @property
    def shift(self) -> float:
        return max(abs(self.move.right), abs(self.move.down))


def edges_of(frames: np.ndarray) -> np.ndarray:
    """The edges in each of (frames, height, width, 3). Light and colour hardly change them."""
    grey = np.log(frames.sum(axis=-1, dtype=np.float32) / 3 + 10)
    edges = ndimage.gaussian_filter(grey, (0, 0.7, 0.7)) - ndimage.gaussian_filter(grey, (0, 2, 2))
    strength = np.sqrt(ndimage.gaussian_filter(edges**2, (0, 3, 3)))
    return edges / (strength + 0.01)


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """The cosine between two arrays, which is 0 if either is empty or nothing but zeros."""
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-12))


def knock(edges: np.ndarray) -> Knock | None:
    """The likeliest knock among some frames' edges, with two or more on each side. None if they are too few.

    It is sought only at the few places at which the two sides are least alike as they are.
    """
    sides = {frame: (edges[:frame].mean(axis=0), edges[frame:].mean(axis=0)) for frame in range(2, len(edges) - 1)}
    unshifted = {frame: correlation(*pair) for frame, pair in sides.items()}
    knocks = []
    for frame in sorted(unshifted, key=unshifted.__getitem__)[:_KNOCKS_TRIED]:
        earlier, later = sides[frame]
        (match,) = Outlines([earlier]).best_shifts(later, Move(), None)
        knocks.append(Knock(frame, match.move, match.score, match.score - unshifted[frame]))
    return max(knocks, key=lambda each: each.lead, default=None)


def undone(picture: np.ndarray, move: Move) -> np.ndarray:
    """A picture of (height, width) as it was before the move, with NaN where it does not reach."""
    x, y = _grid(picture.shape)
    height, width = picture.shape
    zoom = np.exp(move.growth)
    cos, sin = zoom * np.cos(move.turn), zoom * np.sin(move.turn)
    rows = (sin * x + cos * y + move.down) * width + (height - 1) / 2
    columns = (cos * x - sin * y + move.right) * width + (width - 1) / 2
    return ndimage.map_coordinates(picture, [rows, columns], np.float32, order=1, cval=np.nan)


def _grid(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's x and y from the centre, in widths."""
    height, width = shape
    rows, columns = np.indices(shape, np.float32)
    return (columns - (width - 1) / 2) / width, (rows - (height - 1) / 2) / width


class Outlines:
    """Those of one camera in each episode of a reference.

    No search finds the `ignored` episodes, and `without` leaves one more out of it.
    """

    def __init__(self, outlines: Sequence[np.ndarray], ignored: Collection[int] = ()) -> None:
        self._outlines = outlines
        self._ignored = ignored
        self._shape = outlines[0].shape
        self._padded = [fft.next_fast_len(int((1 + _REACH) * side), real=True) for side in self._shape]
        self._spectra = np.conj([self._spectrum(each) for each in outlines])

    def score(self, outline: np.ndarray, without: int | None = None) -> float:
        """The score of the episode that fits best after a shift alone. Another camera's outline is stretched to fit."""
        if outline.shape != self._shape:
            outline = ndimage.zoom(outline, np.divide(self._shape, outline.shape), order=1)
        return self.best_shifts(outline, Move(), without)[0].score

    def matches(self, outline: np.ndarray, without: int | None = None, *, wide: bool = False) -> list[Match]:
        """Every episode, the best first. Of those that fit equally well, that is the one that is least moved.

        A `wide` search also finds a large turn or zoom.
        """
        starts = [Move()]
        if wide:
            starts = [Move(0, 0, turn, growth) for turn, growth in product(_WIDE_STARTS, repeat=2)]
        rankings = [self.best_shifts(outline, start, without) for start in starts]
        ranking = max(rankings, key=lambda matches: matches[0].score)
        first = self._refined(outline, ranking[0])
        if np.hypot(first.move.turn, first.move.growth) > _SLIGHT:  # then a shift alone ranked them badly
            ranking = self.best_shifts(outline, first.move, without)
            first = self._refined(outline, ranking[0])

        best = [first]
        for match in ranking[1:_REFINED]:
            best.append(self._refined(outline, match))
        top = max(match.score for match in best)
        tie = np.clip((1 - top) / 4, _LEAST_TIE, _MOST_TIE)  # the nearer to perfect the best is, the less
        best.sort(key=lambda match: (match.score < top - tie, np.linalg.norm(match.move)))
        return best + ranking[_REFINED:]

    def match_from(self, outline: np.ndarray, start: Move) -> Match:
        """The best match, sought from the turn and the zoom of `start`."""
        return self._refined(outline, self.best_shifts(outline, start, None)[0])

    def _spectrum(self, outline: np.ndarray) -> np.ndarray:
        outline = np.nan_to_num(outline)
        unit = outline / (np.linalg.norm(outline) + 1e-6)
        return fft.rfft2(unit.astype(np.float32), self._padded)

    def best_shifts(self, outline: np.ndarray, start: Move, without: int | None) -> list[Match]:
        """Every episode, the best first, at the turn and zoom of `start` and at its best shift in whole pixels.

        The scores are cross-correlations. The inverse transform is made one axis at a time, so that the second
        is made only of the rows that are within reach.
        """
        height, width = self._shape
        downs = np.arange(-int(_REACH * height), int(_REACH * height) + 1)
        rights = np.arange(-int(_REACH * width), int(_REACH * width) + 1)
        spectrum = self._spectrum(undone(outline, Move(0, 0, start.turn, start.growth)))
        lines = fft.ifft(self._spectra * spectrum, axis=1, overwrite_x=True)[:, downs]
        scores = fft.irfft(lines, self._padded[1])[:, :, rights].reshape(len(lines), -1)

        peaks = scores.max(axis=1)
        rows, columns = np.divmod(scores.argmax(axis=1), len(rights))
        # As complex numbers, in which a turn and a zoom are one product.
        shifts = (rights[columns] + 1j * downs[rows]) * np.exp(start.growth + 1j * start.turn) / width
        matches = []
        for episode in np.argsort(-peaks).tolist():
            if episode != without and episode not in self._ignored:
                shift = complex(shifts[episode])
                move = Move(shift.real, shift.imag, start.turn, start.growth)
                matches.append(Match(episode, float(peaks[episode]), move))
        return matches

    def _refined(self, outline: np.ndarray, match: Match) -> Match:
        """The match after Gauss-Newton steps on its move. What differs, such as an object, counts for little."""
        target = self._outlines[match.episode]
        move = np.array(match.move)
        x, y = _grid(target.shape)
        for _ in range(_ROUNDS):
            moved_back = undone(outline, Move(*move))
            dy, dx = np.gradient((moved_back + target) / 2 * target.shape[1])
            overlap = np.isfinite(dx + dy + moved_back)
            jacobian = np.stack([dx, dy, x * dy - y * dx, x * dx + y * dy])[:, overlap]
            residuals = (target - moved_back)[overlap]
            weighted = jacobian / (1 + (residuals / _OUTLIER) ** 2)
            step = np.linalg.solve(weighted @ jacobian.T + np.eye(4), weighted @ residuals)
            move += step
            if np.abs(step).max() < 1e-3:
                break
        moved_back, target = moved_back[overlap], target[overlap]
        score = moved_back @ target / (np.linalg.norm(moved_back) * np.linalg.norm(target) + 1e-6)
        return Match(match.episode, float(score), Move(*move.tolist()))
