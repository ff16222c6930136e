"""Other people's datasets, with no registration. What is expected is what each one's SOURCE.md says."""

import pytest

from probes import SetupError
from probes.data.recordings import open_recordings
from probes.registration.files import read_template
from probes.support.cache import Cache


@pytest.fixture
def robot_of(unpacked, tmp_path):
    def read(name, registration=""):
        (tmp_path / "mine.toml").write_text(registration)
        generic = read_template(tmp_path / "mine.toml").generic
        return open_recordings(str(unpacked / name), generic, Cache.at(tmp_path)).robot

    return read


def kinds(robot):
    return [robot.dimensions[index].kind.value for index in robot.moving]


def test_g1_has_positions_an_idle_left_side_and_a_hand(robot_of):
    robot = robot_of("g1_bottle")
    assert (robot.rate, [camera.name for camera in robot.cameras], set(kinds(robot))) == (
        30,
        ["cam_high"],
        {"position"},
    )
    assert [each.moves for each in robot.dimensions] == ["Right" in each.name for each in robot.dimensions]
    assert robot.grippers == list(range(20, 26))


def test_gr1_has_constants_commanded_fingers_and_one_camera_with_files(robot_of):
    robot = robot_of("gr1_sim")
    assert (robot.idle, robot.grippers) == ([*range(7, 22), *range(34, 44)], list(range(29, 34)))
    assert kinds(robot) == ["position"] * 14 + ["command"] * 5
    assert [camera.name for camera in robot.cameras] == ["ego_view"]


def test_koch_has_five_positions_a_velocity_and_no_gripper_or_camera(robot_of):
    robot = robot_of("koch_screwdriver")
    assert (kinds(robot), robot.grippers, robot.cameras) == (["position"] * 5 + ["rate"], [], ())


def test_bridge_needs_its_rate_and_then_has_deltas_and_a_gripper(robot_of):
    with pytest.raises(SetupError, match=r"robot\.rate = "):
        robot_of("bridge_rlds")
    robot = robot_of("bridge_rlds", "robot.rate = 5")
    assert (kinds(robot)[:6], robot.grippers, robot.window) == (["rate"] * 6, [6], 5)


def test_pusht_has_two_positions_and_no_glitch_in_the_blocks_angle_that_wraps(robot_of):
    robot = robot_of("pusht")
    assert (kinds(robot), robot.grippers, robot.rotations) == (["position"] * 2, [], ())
    assert robot.state[1].spans[2] == pytest.approx((0, 6.28), abs=0.3)
