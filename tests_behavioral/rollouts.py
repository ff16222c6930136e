"""What did the policy meet on the robot? Only `probes rig ROLLOUTS --policy` runs these, after those of `rig.py`.

`rollout` is the id of each recorded episode. None of these tells success from failure.
"""

import pytest

from probes.fixtures import registered
from probes.fixtures.checks import holds


@pytest.mark.parametrize("case", registered("rig_rollouts"))
def test_every_rollout_was_compared(rollouts, case):
    assert holds(rollouts.all_were_compared())


@pytest.mark.parametrize("case", registered("rig_replay"))
def test_the_robot_ran_this_checkpoint(rollouts, case):
    """Shown the recorded inputs, the checkpoint must give the recorded actions."""
    assert holds(rollouts.ran_this_checkpoint())


@pytest.mark.parametrize("case", registered("rig_course"))
def test_the_rollout_stays_near_the_demonstrations(rollouts, rollout, case):
    assert holds(rollouts.stays_near(rollout))
