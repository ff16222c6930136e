"""Which columns of a dataset are a robot's cameras, its state and its action."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probes.robots.choices import RobotChoices
from probes.robots.columns import Column, Holds
from probes.robots.robot import Robot
from probes.support.errors import SetupError

# Figures are named `error.<dimension>` and conditions `other_<camera>`, where these words already mean something.
_TAKEN = re.compile(r"|state|prompt|actions|early|middle|late|start|success|failure|ratio|effect|steps_\d+|lab\..*")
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
        """What each part of the state is called: its column, unless it is the only one."""
        if len(self.state) == 1:
            return ["state"]
        return [piece.column for piece in self.state]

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
    if (rate := choices.rate or rate) is None:
        raise SetupError(
            "The dataset does not store its rate. Add the line `robot.rate = <steps a second>` at the top of "
            "preregistration.toml (or `rate = ...` under [robot] there), or of the file that --registration names."
        )
    numeric = [name for name, column in columns.items() if column.holds is Holds.NUMBERS]
    action = _known(choices.action, numeric, "action") if choices.action else _action_columns(numeric)
    usual = list(dict.fromkeys([*_state_columns(numeric, action), *(name for name in reads if name in numeric)]))
    state = usual if choices.state is None else _known(choices.state, numeric, "state")
    every = camera_names([name for name, column in columns.items() if column.holds is Holds.IMAGES])
    hidden = cameras_among(every, [unseen], "data.columns.unseen") if unseen else {}
    given = {name: column for name, column in every.items() if name not in hidden and (column in reads or not reads)}
    cameras = given if choices.cameras is None else cameras_among(every, choices.cameras, "robot.cameras")
    pair = list(cameras_among(every, choices.interchangeable or [], "robot.interchangeable").items())
    pair.sort(key=lambda camera: camera[0] not in cameras)
    if choices.interchangeable and (len(pair) < 2 or pair[0][0] not in cameras):
        raise SetupError("robot.interchangeable must name two cameras, at least one of which the policy is given.")
    views = {"camera_swap": pair[1] if pair else None, "unseen_camera": next(iter(hidden.items()), None)}
    return Wiring(
        preset=None,
        rate=rate,
        cameras=cameras,
        state=tuple(Piece(name, 0, columns[name].width) for name in state),
        action=tuple(Piece(name, 0, columns[name].width) for name in action),
        names=_dimension_names({name: columns[name] for name in action}),
        swapped=pair[0][0] if pair else next(iter(cameras), None),
        views={condition: view for condition, view in views.items() if view},
    )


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
    parts = {column: re.split(r"[./]", column) for column in columns}

    def name(column: str) -> str:
        for count in range(1, len(parts[column]) + 1):
            ending = parts[column][-count:]
            if sum(other[-count:] == ending for other in parts.values()) == 1 and not _TAKEN.fullmatch(
                "_".join(ending)
            ):
                return "_".join(ending)
        return "_".join(["camera", *parts[column]])

    return {name(column): column for column in columns}


def cameras_among(every: Mapping[str, str], chosen: Sequence[str], key: str) -> dict[str, str]:
    names = {column: name for name, column in every.items()} | {name: name for name in every}
    if unknown := [each for each in chosen if each not in names]:
        raise SetupError(f"{key} names `{unknown[0]}`, and the cameras are: {', '.join(every) or 'none'}.")
    return {names[each]: every[names[each]] for each in chosen}


def _dimension_names(action: Mapping[str, Column]) -> tuple[str, ...]:
    """The dataset's own, where it has one that no other dimension has."""

    def own(name: str, column: Column) -> Sequence[str]:
        if column.names or len(action) == 1:
            return column.names or [""] * column.width
        last = re.split(r"[./]", name)[-1]
        return [last] if column.width == 1 else [f"{last}_{index}" for index in range(column.width)]

    names = [each.strip() for name, column in action.items() for each in own(name, column)]
    counts = Counter(names)
    return tuple(f"action_{i}" if counts[n] > 1 or _TAKEN.fullmatch(n) else n for i, n in enumerate(names))
