"""Is a converted, quantised or served copy still the same policy?"""

import pytest

from probes.fixtures import decide, finds_nothing, registered


@pytest.mark.agreement
@pytest.mark.parametrize("case", registered("agreement"))
def test_copy_agrees_with_the_first_policy(agreement, case):
    """It must usually be near the first policy, and nowhere far from it."""
    departures = agreement.departures(case)
    if departures and not agreement.has_floor:
        assert finds_nothing(departures)
    ratio = agreement.ratio
    passes = ratio.below(case.pass_below) and not departures
    fails = ratio.above(case.fail_above) or any(finding.proven for finding in departures)
    explanations = agreement.explanations() if ratio.value >= case.pass_below else []
    assert decide(ratio, passes=passes, fails=fails, findings=[*explanations, *departures])
