"""Is a converted, quantised or served copy still the same policy?"""

import pytest

from probes.fixtures import decide, registered


@pytest.mark.agreement
@pytest.mark.parametrize("case", registered("agreement"))
def test_copy_agrees_with_the_first_policy(agreement, case):
    ratio = agreement.ratio
    agrees = ratio.below(case.pass_below)
    where = agreement.differences() if ratio.value >= case.pass_below else ""
    assert decide(ratio, passes=agrees, fails=ratio.above(case.fail_above), detail=where)
