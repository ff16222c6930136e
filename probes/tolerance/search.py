"""The search of a ladder of doses for the last that a policy tolerates."""

from collections.abc import Callable, Sequence

from probes.analysis.estimates import Estimate


def search(
    ratio_at: Callable[[float], Estimate], ladder: Sequence[float], limit: float, first: float | None = None
) -> dict[float, Estimate]:
    """The ratio at each dose that was tried, ascending.

    It bisects for the last dose that is clearly under the limit, beginning at `first` if that is given, and then
    climbs to one that is clearly over.
    """
    tried: dict[float, Estimate] = {}
    low, high = 0, len(ladder)  # the doses before `low` are under the limit, and those from `high` on are not
    while low < high:
        rung = ladder.index(first) if first is not None and not tried else (low + high) // 2
        ratio = tried[ladder[rung]] = ratio_at(ladder[rung])
        if ratio.below(limit):
            low = rung + 1
        else:
            high = rung
    for dose in ladder[low:]:
        if dose not in tried:
            tried[dose] = ratio_at(dose)
        if tried[dose].above(limit) or tried[dose].doubt:
            break
    return dict(sorted(tried.items()))
