"""Does the policy behave on inputs that no dataset holds? Hypothesis looks for one on which it does not."""

import pytest

from probes.checks import properties
from probes.fixtures import finds_nothing, registered

pytestmark = pytest.mark.properties


@pytest.mark.parametrize("case", registered("properties_range"))
def test_actions_are_finite_and_plausible(live_policy, robot, case):
    assert finds_nothing(properties.implausible_actions(live_policy, case.limit, case.trials, robot))


@pytest.mark.parametrize("case", registered("properties_repeat"))
def test_same_input_and_noise_give_same_actions(live_policy, robot, case):
    assert finds_nothing(properties.unrepeatable_actions(live_policy, robot, case.limit, case.trials))
