"""A robot from its wiring, from some of its episodes and from what the user says of it."""

from collections.abc import Mapping, Sequence

import numpy as np

from probes.robots.choices import RobotChoices
from probes.robots.dimensions import read_dimensions
from probes.robots.evidence import Evidence
from probes.robots.flips import rotations_shown
from probes.robots.grippers import grip_of
from probes.robots.robot import Camera, Dimension, Grip, Kind, Robot, StatePart, half_window
from probes.robots.spellings import chosen_rotations, find_rotations
from probes.robots.wiring import Wiring
from probes.support.errors import SetupError


def needs_episodes(wiring: Wiring) -> bool:
    """Whether episodes must be read. A preset knows the range of a rate, and that of a position is the dataset's."""
    preset = wiring.preset
    return preset is None or any(preset.dimensions[index].kind is Kind.POSITION for index in preset.joints)


def from_preset(wiring: Wiring, preset: Robot, evidence: Evidence | None) -> Robot:
    dimensions = list(preset.dimensions)
    if evidence is not None:
        measured = read_dimensions(evidence, wiring.names)
        for index in preset.joints:
            ranges = measured[index].model_dump(include={"low", "high", "mean", "moves", "jitter"})
            dimensions[index] = dimensions[index].model_copy(update=ranges)
    cameras = tuple(camera for camera in preset.cameras if camera.name in wiring.cameras)
    changes = {"rate": wiring.rate, "swapped": wiring.swapped, "cameras": cameras, "dimensions": tuple(dimensions)}
    if wiring.rate != preset.rate:
        changes |= {"executed": half_window(wiring.rate), "executed_known": False}
    return preset.model_copy(update=changes)


def from_episodes(
    wiring: Wiring, evidence: Evidence, sizes: Mapping[str, tuple[int, int]], choices: RobotChoices
) -> Robot:
    """The robot that the episodes show. A policy for it is given the dataset's own columns."""
    if choices.rotations is None:
        rates = [name for name, chosen in choices.dimensions.items() if chosen.kind is Kind.RATE]
        rotations = find_rotations(evidence, wiring.names, others=[*rates, *(choices.grippers or ())])
    else:
        rotations = chosen_rotations(choices.rotations, evidence, wiring.names)
    return Robot(
        rate=wiring.rate,
        cameras=tuple(Camera(name=name, key=column, sizes=(sizes[name],)) for name, column in wiring.cameras.items()),
        state=_state(wiring, evidence),
        dimensions=tuple(read_dimensions(evidence, wiring.names, rotations)),
        rotations=tuple(rotations),
        swapped=wiring.swapped,
        views=_views(wiring),
        executed=half_window(wiring.rate),
    )


def _state(wiring: Wiring, evidence: Evidence) -> tuple[StatePart, ...]:
    low, home, high = np.percentile(evidence.states, [1, 50, 99], axis=0).reshape(3, -1)
    for rotation in rotations_shown([states for states, _ in evidence.tracks]):
        home[list(rotation.dimensions)] = rotation.centred_on(evidence.states).centre  # a median may lie between flips
    parts, start = [], 0
    for piece, name in zip(wiring.state, wiring.state_names, strict=True):
        place = slice(start, start + piece.stop - piece.start)
        spans = tuple(zip(low[place].tolist(), high[place].tolist(), strict=True))
        parts.append(StatePart(name=name, key=piece.column, spans=spans, home=tuple(home[place].tolist())))
        start = place.stop
    return tuple(parts)


def rewired(robot: Robot, wiring: Wiring) -> Robot:
    """A stored robot, on a copy of its data whose columns may have other names."""
    if robot.preset or len(robot.state) != len(wiring.state):
        return robot
    cameras = [camera.model_copy(update={"key": wiring.cameras[camera.name]}) for camera in robot.cameras]
    state = []
    for part, piece in zip(robot.state, wiring.state, strict=True):
        state.append(part.model_copy(update={"key": piece.column}))
    changes = {"cameras": tuple(cameras), "state": tuple(state), "swapped": wiring.swapped, "views": _views(wiring)}
    return robot.model_copy(update=changes)


def _views(wiring: Wiring) -> dict[str, str]:
    return {condition: name for condition, (name, _) in wiring.views.items()}


