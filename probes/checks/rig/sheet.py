"""What a stored tolerance sheet says of a change that was measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from probes.analysis.reliance import Reliance
from probes.record import RESULTS, Results, ToleranceRecord, read
from probes.record.rig import Drift
from probes.robots.robot import Robot
from probes.support.errors import SetupError
from probes.support.text import some_of


@dataclass(frozen=True)
class StoredSheet:
    """One with no lines stands for no sheet: it tolerates nothing, and says nothing."""

    lines: Sequence[ToleranceRecord] = ()

    @classmethod
    def read(cls, folder: Path, robot: Robot) -> Self:
        results = read(Results, folder / RESULTS)
        if not results.tolerances:
            raise SetupError(f"{folder} holds no tolerance sheet. Make one with `probes run -m tolerance`.")
        dimensions = [dimension.name for dimension in results.robot.dimensions]
        cameras = [camera.name for camera in results.robot.cameras]
        has_the_dimensions = dimensions == [dimension.name for dimension in robot.dimensions]
        has_the_cameras = set(cameras) <= {camera.name for camera in robot.cameras}
        if not has_the_dimensions or not has_the_cameras:
            raise SetupError(
                f"The sheet in {folder} is of another robot than --dataset: it has {some_of(cameras + dimensions)}. "
                "Give a run on this robot's data, and the --registration that it was made with."
            )
        return cls(results.tolerances)

    @property
    def policies(self) -> list[str]:
        return list(dict.fromkeys(line.policy for line in self.lines))

    def tolerates(self, drift: Drift) -> bool:
        """Whether every policy on the sheet is shown to tolerate it."""
        if not self.lines:
            return False
        for policy in self.policies:
            if not self._ignores(policy, drift.about) and not _is_within(drift, self._line(policy, drift)):
                return False
        return True

    def answer(self, drift: Drift, note: str = "") -> str:
        """A sentence for each policy, on whether it tolerates the drift. `note` says how to read the comparison."""
        return " ".join(self._answer(policy, drift, note) for policy in self.policies)

    def least_too_much(self, drift: Drift) -> float | None:
        """The smallest dose of this kind that is clearly too much for some policy."""
        doses = []
        for policy in self.policies:
            line = self._line(policy, drift)
            if line and line.beyond is not None and not self._ignores(policy, drift.about):
                doses.append(line.beyond)
        return min(doses, default=None)

    def _answer(self, policy: str, drift: Drift, note: str) -> str:
        who = policy if len(self.policies) > 1 else "the policy"
        if self._ignores(policy, drift.about):
            return f"By the sheet, {who} ignores this camera."
        line = self._line(policy, drift)
        if line is None:
            return f"The sheet of {who} has no line for {drift.about}.{drift.name}."
        if line.reliance is Reliance.UNDECIDED and line.within is None and not line.tried:
            return f"The sheet does not show whether {who} uses this camera: make it again with `-m tolerance`."

        change = f"A change of {drift.amount()} in {drift.label}"
        within = "none could be measured" if line.within is None else f"up to {drift.amount(line.within)}"
        note = f"; {note}" if note else ""
        if _is_within(drift, line):
            return f"{change} is within the tolerance of {who} ({within}{note})."
        if line.beyond is not None and drift.size >= line.beyond:
            return f"{change} is beyond the tolerance of {who} ({within}{note})."
        beyond = "no dose" if line.beyond is None else drift.amount(line.beyond)
        return f"{change} is undecided for {who} (tolerated: {within}; clearly too much: {beyond}{note})."

    def _line(self, policy: str, drift: Drift) -> ToleranceRecord | None:
        for line in self.lines:
            if line.policy == policy and line.name == f"{drift.about}.{drift.name}":
                return line
        return None

    def _ignores(self, policy: str, camera: str) -> bool:
        """Whether the policy was shown to ignore the camera. An undecided reliance excuses nothing."""
        for line in self.lines:
            is_of_the_camera = line.policy == policy and line.name.rpartition(".")[0] == camera
            if is_of_the_camera and line.reliance is Reliance.IGNORED:
                return True
        return False


def _is_within(drift: Drift, line: ToleranceRecord | None) -> bool:
    return line is not None and line.within is not None and drift.size <= line.within
