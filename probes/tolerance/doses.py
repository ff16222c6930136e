"""What a disturbance does to the actions at one dose, on a few of a study's states."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from probes.analysis.effects import Effect, effect_of
from probes.analysis.estimates import Estimate, quotient
from probes.analysis.study import Study
from probes.conditions.change import Change
from probes.conditions.disturbed import disturbed_input
from probes.data.inputs import Frame
from probes.data.sample import Sample
from probes.data.states import PHASES
from probes.support.hashing import digest

STATES = 40  # however many episodes there are, which keeps a camera's sheet cheaper than the default study


class Doses:
    """The effects of changes on the sheet's states, and their ratios to the floor."""

    def __init__(self, study: Study, floor: np.ndarray | None = None, steps: int | None = None) -> None:
        """`floor`, for each of the study's states, and `steps` are the policy's own, unless they are a baseline's."""
        self.study, self.robot = study, study.sample.robot
        self._table = study.with_a_floor()
        self._floor = self._table.columns["floor"] if floor is None else floor
        self._steps = steps or study.predictions.horizon
        self._chosen = _chosen_states(study.sample)
        self._effects: dict[tuple[str, float], Effect] = {}

    @cached_property
    def sample(self) -> Sample:
        """The sheet's states. Each is shown a hundred times, so their frames are decoded once and kept."""
        sample, states = self.study.sample.only(self._chosen), []
        for state in sample.states:
            cameras = {name: Frame(frame.digest, frame.pixels().copy) for name, frame in state.inputs.cameras.items()}
            states.append(replace(state, inputs=state.inputs.replace(cameras=cameras)))
        return replace(sample, states=states)

    @property
    def usual_floor(self) -> float:
        """The median floor of the sheet's states."""
        return float(np.nanmedian(self._floor[self._chosen]))

    def ratio(self, name: str, dose: float) -> Estimate:
        """The median effect of a line's disturbance at a dose, over the median floor."""
        return self.ratio_of(f"{name}.at_{dose:g}", self.effect_at(name, dose))

    def effect_at(self, name: str, dose: float) -> Effect:
        """The effect of a line's disturbance at a dose."""
        if (name, dose) not in self._effects:
            self.read_ahead(name, [dose])
            self._effects[name, dose] = self.effect(disturbed_input(name, self.robot).at(dose))
        return self._effects[name, dose]

    def effect(self, change: Change, indices: Sequence[int] | None = None) -> Effect:
        """The effect of a change on the sheet's states, or on some of them."""
        if indices is None:
            indices = range(len(self._chosen))
        return effect_of(change, self.study, self.sample, indices, self._steps)

    def ratio_of(self, name: str, effect: Effect) -> Estimate:
        """The median effect over the median floor. It is infinite if any one state's actions are not finite."""
        distances = np.full(len(self._floor), np.nan)
        distances[self._chosen] = effect.distances
        ratio = replace(self._table, columns={"dosed": distances, "floor": self._floor}).ratio(name, "dosed")
        if np.isinf(distances).any():
            return replace(ratio, value=np.inf, low=np.inf, high=np.inf, doubt="")
        return ratio

    def largest_ratio(self, effect: Effect) -> float:
        """The effect in the state that moved most, over the median floor."""
        return float(quotient(effect.distances, np.array(self.usual_floor)).max())

    def read_ahead(self, name: str, doses: Sequence[float]) -> None:
        """Get the earlier frames for all of these doses in one pass over the data."""
        disturbed, offsets = disturbed_input(name, self.robot), []
        for back in {0, *map(disturbed.steps_back, doses)}:
            offsets += [-back - step for step in range(self.study.predictor.traits.history)]
        self.sample.shifted(offsets)


def _chosen_states(sample: Sample) -> list[int]:
    """Indices from as many episodes as there are, and from each of their five points alike.

    The episodes take turns in a seeded order. Each begins at another of its points, and goes round them.
    """
    shuffled = sorted((episode.id for episode in sample.episodes), key=lambda key: digest(sample.seed, "doses", key))
    turns = {key: turn for turn, key in enumerate(shuffled)}

    def round_and_turn(index: int) -> tuple[int, int]:
        state = sample.states[index]
        turn = turns[state.episode.id]
        return 2 * (state.slot - turn) % len(PHASES), turn

    return sorted(sorted(sample.studied, key=round_and_turn)[:STATES])
