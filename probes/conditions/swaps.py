"""The study's conditions: one input is exchanged for another that was recorded, or listed."""

from functools import partial

from probes.conditions.registry import Condition, condition
from probes.data.inputs import Inputs
from probes.data.states import State, wording
from probes.support.hashing import digest


def _unless_same(state: State, inputs: Inputs) -> Inputs | None:
    return None if inputs == state.inputs else inputs


def _seen_from(state: State, condition: str) -> Inputs | None:
    robot = state.inputs.robot
    view = state.views.get(robot.views.get(condition, ""))
    return state.inputs.replace(cameras={robot.swapped: view}) if view and robot.swapped else None


@condition("cameras", lacking="no episode has two distinct views from cameras that are declared interchangeable")
def camera_swap(state: State) -> Inputs | None:
    return _seen_from(state, "camera_swap")


@condition(
    "cameras",
    lacking="no camera is declared unseen: record one at a pose that training never had, "
    "and name it in the registration as data.columns.unseen",
)
def unseen_camera(state: State) -> Inputs | None:
    return _seen_from(state, "unseen_camera")


def other_camera(name: str) -> Condition:
    lacking = f"no other episode has another {name} image to lend"
    return Condition(f"other_{name}", partial(_partners_image, name), (name,), "scene", lacking)


def _partners_image(name: str, state: State, partner: State) -> Inputs | None:
    return _unless_same(state, state.inputs.replace(cameras={name: partner.inputs.cameras[name]}))


@condition("state", partner="scene", lacking="no other episode has another pose to lend")
def other_state(state: State, partner: State) -> Inputs | None:
    return _unless_same(state, state.inputs.replace(state=partner.inputs.state))


def _wrong_words(state: State, partner: State | None) -> str:
    """The partner's, or without a partner one of those that the registration lists."""
    listed = state.episode.wrong
    if not state.inputs.prompt or not (partner or listed):
        return ""
    return partner.inputs.prompt if partner else min(listed, key=lambda text: digest(state.episode.id, text))


@condition(
    "prompt",
    partner="instruction",
    lacking="no two episodes have different instructions; register some as data.wrong_instructions",
)
def wrong_instruction(state: State, partner: State | None = None) -> Inputs | None:
    words = _wrong_words(state, partner)
    return _unless_same(state, state.inputs.replace(prompt=words)) if words else None


@condition("prompt", lacking="no episode has an instruction")
def no_instruction(state: State) -> Inputs | None:
    return state.inputs.replace(prompt="") if state.inputs.prompt else None


@condition("prompt", lacking="no episode has two different instructions; register some as data.paraphrases")
def paraphrase(state: State) -> Inputs | None:
    own = wording(state.inputs.prompt)
    listed = [text for task, text in state.episode.paraphrases if task == own]
    texts = (*sorted(listed, key=lambda text: digest(state.episode.id, text)), *state.instructions)
    others = [text for text in texts if wording(text) not in (own, "")]
    return state.inputs.replace(prompt=others[0]) if others else None


@condition(
    "prompt",
    partner="instruction",
    lacking="no scene is known to allow two tasks while another episode's is impossible there: record some, "
    "and list them in the registration as data.feasible_pairs or data.scenes",
)
def feasible_instruction(state: State, partner: State | None = None) -> Inputs | None:
    """Only where the wrong instruction, which this one is set against, is not feasible too."""
    feasible, wrong = state.episode.feasible, _wrong_words(state, partner)
    if not feasible or not wrong or wording(wrong) in map(wording, feasible):
        return None
    return state.inputs.replace(prompt=feasible[0])
