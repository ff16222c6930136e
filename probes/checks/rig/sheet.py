"""Holding each measured change against a policy's tolerance sheet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from probes.checks.rig.remarks import Measure, Remark, Standing
from probes.record import RESULTS, Results, ToleranceRecord, read
from probes.robots.robot import Robot
from probes.support.errors import SetupError
from probes.support.text import some_of


@dataclass(frozen=True)
class StoredSheet:
    lines: Sequence[ToleranceRecord]

    @classmethod
    def read(cls, folder: Path, robot: Robot) -> "StoredSheet":
        results = read(Results, folder / RESULTS)
        if not results.tolerances:
            raise SetupError(f"{folder} holds no tolerance sheet. Make one with `probes run -m tolerance`.")
        theirs, ours = ([each.name for each in r.dimensions] for r in (results.robot, robot))
        cameras = [camera.name for camera in results.robot.cameras]
        if theirs != ours or not set(cameras) <= {camera.name for camera in robot.cameras}:
            raise SetupError(
                f"The sheet in {folder} is of another robot than --dataset: it has {some_of([*cameras, *theirs])}. "
                "Give a run on this robot's data, and the --registration that it was made with."
            )
        return cls(results.tolerances)

    @property
    def policies(self) -> list[str]:
        return list(dict.fromkeys(line.policy for line in self.lines))

    def applied(self, remark: Remark) -> Iterator[Remark]:
        """A change is tolerated only if every policy on the sheet tolerates all of it."""
        real = [measure for measure in remark.measures if measure.is_real]
        answers = [self._answer(remark, measure, policy) for measure in real for policy in self.policies]
        standing = Standing.TOLERATED if answers and all(is_fine for is_fine, _ in answers) else remark.standing
        yield replace(remark, standing=standing, what=" ".join([remark.what, *dict.fromkeys(t for _, t in answers)]))
        for measure in remark.measures:
            if not measure.is_real and (what := self._too_fine(remark, measure)):
                yield Remark(remark.about, Standing.NOT_JUDGED, remark.cause, what, key=measure.name)

    def _lines(self, remark: Remark, measure: Measure) -> list[ToleranceRecord]:
        return [line for line in self.lines if line.name == f"{remark.about[0]}.{measure.name}"]

    def _answer(self, remark: Remark, measure: Measure, policy: str) -> tuple[bool, str]:
        line = next((line for line in self._lines(remark, measure) if line.policy == policy), None)
        who, subject = policy if len(self.policies) > 1 else "the policy", remark.about[0]
        if any(
            each.ignored and (each.policy, each.name.rpartition(".")[0]) == (policy, subject) for each in self.lines
        ):
            return True, f"By the sheet, {who} ignores this camera."
        if line is None:
            return False, f"The sheet of {who} has no line for {subject}.{measure.name}."
        this = f"A change of {measure.amount(measure.dose)} in {measure.name.replace('_', ' ')}"
        aside = f"; {measure.aside}" if measure.aside else ""
        within = "none could be measured" if line.within is None else f"up to {measure.amount(line.within)}"
        if line.within is not None and measure.dose <= line.within:
            return True, f"{this} is within the tolerance of {who} ({within}{aside})."
        if line.beyond is not None and measure.dose >= line.beyond:
            return False, f"{this} is beyond the tolerance of {who} ({within}{aside})."
        beyond = "no dose" if line.beyond is None else measure.amount(line.beyond)
        return False, f"{this} is undecided for {who} (tolerated: {within}; clearly too much: {beyond}{aside})."

    def _too_fine(self, remark: Remark, measure: Measure) -> str:
        """Where a change too small to be told from training's own variation could already be too much."""
        lines = [line for line in self._lines(remark, measure) if not line.ignored]
        beyond = min((line.beyond for line in lines if line.beyond is not None), default=measure.limit)
        if beyond >= measure.limit:
            return ""
        return (
            f"{remark.about[0]}: by the sheet a {measure.name.replace('_', ' ')} of {measure.amount(beyond)} is too "
            f"much, and this check is sure of one only above {measure.amount(measure.limit)}. "
            f"It measured {measure.amount(measure.dose)}."
        )
