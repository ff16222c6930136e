"""One policy on one sample: what the tests, and a notebook, ask their questions of."""

from collections.abc import Iterable

import numpy as np

from probes import conditions
from probes.analysis.accuracy import BASELINES
from probes.analysis.blocks import Columns
from probes.analysis.estimates import Estimate
from probes.analysis.experiments import Experiments
from probes.analysis.measures import MEASURES, Key, columns_of
from probes.analysis.preconditions import broken_precondition
from probes.analysis.table import Table
from probes.data.recordings import Recordings
from probes.data.sample import Sample
from probes.data.states import BETWEEN, COURSE
from probes.predictions.chunks import Chunks, Floor, Noise, Predictions
from probes.predictions.gathering import gather
from probes.predictions.predictor import Predictor
from probes.predictions.requests import Request, parse_set
from probes.registration.schema import Case, Registration
from probes.support.errors import BrokenPolicyError, LacksDataError, NotApplicableError, SetupError


class Study:
    """Predictions are made when a question first needs them, or all at once by `prepare`."""

    def __init__(
        self,
        predictor: Predictor,
        sample: Sample,
        registration: Registration,
        trained_on: int = 0,
        training: Recordings | None = None,
    ) -> None:
        self.predictor, self.sample, self.registration = predictor, sample, registration
        self.trained_on = trained_on  # how many of the sampled episodes the policy is known to have been trained on
        self.training = training  # all the episodes that it was trained on, if they are known
        self.experiments: Experiments | None = None  # the diagnosis's, once they are made
        self.predictions = Predictions(sample.robot.window)
        self.problem = ""  # why no claim about this policy may pass
        self._measure()
        self.loads = True
        self._defined = dict(conditions.CONDITIONS)  # as they were when `predictions` were made

    @property
    def is_the_published_one(self) -> bool:
        return self.predictor.source.released and self.sample.is_droid_100

    @property
    def executed(self) -> int | None:
        """The steps of a chunk that the robot runs, if the registration, the policy or a preset says."""
        robot = self.sample.robot
        usual = robot.executed if robot.executed_known else None
        return self.registration.robot.executed or self.predictor.source.executed or usual

    @property
    def run_steps(self) -> int:
        """The steps that the gate, the ranking and agreement cover: all that may reach the robot."""
        return min(self.executed or self.predictions.chunk_steps, self.predictions.chunk_steps)

    def ratio_to_floor(self, condition: str, phase: str | None = None, *, where: str | None = None) -> Estimate:
        """The median effect over the median floor. `where` keeps to the states of a second condition."""
        table = self.with_a_floor(condition, *filter(None, [where]))
        states = table.has(f"{where or condition}.effect") & (table.groups[phase] if phase else True)
        name = ".".join(filter(None, [condition, "ratio", phase, where and f"where_{where}"]))
        return table.ratio(name, f"{condition}.effect", states)

    def require_sampling_noise(self) -> None:
        """Skip a claim that is about the sampling noise itself, where there is none."""
        if self.measured("glance").floor is Floor.REPLANNING:
            raise NotApplicableError("the claim is about sampling noise, and the policy is deterministic")

    def error_change(self, condition: str) -> Estimate:
        """How much a condition raises the error against the recorded actions."""
        return self.paired(condition).median(f"{condition}.error_change", f"{condition}.error_change")

    def error_minus(self, baseline: str) -> Estimate:
        """The policy's error minus that of a guess that needs no model."""
        if baseline not in BASELINES:
            raise SetupError(f"There is no guess called {baseline!r}. There are: {', '.join(BASELINES)}.")
        return self.measured("unchanged").error_minus(baseline)

    def median(self, measure: str) -> Estimate:
        """The median of a measure over the study's states."""
        return self.measuring(measure).median(measure, measure)

    def needs_of(self, cases: Iterable[Case]) -> set[str]:
        """The sets of predictions that these claims' tests read."""
        cases = [case for case in cases if case.enabled]
        needs = self.registration.needs(*cases)
        for case in cases:
            if key := Key.parse(case.measure or ""):
                needs |= key.needs
            elif case.group == "gate":
                raise SetupError(
                    f"claims.{case.name}.measure names no measure: {case.measure!r}. "
                    "docs/reference.md#measures lists the suite's, and @measure in a probe adds one."
                )
        return needs

    def prepare(self, needs: Iterable[str]) -> None:
        """Get these sets of predictions (see `requests_for`), check the preconditions and measure."""
        self._forget_redefined()
        lacking = set(needs) - self.predictions.asked
        if not (lacking and self.loads):
            return
        try:
            design = self.registration.study
            self.predictions = gather(lacking, self.predictions, self.predictor, self.sample, design, self.executed)
            self.problem = broken_precondition(self.predictions, self.sample, self.registration)
        except BrokenPolicyError as error:
            self.give_up(str(error))
        self._measure()

    def give_up(self, problem: str) -> None:
        """The policy cannot be run, and no claim about it may pass."""
        self.loads, self.problem, self.predictions = False, problem, Predictions(self.sample.robot.window)
        self._measure()

    def predicted(self, requests: list[Request]) -> np.ndarray:
        """The actions for inputs that belong to no set, through the cache."""
        with self.predictor.turn():
            self.predictor.predict(requests)
        return np.stack([self.predictor.read(request.key) for request in requests])

    def _forget_redefined(self) -> None:
        """In a notebook, a cell that defines a condition or a measure may be run again with other code."""
        old = {name for name, known in self._defined.items() if conditions.CONDITIONS.get(name) is not known}
        self._defined = dict(conditions.CONDITIONS)
        if stale := {name for name in self.predictions.asked if old & set(parse_set(name))}:
            self.predictions = self.predictions.without(stale | {"parity"})
            self.problem = broken_precondition(self.predictions, self.sample, self.registration)
        if stale or self._measures != MEASURES:
            self._measure()

    def chunks(self, name: str) -> Chunks:
        """A set of predictions as the policy gave them, whatever the preconditions say."""
        self.prepare([name])
        if not self.loads:
            raise BrokenPolicyError(self.problem)
        if name not in self.predictions.sets:
            raise LacksDataError(conditions.named(name, self.sample).lacking)
        return self.predictions.sets[name]

    def columns_over(self, horizon: int, run_steps: int | None = None) -> Columns:
        """The measures at every state, the gate's included, over fewer steps than the policy's own if need be.

        A broken policy has only those that need no model.
        """
        steps = (horizon, run_steps or self.run_steps)
        if steps not in self._columns:
            self._columns[steps] = columns_of(self.sample, self._measurable_sets(), *steps)
        return self._columns[steps]

    def _measurable_sets(self) -> dict[str, Chunks]:
        """Without those that only the checks read, and in an order that does not depend on which came first."""
        if self.problem:
            return {}
        kinds = [kind for measure in MEASURES.values() for kind in measure.sets]
        kinds += conditions.conditions_of(self.sample)
        names = [name for name in self.predictions.sets if parse_set(name).kind in kinds]
        names.sort(key=lambda name: kinds.index(parse_set(name).kind))
        return {name: self.predictions.sets[name] for name in names}

    def _measure(self) -> None:
        """Measure all that is predicted so far. The study's own figures come from its five states an episode."""
        self._measures = dict(MEASURES)
        self._columns: dict[tuple[int, int], Columns] = {}
        self.columns = self.columns_over(self.predictions.horizon)
        is_the_gates = np.array([state.phase in (BETWEEN, COURSE) for state in self.sample.states])
        studied = {name: np.where(is_the_gates, np.nan, values) for name, values in self.columns.items()}
        self.table = Table(self.sample, studied, self.registration.study, self.predictions.floor)

    def measured(self, *names: str) -> Table:
        """The table with these sets in it, if the preconditions hold."""
        self.prepare(names)
        if self.problem:
            raise BrokenPolicyError(self.problem)
        return self.table

    def measuring(self, measure: str) -> Table:
        """The table with this measure in it."""
        key = Key.of(measure)
        return self.paired(key.condition) if key.condition else self.measured(*key.needs)

    def with_a_floor(self, *names: str) -> Table:
        """As `paired`, if the policy has a floor to measure the conditions against."""
        self.prepare(["unchanged", *(conditions.named(name, self.sample).name for name in names)])
        table = self.paired(*names)
        if not table.has("floor").any() or (self.predictions.noise is Noise.NONE and self.predictions.horizon < 2):
            raise NotApplicableError("the policy is deterministic and its chunks do not overlap, so it has no floor")
        return table

    def paired(self, *names: str) -> Table:
        """The table with these conditions in it, if the policy and the data allow them."""
        table = self.measured(*(conditions.named(name, self.sample).name for name in names))
        if self.predictions.noise is Noise.OWN:
            raise NotApplicableError(
                "the policy samples on its own, so its draws cannot be paired; "
                "in place of a stock server, use `probes serve`"
            )
        for name in names:
            self.chunks(name)
        return table
