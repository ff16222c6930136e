"""One policy's tolerances: for each disturbance of each input, the largest dose that stays within the yardstick."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

from probes.analysis.estimates import Estimate
from probes.analysis.reliance import Reliance
from probes.analysis.study import Study
from probes.conditions.disturbed import DisturbedInput, disturbed_input
from probes.record.sheets import Refusal
from probes.registration.schema import Case
from probes.support.errors import LostRuleError, NotApplicableError
from probes.support.text import amount, number
from probes.tolerance.cameras import CameraUse, OcclusionMap, occlusion_maps, use_of
from probes.tolerance.doses import Doses, Movement
from probes.tolerance.search import search


@dataclass(frozen=True)
class Tolerance:
    """One line of the sheet."""

    disturbed: DisturbedInput
    needed: float
    limit: float  # of the ratio
    movements: dict[float, Movement]  # at each dose that was tried, ascending; none if it is ignored or refused
    use: CameraUse | None  # None unless it is a camera's line
    yardstick: float  # as a share of how far the demonstrations differ at like states
    refusal: Refusal | None = None

    @property
    def tried(self) -> dict[float, Estimate]:
        """The ratio to the yardstick at each dose."""
        return {dose: movement.ratio for dose, movement in self.movements.items()}

    @property
    def reliance(self) -> Reliance | None:
        return self.use.reliance if self.use else None

    @property
    def is_ignored(self) -> bool:
        return self.reliance is Reliance.IGNORED

    @property
    def is_measured(self) -> bool:
        """Whether `within` and `beyond` rest on intervals that can be trusted."""
        return bool(self.tried) and not self._first_ratio.doubt

    @property
    def within(self) -> float:
        """The largest dose up to which the ratio's whole interval is under the limit, or 0."""
        within = 0.0
        for dose, ratio in self.tried.items():
            if not ratio.below(self.limit):
                break
            within = dose
        return within

    @property
    def beyond(self) -> float:
        """The smallest dose at which the whole interval is over the limit, or infinity."""
        for dose, ratio in self.tried.items():
            if ratio.above(self.limit):
                return dose
        return math.inf

    @property
    def estimate(self) -> Estimate:
        """The tolerance, which lies between those two and is given as the safe one.

        To tolerate a camera that is hardly used is no merit, so no verdict may rest on it.
        """
        name = f"tolerance.{self.disturbed.name}"
        if self.refusal:
            return Estimate(name, math.nan, math.nan, math.nan, 0, 0, f"the policy {self.refusal}")
        first = self._first_ratio
        doubt = first.doubt
        if self.is_ignored:
            doubt = f"the policy ignores the {self.disturbed.target} camera"
        elif self.reliance is Reliance.WEAK:
            doubt = f"the policy barely uses the {self.disturbed.target} camera"
        low, high = (math.nan, math.nan) if doubt else (self.within, self.beyond)
        return Estimate(name, low, low, high, first.states, first.episodes, doubt)

    @property
    def detail(self) -> str:
        """The tolerance, and what the needed dose does, in words; or ""."""
        if self.estimate.doubt:
            return ""
        needed, within = amount(self.needed, self.disturbed.unit), amount(self.within, self.disturbed.unit)
        text = f"It tolerates {within}" if self.within else "It tolerates no dose that was tried"
        if movement := self.movements.get(self.needed):
            text += f". At {needed} {described(movement)}"
        return f"{text}."

    @property
    def _first_ratio(self) -> Estimate:
        if self.use and not self.tried:
            return self.use.ratio
        return self.tried[min(self.tried)]


def described(movement: Movement) -> str:
    """Such as "elbow moves by 9.1 before a grasp, and the ratio is 4.6 [3.9, 5.3]"."""
    ratio = movement.ratio
    if math.isinf(ratio.value):
        return f"some actions are not finite {movement.part}"
    size = f"{number(ratio.value, 2)} [{number(ratio.low, 2)}, {number(ratio.high, 2)}]"
    return f"{movement.dimension} moves by {number(movement.amount, 2)} {movement.part}, and the ratio is {size}"


@dataclass
class Sheet:
    """One policy's tolerances and occlusion maps. Each is computed when it is first asked for."""

    study: Study
    tolerances: dict[str, Tolerance] = field(default_factory=dict)  # by case
    uses: dict[str, CameraUse] = field(default_factory=dict)  # by camera
    occlusion_maps: dict[str, list[OcclusionMap]] = field(default_factory=dict)  # by camera

    @cached_property
    def doses(self) -> Doses:
        return Doses(self.study)

    def tolerance(self, case: Case) -> Tolerance:
        """The line that a claim is about. One whose dose was registered as needed is never skipped."""
        try:
            if case.name not in self.tolerances:
                self.tolerances[case.name] = self._searched(case)
        except NotApplicableError as error:
            if case.needed is None or case.advisory:
                raise
            raise LostRuleError(f"The registration needs this tolerance, and it cannot be measured: {error}") from error
        return self.tolerances[case.name]

    def _searched(self, case: Case) -> Tolerance:
        disturbed = disturbed_input(str(case.measure), self.study.sample.robot)
        limit = case.limit or 1
        ladder = disturbed.ladder(case.doses or ())
        needed = ladder[0] if case.needed is None else disturbed.possible(case.needed)
        share = case.demonstration_share or 1
        if refusal := self.doses.refusal(case.error_share or 1):
            return Tolerance(disturbed, needed, limit, {}, None, share, refusal)
        use = self._use_of(disturbed.target, share)
        if use and use.reliance is Reliance.IGNORED:
            return Tolerance(disturbed, needed, limit, {}, use, share)

        movements: dict[float, Movement] = {}

        def ratio_at(dose: float) -> Estimate:
            movements[dose] = self.movement(disturbed, dose, share)
            return movements[dose].ratio

        ladder = sorted({*ladder, needed})
        self.doses.read_ahead(disturbed.name, ladder)
        search(ratio_at, ladder, limit, first=None if case.needed is None else needed)
        if use and not use.reliance.is_slight and disturbed.target not in self.occlusion_maps:
            self.occlusion_maps[disturbed.target] = occlusion_maps(self.doses, disturbed.target)
        return Tolerance(disturbed, needed, limit, dict(sorted(movements.items())), use, share)

    def movement(self, disturbed: DisturbedInput, dose: float, share: float) -> Movement:
        """What a dose does.

        Means that do not clearly show a camera in use would not show its disturbance either. The ratio's interval
        then reaches to the state that moved most.
        """
        movement = self.doses.movement_at(disturbed.name, dose, share)
        use = self._use_of(disturbed.target, share)
        if use is None or use.reliance is Reliance.USED or movement.ratio.doubt:
            return movement
        return replace(movement, ratio=replace(movement.ratio, high=max(movement.ratio.high, movement.largest)))

    def _use_of(self, target: str, share: float) -> CameraUse | None:
        cameras = [camera.name for camera in self.study.sample.robot.cameras]
        if target in cameras and target not in self.uses:
            self.uses[target] = use_of(self.doses, target, share)
        return self.uses.get(target)
