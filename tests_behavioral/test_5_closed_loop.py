"""When the policy acts, does it succeed, from a new view too, and at the task that it was given?"""

import pytest

from probes.fixtures import decide, registered

pytestmark = pytest.mark.closed_loop


@pytest.mark.parametrize("case", registered("closed_loop_success"))
def test_policy_succeeds(trials, case):
    share = trials(case.trials).success("trained")
    assert decide(share, passes=share.above(case.pass_above), fails=share.below(case.fail_below))


@pytest.mark.parametrize("case", registered("closed_loop_view"))
def test_success_survives_an_unseen_view(trials, case):
    """A policy that never succeeds has nothing to lose, so it must succeed more often than it may drop."""
    done = trials(case.trials)
    change, trained = done.unseen_minus_trained(), done.success("trained")
    assert decide(
        change,
        trained,
        done.success("unseen"),
        passes=change.above(case.pass_above) and trained.above(-case.pass_above),
        fails=change.below(case.fail_below),
    )


@pytest.mark.parametrize("case", registered("closed_loop_task"))
def test_named_task_is_the_one_that_gets_done(trials, case):
    share = trials(case.trials).named_task_share()
    assert decide(share, passes=share.above(case.pass_above), fails=share.below(case.fail_below))
