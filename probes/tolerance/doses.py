"""What a disturbance does to the actions at one dose, on a few of a study's states."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from probes.analysis.distances import distance
from probes.analysis.estimates import Estimate, quotient
from probes.analysis.study import Study
from probes.conditions.disturbed import Seen, disturbed_input
from probes.data.inputs import Frame, Inputs
from probes.data.states import PHASES
from probes.predictions.requests import Request
from probes.support.hashing import digest

STATES = 40  # however many episodes there are, which keeps a camera's sheet cheaper than the default study

Change = Callable[[Seen, int], Inputs]  # from what one state saw, and its place among the chosen


class Doses:
    """`floor` and `steps` are the policy's own, unless they are a baseline's."""

    def __init__(self, study: Study, floor: np.ndarray | None = None, steps: int | None = None) -> None:
        self.study, self.robot = study, study.sample.robot
        self._table = study.with_a_floor()
        self._floor = self._table.columns["floor"] if floor is None else floor
        self._steps = steps or study.predictions.horizon
        self._at = _chosen(study)
        self.sample = study.sample.only(self._at.tolist())
        self._history = study.predictor.traits.history
        self._answers: dict[tuple[str, float], np.ndarray] = {}

    def ratio(self, name: str, dose: float) -> Estimate:
        """The median distance from the undisturbed actions, over the median floor."""
        return self.ratio_of(f"{name}.at_{dose:g}", self.actions(name, dose))

    def actions(self, name: str, dose: float) -> np.ndarray:
        """As the robot would run them: (states, draws, steps, dimensions)."""
        if (name, dose) not in self._answers:
            found = disturbed_input(name, self.robot)
            self.read_ahead(name, [dose])
            actions = self.answers(lambda seen, way: found.apply(seen, dose, way))
            self._answers[name, dose] = np.array([a - found.action_offset(dose, way) for way, a in enumerate(actions)])
        return self._answers[name, dose]

    def read_ahead(self, name: str, doses: Sequence[float]) -> None:
        """One pass over the data gets the earlier frames for all of these doses."""
        backs = {0, *map(disturbed_input(name, self.robot).steps_back, doses)}
        self.sample.shifted([-back - step for back in backs for step in range(self._history)])

    def seen(self, place: int, back: int = 0) -> Inputs:
        return self.sample.shifted([-back])[0].states[place].inputs if back else self._decoded[place]

    def answers(self, change: Change, places: Sequence[int] | None = None) -> np.ndarray:
        """The actions when `change` is made to each state, and to every frame of its history."""

        def request(place: int) -> Request:
            *earlier, now = (change(partial(before, place, step), place) for step in range(self._history)[::-1])
            return Request(now, self.sample.states[place], self.study.registration.study, earlier=tuple(earlier))

        def before(place: int, step: int, back: int) -> Inputs:
            return self.seen(place, step + back)

        self.sample.shifted(range(1 - self._history, 0))
        return self.study.predicted([request(place) for place in places or range(len(self._at))])[:, :, : self._steps]

    def effects(self, actions: np.ndarray, places: Sequence[int] | None = None) -> np.ndarray:
        """For each state. Actions that are not finite have moved without bound."""
        moved = distance(np.nan_to_num(actions), self.unchanged[places or slice(None)], self.robot).mean(axis=1)
        return np.where(np.isfinite(actions).all(axis=(1, 2, 3)), moved, np.inf)

    def ratio_of(self, name: str, actions: np.ndarray) -> Estimate:
        effects = np.full(len(self._floor), np.nan)
        effects[self._at] = self.effects(actions)
        ratio = replace(self._table, columns={"dosed": effects, "floor": self._floor}).ratio(name, "dosed")
        is_lost = np.isinf(effects).any()  # even in one state, which a median would hide
        return replace(ratio, value=np.inf, low=np.inf, high=np.inf, doubt="") if is_lost else ratio

    def largest(self, actions: np.ndarray) -> float:
        """The ratio in the state that moved most."""
        return float(quotient(self.effects(actions).max(), np.array(self.usual_floor)))

    @property
    def usual_floor(self) -> float:
        return float(np.nanmedian(self._floor[self._at]))

    @cached_property
    def _decoded(self) -> list[Inputs]:
        """Each is shown a hundred times."""
        every = [state.inputs for state in self.sample.states]
        return [e.replace(cameras={name: Frame.of(f.pixels()) for name, f in e.cameras.items()}) for e in every]

    @cached_property
    def unchanged(self) -> np.ndarray:
        return self.study.chunks("unchanged").at(self._at)[:, :, : self._steps]


def _chosen(study: Study) -> np.ndarray:
    """From as many episodes as there are, and from each of their five points alike."""
    sample, count = study.sample, len(PHASES)
    shuffled = sorted((episode.id for episode in sample.episodes), key=lambda key: digest(sample.seed, "doses", key))
    turn = {key: place for place, key in enumerate(shuffled)}

    def order(index: int) -> tuple[int, int]:
        state = sample.states[index]
        return 2 * (state.slot - turn[state.episode.id]) % count, turn[state.episode.id]

    return np.sort(sorted(sample.studied, key=order)[:STATES])
