"""What the check says, and how large a change must be to be said."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

STATE = "state"  # what a remark is about, if not a camera; no camera has this name


class Standing(StrEnum):
    CHANGED = "changed"  # any of these makes the exit status 1
    TOLERATED = "tolerated"
    NOT_JUDGED = "not judged"
    FITS = "fits"


class Cause(StrEnum):
    MISSING = "missing"
    SIZE = "size"
    BLACK = "black"
    FROZEN = "frozen"
    EXCHANGED = "exchanged"
    FLIPPED = "flipped"
    BGR = "BGR"
    OTHER_VIEW = "other view"
    MOVED = "moved"
    LIT = "lit"
    BLURRED = "blurred"
    ORDER = "order"
    NOT_FINITE = "not finite"
    UNITS = "units"
    OUTSIDE = "outside"


@dataclass(frozen=True)
class Measure:
    """The size of a change, as a tolerance sheet counts it."""

    name: str  # of the disturbance, or of the state's dimension
    dose: float
    limit: float  # up to which it cannot be told from how training episodes differ
    unit: str  # "%" for a fraction
    words: str  # the change, with its direction
    aside: str = ""  # how the comparison with a sheet is to be read

    @property
    def is_real(self) -> bool:
        return self.dose > self.limit

    def amount(self, dose: float) -> str:
        return {"%": f"{dose:.1%}", "°": f"{dose:.1f}°"}.get(self.unit, f"{dose:.3g}")


@dataclass(frozen=True)
class Remark:
    about: tuple[str, ...]  # cameras, or STATE; nothing if it is about the whole recording
    standing: Standing
    cause: Cause | None
    what: str  # sentences, with the evidence
    check: str = ""  # what to look at
    measures: tuple[Measure, ...] = ()
    key: str = ""  # tells it from other remarks of the same cause about the same input


def changed(about: str, cause: Cause, what: str, check: str, measures: Sequence[Measure] = ()) -> Remark:
    return Remark((about,), Standing.CHANGED, cause, what, check, tuple(measures))


def not_judged(about: str, cause: Cause | None, what: str) -> Remark:
    return Remark((about,), Standing.NOT_JUDGED, cause, what)


def limit_of(usual: Sequence[float] | np.ndarray, least: float) -> float:
    """`usual` has a value for each training episode, taken as if it were today's. Few of them get a wider margin."""
    return max(least, float(np.quantile(usual, 0.95)) * (1.8 + 5 / len(usual)))


def listed(words: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
