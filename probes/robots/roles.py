"""Which of a dataset's columns plays which role for a preset, in whichever format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from probes.robots.choices import RobotChoices
from probes.robots.columns import Column, Holds
from probes.robots.robot import Robot
from probes.robots.wiring import Piece, Wiring, cameras_among
from probes.support.errors import SetupError

_SETTING = "under [data.columns] in your registration"
PATH, SUCCESS, UNSEEN = "episode_path", "success", "unseen"  # roles that mean the same for every preset


@dataclass(frozen=True)
class Role:
    holds: Holds
    known: tuple[str, ...]  # the names that its column has in the datasets that we know
    width: int = 1  # of its own numbers
    required: bool = False
    preferred: tuple[str, ...] = ()  # columns that are taken before any known one
    missing: str = ""  # the message where no column fits, if the usual one would mislead. It has {way_out}


@dataclass(frozen=True)
class Roles:
    """The state and the action each have a column a role, or one column that holds their roles side by side."""

    called: str  # the robot, in a sentence
    by_name: Mapping[str, Role]  # in the order in which a missing one is reported
    action: tuple[str, ...]
    state: tuple[str, ...]
    cameras: Mapping[str, str]  # the role of each of the robot's cameras
    only_whole: frozenset[str] = field(default_factory=frozenset)  # known names that count only with all the roles

    def group_of(self, role: str) -> tuple[str, ...]:
        """The roles that may share a column with this one, itself among them."""
        for group in (self.action, self.state):
            if role in group:
                return group
        return (role,)

    def whole_width(self, role: str) -> int:
        """The numbers in a column that holds all of the role's group."""
        return sum(self.by_name[each].width for each in self.group_of(role))

    def fits(self, role: str, column: Column | None) -> bool:
        """Whether the column holds what the role needs."""
        if column is None or column.holds is not self.by_name[role].holds:
            return False
        return column.holds is not Holds.NUMBERS or column.width in (self.by_name[role].width, self.whole_width(role))

    def known_among(self, role: str, columns: Mapping[str, Column]) -> list[str]:
        """The columns that fit the role and have one of its known names."""
        found = []
        for name in self.by_name[role].known:
            if not self.fits(role, columns.get(name)):
                continue
            if name not in self.only_whole or columns[name].width == self.whole_width(role):
                found.append(name)
        return found

    def are_among(self, columns: Mapping[str, Column]) -> bool:
        """Whether the dataset has this robot's cameras, and the first part of its action and of its state."""
        for role in (self.action[0], self.state[0], *self.cameras.values()):
            if not self.known_among(role, columns) and not columns.keys() & self.by_name[role].preferred:
                return False
        return True


def wire_by_roles(
    robot: Robot,
    roles: Roles,
    columns: Mapping[str, Column],
    choices: RobotChoices,
    chosen: Mapping[str, str],
    where: str,
) -> Wiring:
    """The wiring of a preset's robot. `chosen` is the registration's [data.columns]."""
    named: dict[str, str] = {}
    for role, about in roles.by_name.items():
        for name in about.preferred:
            if name in columns:
                named.setdefault(role, name)
    named.update(zip(roles.action, choices.action or (), strict=False))
    named.update(zip(roles.state, choices.state or (), strict=False))
    named.update(chosen)
    assigned = _assign(roles, columns, named, where)

    cameras = {camera: assigned[role] for camera, role in roles.cameras.items()}
    if choices.cameras is not None:
        cameras = cameras_among(cameras, choices.cameras, "robot.cameras")
    swapped = robot.swapped if robot.swapped in cameras else None
    views = {}
    for condition, view in robot.views.items():
        if swapped and view in assigned:
            views[condition] = (view, assigned[view])
    return Wiring(
        preset=robot,
        # A whole rate stays an integer, as it is in the keys of users' cached samples.
        rate=choices.rate or (int(robot.rate) if robot.rate.is_integer() else robot.rate),
        cameras=cameras,
        state=_pieces(roles, roles.state, assigned, columns),
        action=_pieces(roles, roles.action, assigned, columns),
        names=tuple(dimension.name for dimension in robot.dimensions),
        swapped=swapped,
        views=views,
        path=assigned.get(PATH),
        success=assigned.get(SUCCESS),
    )


def _pieces(
    roles: Roles, group: Sequence[str], assigned: Mapping[str, str], columns: Mapping[str, Column]
) -> tuple[Piece, ...]:
    """Where each role's numbers lie: in a column of their own, or at their place in a whole one."""
    pieces, place = [], 0
    for role in group:
        name, width = assigned[role], roles.by_name[role].width
        start = 0 if columns[name].width == width else place
        pieces.append(Piece(name, start, start + width))
        place += width
    return tuple(pieces)


def _assign(roles: Roles, columns: Mapping[str, Column], chosen: Mapping[str, str], where: str) -> dict[str, str]:
    """The column of each role that the dataset can fill: the chosen one, or else one with a known name."""
    assigned: dict[str, str] = {}
    for role in roles.by_name:
        name = chosen.get(role)
        if role == UNSEEN and name in assigned:  # it may name another view's role
            name = assigned[name]
        if name not in columns and f"observation/{name}" in columns:  # in RLDS, the last part is enough
            name = f"observation/{name}"
        first = assigned.get(roles.group_of(role)[0])
        if name is None and first and columns[first].width == roles.whole_width(role):
            name = first
        if name is None:
            name = _recognise(roles, role, columns, where)
        if name is not None:
            _check(roles, role, name, columns, where)
            assigned[role] = name
    return assigned


def _recognise(roles: Roles, role: str, columns: Mapping[str, Column], where: str) -> str | None:
    """The one column with a known name, or None for a role that may stay empty."""
    names, about = roles.known_among(role, columns), roles.by_name[role]
    if len(names) > 1:
        raise SetupError(
            f"{where}: both `{names[0]}` and `{names[1]}` could be `{role}`. "
            f'Choose one with `{role} = "<column>"` {_SETTING}.'
        )
    if names:
        return names[0]
    if not about.required:
        return None
    way_out = f'set `{role} = "<column>"` {_SETTING}. {_candidates(roles, role, columns)}'
    if about.missing:
        raise SetupError(f"{where}: {about.missing.format(way_out=way_out)}")
    raise SetupError(f"{where}: no column is recognised as `{role}`. To name one, {way_out}")


def _check(roles: Roles, role: str, name: str, columns: Mapping[str, Column], where: str) -> None:
    if roles.fits(role, columns.get(name)):
        return
    cause = "does not exist"
    if name in columns:
        about = roles.by_name[role]
        widths = dict.fromkeys([about.width, roles.whole_width(role)])
        wanted = " or ".join(_contents(Column(about.holds, width)) for width in widths)
        cause = f"holds {_contents(columns[name])}, not {wanted}"
    raise SetupError(
        f"{where}: the column `{name}` {cause}. Correct `{role}` {_SETTING}. {_candidates(roles, role, columns)}"
    )


def _contents(column: Column) -> str:
    if column.holds is not Holds.NUMBERS:
        return column.holds.value
    return "1 number" if column.width == 1 else f"{column.width} numbers"


def _candidates(roles: Roles, role: str, columns: Mapping[str, Column]) -> str:
    names = [name for name, column in columns.items() if roles.fits(role, column)]
    return f"Columns of the right shape: {', '.join(names) or 'none'}."
