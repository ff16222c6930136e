"""What a measure is computed from: some states, with the chunks that were predicted and recorded at them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probes.analysis.distances import standing_still
from probes.data.sample import Sample
from probes.data.states import State
from probes.predictions.chunks import Chunks
from probes.robots.robot import Robot

Columns = dict[str, np.ndarray]  # a value for each state, by the name of its measure

_MOST_TYPICAL = 500  # states


@dataclass(frozen=True)
class Block:
    """Some states of one set of predictions. Every array of actions is (states, draws or 1, steps, dimensions)."""

    sample: Sample
    sets: Mapping[str, Chunks]  # all of the policy's, for a measure that compares one with another
    name: str  # of this set
    at: np.ndarray  # indices into the sample's states
    chunks: np.ndarray  # whole, as the policy gave them
    horizon: int  # the steps of a chunk that the study compares
    run_steps: int  # those that the robot runs

    @property
    def robot(self) -> Robot:
        return self.sample.robot

    @cached_property
    def states(self) -> list[State]:
        return [self.sample.states[index] for index in self.at]

    @property
    def typical_states(self) -> list[State]:
        """Those that show how the demonstrations move. They are the same for every block of a sample."""
        return [self.sample.states[index] for index in self.sample.studied[:_MOST_TYPICAL]] or list(self.sample.states)

    @property
    def predicted(self) -> np.ndarray:
        return self.chunks[:, :, : self.horizon]

    @property
    def run(self) -> np.ndarray:
        return self.chunks[:, :, : self.run_steps]

    @property
    def span(self) -> int:
        """The steps that the study's measures read: its horizon, or the robot's own number where that is more."""
        return max(self.horizon, min(self.robot.executed, self.run_steps))

    @cached_property
    def recorded(self) -> np.ndarray:
        return self.recorded_over(self.horizon)

    def recorded_over(self, steps: int) -> np.ndarray:
        """So many recorded actions from each state on. NaN past an episode's end, and at a glitch."""
        if steps <= self.robot.window:
            return np.stack([state.recorded[:steps] for state in self.states])[:, None]
        recorded = np.full((len(self.at), 1, steps, len(self.robot.dimensions)), np.nan, np.float32)
        episodes = {state.episode.id: state.episode for state in self.states}
        actions = {name: self.sample.actions_of(episode) for name, episode in episodes.items()}
        for row, state in enumerate(self.states):
            ahead = actions[state.episode.id][state.step : state.step + steps]
            recorded[row, 0, : len(ahead)] = ahead
        return recorded

    @cached_property
    def still(self) -> np.ndarray:
        """One step of standing still."""
        return standing_still(self.states, self.robot)[:, None, None]

    @cached_property
    def unchanged(self) -> np.ndarray:
        """The whole chunks that the policy gave at these states when no input was changed."""
        return self.sets["unchanged"].at(self.at)
