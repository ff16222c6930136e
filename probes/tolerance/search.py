"""The search of a ladder of doses for the last that a policy tolerates."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from probes.analysis.estimates import Estimate
from probes.analysis.reliance import Reliance
from probes.analysis.study import Study
from probes.conditions.disturbed import DisturbedInput, disturbed_input
from probes.data.states import State
from probes.registration.schema import Case
from probes.support.errors import LostRuleError, NotApplicableError
from probes.support.text import amount
from probes.tolerance.doses import Doses
from probes.tolerance.looks import maps, reliance_on


@dataclass(frozen=True)
class Tolerance:
    disturbed: DisturbedInput
    needed: float
    limit: float  # of the ratio
    tried: dict[float, Estimate]  # the ratio at each dose, ascending
    reliance: Reliance | None  # on a camera
    basis: Estimate  # any ratio from the same states

    @property
    def is_ignored(self) -> bool:
        return self.reliance is Reliance.IGNORED

    @property
    def within(self) -> float:
        """The largest dose up to which the ratio's whole interval is under the limit."""
        return max(takewhile(lambda dose: self.tried[dose].below(self.limit), self.tried), default=0)

    @property
    def beyond(self) -> float:
        """The smallest dose at which it is wholly over."""
        return min((dose for dose, ratio in self.tried.items() if ratio.above(self.limit)), default=math.inf)

    @property
    def estimate(self) -> Estimate:
        """The tolerance lies between those two, and is given as the safe one."""
        first, doubt = self.basis, self.basis.doubt
        if self.reliance is Reliance.IGNORED:
            doubt = f"the policy ignores the {self.disturbed.target} camera"
        elif self.reliance is Reliance.WEAK:
            doubt = f"the policy barely uses the {self.disturbed.target} camera"
        ends = (math.nan,) * 3 if doubt else (self.within, self.within, self.beyond)
        return Estimate(
            f"tolerance.{self.disturbed.name}", *ends, first.states, first.episodes, doubt, floor=first.floor
        )

    @property
    def detail(self) -> str:
        if self.estimate.doubt:
            return ""
        needed, within = amount(self.needed, self.disturbed.unit), amount(self.within, self.disturbed.unit)
        text = f"It tolerates {within}" if self.within else "It tolerates no dose that was tried"
        if ratio := self.tried.get(self.needed):
            text += f". At {needed} the actions move {ratio.value:.2g} [{ratio.low:.2g}, {ratio.high:.2g}] floors"
        return f"{text}."


@dataclass
class Sheet:
    """One policy's tolerances and maps. Each is computed when it is first asked for."""

    study: Study
    tolerances: dict[str, Tolerance] = field(default_factory=dict)
    uses: dict[str, tuple[Reliance, Estimate]] = field(default_factory=dict)
    maps: dict[str, list[tuple[State, np.ndarray]]] = field(default_factory=dict)

    @cached_property
    def doses(self) -> Doses:
        return Doses(self.study)

    def tolerance(self, case: Case) -> Tolerance:
        """A dose that was registered as needed is never skipped."""
        try:
            if case.name not in self.tolerances:
                self.tolerances[case.name] = self._searched(case)
        except NotApplicableError as error:
            if case.needed is None or case.advisory:
                raise
            raise LostRuleError(f"The registration needs this tolerance, and it cannot be measured: {error}") from error
        return self.tolerances[case.name]

    def _searched(self, case: Case) -> Tolerance:
        found, limit = disturbed_input(str(case.measure), self.study.sample.robot), case.limit or 1
        ladder = found.ladder(case.doses or ())
        needed = ladder[0] if case.needed is None else found.possible(case.needed)
        reliance = None
        if found.target in self.study.sample.states[0].inputs.cameras:
            reliance, basis = self._use(found.target)
            if reliance is Reliance.IGNORED:
                return Tolerance(found, needed, limit, {}, reliance, basis)

        def ratio_at(dose: float) -> Estimate:
            ratio = self.doses.ratio(found.name, dose)
            if reliance in (None, Reliance.USED) or ratio.doubt:
                return ratio
            return replace(ratio, high=max(ratio.high, self.doses.largest(self.doses.actions(found.name, dose))))

        self.doses.read_ahead(found.name, ladder := sorted({*ladder, needed}))
        tried = search(ratio_at, ladder, limit, None if case.needed is None else needed)
        return Tolerance(found, needed, limit, tried, reliance, tried[min(tried)])

    def _use(self, camera: str) -> tuple[Reliance, Estimate]:
        if camera not in self.uses:
            self.uses[camera] = reliance_on(self.doses, camera)
            self.maps[camera] = [] if self.uses[camera][0].is_slight else maps(self.doses, camera)
        return self.uses[camera]


def search(
    ratio_at: Callable[[float], Estimate], ladder: Sequence[float], limit: float, first: float | None = None
) -> dict[float, Estimate]:
    """Bisect for the last dose that is clearly under the limit, and climb from it to one that is clearly over."""
    tried: dict[float, Estimate] = {}

    def ratio(dose: float) -> Estimate:
        return tried.get(dose) or tried.setdefault(dose, ratio_at(dose))

    low, high = 0, len(ladder)
    if first is not None:
        place = ladder.index(first)
        low, high = (place + 1, high) if ratio(first).below(limit) else (low, place)
    edge = bisect_left(ladder, True, low, high, key=lambda dose: not ratio(dose).below(limit))
    next((dose for dose in ladder[edge:] if ratio(dose).above(limit) or ratio(dose).doubt), None)
    return dict(sorted(tried.items()))
