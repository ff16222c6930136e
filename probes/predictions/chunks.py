"""What a policy answered. All that follows reads these values, and needs no model."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from probes.data.episodes import CHUNK

Noise = Literal["given", "own", "none"]  # it takes ours, samples on its own, or is deterministic


@dataclass(frozen=True)
class Chunks:
    states: np.ndarray  # (n,) indices into the sample's states
    actions: np.ndarray  # (n, draws, steps, 8)

    def at(self, states: np.ndarray) -> np.ndarray:
        """The actions for some of these states."""
        return self.actions[np.searchsorted(self.states, states)]


@dataclass(frozen=True)
class Predictions:
    """Named sets of chunks (see `requests_for`). Unless there are none, "glance" and "repeat" are among them."""

    sets: Mapping[str, Chunks] = field(default_factory=dict)
    asked: frozenset[str] = frozenset()  # with those that the data or the policy does not allow
    takes_noise: bool = True

    def without(self, names: Set[str]) -> "Predictions":
        kept = {name: chunks for name, chunks in self.sets.items() if name not in names}
        return replace(self, sets=kept, asked=self.asked - names)

    @property
    def noise(self) -> Noise:
        if self.takes_noise:
            return "given"
        glance, again = self.sets["glance"], self.sets["repeat"]
        changes = (np.ptp(glance.actions, axis=1), np.abs(again.actions - glance.at(again.states)))
        return "own" if any((change > 0).any() for change in changes) else "none"

    @property
    def horizon(self) -> int:
        """The steps that are compared."""
        return min(CHUNK, self.sets["glance"].actions.shape[2]) if self.sets else CHUNK
