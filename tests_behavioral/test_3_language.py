"""Do the actions depend on what the instruction means, and not on how it is worded?"""

import pytest

from probes import difference
from probes.fixtures import decide, registered


@pytest.mark.h2
@pytest.mark.parametrize("case", registered("h2"))
def test_wrong_instruction_matters_early_and_less_late(study, case):
    study.require_sampling_noise()
    early = study.ratio_to_floor(case.condition, "early")
    late = study.ratio_to_floor(case.condition, "late")
    drop = difference(f"{case.condition}.ratio.early_minus_late", early, late)
    assert decide(
        early,
        drop,
        passes=early.above(case.pass_above) and drop.above(0),
        fails=early.high <= case.fail_below or drop.below(0),
    )


@pytest.mark.language
@pytest.mark.parametrize("case", registered("language_error"))
def test_wrong_instruction_raises_the_error(study, case):
    change = study.error_change(case.condition)
    assert decide(change, passes=change.above(case.pass_above), fails=change.high <= case.fail_below)


@pytest.mark.language
@pytest.mark.parametrize("case", registered("language_paraphrase"))
def test_paraphrase_is_almost_free(study, case):
    """A policy that never listens is indifferent too, so a wrong instruction must also cost it."""
    ratio = study.ratio_to_floor(case.condition)
    heard = study.registration.required_by(case)
    assert decide(
        ratio,
        passes=ratio.below(case.pass_below) and study.error_change(heard.condition).above(heard.pass_above),
        fails=ratio.above(case.fail_above),
    )


@pytest.mark.h4
@pytest.mark.parametrize("case", registered("h4"))
def test_feasible_instruction_matters_more_than_a_wrong_one(study, case):
    feasible = study.ratio_to_floor(case.condition)
    wrong = study.ratio_to_floor(case.against, where=case.condition)
    rise = difference(f"{case.condition}.ratio.minus_{case.against}", feasible, wrong)
    assert decide(rise, feasible, wrong, passes=rise.above(case.pass_above), fails=rise.high <= case.fail_below)
