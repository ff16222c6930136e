"""What a dataset's column holds, whatever the format."""

from dataclasses import dataclass
from enum import StrEnum


class Holds(StrEnum):
    IMAGES = "images"
    NUMBERS = "numbers"
    TEXT = "text"


@dataclass(frozen=True)
class Column:
    holds: Holds
    width: int = 1
    names: tuple[str, ...] = ()  # of its numbers, where the dataset gives one for each
    shape: tuple[int, ...] = ()  # as the dataset stores it, where that is no vector
