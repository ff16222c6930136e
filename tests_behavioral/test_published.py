"""Do we find what the 2026 study found? Its other figures are shown in the report, and never block."""

import pytest

from probes.fixtures import decide, registered, verdict_of

from . import test_1_view, test_3_language

pytestmark = pytest.mark.published

HYPOTHESES = {
    "h1": test_1_view.test_camera_swap_is_about_as_large_as_sampling_noise,
    "h2": test_3_language.test_wrong_instruction_matters_early_and_less_late,
}


@pytest.mark.parametrize("case", registered("published_counts"))
def test_droid_100_has_the_published_count(study, case):
    if not study.sample.is_droid_100:
        pytest.skip("this is not the whole of droid_100")
    count = study.sample.counts[case.measure]
    assert decide(passes=count == case.expected, fails=count != case.expected, detail=f"{case.measure} = {count}")


@pytest.mark.parametrize("case", registered("published_verdicts"))
def test_released_checkpoint_gets_the_published_verdict(study, case):
    if not study.is_the_published_one:
        pytest.skip("this is not the released pi05_droid on the whole of droid_100")
    hypothesis = study.registration.required_by(case)
    ours = verdict_of(HYPOTHESES[hypothesis.group], study, hypothesis)
    same = ours.outcome == case.expected
    assert decide(*ours.estimates, passes=same, fails=not same, detail=f"Our verdict is {ours.outcome}")
