"""Each condition changes one input of a state and keeps the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from probes.data.sample import Sample
from probes.data.states import Inputs, State, wording
from probes.errors import SetupError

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
        states = {index: sample.states[index] for index in sample.studied}
        if self.partner is None:
            changed = {index: self.change(state) for index, state in states.items()}
        else:
            donor = sample.pairings[self.partner].donor
            at = {(state.episode.id, state.slot): state for state in states.values()}
            changed = {
                index: self.change(state, at[donor[state.episode.id].id, state.slot])
                for index, state in states.items()
                if state.episode.id in donor
            }
        return {index: inputs for index, inputs in changed.items() if inputs is not None}

    def mistakes(self, sample: Sample) -> list[str]:
        """The states in which it changed an input that it does not name, or nothing."""
        found = []
        for index, inputs in self.apply(sample).items():
            state = sample.states[index]
            changed = inputs.differences(state.inputs)
            if not changed or not changed <= set(self.changes):
                what = " and ".join(sorted(changed)) or "nothing"
                found.append(f"{self.name} changed {what} at step {state.step} of episode {state.episode.id}")
        return found


CONDITIONS: dict[str, Condition] = {}


def condition(
    *changes: Literal["exterior", "wrist", "joints", "gripper", "prompt"],
    partner: Literal["scene", "instruction"] | None = None,
    lacking: str = "it applies to no state",
) -> Callable[[Change], Change]:
    """Register a function as the condition of its name.

    It takes a `State` (and, with `partner`, the partner episode's state at the same point) and returns
    the changed `Inputs`, or None where it does not apply. `changes` names the inputs that it may change.
    `lacking` is the reason for skipping its tests when it applies nowhere.
    """

    def register(change: Change) -> Change:
        name = change.__name__
        if name in CONDITIONS and CONDITIONS[name].change.__module__ != change.__module__:
            raise SetupError(f"There is already a condition called {name}. Give yours another name.")
        CONDITIONS[name] = Condition(name, change, changes, partner, lacking)
        return change

    return register


def named(name: str) -> Condition:
    if name not in CONDITIONS:
        raise SetupError(f"There is no condition called {name!r}. There are: {', '.join(CONDITIONS)}.")
    return CONDITIONS[name]


def _borrowed(state: State, partner: State, *names: str) -> Inputs | None:
    inputs = state.inputs.replace(**{name: getattr(partner.inputs, name) for name in names})
    return None if inputs == state.inputs else inputs


def _seen_from(state: State, camera: str) -> Inputs | None:
    return state.inputs.replace(exterior=state.views[camera]) if camera in state.views else None


@condition("exterior", lacking="no episode has two distinct exterior views")
def camera_swap(state: State) -> Inputs | None:
    return _seen_from(state, "exterior_2")


@condition(
    "exterior",
    lacking="no camera is declared unseen: record one at a pose that training never had, "
    "and name it in the registration as data.columns.unseen",
)
def unseen_camera(state: State) -> Inputs | None:
    return _seen_from(state, "unseen")


@condition("exterior", partner="scene", lacking="no other episode has another exterior image to lend")
def other_exterior(state: State, partner: State) -> Inputs | None:
    return _borrowed(state, partner, "exterior")


@condition("wrist", partner="scene", lacking="no other episode has another wrist image to lend")
def other_wrist(state: State, partner: State) -> Inputs | None:
    return _borrowed(state, partner, "wrist")


@condition("joints", "gripper", partner="scene", lacking="no other episode has another pose to lend")
def other_state(state: State, partner: State) -> Inputs | None:
    return _borrowed(state, partner, "joints", "gripper")


@condition("prompt", partner="instruction", lacking="no two episodes have different instructions")
def wrong_instruction(state: State, partner: State) -> Inputs | None:
    return _borrowed(state, partner, "prompt")


@condition("prompt", lacking="no episode has an instruction")
def no_instruction(state: State) -> Inputs | None:
    return state.inputs.replace(prompt="") if state.inputs.prompt else None


@condition("prompt", lacking="no episode has two different instructions")
def paraphrase(state: State) -> Inputs | None:
    others = [text for text in state.episode.instructions if wording(text) != wording(state.inputs.prompt)]
    return state.inputs.replace(prompt=others[0]) if others else None


@condition(
    "prompt",
    partner="instruction",
    lacking="no scene is known to allow two tasks while another episode's is impossible there: record some, "
    "and list them in the registration as data.feasible_pairs or data.scenes",
)
def feasible_instruction(state: State, partner: State) -> Inputs | None:
    """Only where the wrong instruction, which this one is set against, is not feasible too."""
    feasible = state.episode.feasible
    if not feasible or wording(partner.inputs.prompt) in map(wording, feasible):
        return None
    return state.inputs.replace(prompt=feasible[0])
