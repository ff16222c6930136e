"""What the name of a dimension suggests. Names only settle what the numbers cannot."""

import re
from collections.abc import Sequence

from probes.robots.rotation import Spelling

_GRIPPER = re.compile(r"grip|finger|thumb|hand|claw|jaw", re.IGNORECASE)
_POSE = re.compile(r"[._\- ]([rqw]?[xyzw]|roll|pitch|yaw)$|pose|quat", re.IGNORECASE)  # as in `left_hand.x`
_SPEED = re.compile(r"vel|speed|delta", re.IGNORECASE)
_LOOKALIKES = {"handle", "swivel", "level", "travel"}  # words that only contain one of those
_JOINTS = set("shoulder elbow forearm wrist waist torso hip knee ankle neck head lift pan tilt".split())  # noqa: SIM905
_AXIS = re.compile(r"[rqw]?[xyz]|qw|roll|pitch|yaw")
_TURNING = {"rot", "rotation", "orientation", "ori", "orn"}


def _words(name: str) -> list[str]:
    """`kLeftWristYaw.pos` gives k, left, wrist and yaw."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]
    return words[:-1] if len(words) > 1 and words[-1] in ("pos", "position") else words


def _has(pattern: re.Pattern[str], name: str) -> bool:
    return any(pattern.search(word) for word in _words(name) if word not in _LOOKALIKES)


def is_a_gripper(name: str) -> bool:
    return _has(_GRIPPER, name) and not _POSE.search(name.removesuffix(".pos"))


def is_a_speed(name: str) -> bool:
    return _has(_SPEED, name)


def is_a_joint(name: str) -> bool:
    """Whether it names a joint of a body or an axis of a pose, and no gripper. A bare `joint_5` could be either."""
    if is_a_gripper(name):
        return False
    return any(word in _JOINTS or _AXIS.fullmatch(word) for word in _words(name))


def spellings_at(names: Sequence[str], start: int) -> list[Spelling]:
    """The spellings of a rotation that the names from `start` on suggest, the likeliest first."""
    if stem := _shared_stem(names[start : start + 4], 4):
        ends = sorted(_words(name)[-1] for name in names[start : start + 4])
        is_called_so = any(word.startswith("quat") for word in stem)
        if is_called_so or ends in (["qw", "qx", "qy", "qz"], ["w", "x", "y", "z"]):
            return [Spelling.QUATERNION]
    if not (stem := _shared_stem(names[start : start + 3], 3)):
        return []
    ends = [_words(name)[-1] for name in names[start : start + 3]]
    if ends in (["roll", "pitch", "yaw"], ["yaw", "pitch", "roll"]):
        after_a_place = [_words(name)[-1:] for name in names[:start][-3:]] == [["x"], ["y"], ["z"]]
        return [Spelling.EULER] if after_a_place or _JOINTS.isdisjoint(stem) else []  # a wrist has three motors
    if ends in (["rx", "ry", "rz"], ["wx", "wy", "wz"]):
        return [Spelling.VECTOR, Spelling.EULER]
    is_whole = ends == ["x", "y", "z"] or (
        ends in (["0", "1", "2"], ["1", "2", "3"])
        and not _shared_stem(names[start : start + 4], 4)
        and not (start and _shared_stem(names[start - 1 : start + 3], 4))
    )
    if is_whole and stem & {"euler", "rpy"}:
        return [Spelling.EULER]
    if is_whole and (stem & {"rotvec", "axisangle"} or stem >= {"axis", "angle"}):
        return [Spelling.VECTOR]
    return [Spelling.VECTOR, Spelling.EULER] if is_whole and stem & _TURNING else []


def euler_axes(first: str) -> str:
    """The axes of Euler angles, from the first one's name. Both are the usual roll, pitch and yaw."""
    return "ZYX" if _words(first)[-1:] == ["yaw"] else "xyz"


def _shared_stem(names: Sequence[str], count: int) -> set[str]:
    """The words that `count` names have before their last, with "", or none at all if the names differ there."""
    words = [_words(name) for name in names]
    if len(names) != count or not all(words) or any(each[:-1] != words[0][:-1] for each in words):
        return set()
    return {"", *words[0][:-1]}
