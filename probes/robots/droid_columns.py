"""What DROID's columns are called, in LeRobot and in RLDS.

In RLDS the actions are `action_dict/joint_velocity` and `action_dict/gripper_position`; the field `action` is a
Cartesian position, whatever its description says, and is not used. openpi's converter and `lerobot/droid_1.0.1` store
no path, so their ids are indices and they name no labs.
"""

from dataclasses import replace

from probes.robots.columns import Holds
from probes.robots.roles import PATH, SUCCESS, UNSEEN, Role, Roles

JOINTS = 7

_NO_VELOCITIES = (
    "no column is known to hold joint velocities, and `action` usually holds positions. "
    "If you know that one does, {way_out} Otherwise use a copy that has them: "
    "lerobot/droid_1.0.1 and the RLDS droid_100 do, lerobot/droid_100 does not."
)


def _numbers(width: int, *known: str, missing: str = "") -> Role:
    return Role(Holds.NUMBERS, known, width, required=True, missing=missing)


def _camera(name: str, short: str, *, required: bool) -> Role:
    known = (name, f"observation.images.{short}", f"observation.images.{name}", f"observation/{name}")
    return Role(Holds.IMAGES, known, required=required)


# Velocities come first: without them, no other setting is worth the user's time. A bare `action` or
# `observation.state` is not listed, because what it holds differs from one dataset to the next.
_BY_NAME = {
    "joint_velocity": _numbers(
        JOINTS, "actions", "action.joint_velocity", "action_dict/joint_velocity", missing=_NO_VELOCITIES
    ),
    "gripper_action": _numbers(1, "actions", "action.gripper_position", "action_dict/gripper_position"),
    "joint_position": _numbers(
        JOINTS, "joint_position", "observation.state.joint_position", "observation/joint_position"
    ),
    "gripper_position": _numbers(
        1, "gripper_position", "observation.state.gripper_position", "observation/gripper_position"
    ),
    "exterior_1": _camera("exterior_image_1_left", "exterior_1_left", required=True),
    "exterior_2": _camera("exterior_image_2_left", "exterior_2_left", required=False),
    "wrist": _camera("wrist_image_left", "wrist_left", required=True),
    UNSEEN: Role(Holds.IMAGES, ("observation/unseen_image",)),
    PATH: Role(Holds.TEXT, ("file_path", "episode_metadata.file_path", "episode_metadata/file_path")),
    SUCCESS: Role(Holds.NUMBERS, ("is_episode_successful",)),
}

WITH_VELOCITIES = Roles(
    called="DROID",
    by_name=_BY_NAME,
    action=("joint_velocity", "gripper_action"),
    state=("joint_position", "gripper_position"),
    cameras={"exterior": "exterior_1", "wrist": "wrist"},
    only_whole=frozenset({"actions"}),  # openpi's converters for other robots write it too, 7 wide and Cartesian
)

# The arm's role keeps its name, which registrations have under [data.columns].
_TARGETS = replace(_BY_NAME["joint_velocity"], preferred=("action.joint_position", "action_dict/joint_position"))
WITH_POSITIONS = replace(WITH_VELOCITIES, by_name=_BY_NAME | {"joint_velocity": _TARGETS})
