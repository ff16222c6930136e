"""What a condition is, and the names that the registration calls them by."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from probes.data.inputs import Inputs
from probes.data.sample import Sample
from probes.data.states import State
from probes.support.errors import SetupError, users_code

Change = Callable[..., Inputs | None]


@dataclass(frozen=True)
class Condition:
    name: str
    change: Change
    changes: tuple[str, ...]
    partner: str | None
    lacking: str

    def apply(self, sample: Sample) -> dict[int, Inputs]:
        """The changed inputs of each state that the condition applies to, by the state's index."""
        states = {index: state for index, state in enumerate(sample.states) if not state.is_moment}
        if self.partner is None:
            changed = {index: self._changed(state) for index, state in states.items()}
        else:
            donor = sample.pairings[self.partner].donor
            at = {(state.episode.id, state.slot): state for state in states.values()}
            changed = {
                index: self._changed(state, at[donor[state.episode.id].id, state.slot])
                for index, state in states.items()
                if state.episode.id in donor
            }
        return {index: inputs for index, inputs in changed.items() if inputs is not None}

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
        allowed = {name for change in self.changes for name in wholes.get(change, [change])}
        for index, inputs in self.apply(sample).items():
            state = sample.states[index]
            changed = inputs.differences(state.inputs)
            if not changed or not changed <= allowed:
                what = " and ".join(sorted(changed)) or "nothing"
                found.append(f"{self.name} changed {what} at step {state.step} of episode {state.episode.id}")
        return found


CONDITIONS: dict[str, Condition] = {}
# A condition gives its name to a set of predictions and to figures. These names are taken by others of each.
RESERVED = {
    *("unchanged", "moments", "glance", "repeat", "same_noise", "parity", "later"),
    *("floor", "error", "motion", "gripper", "frozen", "baseline", "data", "gate", "closed_loop", "agreement"),
}


def condition(
    *changes: str,
    partner: Literal["scene", "instruction"] | None = None,
    lacking: str = "it applies to no state",
) -> Callable[[Change], Change]:
    """Register a function as the condition of its name.

    It takes a `State` (and, with `partner`, the partner episode's state at the same point) and returns
    the changed `Inputs`, or None where it does not apply. `changes` names the inputs that it may change:
    a camera or "cameras", a part of the state or "state", and "prompt".
    `lacking` is the reason for skipping its tests when it applies nowhere.
    """

    def register(change: Change) -> Change:
        name = change.__name__
        if name in RESERVED or not name.isidentifier():
            raise SetupError(f"A condition cannot be called {name}: the study reserves that name. Give yours another.")
        if partner not in (None, "scene", "instruction"):
            raise SetupError(f'The condition {name} has partner={partner!r}. Make it "scene" or "instruction".')
        if name in CONDITIONS and CONDITIONS[name].change.__module__ != change.__module__:
            raise SetupError(f"There is already a condition called {name}. Give yours another name.")
        CONDITIONS[name] = Condition(name, change, changes, partner, lacking)
        return change

    return register
