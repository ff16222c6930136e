"""Which columns of a dataset are a robot's cameras, its state and its action."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probes.robots.choices import RobotChoices
from probes.robots.columns import Column, Holds
from probes.robots.robot import Robot
from probes.support.errors import SetupError

# Figures are named `error.<dimension>` and conditions `other_<camera>`, where these words already mean something.
_TAKEN = re.compile(r"|state|prompt|actions|early|middle|late|start|success|failure|ratio|effect|steps_\d+|lab\..*")
# A gripper's figures are named `<gripper>.acts`, so no dimension may be called as these measures are.
_MEASURES = re.compile(r"baseline|error|floor|motion|along|behind|worst_miss|worst_jolt|spearman_with_floor")
_STATE = ("observation.state", "observation/state", "state", "observation/proprio", "observation/robot_state")
_NO_STATE = re.compile(r"embedding|timestamp|instruction|has_|reward|extrinsic|intrinsic")
_NO_ACTION = re.compile(r"terminate|is_pad")


class Piece(NamedTuple):
    """Some numbers of a column."""

    column: str
    start: int
    stop: int


@dataclass(frozen=True)
class Wiring:
    """Its repr is part of the key of each cached sample, so a new field would make every user read theirs again."""

    preset: Robot | None
    rate: float
    cameras: dict[str, str]  # the column of each camera that a policy is given, by the camera's name
    state: tuple[Piece, ...]
    action: tuple[Piece, ...]
    names: tuple[str, ...]  # of the action's dimensions
    swapped: str | None  # see `Robot`
    views: dict[str, tuple[str, str]]  # for each condition that has one, the view's name and column
    path: str | None = None
    success: str | None = None

    @property
    def images(self) -> dict[str, str]:
        """The column of every camera and view."""
        return self.cameras | dict(self.views.values())

    @property
    def state_names(self) -> list[str]:
        """What each part of the state is called: `state` if it is the only one, or else as its column is."""
        if len(self.state) == 1:
            return ["state"]
        names: list[str] = []
        for piece in self.state:
            names.append(_unused(piece.column, {*self.cameras, "cameras", *names}))
        return names

    @property
    def numbers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(piece.column for piece in (*self.state, *self.action)))

    def track(self, numbers: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """One episode's states and actions."""
        actions = np.hstack([numbers[column][:, start:stop] for column, start, stop in self.action])
        parts = [numbers[column][:, start:stop] for column, start, stop in self.state]
        return np.hstack([actions[:, :0], *parts]), actions


def wire(
    columns: Mapping[str, Column],
    rate: float | None,
    choices: RobotChoices,
    unseen: str | None,
    reads: Sequence[str] = (),
) -> Wiring:
    """For a robot that has no preset. `reads` has the columns that the policy reads, where it says."""
    rate = choices.rate or rate
    if rate is None:
        raise SetupError(
            "The dataset does not store its rate. Add the line `robot.rate = <steps a second>` at the top of "
            "preregistration.toml (or `rate = ...` under [robot] there), or of the file that --registration names."
        )
    numeric = [name for name, column in columns.items() if column.holds is Holds.NUMBERS]
    action = _known(choices.action, numeric, "action") if choices.action else _action_columns(numeric)
    if choices.state is None:
        state = _state_columns(numeric, action)
        state += [name for name in dict.fromkeys(reads) if name in numeric and name not in state]
    else:
        state = _known(choices.state, numeric, "state")

    every = camera_names([name for name, column in columns.items() if column.holds is Holds.IMAGES])
    hidden = cameras_among(every, [unseen], "data.columns.unseen") if unseen else {}
    if choices.cameras is None:
        cameras = {name: column for name, column in every.items() if name not in hidden}
        if reads:
            cameras = {name: column for name, column in cameras.items() if column in reads}
    else:
        cameras = cameras_among(every, choices.cameras, "robot.cameras")
    if "prompt" in (*state, *cameras.values()):
        raise SetupError(
            "The column `prompt` holds no text, and a policy is given its instruction under that key. "
            "Rename the column, or leave it out with `cameras` or `state` under [robot] in your registration."
        )

    swapped, views = next(iter(cameras), None), {}
    if choices.interchangeable:
        swapped, other = _interchangeable(every, cameras, choices.interchangeable)
        views["camera_swap"] = (other, every[other])
    for name, column in hidden.items():
        views["unseen_camera"] = (name, column)
    return Wiring(
        preset=None,
        rate=rate,
        cameras=cameras,
        state=tuple(Piece(name, 0, columns[name].width) for name in state),
        action=tuple(Piece(name, 0, columns[name].width) for name in action),
        names=_dimension_names({name: columns[name] for name in action}),
        swapped=swapped,
        views=views,
    )


