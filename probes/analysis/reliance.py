"""Whether a policy relies on an input."""

from enum import StrEnum

NEGLIGIBLE = 0.1  # an effect under this share of the floor


class Reliance(StrEnum):
    USED = "used"  # changing the input moves the actions clearly more than the floor
    WEAK = "weak"  # clearly less than the floor
    IGNORED = "ignored"  # clearly next to nothing
    UNDECIDED = "undecided"


def reliance(low: float | None, high: float | None) -> Reliance:
    """From the ends of the interval of an input's effect over the floor. They are None if it cannot be trusted."""
    if low is None or high is None:
        return Reliance.UNDECIDED
    if low > 1:
        return Reliance.USED
    if high < NEGLIGIBLE:
        return Reliance.IGNORED
    if high < 1:
        return Reliance.WEAK
    return Reliance.UNDECIDED
