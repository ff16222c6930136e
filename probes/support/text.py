"""Users' text, made safe and short enough to show."""

import math
import unicodedata
from collections.abc import Sequence

_LISTED = 8
_MOST_DIGITS = 7  # that a float32 holds


def printable(text: str) -> str:
    """Control and formatting characters, line breaks included, as visible escapes."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Cn", "Zl", "Zp") else c for c in text
    )


def some_of(names: Sequence[str]) -> str:
    """A list that is short enough for a sentence."""
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def number(value: float, digits: int = 3) -> str:
    """The value as a person writes it: 3263, 12.5 or 0.000042.

    It has `digits` significant digits, or all that stand before the point. Only what is too small or too large
    to spell out has an exponent.
    """
    if not 1e-6 <= abs(value) < 1e9:
        return f"{value:z.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def span(low: float, high: float) -> str:
    """Such as "3.141 to 3.142": with as many digits as it takes to tell the ends apart."""
    for digits in range(3, _MOST_DIGITS + 1):
        if number(low, digits) != number(high, digits):
            return f"{number(low, digits)} to {number(high, digits)}"
    return f"{number(low)} to {number(high)}"


def amount(dose: float, unit: str) -> str:
    """A dose as people say it: 4%, 3°, 100 ms or 0.05."""
    if unit == "s" and dose < 1:
        return f"{number(1000 * dose)} ms"
    size = number(100 * dose) if unit == "%" else number(dose, 6)
    return size + (unit if unit in ("%", "°", "") else f" {unit}")


def joined(words: Sequence[str], last: str = "and") -> str:
    """The words as they are said: "a, b and c"."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"
