"""Do the actions depend on where a camera stands?"""

import pytest

from probes.fixtures import decide, registered


@pytest.mark.h1
@pytest.mark.parametrize("case", registered("h1"))
def test_camera_swap_is_about_as_large_as_sampling_noise(study, case):
    study.require_sampling_noise()
    ratio = study.ratio_to_floor(case.condition)
    assert decide(
        ratio,
        passes=ratio.overlaps(case.band) and ratio.episodes >= case.min_episodes,
        fails=ratio.above(case.band),
    )


@pytest.mark.parametrize("case", registered("view", marks=pytest.mark.view) + registered("h3", marks=pytest.mark.h3))
def test_another_view_is_no_larger_than_sampling_noise(study, case):
    """A policy that never looks is invariant too, so it must also use this camera."""
    ratio = study.ratio_to_floor(case.condition)
    used = study.registration.required_by(case)
    assert decide(
        ratio,
        passes=ratio.high <= case.pass_below and study.ratio_to_floor(used.condition).above(used.pass_above),
        fails=ratio.above(case.fail_above),
    )