def with_choices(robot: Robot, choices: RobotChoices, evidence: Evidence | None) -> Robot:
    """The robot as [robot] describes it. `evidence` is None for one that was not read just now."""
    names = [dimension.name for dimension in robot.dimensions]
    _check_rotations(robot, choices)
    for key, chosen in (("dimensions", choices.dimensions), ("grippers", choices.grippers or ())):
        if unknown := [name for name in chosen if name not in names]:
            raise SetupError(f"robot.{key} names `{unknown[0]}`, and the dimensions are: {', '.join(names)}.")
    dimensions = tuple(_chosen(dimension, index, choices, evidence) for index, dimension in enumerate(robot.dimensions))
    if not any(dimension.moves for dimension in dimensions):
        raise SetupError(
            "No dimension of the action moves within an episode, so there is nothing to compare. "
            "Check which column is the action with `probes inspect`, or set `action` under [robot]."
        )
    return robot.model_copy(update={"dimensions": dimensions})


def _check_rotations(robot: Robot, choices: RobotChoices) -> None:
    """A preset's rotations and a baseline's are fixed, since their scales are."""
    if choices.rotations is None:
        return
    chosen = {(each.spelling, *each.dimensions) for each in choices.rotations}
    own = {(each.spelling, *(robot.dimensions[i].name for i in each.dimensions)) for each in robot.rotations}
    if chosen == own:
        return
    if robot.preset:
        raise SetupError('robot.rotations does not apply to a preset. Remove it, or set `preset = "none"` beside it.')
    raise SetupError(
        "The baseline was measured with other rotations than robot.rotations lists. "
        "Record it again with this registration, or remove that key."
    )


def _chosen(dimension: Dimension, index: int, choices: RobotChoices, evidence: Evidence | None) -> Dimension:
    """One dimension as [robot] describes it."""
    changes = {}
    if own := choices.dimensions.get(dimension.name):
        changes = own.model_dump(exclude_none=True)
        dimension = dimension.settled(*changes)
        if own.moves and not dimension.scale:
            raise SetupError(
                f'robot.dimensions."{dimension.name}".moves is true, and it is always {dimension.low:g}. '
                "Remove that key, or record episodes in which it moves."
            )
        if own.moves is False:
            dimension = dimension.settled("kind", "gripper")
        if own.kind and own.kind is not dimension.kind:
            changes["evidence"] = "by the registration"
            if own.kind is Kind.POSITION and evidence and (target := evidence.targets[index]):
                changes["follows"] = target.number if target.score < 1 else None
    if choices.grippers is not None:
        dimension = dimension.settled("gripper")
        if dimension.name not in choices.grippers:
            changes["grip"] = None
        elif dimension.grip is None:
            middle = Grip(threshold=(dimension.low + dimension.high) / 2, rests_low=True)
            changes["grip"] = grip_of(evidence, index) if evidence else middle
    return dimension.model_copy(update=changes)


def with_executed(robot: Robot, steps: int | None, *, keep_number: bool = False) -> Robot:
    """The robot with `steps` as the steps that it runs, or with its own number where nobody says.

    A baseline's rules are named after its number, so there `keep_number` is set. That number then counts as known
    only if the robot runs no more steps than that.
    """
    if steps is None:
        return robot
    if keep_number:
        return robot.model_copy(update={"executed_known": steps <= robot.executed})
    return robot.model_copy(update={"executed": steps, "executed_known": True})


def with_ranges(robot: Robot, ranges: Mapping[str, Sequence[float]]) -> Robot:
    """The robot with a registration's `low`, `high` and `mean`."""
    for key, values in ranges.items():
        if len(values) != len(robot.dimensions):
            raise SetupError(
                f"actions.{key} in the registration has {len(values)} numbers, and this robot's action has "
                f"{len(robot.dimensions)}. Correct it, or remove [actions] to take the robot's own ranges."
            )
    dimensions = [
        dimension.model_copy(update={key: values[index] for key, values in ranges.items()})
        for index, dimension in enumerate(robot.dimensions)
    ]
    if flat := [dimension.name for dimension in dimensions if dimension.moves and dimension.scale <= 0]:
        raise SetupError(f"actions.high in the registration must be above actions.low, and is not for {flat[0]}.")
    return robot.model_copy(update={"dimensions": tuple(dimensions)})
