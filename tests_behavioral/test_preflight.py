"""Has one of the usual silent mistakes been made?"""

import pytest

from probes.checks import preflight
from probes.fixtures import finds_nothing, registered

pytestmark = pytest.mark.preflight


@pytest.mark.parametrize("case", registered("preflight_statistics"))
def test_statistics_fit_the_data(study, case):
    assert finds_nothing(preflight.bad_statistics(study, case.limit))


@pytest.mark.parametrize("case", registered("preflight_weights"))
def test_no_weight_is_dropped(study, case):
    assert finds_nothing(preflight.dropped_weights(study))


@pytest.mark.parametrize("case", registered("preflight_inputs"))
def test_inputs_have_the_expected_shapes(study, case):
    assert finds_nothing(preflight.misfit_inputs(study))


@pytest.mark.parametrize("case", registered("preflight_prompts"))
def test_no_prompt_cuts_off_the_state(study, case):
    assert finds_nothing(preflight.cut_prompts(study))


@pytest.mark.parametrize("case", registered("preflight_actions"))
def test_actions_are_not_joint_positions(study, case):
    assert finds_nothing(preflight.positions(study, case.limit))


@pytest.mark.parametrize("case", registered("preflight_units"))
def test_actions_are_in_the_units_of_the_data(study, case):
    assert finds_nothing(preflight.other_units(study, case.limit))


@pytest.mark.parametrize("case", registered("preflight_output"))
def test_output_is_not_constant(study, case):
    assert finds_nothing(preflight.constant_output(study, case.limit))
