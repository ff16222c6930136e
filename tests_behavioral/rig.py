"""Is today's rig the one that the training data shows? Only `probes rig` runs these, and they need no model.

`camera` is each camera of the training data, and `number` each number of its state. The limits are those of the
claims, and were applied as `today` was compared, since one check undoes its fault before the next looks.
"""

import pytest

from probes.checks.rig import cameras, drift, joints, state, timing
from probes.fixtures import decide, finds_nothing, registered
from probes.fixtures.checks import holds, in_every_episode

of_the_state = pytest.mark.state


@pytest.mark.parametrize("case", registered("rig_recording"))
def test_all_of_the_recording_was_compared(today, case):
    left_out = today.not_compared()
    assert decide(passes=not left_out, fails=False, detail=" ".join(left_out))


@pytest.mark.parametrize("case", registered("rig_training"))
def test_training_shows_what_is_usual(today, case):
    doubts = today.few_training_episodes()
    assert decide(passes=not doubts, fails=False, detail=" ".join(doubts))


@pytest.mark.parametrize("case", registered("rig_rate"))
def test_the_rate_is_the_same(today, case):
    assert in_every_episode(today.episodes, timing.has_the_rate)


@pytest.mark.parametrize("case", registered("rig_camera"))
def test_the_camera_is_there(today, camera, case):
    missing = today.missing_camera(camera)
    if missing and not today.is_given_to_a_policy(camera):
        assert decide(passes=False, fails=False, detail=f"{camera} is not in the recording. A policy is not given it.")
    assert finds_nothing(missing)


@pytest.mark.parametrize("case", registered("rig_size"))
def test_the_frames_have_the_same_size(today, camera, case):
    assert in_every_episode(today.episodes, cameras.has_the_usual_size, camera)


@pytest.mark.parametrize("case", registered("rig_blank"))
def test_the_camera_is_not_blank(today, camera, case):
    assert in_every_episode(today.episodes, cameras.is_not_blank, camera)


@pytest.mark.parametrize("case", registered("rig_frozen"))
def test_the_camera_is_live(today, camera, case):
    assert in_every_episode(today.episodes, cameras.is_live, camera)


@pytest.mark.parametrize("case", registered("rig_repeats"))
def test_each_step_has_a_new_picture(today, camera, case):
    assert in_every_episode(today.episodes, timing.does_not_repeat, camera)


@pytest.mark.parametrize("case", registered("rig_delay"))
def test_the_video_is_in_step_with_the_state(today, camera, case):
    assert in_every_episode(today.episodes, timing.is_in_step, camera)


@pytest.mark.parametrize("case", registered("rig_knock"))
def test_the_camera_was_not_knocked(today, camera, case):
    assert in_every_episode(today.episodes, drift.is_not_knocked, camera)


@pytest.mark.parametrize("case", registered("rig_colour"))
def test_the_picture_has_not_gone_grey(today, camera, case):
    assert in_every_episode(today.episodes, cameras.is_in_colour, camera)


@pytest.mark.parametrize("case", registered("rig_exchanged"))
def test_the_camera_is_not_exchanged(today, camera, case):
    assert in_every_episode(today.episodes, cameras.is_not_exchanged, camera)


@pytest.mark.parametrize("case", registered("rig_flipped"))
def test_the_picture_is_not_flipped(today, camera, case):
    assert in_every_episode(today.episodes, cameras.is_not_flipped, camera)


@pytest.mark.parametrize("case", registered("rig_view"))
def test_training_saw_this_view(today, camera, case):
    assert in_every_episode(today.episodes, cameras.shows_a_known_view, camera)


@pytest.mark.parametrize("case", registered("rig_bgr"))
def test_the_picture_is_in_rgb(today, camera, case):
    assert holds(today.of_the_picture(cameras.is_in_rgb, camera))


@pytest.mark.parametrize("case", registered("rig_picture"))
def test_the_picture_has_not_drifted(today, camera, sheet, case):
    assert holds(today.of_the_picture(drift.has_not_drifted, camera, case.key, sheet))


@pytest.mark.parametrize("case", registered("rig_state", of_the_state))
def test_the_state_is_there(today, case):
    assert finds_nothing(today.missing_state())


@pytest.mark.parametrize("case", registered("rig_order", of_the_state))
def test_the_state_is_in_the_same_order(today, case):
    assert finds_nothing(today.reordered_state())


@pytest.mark.parametrize("case", registered("rig_finite", of_the_state))
def test_the_state_is_finite(today, case):
    assert in_every_episode(today.episodes, state.is_finite)


@pytest.mark.parametrize("case", registered("rig_units", of_the_state))
def test_the_state_is_in_the_same_units(today, case):
    assert in_every_episode(today.episodes, state.has_the_usual_units)


@pytest.mark.parametrize("case", registered("rig_range", of_the_state))
def test_the_number_stays_in_its_range(today, number, sheet, case):
    assert in_every_episode(today.episodes, state.stays_in_range, number, sheet)


@pytest.mark.parametrize("case", registered("rig_alive", of_the_state))
def test_the_state_is_alive(today, case):
    assert in_every_episode(today.episodes, joints.is_alive)


@pytest.mark.parametrize("case", registered("rig_follows", of_the_state))
def test_the_joints_follow_their_commands(today, case):
    assert in_every_episode(today.episodes, joints.follow_their_commands)


@pytest.mark.parametrize("case", registered("rig_offset", of_the_state))
def test_the_joints_read_as_commanded(today, sheet, case):
    assert in_every_episode(today.episodes, joints.read_as_commanded, sheet)


@pytest.mark.parametrize("case", registered("rig_rest", of_the_state))
def test_the_robot_rests_where_it_did(today, sheet, case):
    assert in_every_episode(today.episodes, joints.rest_as_usual, sheet)
