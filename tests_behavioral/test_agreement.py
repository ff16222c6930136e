"""Is a converted, quantised or served copy still the same policy?"""

import pytest

from probes.checks.agreement import Agreement
from probes.fixtures import registered
from probes.fixtures.verdicts import noted

agrees = noted(Agreement.verdict)


@pytest.mark.agreement
@pytest.mark.parametrize("case", registered("agreement"))
def test_copy_agrees_with_the_first_policy(agreement, case):
    """It must usually be near the first policy, and nowhere far from it."""
    assert agrees(agreement, case)
