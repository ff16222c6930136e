"""Which columns hold instructions, and what each step was told."""

import re
from collections.abc import Iterable, Mapping, Sequence

from probes.data.episodes import Column, Holds

_NAME = re.compile(r"(.*[./])?((natural_)?language_|task_)?instruction(_?\d+)?")


def is_instruction(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def instruction_columns(columns: Mapping[str, Column]) -> list[str]:
    """The one that gives the prompt comes first."""
    names = [name for name, column in columns.items() if column.holds is Holds.TEXT and is_instruction(name)]
    return sorted(names, key=lambda name: ("language" not in name, name))


def by_step(texts: Sequence[Iterable[str | None]], steps: int, none: Sequence[str] = ("",)) -> list[tuple[str, ...]]:
    """From one text a step in each column to each step's instructions, without the texts that mean `none`."""
    rows = list(zip(*texts, strict=True)) or [()] * steps
    kept = {row: tuple(text for each in row if (text := (each or "").strip()) not in none) for row in set(rows)}
    return [kept[row] for row in rows]
