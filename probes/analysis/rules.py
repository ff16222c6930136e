"""From a rule's two regions to one of three verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from probes.analysis.estimates import Estimate
from probes.analysis.findings import Finding, Problem, listed


@dataclass(frozen=True)
class Verdict:
    """True only for a pass, so that it can be asserted."""

    outcome: Literal["pass", "fail", "unclassified"]
    estimates: tuple[Estimate, ...] = ()
    detail: str = ""  # for people to read. Code reads `findings`
    findings: tuple[Finding, ...] = ()

    def __bool__(self) -> bool:
        return self.outcome == "pass"

    def __str__(self) -> str:
        figures = "; ".join(f"{e} from {e.episodes} episodes" for e in self.estimates)
        return ". ".join(filter(None, [figures, self.detail.rstrip(".")]))


def decide(
    *estimates: Estimate, passes: bool, fails: bool, detail: str = "", findings: Sequence[Finding] = ()
) -> Verdict:
    """A rule's verdict. What neither passes nor fails is unclassified, as is all that rests on a doubtful interval.

    Without a `detail`, the sentences of the `findings` are the detail.
    """
    detail = detail or " ".join(map(str, findings))
    for estimate in estimates:
        if estimate.doubt:
            detail = ". ".join(filter(None, [f"No verdict: {estimate.doubt}", detail]))
            return Verdict("unclassified", estimates, detail, tuple(findings))
    if passes and fails:
        raise ValueError("The rule both passes and fails: its two regions overlap.")
    return Verdict("pass" if passes else "fail" if fails else "unclassified", estimates, detail, tuple(findings))


def finds_nothing(problems: Sequence[Finding | str]) -> Verdict:
    """The verdict of a check that has no interval: it passes if it found no problem."""
    findings = []
    for problem in problems:
        if isinstance(problem, Finding):
            findings.append(problem)
        elif isinstance(problem, Problem):
            findings.append(problem.finding)
    return decide(passes=not problems, fails=bool(problems), detail=listed(problems), findings=findings)