def _interchangeable(every: Mapping[str, str], given: Mapping[str, str], chosen: Sequence[str]) -> tuple[str, str]:
    """The camera whose place is taken, which the policy must be given, and the one that takes it."""
    pair = list(cameras_among(every, chosen, "robot.interchangeable"))
    if len(pair) == 2 and pair[0] in given:
        return pair[0], pair[1]
    if len(pair) == 2 and pair[1] in given:
        return pair[1], pair[0]
    raise SetupError("robot.interchangeable must name two cameras, at least one of which the policy is given.")


def _known(chosen: Sequence[str], numeric: Sequence[str], key: str) -> list[str]:
    if unknown := [name for name in chosen if name not in numeric]:
        raise SetupError(f"robot.{key} names `{unknown[0]}`, and the columns of numbers are: {', '.join(numeric)}.")
    return list(chosen)


def _action_columns(numeric: Sequence[str]) -> list[str]:
    """The one column of that name, or else its parts."""
    whole = [name for name in numeric if name in ("action", "actions")]
    parts = [name for name in numeric if re.match(r"actions?[./]", name) and not _NO_ACTION.search(name)]
    if not (found := whole[:1] or parts):
        raise SetupError(
            'No column is called `action`. Name it with `action = "<column>"` under [robot] in your registration. '
            f"The columns of numbers are: {', '.join(numeric) or 'none'}."
        )
    return found


def _state_columns(numeric: Sequence[str], action: Sequence[str]) -> list[str]:
    """The column of that name, or else its parts, or else all that is observed. A simulator may add its own."""
    whole = [name for name in _STATE if name in numeric][:1]
    parts = [name for name in numeric if re.match(r"(observation[./])?states?[./]", name)]
    observed = [name for name in numeric if name.startswith("observation") and not _NO_STATE.search(name)]
    loose = [name for name in numeric if re.search(r"joint|gripper|qpos|state", name) and "action" not in name]
    found = (whole or parts or observed or loose) + [name for name in numeric if name.endswith("environment_state")]
    return [name for name in dict.fromkeys(found) if name not in action]


def camera_names(columns: Sequence[str]) -> dict[str, str]:
    """Each column by its last part, or by as many of its last parts as tell it from the others."""
    words = {column: re.split(r"[./]", column) for column in columns}
    names: dict[str, str] = {}
    for column, own in words.items():
        name = "_".join(["camera", *own])
        for count in range(1, len(own) + 1):
            is_shared = any(words[other][-count:] == own[-count:] for other in columns if other != column)
            if not is_shared and not _TAKEN.fullmatch("_".join(own[-count:])):
                name = "_".join(own[-count:])
                break
        names[_unused(name, names)] = column
    return names


def _unused(name: str, used: Container[str]) -> str:
    """The name, with as many underscores after it as set it apart from those in use."""
    while name in used:
        name += "_"
    return name


def cameras_among(every: Mapping[str, str], chosen: Sequence[str], key: str) -> dict[str, str]:
    names = {column: name for name, column in every.items()} | {name: name for name in every}
    if unknown := [each for each in chosen if each not in names]:
        raise SetupError(f"{key} names `{unknown[0]}`, and the cameras are: {', '.join(every) or 'none'}.")
    return {names[each]: every[names[each]] for each in chosen}


def _dimension_names(action: Mapping[str, Column]) -> tuple[str, ...]:
    """The dataset's own names, and `action_<index>` where one is missing, repeated or taken."""
    own: list[str] = []
    for name, column in action.items():
        last = re.split(r"[./]", name)[-1]
        if column.names:
            own += [each.strip() for each in column.names]
        elif len(action) == 1:
            own += [""] * column.width
        elif column.width == 1:
            own.append(last.strip())
        else:
            own += [f"{last}_{index}".strip() for index in range(column.width)]
    names, single = [], {name for name in own if own.count(name) == 1}
    for index, name in enumerate(own):
        is_usable = name in single and not _TAKEN.fullmatch(name) and not _MEASURES.fullmatch(name)
        names.append(name if is_usable else _unused(f"action_{index}", single))
    return tuple(names)
