"""The study's conditions: one input is exchanged for another recorded one."""

from probes.conditions.registry import condition
from probes.data.states import Inputs, State, wording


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
    return _borrowed(state, partner, "prompt") if state.inputs.prompt and partner.inputs.prompt else None


@condition("prompt", lacking="no episode has an instruction")
def no_instruction(state: State) -> Inputs | None:
    return state.inputs.replace(prompt="") if state.inputs.prompt else None


@condition("prompt", lacking="no episode has two different instructions")
def paraphrase(state: State) -> Inputs | None:
    others = [text for text in state.instructions if wording(text) != wording(state.inputs.prompt)]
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
    if (
        not feasible
        or not wrong_instruction(state, partner)
        or wording(partner.inputs.prompt) in map(wording, feasible)
    ):
        return None
    return state.inputs.replace(prompt=feasible[0])
