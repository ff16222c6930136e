"""The lookup of presets. Other layers ask here, and name no robot."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator

from probes.robots import droid
from probes.robots.choices import RobotChoices
from probes.robots.columns import Column
from probes.robots.preset import Preset, PublishedStudy
from probes.robots.robot import Robot
from probes.robots.roles import wire_by_roles
from probes.robots.wiring import Wiring
from probes.support.errors import SetupError

# Among presets that read the same columns, the first is taken unless a policy or a registration asks for another.
_PRESETS = {preset.name: preset for preset in droid.PRESETS}


def every() -> list[Preset]:
    """All the presets, the default first."""
    return list(_PRESETS.values())


def default() -> Preset:
    """The preset that is assumed where there is no dataset to ask."""
    return every()[0]


def named(name: str) -> Preset:
    """The preset that `preset` under [robot] names."""
    if name not in _PRESETS:
        raise SetupError(f"There is no preset called `{name}`. There are: {', '.join(_PRESETS)}.")
    return _PRESETS[name]


def of(robot: Robot) -> Preset | None:
    """The preset that a robot was made from, or None if it was read from a dataset."""
    return named(robot.preset) if robot.preset else None


def for_columns(columns: Mapping[str, Column]) -> Preset | None:
    """The first preset for the robot whose columns a dataset has, or None."""
    for preset in every():
        if preset.roles.are_among(columns):
            return _first_like(preset)
    return None


def _first_like(preset: Preset) -> Preset:
    """The first preset of the same robot. Which actions a policy gives is never guessed from a dataset's columns."""
    return next(other for other in every() if other.roles.called == preset.roles.called)


def for_role(role: str) -> Preset | None:
    """The first preset that has this key of [data.columns], or None."""
    for preset in every():
        if role in preset.roles.by_name:
            return preset
    return None


def for_dataset(name: str) -> Preset | None:
    """The preset whose published study is on the dataset of this short name, or None."""
    for preset in every():
        if preset.study and preset.study.dataset == name:
            return preset
    return None


def study_on(stored_name: str, episodes: int) -> PublishedStudy | None:
    """The published study on the dataset that calls itself so and has that many episodes, or None."""
    for preset in every():
        if preset.study and preset.study.is_on(stored_name, episodes):
            return preset.study
    return None


def wire(
    preset: Preset,
    columns: Mapping[str, Column],
    rate: float | None,
    choices: RobotChoices,
    chosen: Mapping[str, str],
    where: str,
) -> Wiring:
    """A dataset's wiring for a preset. `rate` is the dataset's, and `chosen` the registration's [data.columns]."""
    if choices.rate is None and rate not in (None, preset.robot.rate):
        raise SetupError(
            f"{where} has {rate:g} frames a second, and {preset.roles.called}'s policies act at {preset.robot.rate:g}. "
            f"If yours acts at {rate:g}, add `rate = {rate:g}` under [robot] in your registration. "
            "Otherwise resample the dataset."
        )
    return wire_by_roles(preset.robot, preset.roles, columns, choices, chosen, where)


def _known_role(role: str) -> str:
    if for_role(role) is None:
        roles = dict.fromkeys(name for preset in every() for name in preset.roles.by_name)
        raise ValueError(f"the roles are {', '.join(roles)}")
    return role


RoleName = Annotated[str, AfterValidator(_known_role)]  # a key of [data.columns]
