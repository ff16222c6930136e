"""Which of a dataset's columns plays which of DROID's roles, in LeRobot and in RLDS."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from probes.robots.choices import RobotChoices
from probes.robots.columns import Column, Holds
from probes.robots.droid import DROID, DROID_POSITION, JOINTS, PRESETS, RATE
from probes.robots.wiring import Piece, Wiring, cameras_among
from probes.support.errors import SetupError

Role = Literal[
    "exterior_1",
    "exterior_2",
    "wrist",
    "unseen",
    "joint_position",
    "gripper_position",
    "joint_velocity",
    "gripper_action",
    "episode_path",
    "success",
]

_SETTING = "under [data.columns] in your registration"
_ARMS = {"gripper_action": "joint_velocity", "gripper_position": "joint_position"}


class _Role(NamedTuple):
    holds: tuple[str, ...]  # as `_contents` words it
    known: tuple[str, ...]
    required: bool = False


def _camera(*known: str, required: bool = False) -> _Role:
    return _Role(("images",), known, required)


def _signal(own_width: int, *known: str) -> _Role:
    return _Role((_numbers(own_width), _numbers(JOINTS + 1)), known, required=True)


def _numbers(count: int) -> str:
    return "1 number" if count == 1 else f"{count} numbers"


# Velocities come first: without them, no other setting is worth the user's time. A bare `action` or
# `observation.state` is not listed, because what it holds differs from one dataset to the next. In DROID's
# RLDS, `action` is a Cartesian position, whatever its description says.
_ROLES = {
    "joint_velocity": _signal(JOINTS, "actions", "action.joint_velocity", "action_dict/joint_velocity"),
    "gripper_action": _signal(1, "actions", "action.gripper_position", "action_dict/gripper_position"),
    "joint_position": _signal(
        JOINTS, "joint_position", "observation.state.joint_position", "observation/joint_position"
    ),
    "gripper_position": _signal(
        1, "gripper_position", "observation.state.gripper_position", "observation/gripper_position"
    ),
    "exterior_1": _camera(
        "exterior_image_1_left",
        "observation.images.exterior_1_left",
        "observation.images.exterior_image_1_left",
        "observation/exterior_image_1_left",
        required=True,
    ),
    "exterior_2": _camera(
        "exterior_image_2_left",
        "observation.images.exterior_2_left",
        "observation.images.exterior_image_2_left",
        "observation/exterior_image_2_left",
    ),
    "wrist": _camera(
        "wrist_image_left",
        "observation.images.wrist_left",
        "observation.images.wrist_image_left",
        "observation/wrist_image_left",
        required=True,
    ),
    "unseen": _camera("observation/unseen_image"),
    "episode_path": _Role(("text",), ("file_path", "episode_metadata.file_path", "episode_metadata/file_path")),
    "success": _Role((_numbers(1),), ("is_episode_successful",)),
}


def _contents(column: Column) -> str:
    return _numbers(column.width) if column.holds is Holds.NUMBERS else column.holds.value


_TARGETS = ("action.joint_position", "action_dict/joint_position")  # where a copy has joint positions too


def has_droids_columns(offered: Mapping[str, Column]) -> bool:
    contents = {name: _contents(column) for name, column in offered.items()}
    known = {role: _known_names(role, contents) for role, about in _ROLES.items() if about.required}
    arms = known["joint_velocity"] + [name for name in _TARGETS if name in offered]
    return bool(arms and known["joint_position"] and known["exterior_1"] and known["wrist"])


def wire_droid(
    offered: Mapping[str, Column], rate: float | None, choices: RobotChoices, chosen: Mapping[str, str], where: str
) -> Wiring:
    """`chosen` is the registration's [data.columns], and `choices.preset` one of DROID's."""
    preset = PRESETS[choices.preset or str(DROID.preset)]
    if choices.rate is None and rate not in (None, RATE):
        raise SetupError(
            f"{where} has {rate:g} frames a second, and DROID's policies act at {RATE}. If yours acts at {rate:g}, "
            f"add `rate = {rate:g}` under [robot] in your registration. Otherwise resample the dataset."
        )
    targets = [name for name in _TARGETS if name in offered and preset is DROID_POSITION]
    defaults = {"joint_velocity": targets[0]} if targets else {}
    named = {
        **dict(zip(("joint_velocity", "gripper_action"), choices.action or (), strict=False)),
        **dict(zip(("joint_position", "gripper_position"), choices.state or (), strict=False)),
    }
    roles = assign(offered, defaults | named | dict(chosen), where)

    def joined(arm: str, gripper: str) -> tuple[Piece, Piece]:
        width = offered[roles[gripper]].width
        return Piece(roles[arm], 0, JOINTS), Piece(roles[gripper], width - 1, width)

    cameras = {"exterior": roles["exterior_1"], "wrist": roles["wrist"]}
    cameras = cameras if choices.cameras is None else cameras_among(cameras, choices.cameras, "robot.cameras")
    swapped = preset.swapped if preset.swapped in cameras else None
    return Wiring(
        preset=preset,
        rate=choices.rate or RATE,
        cameras=cameras,
        state=joined("joint_position", "gripper_position"),
        action=joined("joint_velocity", "gripper_action"),
        names=tuple(dimension.name for dimension in preset.dimensions),
        swapped=swapped,
        views={key: (view, roles[view]) for key, view in preset.views.items() if view in roles and swapped},
        path=roles.get("episode_path"),
        success=roles.get("success"),
    )


def assign(offered: Mapping[str, Column], chosen: Mapping[str, str], where: str) -> dict[str, str]:
    """The column of each role that the dataset can fill: the chosen one, or else one with a known name."""
    contents = {name: _contents(column) for name, column in offered.items()}
    columns: dict[str, str] = {}
    for role in _ROLES:
        name = chosen.get(role)
        if role == "unseen" and name == "exterior_2":
            name = columns.get(name, name)
        if name not in contents and f"observation/{name}" in contents:  # in RLDS, the last part is enough
            name = f"observation/{name}"
        arm = columns.get(_ARMS.get(role, ""))
        if name is None and arm and contents[arm] == _numbers(JOINTS + 1):
            name = arm
        name = _recognise(role, contents, where) if name is None else name
        if name is not None:
            _check(role, name, contents, where)
            columns[role] = name
    return columns


def _known_names(role: str, contents: Mapping[str, str]) -> list[str]:
    names = [name for name in _ROLES[role].known if contents.get(name) in _ROLES[role].holds]
    # openpi's converters for other robots also write `actions`, 7 wide and Cartesian.
    return [name for name in names if name != "actions" or contents[name] == _numbers(JOINTS + 1)]


def _recognise(role: str, contents: Mapping[str, str], where: str) -> str | None:
    names = _known_names(role, contents)
    if len(names) > 1:
        raise SetupError(
            f"{where}: both `{names[0]}` and `{names[1]}` could be `{role}`. "
            f'Choose one with `{role} = "<column>"` {_SETTING}.'
        )
    if not names and _ROLES[role].required:
        raise SetupError(_missing(role, contents, where))
    return names[0] if names else None


def _missing(role: str, contents: Mapping[str, str], where: str) -> str:
    way_out = f'set `{role} = "<column>"` {_SETTING}. {_candidates(role, contents)}'
    if role != "joint_velocity":
        return f"{where}: no column is recognised as `{role}`. To name one, {way_out}"
    return (
        f"{where}: no column is known to hold joint velocities, and `action` usually holds positions. "
        f"If you know that one does, {way_out} Otherwise use a copy that has them: "
        "lerobot/droid_1.0.1 and the RLDS droid_100 do, lerobot/droid_100 does not."
    )


def _check(role: str, name: str, contents: Mapping[str, str], where: str) -> None:
    holds = _ROLES[role].holds
    if contents.get(name) in holds:
        return
    cause = f"holds {contents[name]}, not {' or '.join(holds)}" if name in contents else "does not exist"
    raise SetupError(
        f"{where}: the column `{name}` {cause}. Correct `{role}` {_SETTING}. {_candidates(role, contents)}"
    )


def _candidates(role: str, contents: Mapping[str, str]) -> str:
    names = [name for name, held in contents.items() if held in _ROLES[role].holds]
    return f"Columns of the right shape: {', '.join(names) or 'none'}."
