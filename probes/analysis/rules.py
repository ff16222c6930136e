"""From a rule's two regions to one of three verdicts."""

from dataclasses import dataclass
from typing import Literal

from probes.analysis.estimates import Estimate


@dataclass(frozen=True)
class Verdict:
    """True only for a pass, so that it can be asserted."""

    outcome: Literal["pass", "fail", "unclassified"]
    estimates: tuple[Estimate, ...] = ()
    detail: str = ""

    def __bool__(self) -> bool:
        return self.outcome == "pass"

    def __str__(self) -> str:
        figures = "; ".join(f"{e} from {e.episodes} episodes" for e in self.estimates)
        return ". ".join(filter(None, [figures, self.detail.rstrip(".")]))


def decide(*estimates: Estimate, passes: bool, fails: bool, detail: str = "") -> Verdict:
    """What neither passes nor fails is unclassified, and so is all that rests on a doubtful interval."""
    if doubt := next((estimate.doubt for estimate in estimates if estimate.doubt), ""):
        return Verdict("unclassified", estimates, ". ".join(filter(None, [f"No verdict: {doubt}", detail])))
    if passes and fails:
        raise ValueError("The rule both passes and fails: its two regions overlap.")
    return Verdict("pass" if passes else "fail" if fails else "unclassified", estimates, detail)


def finds_nothing(problems: list[str]) -> Verdict:
    """The verdict of a check that has no interval: it passes if it found no problem."""
    more = f"; and {len(problems) - 3} more" if len(problems) > 3 else ""
    return decide(passes=not problems, fails=bool(problems), detail="; ".join(problems[:3]) + more)
