"""One policy on one sample: what the tests, and a notebook, ask their questions of."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import numpy as np

from probes import conditions
from probes.data.episodes import CHUNK
from probes.data.sample import Sample
from probes.errors import BrokenPolicyError, NotApplicableError, SetupError
from probes.estimates import Estimate
from probes.measures import BASELINES, Chunks, distance, floor, measure
from probes.policies.protocol import CheckpointFacts, stacked
from probes.predictions.predictor import Predictor
from probes.predictions.requests import requests_for, sharing_order
from probes.registration import Registration
from probes.table import Table

Noise = Literal["given", "own", "none"]  # it takes ours, samples on its own, or is deterministic


class Study:
    """Predictions are made when a question first needs them, or all at once by `prepare`."""

    def __init__(self, predictor: Predictor, sample: Sample, registration: Registration) -> None:
        self.predictor, self.sample, self.registration = predictor, sample, registration
        self.predicted: dict[str, Chunks | None] = {}  # None where a set is empty
        self._load_problem = ""

    @property
    def is_the_published_one(self) -> bool:
        return self.predictor.subject.released and self.sample.is_droid_100

    # The study's questions

    def ratio_to_floor(self, condition: str, phase: str | None = None, *, where: str | None = None) -> Estimate:
        """The median effect over the median floor. `where` keeps to the states of a second condition."""
        table = self.paired(condition, *filter(None, [where]))
        if self.noise == "none":
            raise NotApplicableError("the policy is deterministic, so it has no floor to measure against")
        states = table.has(f"{where or condition}.effect") & (table.groups[phase] if phase else True)
        name = ".".join(filter(None, [condition, "ratio", phase, where and f"where_{where}"]))
        return table.ratio(name, f"{condition}.effect", states)

    def error_change(self, condition: str) -> Estimate:
        return self.paired(condition).median(f"{condition}.error_change", f"{condition}.error_change")

    def error_minus(self, baseline: str) -> Estimate:
        if baseline not in BASELINES:
            raise SetupError(f"There is no baseline called {baseline!r}. There are: {', '.join(BASELINES)}.")
        return self.measured("unchanged").error_minus(baseline)

    # Predictions

    def prepare(self, needs: Iterable[str]) -> None:
        """Get these sets of predictions (see `requests_for`), and those that the preconditions need."""
        wanted = set(needs)
        if not wanted - self.predicted.keys() or self._load_problem:
            return
        try:
            with self.predictor.turn():
                self._predict({"glance", "repeat"} | self._with_references(wanted))
                self.predicted.update(dict.fromkeys(wanted - self.predicted.keys()))
        except BrokenPolicyError as error:
            self._load_problem = str(error)
        for stale in ("problem", "table"):
            vars(self).pop(stale, None)

    def _with_references(self, names: set[str]) -> set[str]:
        if names & conditions.CONDITIONS.keys():
            names = names | {"unchanged"}
        if "parity" in names and self.predictor.about.batched:
            compared = ["unchanged", *conditions.CONDITIONS]
            names = names | {"unchanged"} | {f"{way}:{name}" for way in ("few", "reference") for name in compared}
        return names - {"parity"}

    def _predict(self, names: set[str]) -> None:
        design = self.registration.study
        sets = {name: requests_for(name, self.sample, design) for name in sorted(names - self.predicted.keys())}
        if self.predictor.about.noise_shape is None and "glance" not in self.predicted and len(sets) > 2:
            self._predict({"glance", "repeat"})
        if "glance" in self.predicted and self.noise == "own":
            sets = {name: requests for name, requests in sets.items() if name not in conditions.CONDITIONS}
        every = [request for requests in sets.values() for request in requests.values()]
        self.predictor.predict(sharing_order(every, self.sample))
        for name, requests in sets.items():
            actions = [self.predictor.read(request) for request in requests.values()]
            self.predicted[name] = Chunks(np.array(list(requests)), stacked(actions)) if actions else None

    def chunks(self, name: str) -> Chunks:
        """A set of predictions as the policy gave them, whatever the preconditions say."""
        self.prepare([name])
        if self._load_problem:
            raise BrokenPolicyError(self._load_problem)
        if (found := self.predicted[name]) is None:
            raise NotApplicableError(conditions.named(name).lacking)
        return found

    def checkpoint_facts(self) -> CheckpointFacts:
        prompts = {text for episode in self.sample.episodes for text in episode.instructions}
        return self.predictor.checkpoint_facts(sorted(prompts))

    # Preconditions

    @cached_property
    def noise(self) -> Noise:
        if self.predictor.about.noise_shape is not None:
            return "given"
        varies = (floor(self.chunks("glance").actions, self.registration.actions) > 0).any()
        return "own" if varies or (self.repeat_gaps() > 0).any() else "none"

    def median_floor(self) -> float:
        chunks = self.predicted.get("unchanged") or self.chunks("glance")
        return float(np.median(floor(chunks.actions[:, :, :CHUNK], self.registration.actions)))

    def repeat_gaps(self) -> np.ndarray:
        """How far each repeated input landed from its first result."""
        again = self.chunks("repeat")
        first = self.chunks("glance").at(again.states)
        return distance(again.actions, first, self.registration.actions).mean(axis=1)

    def not_finite(self) -> list[str]:
        """Where a prediction made so far is NaN or infinite."""
        self.chunks("glance")
        return [
            f"`{name}` at step {self.sample.states[index].step} of {self.sample.states[index].episode.id}"
            for name, chunks in self.predicted.items()
            if chunks
            for index in chunks.states[~np.isfinite(chunks.actions).all(axis=(1, 2, 3))]
        ]

    @cached_property
    def problem(self) -> str:
        """Why no claim about this policy may pass, or ""."""
        if self._load_problem or not self.predicted:
            return self._load_problem
        if places := self.not_finite():
            return f"The actions are not finite, as for {places[0]}."
        limit = float(self.registration.cases["sanity_repeat.same_noise"].limit or 0)
        gap, typical = self.repeat_gaps().max(), self.median_floor()
        if self.noise == "given" and gap > limit * typical:
            return (
                f"The same input and noise gave other actions ({gap:.3g} apart, against a floor of {typical:.3g}), "
                "so no effect can be told from noise. Use the `noise` that infer() is given, "
                "or declare noise_shape = None."
            )
        return ""

    # Measures

    @property
    def horizon(self) -> int:
        """The steps that are compared."""
        glance = self.predicted.get("glance")
        return min(CHUNK, glance.actions.shape[2]) if glance else CHUNK

    @cached_property
    def table(self) -> Table:
        """The measures of all that is predicted so far. A broken policy has only the data's."""
        return self.table_over(self.horizon)

    def table_over(self, steps: int) -> Table:
        measurable = () if self.problem else ("unchanged", "moments", *conditions.CONDITIONS)
        chunks = {name: found for name in measurable if (found := self.predicted.get(name))}
        columns = measure(self.sample.states, self.sample.studied, chunks, self.registration.actions, steps)
        return Table(self.sample, columns, self.registration.study)

    def measured(self, *names: str) -> Table:
        """The table with these sets in it, if the preconditions hold."""
        self.prepare(names)
        if self.problem:
            raise BrokenPolicyError(self.problem)
        return self.table

    def paired(self, *names: str) -> Table:
        """The table with these conditions in it, if the policy and the data allow them."""
        table = self.measured(*(conditions.named(name).name for name in names))
        if self.noise == "own":
            raise NotApplicableError(
                "the policy samples on its own, so its draws cannot be paired; "
                "in place of a stock server, use `probes serve`"
            )
        for name in names:
            self.chunks(name)
        return table
