"""Numbers that contradict DROID's preset get no verdict."""

import dataclasses

import constructed
import numpy as np
import pytest

from probes import SetupError, open_study


def moving(episode):
    """With joints that follow the velocities."""
    joints = [0, 0.3, 0, -2, 0, 2, 0] + np.cumsum(episode.actions[:, :7], axis=0) / 5
    return dataclasses.replace(episode, joints=joints.astype(np.float32))


def with_positions(episode):
    return {"actions": np.column_stack([np.roll(episode.joints, -1, axis=0), episode.gripper])}


@pytest.fixture
def opened(dataset_of, tmp_path):
    def study(change, registration=""):
        episodes = [moving(episode) for episode in constructed.episodes(4)]
        folder = dataset_of([dataclasses.replace(episode, **change(episode)) for episode in episodes])
        (tmp_path / "mine.toml").write_text(registration)
        return open_study("demo", folder, registration=tmp_path / "mine.toml", prediction_cache=tmp_path / "cache")

    return study


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (with_positions, "joint 1 in `action.joint_velocity` look like positions"),
        (lambda e: {"actions": e.actions * [*[1] * 7, 100]}, "gripper in `action.gripper_position` run from 0 to 100"),
        (lambda e: {"gripper": e.gripper * 100}, "looks like a percentage"),
        (lambda e: {"gripper": e.gripper * 0.08}, "a width in metres"),
        (lambda e: {"actions": e.actions * [*[1] * 7, 2] - [*[0] * 7, 1]}, "run from -1 to 1"),
        (lambda e: {"joints": np.degrees(e.joints)}, "looks like degrees"),
        (lambda e: {"actions": e.actions * [*[57] * 7, 1]}, "looks like degrees"),
    ],
)
def test_the_message_says_what_the_numbers_look_like(opened, change, words):
    with pytest.raises(SetupError, match=words):
        opened(change)


def test_the_position_preset_takes_the_positions_and_their_ranges_from_the_data(opened):
    robot = opened(lambda _: {}, 'robot.preset = "droid_position"').sample.robot
    assert [each.kind.value for each in robot.dimensions] == ["position"] * 8
    assert -2.7 < robot.dimensions[3].low < -2 < robot.dimensions[3].high < -1.3


def test_velocities_contradict_the_position_preset(opened):
    with pytest.raises(SetupError, match="look like velocities"):
        opened(lambda _: {}, 'robot = { preset = "droid_position", action = "action.joint_velocity" }')
