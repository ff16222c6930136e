"""One policy's tolerances: for each disturbance of each input, the largest dose that stays within the floor."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from probes.analysis.estimates import Estimate
from probes.analysis.reliance import Reliance
from probes.analysis.study import Study
from probes.conditions.disturbed import DisturbedInput, disturbed_input
from probes.registration.schema import Case
from probes.support.errors import LostRuleError, NotApplicableError
from probes.support.text import amount
from probes.tolerance.cameras import CameraUse, OcclusionMap, occlusion_maps, use_of
from probes.tolerance.doses import Doses
from probes.tolerance.search import search


@dataclass(frozen=True)
class Tolerance:
    """One line of the sheet."""

    disturbed: DisturbedInput
    needed: float
    limit: float  # of the ratio
    tried: dict[float, Estimate]  # the ratio at each dose, ascending. There is none for a camera that is ignored
    use: CameraUse | None  # None unless it is a camera's line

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
        first = self._first_ratio
        doubt = first.doubt
        if self.reliance is Reliance.IGNORED:
            doubt = f"the policy ignores the {self.disturbed.target} camera"
        elif self.reliance is Reliance.WEAK:
            doubt = f"the policy barely uses the {self.disturbed.target} camera"
        low, high = (math.nan, math.nan) if doubt else (self.within, self.beyond)
        name = f"tolerance.{self.disturbed.name}"
        return Estimate(name, low, low, high, first.states, first.episodes, doubt, floor=first.floor)

    @property
    def detail(self) -> str:
        """The tolerance and the ratio at the needed dose, in words; or ""."""
        if self.estimate.doubt:
            return ""
        needed, within = amount(self.needed, self.disturbed.unit), amount(self.within, self.disturbed.unit)
        text = f"It tolerates {within}" if self.within else "It tolerates no dose that was tried"
        if ratio := self.tried.get(self.needed):
            text += f". At {needed} the actions move {ratio.value:.2g} [{ratio.low:.2g}, {ratio.high:.2g}] floors"
        return f"{text}."

    @property
    def _first_ratio(self) -> Estimate:
        if self.use and not self.tried:
            return self.use.ratio
        return self.tried[min(self.tried)]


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
        use = self._use_of(disturbed.target)
        if use and use.reliance is Reliance.IGNORED:
            return Tolerance(disturbed, needed, limit, {}, use)
        ladder = sorted({*ladder, needed})
        self.doses.read_ahead(disturbed.name, ladder)
        first = None if case.needed is None else needed
        tried = search(partial(self._ratio, disturbed.name, use), ladder, limit, first)
        return Tolerance(disturbed, needed, limit, tried, use)

    def _ratio(self, name: str, use: CameraUse | None, dose: float) -> Estimate:
        """The ratio at a dose.

        A median that does not clearly show a camera in use would not show its disturbance either. The interval then
        reaches to the state that moved most.
        """
        ratio = self.doses.ratio(name, dose)
        if use is None or use.reliance is Reliance.USED or ratio.doubt:
            return ratio
        return replace(ratio, high=max(ratio.high, self.doses.largest_ratio(self.doses.effect_at(name, dose))))

    def _use_of(self, target: str) -> CameraUse | None:
        cameras = [camera.name for camera in self.study.sample.robot.cameras]
        if target in cameras and target not in self.uses:
            self.uses[target] = use_of(self.doses, target)
            if not self.uses[target].reliance.is_slight:
                self.occlusion_maps[target] = occlusion_maps(self.doses, target)
        return self.uses.get(target)
