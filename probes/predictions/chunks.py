"""What a policy answered. All that follows reads these values, and needs no model."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from probes.policies.protocol import stacked

_KEPT, _BLOCK = 600, 250  # the states of a set that stays in memory, and of a larger one those read at once


class Noise(StrEnum):
    GIVEN = "given"  # it takes ours
    OWN = "own"  # it samples on its own
    NONE = "none"  # it is deterministic


class Floor(StrEnum):
    """What an effect is measured against."""

    SAMPLING = "sampling"  # the distance between draws of the noise
    REPLANNING = "replanning"  # that between a chunk and the one made half a chunk later, where they overlap


@dataclass(frozen=True)
class InCache:
    """Predictions that are read when they are needed, so that memory does not grow with the episodes."""

    keys: Sequence[str]
    read: Callable[[str], np.ndarray]

    def __getitem__(self, places: np.ndarray) -> np.ndarray:
        return stacked([self.read(self.keys[place]) for place in places])


@dataclass(frozen=True)
class Chunks:
    states: np.ndarray  # (n,) indices into the sample's states
    held: np.ndarray | InCache

    @classmethod
    def of(cls, states: np.ndarray, stored: InCache) -> "Chunks":
        """A small set is read once, and kept."""
        return cls(states, stored[np.arange(len(states))] if len(states) <= _KEPT else stored)

    @property
    def actions(self) -> np.ndarray:
        """(n, draws, steps, dimensions)"""
        return self.held[np.arange(len(self.states))]

    def at(self, states: np.ndarray) -> np.ndarray:
        """The actions for some of these states."""
        return self.held[np.searchsorted(self.states, states)]

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some states at a time, with their actions."""
        for start in range(0, len(self.states), _BLOCK):
            yield self.states[start : start + _BLOCK], self.at(self.states[start : start + _BLOCK])

    @cached_property
    def not_finite(self) -> np.ndarray:
        """The states that have such an action."""
        return np.concatenate([states[~np.isfinite(actions).all(axis=(1, 2, 3))] for states, actions in self.blocks()])


@dataclass(frozen=True)
class Predictions:
    """Named sets of chunks (see `requests_for`). Unless there are none, "glance" and "repeat" are among them."""

    window: int  # the robot's
    sets: Mapping[str, Chunks] = field(default_factory=dict)
    asked: frozenset[str] = frozenset()  # with those that the data or the policy does not allow
    takes_noise: bool = True

    def without(self, names: Set[str]) -> "Predictions":
        kept = {name: chunks for name, chunks in self.sets.items() if name not in names}
        return replace(self, sets=kept, asked=self.asked - names)

    @cached_property
    def noise(self) -> Noise:
        if self.takes_noise:
            return Noise.GIVEN
        glance, again = self.sets["glance"], self.sets["repeat"]
        changes = (np.ptp(glance.actions, axis=1), np.abs(again.actions - glance.at(again.states)))
        return Noise.OWN if any((change > 0).any() for change in changes) else Noise.NONE

    @property
    def floor(self) -> Floor:
        return Floor.REPLANNING if self.noise is Noise.NONE else Floor.SAMPLING

    @cached_property
    def chunk_steps(self) -> int:
        return self.sets["glance"].actions.shape[2] if self.sets else self.window

    @property
    def horizon(self) -> int:
        """The steps of a chunk that the study compares."""
        return min(self.window, self.chunk_steps)
