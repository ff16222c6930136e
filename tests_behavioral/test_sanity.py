"""Did the experiment do what it says?"""

import pytest

from probes.checks import sanity
from probes.fixtures import finds_nothing, registered

pytestmark = pytest.mark.sanity


@pytest.mark.parametrize("case", registered("sanity_conditions"))
def test_each_condition_changes_only_what_it_names(study, case):
    assert finds_nothing(sanity.wrong_changes(study))


@pytest.mark.parametrize("case", registered("sanity_finite"))
def test_actions_are_finite(study, case):
    assert finds_nothing(sanity.not_finite(study))


@pytest.mark.parametrize("case", registered("sanity_draws"))
def test_draws_differ(study, case):
    assert finds_nothing(sanity.identical_draws(study))


@pytest.mark.parametrize("case", registered("sanity_repeat"))
def test_same_noise_gives_same_actions(study, case):
    assert finds_nothing(sanity.unrepeatable(study, case.limit))


@pytest.mark.parametrize("case", registered("sanity_parity"))
def test_engine_agrees_with_infer(study, case):
    assert finds_nothing(sanity.parity_gaps(study, case.limit, case.effect_limit))
