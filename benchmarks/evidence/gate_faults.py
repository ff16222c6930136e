"""The faults that the gate is proved on: those of the catalogue, sized for one robot."""

import numpy as np

from benchmarks.faults import Fault, fault
from probes.data.sample import Sample
from probes.robots.robot import Kind, Robot
from probes.support.hashing import digest

IN_FEW_STATES = ("nan_in_1_of_50", "frozen_in_1_of_20", "reversed_in_1_of_5")


def gate_faults(sample: Sample) -> dict[str, Fault]:
    """Those that apply to this robot and its data, by name."""
    robot = sample.robot
    return _of_joints(robot) | _of_chunks(robot) | _of_grippers(robot) | _of_images(sample) | _of_other_inputs(sample)


def _of_joints(robot: Robot) -> dict[str, Fault]:
    joints = robot.joints
    alternating = np.zeros(len(robot.dimensions))
    alternating[joints] = (-1) ** np.arange(len(joints))
    if robot.dimensions[joints[0]].kind is Kind.RATE:
        follows = [dimension.follows or 0 for dimension in robot.dimensions]
        other_kind = fault("positions_for_rates", follows=follows, dims=joints)
    else:
        other_kind = fault("relative", dims=joints)
    return {
        "wrong_statistics": fault("wrong_statistics", times=1.4, halves=0.12 * alternating, dims=joints),
        "other_kind": other_kind,
        "frozen_at_start": fault("speed", times=0.05, dims=joints, at=[0]),
        "frozen_in_1_of_20": fault("frozen", dims=joints, share=1 / 20),
        "reversed_in_1_of_5": fault("reversed_motion", dims=joints, share=1 / 5),
        "joints_5_and_7_exchanged": fault("exchanged", among=[joints[4], joints[6]]),
        "joint_3_reversed": fault("reversed_motion", dims=[joints[2]]),
        "joint_7_dead": fault("frozen", dims=[joints[6]]),
        "half_speed": fault("speed", times=0.5, dims=joints),
        "double_speed": fault("speed", times=2, dims=joints),
        "jitter": fault("jitter", halves=0.2, dims=joints),
        "off_in_the_last_twelfth": fault("pushed", halves=2, dims=[joints[1]], course=(11 / 12, 1)),
        "off_in_a_twentieth": fault("pushed", halves=1, dims=[joints[1]], course=(0.4, 0.45)),
        "one_step_off_in_a_twentieth": fault("pushed", halves=1, dims=[joints[1]], course=(0.4, 0.45), steps=(5, 6)),
        "lurch": fault("pushed", halves=0.4, dims=[joints[1]], steps=(0, 1)),
    }


def _of_chunks(robot: Robot) -> dict[str, Fault]:
    found = {
        "too_noisy": fault("noisy", halves=0.15),
        "nan_in_1_of_50": fault("not_finite", share=1 / 50),
        "chunk_backwards": fault("backwards"),
        "first_action_repeated": fault("held"),
    }
    if robot.idle:
        found["idle_arm_moves"] = fault("drifting", by=robot.scales, dims=robot.idle)
    return found


def _of_grippers(robot: Robot) -> dict[str, Fault]:
    rest, far = np.zeros((2, len(robot.dimensions)))
    for index in robot.grippers:
        gripper = robot.dimensions[index]
        ends = (gripper.low, gripper.high)
        rest[index], far[index] = ends if gripper.grip.rests_low else ends[::-1]
    return {
        "gripper_stuck_at_rest": fault("constant", value=rest, dims=robot.grippers),
        "gripper_stuck_acting": fault("constant", value=far, dims=robot.grippers),
        "gripper_inverted": fault("inverted", dims=robot.grippers),
        "gripper_goes_half_way": fault("scaled", times=0.45, about=rest, dims=robot.grippers),
        "gripper_half_a_second_late": fault("late", delay=robot.executed, dims=robot.grippers),
    }


def _of_images(sample: Sample) -> dict[str, Fault]:
    cameras = sample.robot.cameras
    found = {f"blind_to_{camera.name}": fault("blind", cameras=[camera.key]) for camera in cameras}
    found["bgr_images"] = fault("bgr")
    found["camera_upside_down"] = fault("upside_down", cameras=[cameras[-1].key])
    if len(cameras) > 1:
        found["cameras_exchanged"] = fault("cameras_exchanged")
    view = sample.robot.views.get("camera_swap")
    if others := {state.views[view].digest for state in sample.states if view in state.views}:
        found["tied_to_one_view"] = fault(
            "tied_to_one_view", camera=cameras[0].key, is_another_view=lambda image: digest(image) in others
        )
    return found


def _of_other_inputs(sample: Sample) -> dict[str, Fault]:
    robot = sample.robot
    median = np.median([state.inputs.state for state in sample.states], axis=0).astype(np.float32)
    usual_state = {part.key: median[robot.state_slices[part.name]] for part in robot.state}
    found = {
        "blind_to_state": fault("stale", inputs=usual_state),
        "state_in_degrees": fault("state_in_degrees", key=robot.state[0].key),
    }
    if sample.pairings["instruction"].donor:
        heard = [episode.instructions[0] for episode in sample.episodes if episode.instructions]
        found["deaf"] = fault("deaf")
        found["random_text_embeddings"] = fault("random_words", heard=heard)
    return found
