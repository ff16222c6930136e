"""Are these demonstrations fit to train on? Only `probes audit` runs these, and they need no model.

Each episode is compared with the others. The `rig_` claims are those of `rig.py`, with the same checks and limits.
"""

import pytest

from probes.checks.audit import dataset, jumps, takes
from probes.checks.rig import cameras, drift, joints, state, timing
from probes.fixtures import registered
from probes.fixtures.checks import holds, in_every_episode

of_the_state = pytest.mark.state


@pytest.mark.parametrize("case", registered("audit_episodes"))
def test_every_episode_was_read(audit, case):
    assert holds(dataset.all_was_read(audit))


@pytest.mark.parametrize("case", registered("rig_rate"))
def test_the_rate_is_the_declared_one(audit, case):
    assert in_every_episode(audit.episodes, timing.has_the_rate)


@pytest.mark.parametrize("case", registered("audit_exchanged"))
def test_no_cameras_are_exchanged(audit, case):
    assert holds(takes.cameras_keep_their_names(audit))


@pytest.mark.parametrize("case", registered("rig_blank"))
def test_the_camera_is_not_blank(audit, camera, case):
    assert in_every_episode(audit.with_camera(camera), cameras.is_not_blank, camera)


@pytest.mark.parametrize("case", registered("rig_frozen"))
def test_the_camera_is_live(audit, camera, case):
    assert in_every_episode(audit.with_camera(camera), cameras.is_live, camera)


@pytest.mark.parametrize("case", registered("rig_repeats"))
def test_each_step_has_a_new_picture(audit, camera, case):
    assert in_every_episode(audit.with_camera(camera), timing.does_not_repeat, camera)


@pytest.mark.parametrize("case", registered("rig_delay"))
def test_the_video_is_in_step_with_the_state(audit, camera, case):
    assert in_every_episode(audit.with_camera(camera), timing.is_in_step, camera)


@pytest.mark.parametrize("case", registered("rig_knock"))
def test_the_camera_was_not_knocked(audit, camera, case):
    assert in_every_episode(audit.with_camera(camera), drift.is_not_knocked, camera)


@pytest.mark.parametrize("case", registered("rig_colour"))
def test_the_picture_has_not_gone_grey(audit, camera, case):
    assert in_every_episode(audit.with_camera(camera), cameras.is_in_colour, camera)


@pytest.mark.parametrize("case", registered("audit_pose"))
def test_the_camera_stays_in_place_between_episodes(audit, camera, case):
    assert holds(jumps.pose_is_kept(audit, camera, case))


@pytest.mark.parametrize("case", registered("rig_alive", of_the_state))
def test_the_state_is_alive(audit, case):
    assert in_every_episode(audit.episodes, joints.is_alive)


@pytest.mark.parametrize("case", registered("rig_units", of_the_state))
def test_the_state_is_in_the_same_units(audit, case):
    assert in_every_episode(audit.episodes, state.has_the_usual_units)


@pytest.mark.parametrize("case", registered("rig_follows", of_the_state))
def test_the_joints_follow_their_commands(audit, case):
    assert holds(takes.joints_follow_their_commands(audit))


@pytest.mark.parametrize("case", registered("rig_offset", of_the_state))
def test_the_joints_read_as_commanded(audit, case):
    assert holds(jumps.joints_read_as_commanded(audit))


@pytest.mark.parametrize("case", registered("audit_calibration", of_the_state))
def test_no_joint_was_recalibrated(audit, case):
    assert holds(jumps.calibration_is_kept(audit, case))


@pytest.mark.parametrize("case", registered("audit_glitches"))
def test_no_number_is_a_glitch(audit, case):
    assert holds(takes.have_no_glitch(audit))


@pytest.mark.parametrize("case", registered("audit_copies"))
def test_no_episode_is_a_copy(audit, case):
    assert holds(takes.have_no_copy(audit))


@pytest.mark.parametrize("case", registered("audit_pauses"))
def test_no_episode_has_a_long_pause(audit, case):
    assert holds(takes.have_no_long_pause(audit, case))


@pytest.mark.parametrize("case", registered("audit_takes"))
def test_no_take_was_given_up(audit, case):
    assert holds(takes.are_finished(audit, case))
