"""What a disturbance does to the actions at one dose, on a few of a study's states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probes.analysis.effects import Effect, effect_of
from probes.analysis.estimates import Estimate, quotient
from probes.analysis.jackknife import Jackknife, Units
from probes.analysis.study import Study
from probes.conditions.change import Change
from probes.conditions.disturbed import disturbed_input
from probes.data.inputs import Frame
from probes.data.sample import Sample
from probes.record.sheets import Refusal
from probes.support.hashing import digest
from probes.tolerance.learning import Learning, learning_of
from probes.tolerance.yardstick import FIFTHS, TURNS, differences, part_of

EACH_PART = 8  # states, however many episodes there are, which keeps a camera's sheet cheaper than the default study


@dataclass(frozen=True)
class Movement:
    """How far a change moves the actions, in the part of an episode where it counts most."""

    ratio: Estimate  # to the yardstick
    part: str
    dimension: str  # that moves most there, for its range
    amount: float  # by which it does, in the dataset's units: the root mean square over a chunk
    largest: float  # the ratio in the one state that moves most


class Doses:
    """The effects of changes on the sheet's states, beside the demonstrations' differences and the policy's floor."""

    def __init__(self, study: Study, floor: np.ndarray | None = None, steps: int | None = None) -> None:
        """`floor`, for each of the study's states, and `steps` are the policy's own, unless they are a baseline's."""
        self.study, self.robot = study, study.sample.robot
        self._table = study.with_a_floor()
        self._floor = self._table.columns["floor"] if floor is None else floor
        self._steps = steps or study.predictions.horizon
        self._chosen = _chosen_states(study.sample, study.registration.study.min_units)
        self._parts = np.array([part_of(study.sample.states[index], self.robot) for index in self._chosen])
        self._effects: dict[tuple[str, float], Effect] = {}

    @cached_property
    def differences(self) -> dict[str, float]:
        """How far the demonstrations differ at like states, for each part of an episode."""
        return differences(self.study.sample, self._steps)

    @cached_property
    def learning(self) -> Learning:
        return learning_of(self.study, self._steps)

    def refusal(self, error_share: float) -> Refusal | None:
        """Why the policy gets no sheet, if there are enough episodes to tell that it has not learned its task."""
        if len(self.study.sample.episodes) < self.study.registration.study.min_units:
            return None
        return self.learning.refusal(error_share)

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

    def movement(self, name: str, effect: Effect, share: float) -> Movement:
        """An effect on all of the sheet's states, against a yardstick of `share` of the demonstrations' differences.

        The ratio is the largest of the parts' means, for the whole action and for each joint alone, since one joint
        that is far off is lost among many. A policy that hedges, and makes only a share of the recorded moves, is
        allowed only that share of the yardstick. The ratio is infinite if any one state's actions are not finite.
        """
        robot, states = self.robot, self.sample.states
        episodes = np.array([state.episode.id for state in states])
        yardsticks = share * self.learning.gain * np.array([self.differences[part] for part in self._parts])
        is_finite = np.isfinite(effect.distances)
        if not is_finite.all():
            ratio = Estimate(name, np.inf, np.inf, np.inf, len(states), len(self.sample.episodes))
            return Movement(ratio, str(self._parts[is_finite.argmin()]), "", np.inf, np.inf)

        amounts = np.sqrt(np.square(robot.difference(effect.actions, effect.unchanged)).mean(axis=2)).mean(axis=1)
        in_scales = amounts / robot.scales
        ratios = np.column_stack([effect.distances, in_scales[:, robot.joints]]) / yardsticks[:, None]
        means = []
        for part in dict.fromkeys(self._parts.tolist()):
            at = self._parts == part
            jackknife = Jackknife(Units(episodes[at]), least=2)
            means += [(part, jackknife.estimate(name, jackknife.mean(column))) for column in ratios[at].T]

        worst_part, worst = max(means, key=lambda each: each[1].value)
        count, least = len(self.sample.episodes), self.study.registration.study.min_units
        low, high = max(mean.low for _, mean in means), max(mean.high for _, mean in means)
        doubt = f"it takes {least} episodes, not {count}" if count < least else ""
        ratio = Estimate(name, worst.value, max(low, 0), high, len(states), count, doubt)
        at = self._parts == worst_part
        index = robot.moving[int(in_scales[at][:, robot.moving].mean(axis=0).argmax())]
        amount = float(amounts[at, index].mean())
        return Movement(ratio, worst_part, robot.dimensions[index].name, amount, float(ratios.max()))

    def movement_at(self, name: str, dose: float, share: float) -> Movement:
        """The movement that a line's disturbance makes at a dose."""
        return self.movement(f"{name}.at_{dose:g}", self.effect_at(name, dose), share)

    def ratio_to_floor(self, name: str, effect: Effect) -> Estimate:
        """The median effect over the median floor. It is infinite if any one state's actions are not finite."""
        distances = np.full(len(self._floor), np.nan)
        distances[self._chosen] = effect.distances
        ratio = replace(self._table, columns={"dosed": distances, "floor": self._floor}).ratio(name, "dosed")
        if np.isinf(distances).any():
            return replace(ratio, value=np.inf, low=np.inf, high=np.inf, doubt="")
        return ratio

    def largest_to_floor(self, effect: Effect) -> float:
        """The effect in the state that moved most, over the median floor."""
        return float(quotient(effect.distances, np.array(self.usual_floor)).max())

    def read_ahead(self, name: str, doses: Sequence[float]) -> None:
        """Get the earlier frames for all of these doses in one pass over the data."""
        disturbed, offsets = disturbed_input(name, self.robot), []
        for back in {0, *map(disturbed.steps_back, doses)}:
            offsets += [-back - step for step in range(self.study.predictor.traits.history)]
        self.sample.shifted(offsets)


def _chosen_states(sample: Sample, least: int) -> list[int]:
    """Indices of up to EACH_PART states in each part, from as many episodes as there are.

    The episodes take turns in a seeded order. A grasp or a release counts only if `least` episodes show it.
    """
    shuffled = sorted((episode.id for episode in sample.episodes), key=lambda key: digest(sample.seed, "doses", key))
    turns = {key: turn for turn, key in enumerate(shuffled)}
    studied = set(sample.studied)
    by_part: dict[str, list[int]] = {part: [] for part in (*FIFTHS, *TURNS)}
    for index, state in enumerate(sample.states):
        part = part_of(state, sample.robot)
        if index in studied or part in TURNS:
            by_part[part].append(index)

    chosen = []
    for number, (part, indices) in enumerate(by_part.items()):
        episodes = {index: sample.states[index].episode.id for index in indices}
        if part in FIFTHS or len(set(episodes.values())) >= least:
            places = {index: (turns[key] - number * EACH_PART) % len(turns) for index, key in episodes.items()}
            chosen += sorted(indices, key=places.__getitem__)[:EACH_PART]
    return sorted(chosen)
