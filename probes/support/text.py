"""Users' text, made safe to show."""

import unicodedata


def printable(text: str) -> str:
    """Control and formatting characters, line breaks included, as visible escapes."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Cn", "Zl", "Zp") else c for c in text
    )
