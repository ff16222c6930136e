"""A named change of a state's inputs.

A condition, a disturbance at a dose, a cell of an occlusion map and a mix-up of cameras are each one.
`probes.analysis.effects.effect_of` gives what any of them does to a policy's actions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from probes.data.inputs import Inputs
from probes.data.sample import Sample


class Change(ABC):
    name: str

    @abstractmethod
    def changed(self, sample: Sample, indices: Sequence[int], back: int) -> dict[int, Inputs]:
        """The changed inputs of these states, `back` steps before each, by index. It may leave some states out."""

    def action_offset(self, index: int) -> np.ndarray | float:
        """What the robot takes off the policy's actions in a state, while this change lasts."""
        return 0

    def apply(self, sample: Sample) -> dict[int, Inputs]:
        """The changed inputs of each state that the change applies to, by the state's index."""
        return self.changed(sample, range(len(sample.states)), 0)

    def histories(self, sample: Sample, indices: Sequence[int], history: int) -> dict[int, list[Inputs]]:
        """For each state that the change applies to, its last `history` steps, changed and oldest first."""
        sample.shifted(range(1 - history, 0))  # one pass over the data reads them all
        histories = {index: [inputs] for index, inputs in self.changed(sample, indices, 0).items()}
        for back in range(1, history):
            changed = self.changed(sample, list(histories), back)
            for index, steps in histories.items():
                steps.insert(0, changed.get(index, recorded_inputs(sample, index, back)))
        return histories


@dataclass(frozen=True)
class Edit(Change):
    """A change that is the same function of the inputs in every state."""

    name: str
    function: Callable[[Inputs], Inputs]

    def changed(self, sample: Sample, indices: Sequence[int], back: int) -> dict[int, Inputs]:
        return {index: self.function(recorded_inputs(sample, index, back)) for index in indices}


UNCHANGED = Edit("unchanged", lambda inputs: inputs)


def recorded_inputs(sample: Sample, index: int, back: int = 0) -> Inputs:
    """The inputs `back` steps before one of the sample's states, or at its episode's start if that is nearer."""
    (earlier,) = sample.shifted([-back])
    return earlier.states[index].inputs
