"""Does the policy predict the recorded actions better than a guess that needs no model?"""

import pytest

from probes.fixtures import decide, registered


@pytest.mark.open_loop
@pytest.mark.parametrize("case", registered("open_loop"))
def test_policy_beats_the_baseline(study, case):
    gap = study.error_minus(case.measure)
    assert decide(gap, passes=gap.below(case.pass_below), fails=gap.low >= case.fail_above)
