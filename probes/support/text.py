"""Users' text, made safe and short enough to show."""

import unicodedata
from collections.abc import Sequence

_LISTED = 8


def printable(text: str) -> str:
    """Control and formatting characters, line breaks included, as visible escapes."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Cn", "Zl", "Zp") else c for c in text
    )


def some_of(names: Sequence[str]) -> str:
    """A list that is short enough for a sentence."""
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def amount(dose: float, unit: str) -> str:
    """A dose as people say it: 4%, 3°, 100 ms or 0.05."""
    if unit == "s" and dose < 1:
        return f"{1000 * dose:.3g} ms"
    number = f"{100 * dose:.3g}" if unit == "%" else f"{dose:g}"
    return number + (unit if unit in ("%", "°", "") else f" {unit}")


def joined(words: Sequence[str], last: str = "and") -> str:
    """The words as they are said: "a, b and c"."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"
