"""A dataset's names may be any of ours."""

import numpy as np
import pytest
from made_up_robots import arm

from probes.analysis.measures import MEASURES, Key
from probes.checks.properties import Example
from probes.data.inputs import Frame, Inputs
from probes.registration.files import read_template
from probes.robots import assembly, naming
from probes.robots.choices import RobotChoices
from probes.robots.columns import Column, Holds
from probes.robots.evidence import Evidence
from probes.robots.wiring import camera_names, wire
from probes.support.errors import SetupError

OF_INPUTS = [name for name in dir(Inputs) if not name.startswith("_") and name != "prompt"]
WORDS = [*OF_INPUTS, "self", "values", "size", "text", "times", "seed"]


@pytest.fixture(scope="module")
def evidence():
    return Evidence(arm(episodes=2, joints=1).tracks, 30)  # the state has 4 numbers


def robot_with(evidence, camera="top", part="arm", names=("joint", "gripper")):
    columns = {
        f"observation.images.{camera}": Column(Holds.IMAGES),
        "observation.images.side": Column(Holds.IMAGES),
        part: Column(Holds.NUMBERS, 2),
        "rest": Column(Holds.NUMBERS, 2),
        "action": Column(Holds.NUMBERS, 2, names),
    }
    choices = RobotChoices(state=[part, "rest"])
    wiring = wire(columns, 30, choices, None)
    return assembly.from_episodes(wiring, evidence, dict.fromkeys(wiring.cameras, (2, 2)), choices)


@pytest.mark.parametrize("word", WORDS)
def test_a_camera_and_a_part_of_the_state_are_told_apart_from_each_other_and_from_our_own(evidence, word):
    robot = robot_with(evidence, camera=word, part=word)
    camera, side, part, _, _ = robot.input_names
    assert len(set(robot.input_names)) == 5
    black, white = (Frame.of(np.full((2, 2, 3), shade, np.uint8)) for shade in (0, 255))
    inputs = Inputs(black, black, (1, 2), (3, 4), "go", robot=robot)
    assert inputs.replace(cameras={camera: white}).differences(inputs) == {camera}
    assert inputs.replace(cameras={side: white}).differences(inputs) == {side}
    assert inputs.replace(state=(0, 2, 3, 4)).differences(inputs) == {part}
    assert inputs.replace(prompt="stop").differences(inputs) == {"prompt"}

    observation = Example(text="go", times=2, size=(3, 5), seed=1).observation(robot)
    assert observation[robot.cameras[0].key].shape == (3, 5, 3)
    assert (observation[word].tolist(), observation["prompt"]) == (pytest.approx(robot.state[0].home), "gogo")


def test_a_column_that_the_instruction_would_overwrite_is_refused(evidence):
    with pytest.raises(SetupError, match="The column `prompt` holds no text"):
        robot_with(evidence, part="prompt")


def test_no_camera_is_lost_to_another_of_the_same_name():
    columns = ["images.left.rgb", "images.right.rgb", "images.left_rgb"]
    assert list(camera_names(columns).values()) == columns


@pytest.mark.parametrize("names", [("action_1", ""), ("ratio", "action_0"), ("spearman_with_floor", "x")])
def test_a_dimension_takes_neither_a_figures_name_nor_another_dimensions(evidence, names):
    found = {each.name for each in robot_with(evidence, names=names).dimensions}
    assert len(found - {"ratio", "spearman_with_floor"}) == 2


def test_a_gripper_may_be_called_as_any_measure_is(evidence):
    template = read_template()
    for word in filter(str.isidentifier, MEASURES):
        robot = robot_with(evidence, names=("joint", word))
        name = robot.dimensions[1].name
        rule = template.for_robot(robot).cases[f"gate.{name}_acts"]
        assert Key.parse(rule.measure) == Key(MEASURES["acts"], name), word


def test_a_word_that_only_contains_vel_or_hand_is_no_speed_or_gripper():
    speeds, grippers = ["qvel_1", "x.vel", "kLeftAnkleVel", "anglevelocity"], ["left_hand", "handLeft", "handleft"]
    assert list(filter(naming.is_a_speed, ["swivel.pos", "lift_level", "travel", *speeds])) == speeds
    assert list(filter(naming.is_a_gripper, ["handle_joint", *grippers])) == grippers
