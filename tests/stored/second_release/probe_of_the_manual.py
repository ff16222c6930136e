"""The manual's disturbance, and a probe that uses each name and fixture that its API tables give."""

from probes import Estimate, Frame, Inputs, NotApplicableError, Robot, State, Study, condition, difference, disturbance
from probes.fixtures import decide, finds_nothing


@disturbance("cameras")
def glare(image, dose):
    return image + 255.0 * dose


@disturbance("state", unit="°")
def misread(state, dose, way):
    return state + dose * (-1) ** way


@condition("top", partner="scene")
def partners_top(state: State, partner: State) -> Inputs:
    return state.inputs.replace(top=Frame.of(partner.inputs.top.pixels()))


def test_api_of_a_state(study: Study):
    state, robot = study.sample.states[0], study.sample.robot
    assert isinstance(robot, Robot)
    assert (robot.rate, len(robot.cameras), len(robot.state), len(robot.dimensions)) == (10, 2, 1, 3)
    assert (state.phase, state.step, state.recorded.shape, state.episode.lab) == ("early", 2, (10, 3), None)
    assert state.instructions == state.episode.instructions == (state.inputs.prompt,)
    assert state.inputs.replace(state=[1, 2, 3], prompt="wait").state == (1, 2, 3)


def test_api_of_estimates(study: Study):
    own, built_in = study.ratio_to_floor("partners_top"), study.ratio_to_floor("other_top")
    assert (own.value, own.states, own.episodes) == (built_in.value, 50, 10)
    change: Estimate = difference(
        "late_minus_early", *(study.ratio_to_floor("other_top", p) for p in ("late", "early"))
    )
    harm, gap = study.error_change("partners_top"), study.error_minus("mean_action")
    assert decide(change, harm, gap, passes=change.overlaps([-1, 1]) and harm.above(0) and gap.below(0), fails=False)


def test_api_of_the_fixtures(live_policy, robot, registration):
    assert (live_policy.noise_shape, robot.rate, registration.study.draws) == ((10, 32), 10, 4)
    assert finds_nothing([])


def test_api_of_skipping(study):
    raise NotApplicableError("it does not apply")
