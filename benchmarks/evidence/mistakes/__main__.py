"""How often the first finding gives a policy's true mistake, and how often it asserts a false one.

    python -m benchmarks.evidence.mistakes {tuning,test} REAL_DATA

REAL_DATA holds `g1_bottle` and `pusht`, unpacked. `test` needs the bench's Meta-World part. Each checkpoint's findings
are kept under build/bench/mistakes, so a run resumes; delete them after a change of the diagnosis.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from scipy.stats import binomtest

from benchmarks.evidence.mistakes.catalogue import SOUND, TEST, TUNING, WEAK, Mistake, Rig, cases_of
from benchmarks.evidence.mistakes.runs import findings_of, session_of, studied, without_training
from benchmarks.evidence.mistakes.takes import FOLDER
from benchmarks.evidence.mistakes.with_lerobot import lerobot_cases
from probes.analysis.findings import Finding, Nature

LEAST_GIVEN, MOST_FALSE, MOST_BLAMED = 0.8, 0.05, 0.05
_KEPT = FOLDER / "findings"


class Said(BaseModel):
    """What a run said of one checkpoint."""

    mistake: str
    cause: str
    about: str
    findings: list[Finding]
    untold: list[Finding]  # the same, where the training episodes are not known

    def causes(self) -> list[str]:
        """Those that the first finding gives. One alone is asserted."""
        return self.findings[0].likely or [self.findings[0].cause] if self.findings else []

    def gives_it(self, among: int = 3) -> bool:
        return self.cause in self.causes()[:among] and (not self.about or self.findings[0].about == [self.about])

    def asserts_another(self) -> bool:
        return len(self.causes()) == 1 and not self.gives_it()

    def has_a_fault(self) -> bool:
        return any(finding.nature is Nature.FAULT for finding in self.findings)


def said_of(rig: Rig, mistake: Mistake, turn: int, cache: Path) -> Said:
    case = mistake.make(rig)
    session = session_of(case, turn, cache)
    study = studied(session)
    findings = findings_of(study)
    untold = findings_of(without_training(study, session))
    return Said(mistake=mistake.name, cause=mistake.cause, about=case.about, findings=findings, untold=untold)


def share(title: str, flags: Sequence[bool]) -> float:
    """Prints it, with Wilson's 95% interval."""
    low, high = binomtest(sum(flags), len(flags)).proportion_ci(method="wilson")
    print(f"  {title}: {sum(flags)} of {len(flags)}, {sum(flags) / len(flags):.1%} [{low:.1%}, {high:.1%}]")
    return sum(flags) / len(flags)


def meets_the_aims(every: Sequence[Said]) -> bool:
    """Prints the figures."""
    faulty = [said for said in every if said.cause != SOUND]
    sound = [said for said in every if said.cause == SOUND]
    weak = [said for said in every if said.cause in WEAK]
    by_mistake = defaultdict(list)
    for said in faulty:
        by_mistake[said.mistake].append(said)
    for name, own in by_mistake.items():
        false = [said.causes()[0] for said in own if said.asserts_another()]
        print(f"    {name:36}{sum(said.gives_it() for said in own):3} of {len(own):<3}", *false)
    given = share("The true cause is among those given", [said.gives_it() for said in faulty])
    share("It is the first of them", [said.gives_it(1) for said in faulty])
    false_share = share("A false cause is asserted, of all", [said.asserts_another() for said in every])
    share("The same, of the faulty", [said.asserts_another() for said in faulty])
    share("The same, of the sound", [said.asserts_another() for said in sound])
    blamed = share("A weak policy is given a fault", [said.has_a_fault() for said in weak])
    share("A sound policy is given a fault", [said.has_a_fault() for said in sound])
    share("A sound policy has any finding", [bool(said.findings) for said in sound])
    share(
        "A sound or weak one has a proven fault", [any(each.proven for each in said.findings) for said in sound + weak]
    )
    return given >= LEAST_GIVEN and false_share <= MOST_FALSE and blamed <= MOST_BLAMED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("split", choices=("tuning", "test"))
    parser.add_argument("real_data", type=Path)
    options = parser.parse_args()
    cases = cases_of(TUNING, options.real_data)
    if options.split == "test":
        cases = chain(cases_of(TEST, options.real_data), lerobot_cases())

    folder = _KEPT / options.split
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as cache:
        for turn, (rig, mistake) in enumerate(cases):
            file = folder / f"{type(rig).__name__} {rig.robot} {rig.seed} {mistake.name}.json"
            if not file.exists():
                file.write_text(said_of(rig, mistake, turn, Path(cache)).model_dump_json())

    every = [Said.model_validate_json(file.read_text()) for file in sorted(folder.glob("*.json"))]
    print("Without the training episodes")
    meets_the_aims([said.model_copy(update={"findings": said.untold}) for said in every])
    print("With them")
    sys.exit(0 if meets_the_aims(every) else "An aim was missed.")


if __name__ == "__main__":
    main()
