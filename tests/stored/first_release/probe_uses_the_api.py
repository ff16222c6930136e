"""A user's probe, written against the first release."""

import dataclasses

import pytest

import probes.policies.protocol
import probes.record
from probes import Frame, Inputs, State, condition, preflight, properties, sanity
from probes.fixtures import decide, finds_nothing, registered


@condition("joints", "wrist")
def nudged(state: State) -> Inputs:
    given = state.inputs
    wrist: Frame = given.wrist.map(lambda pixels: pixels + 1)
    moved = Inputs(given.exterior, wrist, given.joints, given.gripper, given.prompt)
    return dataclasses.replace(moved, joints=(*given.joints[:6], given.joints[6] + 0.1))


def test_api_of_a_condition(study):
    ratio = study.ratio_to_floor("nudged")
    assert decide(passes=ratio.value > 0, fails=ratio.value == 0)
    assert study.error_minus("zero_velocity").value < 0


@pytest.mark.parametrize("case", registered("sanity_repeat"))
def test_api_of_the_checks(study, case):
    assert finds_nothing(sanity.wrong_changes(study) + sanity.unrepeatable(study, case.limit))
    assert finds_nothing(preflight.positions(study, 0.5) + preflight.constant_output(study, 0.001))


def test_api_of_the_records(study):
    assert properties.Example(wrist="black").observation()["observation/wrist_image_left"].max() == 0
    assert probes.record.Results.model_fields["tests"]
    assert probes.policies.protocol.Policy.infer
