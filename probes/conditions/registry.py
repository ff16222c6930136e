"""What a condition is, and the names that the registration calls them by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from probes.conditions.change import Change
from probes.conditions.names import RESERVED, name_of
from probes.data.inputs import Inputs
from probes.data.sample import Sample
from probes.data.states import State
from probes.support.errors import SetupError, users_code

Function = Callable[..., Inputs | None]


@dataclass(frozen=True)
class Condition(Change):
    """A change that a claim can name, and that gives its name to a set of predictions and to figures."""

    name: str
    change: Function  # of a state, and of its partner's if it has one
    changes: tuple[str, ...]  # the inputs that it may change
    partner: str | None
    lacking: str  # why its tests are skipped where it applies to no state

    def changed(self, sample: Sample, indices: Sequence[int], back: int) -> dict[int, Inputs]:
        (earlier,) = sample.shifted([-back])
        donors = sample.pairings[self.partner].donor if self.partner else {}
        by_slot = {(state.episode.id, state.slot): state for state in earlier.states}
        changed = {}
        for index in indices:
            state, inputs = earlier.states[index], None
            if state.is_moment:
                continue
            if self.partner is None:
                inputs = self._changed(state)
            elif state.episode.id in donors:
                inputs = self._changed(state, by_slot[donors[state.episode.id].id, state.slot])
            if inputs is not None:
                changed[index] = inputs
        return changed

    def _changed(self, state: State, *partner: State) -> Inputs | None:
        with users_code(f"The condition {self.name}, at step {state.step} of episode {state.episode.id},"):
            inputs = self.change(state, *partner)
        if inputs is not None and not isinstance(inputs, Inputs):
            raise SetupError(
                f"The condition {self.name} returned a {type(inputs).__name__}. "
                "It must return state.inputs.replace(...), or None where it does not apply."
            )
        return inputs

    def mistakes(self, sample: Sample) -> list[str]:
        """The states in which it changed an input that it does not name, or nothing."""
        found, robot = [], sample.robot
        wholes = {"cameras": [camera.name for camera in robot.cameras], "state": list(robot.state_slices)}
        allowed = set()
        for name in self.changes:
            allowed.update(wholes.get(name, [name]))
        for index, inputs in self.apply(sample).items():
            state = sample.states[index]
            changed = inputs.differences(state.inputs)
            if not changed or not changed <= allowed:
                what = " and ".join(sorted(changed)) or "nothing"
                found.append(f"{self.name} changed {what} at step {state.step} of episode {state.episode.id}")
        return found


CONDITIONS: dict[str, Condition] = {}


def condition(
    *changes: str,
    partner: Literal["scene", "instruction"] | None = None,
    lacking: str = "it applies to no state",
) -> Callable[[Function], Function]:
    """Register a function as the condition of its name.

    It takes a `State` (and, with `partner`, the partner episode's state at the same point) and returns
    the changed `Inputs`, or None where it does not apply. `changes` names the inputs that it may change:
    a camera or "cameras", a part of the state or "state", and "prompt".
    `lacking` is the reason for skipping its tests when it applies nowhere.
    """

    if not all(isinstance(name, str) for name in changes):
        raise SetupError('Say which inputs the condition changes, as in @condition("cameras").')

    def register(change: Function) -> Function:
        name = name_of(change, "condition")
        if name in RESERVED:
            raise SetupError(f"A condition cannot be called {name}: the study reserves that name. Give yours another.")
        if partner not in (None, "scene", "instruction"):
            raise SetupError(f'The condition {name} has partner={partner!r}. Make it "scene" or "instruction".')
        if name in CONDITIONS and CONDITIONS[name].change.__module__ != change.__module__:
            raise SetupError(f"There is already a condition called {name}. Give yours another name.")
        CONDITIONS[name] = Condition(name, change, changes, partner, lacking)
        return change

    return register
