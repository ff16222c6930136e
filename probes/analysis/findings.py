"""What every check reports: one thing that was seen to be wrong."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from pydantic import BaseModel

_LISTED = 3  # problems that are spelled out before "and 2 more"


class Nature(StrEnum):
    """What a finding amounts to."""

    FAULT = "fault"  # something is set up wrongly, or broken
    WEAKNESS = "weakness"  # the policy has learned too little, and nothing points to its pipeline
    SYMPTOM = "symptom"  # it was seen, and the evidence does not tell which of those two lies behind it


class Finding(BaseModel):
    """One thing that is wrong with a policy or a recording."""

    policy: str = ""  # "" where it is about a recording, or where the test that holds it names the policy
    cause: str  # a short fixed name, such as "reversed"; "unknown" where it is worse and nothing tells why
    what: str  # a sentence, with its evidence
    check: str = ""  # a sentence: what to look at
    proven: bool = False  # a fault that no amount of weakness would look like: see `Cause.proven`
    nature: Nature = Nature.FAULT
    likely: list[str] = []  # where no one cause is established, up to three, the likeliest first
    about: list[str] = []  # the dimensions or the inputs
    episodes: list[str] = []  # those that show it, the worst first
    explains: list[str] = []  # the cases of the tests that did not pass because of it

    def __str__(self) -> str:
        return f"{self.what} {self.check}".strip()


@dataclass(frozen=True)
class Cause:
    """What all the findings of one kind share. Each check keeps its causes beside the code that detects them."""

    name: str  # stored as `Finding.cause`, so a released one never changes
    check: str  # a sentence: what to look at
    proven: bool = False  # something is broken. If not, the policy may only be weak, or the recording unusual
    nature: Nature = Nature.FAULT

    def found(self, what: str, about: Iterable[str] = (), episodes: Iterable[str] = (), check: str = "") -> Finding:
        """A finding of this cause. `check` replaces the usual advice, where the evidence allows better."""
        return Finding(
            cause=self.name,
            what=what,
            check=check or self.check,
            proven=self.proven,
            nature=self.nature,
            about=list(about),
            episodes=list(episodes),
        )


class Problem(str):
    """A finding as the string that says what was seen, for the checks that were released as lists of strings.

    A program may join, search and compare it as ever. `finds_nothing` takes the finding from it.
    """

    finding: Finding

    @classmethod
    def of(cls, finding: Finding, text: str = "") -> Self:
        """The string is the finding's `what`, unless other `text` is given."""
        problem = cls(text or finding.what)
        problem.finding = finding
        return problem


def listed(problems: Sequence[Finding | str]) -> str:
    """The first few problems on one line, with the number of those that are left out."""
    parts = []
    for problem in problems[:_LISTED]:
        parts.append(str(problem).removesuffix(".") if isinstance(problem, Finding) else problem)
    if len(problems) > _LISTED:
        parts.append(f"and {len(problems) - _LISTED} more")
    return "; ".join(parts)
