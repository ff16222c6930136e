"""Which dimensions of an action spell rotations, and what the episodes show of each.

Four numbers of length 1 are a quaternion, in any order and sign. Three are a rotation vector if they flip to their
opposite at half a turn or have names such as `rx`, and Euler angles about the fixed x, y and z if they are named roll,
pitch and yaw or one wraps where a pose has them. A rotation's dimensions share one kind and one scale: the turn from
its mean that 98% of the steps stay within.

These stay plain dimensions: a 6D rotation, which has only one spelling; changes of a rotation, which are rates; and
three motors with names such as `wrist_roll`, for which a whole turn more is another command.
"""

from collections.abc import Sequence

import numpy as np

from probes.robots import naming
from probes.robots.choices import RotationChoice
from probes.robots.evidence import FOLLOWS, Evidence, Match
from probes.robots.flips import has_unit_length, numbers_of, rotations_shown
from probes.robots.kinds import FOLLOWS_CLEARLY
from probes.robots.motion import NOISE
from probes.robots.robot import Dimension, Kind
from probes.robots.rotation import DEGREES, RADIANS, WIDTHS, Rotation, Spelling
from probes.support.errors import SetupError

CALLED = {
    Spelling.ANGLE: "an angle that wraps",
    Spelling.EULER: "Euler angles",
    Spelling.VECTOR: "a rotation vector",
    Spelling.QUATERNION: "a quaternion",
}
_SETTLE = "Settle it with `rotations` under [robot]."
_POSE_WIDTHS = (6, 7)  # of one arm's x, y, z, roll, pitch and yaw, with or without a gripper
_STILL, _STILL_IF_ROUGH = 0.01, 0.1  # radians of travel in an episode, under which a rotation is idle
_IDLE_SCALE = 0.5  # radians, about as far as a working wrist turns
_FASTEST = 3.0  # radians a second, which no hand exceeds for a quarter of the time
_MOST_STEPS = 5000  # that are laid beside the state


def find_rotations(evidence: Evidence, names: Sequence[str], others: Sequence[str] = ()) -> list[Rotation]:
    """The rotations that the numbers or the names show. `others` names dimensions that are known to be none."""
    shown = rotations_shown(evidence.episodes)
    wrapping = {each.dimensions[0]: each for each in shown if each.spelling is Spelling.ANGLE}
    candidates = [each for each in shown if each.spelling is not Spelling.ANGLE]
    for start in range(len(names)):
        if rotation := _named(evidence, names, start, wrapping):
            candidates.append(rotation)
    for angle in wrapping.values():
        if rotation := _in_a_pose(evidence, names, angle):
            candidates.append(rotation)
    candidates += wrapping.values()

    found: list[Rotation] = []
    for rotation in candidates:
        own = [names[index] for index in rotation.dimensions]
        is_a_gripper = rotation.spelling is Spelling.ANGLE and naming.is_a_gripper(own[0])
        is_ruled_out = is_a_gripper or any(name in others for name in own)
        if not is_ruled_out and numbers_of(found).isdisjoint(rotation.dimensions):
            found.append(rotation.centred_on(evidence.actions))
    return sorted(found, key=lambda rotation: rotation.dimensions)


def chosen_rotations(chosen: Sequence[RotationChoice], evidence: Evidence, names: Sequence[str]) -> list[Rotation]:
    """The rotations that `rotations` under [robot] lists."""
    found: list[Rotation] = []
    for choice in chosen:
        if unknown := [name for name in choice.dimensions if name not in names]:
            raise SetupError(f"robot.rotations names `{unknown[0]}`, and the dimensions are: {', '.join(names)}.")
        numbers = tuple(names.index(name) for name in choice.dimensions)
        if not numbers_of(found).isdisjoint(numbers):
            raise SetupError(f"robot.rotations has one of {', '.join(choice.dimensions)} in two rotations.")
        values = evidence.actions[:, list(numbers)]
        if choice.spelling is Spelling.QUATERNION and not has_unit_length(values):
            raise SetupError(
                f"robot.rotations calls {', '.join(choice.dimensions)} a quaternion, and their length is about "
                f"{np.median(np.linalg.norm(values, axis=1)):.2f}, not always 1. Correct it in your registration."
            )
        in_degrees = _turn_of(evidence, numbers) == DEGREES if choice.degrees is None else choice.degrees
        rotation = Rotation(
            spelling=choice.spelling,
            dimensions=numbers,
            turn=DEGREES if in_degrees and choice.spelling is not Spelling.QUATERNION else RADIANS,
            axes=choice.axes,
            evidence="by the registration",
        )
        found.append(rotation.centred_on(evidence.actions))
    return found


def _named(evidence: Evidence, names: Sequence[str], start: int, wrapping: dict[int, Rotation]) -> Rotation | None:
    """The rotation that the names from `start` on suggest, unless its numbers say otherwise."""
    if not (spellings := naming.spellings_at(names, start)):
        return None
    numbers = tuple(range(start, start + WIDTHS[spellings[0]]))
    values = evidence.actions[:, list(numbers)]
    if spellings == [Spelling.QUATERNION]:
        rotation = Rotation(spelling=Spelling.QUATERNION, dimensions=numbers, evidence="named so, and of length 1")
        return rotation if has_unit_length(values) else None
    wraps = [wrapping[number] for number in numbers if number in wrapping]
    turn = wraps[0].turn if wraps else _turn_of(evidence, numbers)
    if naming.is_a_speed(names[start]) or np.abs(values).max() > 2 * turn:
        return None

    spelling, doubt = spellings[0], ""
    if len(spellings) > 1:
        is_too_long = np.linalg.norm(values, axis=1).max() > 0.51 * turn  # for a rotation vector as it is usually given
        spelling = Spelling.EULER if turn == DEGREES or (wraps and is_too_long) else Spelling.VECTOR
        doubt = f"The names fit both Euler angles and a rotation vector. {_SETTLE}"
    why = f"named so, and {names[wraps[0].dimensions[0]]} {wraps[0].evidence}" if wraps else "named so"
    axes = naming.euler_axes(names[start])
    rotation = Rotation(spelling=spelling, dimensions=numbers, turn=turn, axes=axes, evidence=why, doubt=doubt)
    could_be_changes = all(evidence.low[number] <= 0 <= evidence.high[number] for number in numbers)
    if could_be_changes and not wraps and not _followed(rotation.centred_on(evidence.actions), evidence):
        return None
    return rotation


def _in_a_pose(evidence: Evidence, names: Sequence[str], angle: Rotation) -> Rotation | None:
    """Euler angles around one that wraps, if it lies where a pose has them and no name says that it is a joint."""
    (number,) = angle.dimensions
    for width in _POSE_WIDTHS:
        if len(names) not in (width, 2 * width) or number % width not in (3, 4, 5):
            continue
        start = number - number % width + 3
        numbers = (start, start + 1, start + 2)
        sizes = np.abs(evidence.actions[:, list(numbers)]).max(axis=0)
        fits = sizes.max() <= 1.01 * angle.turn and sizes[1] <= 0.26 * angle.turn
        if fits and not any(naming.is_a_joint(names[index]) for index in numbers):
            return Rotation(
                spelling=Spelling.EULER,
                dimensions=numbers,
                turn=angle.turn,
                evidence=f"{names[number]} {angle.evidence}",
                doubt=f"They lie where a pose has its roll, pitch and yaw, but may be three joints. {_SETTLE}",
            )
    return None


def _turn_of(evidence: Evidence, numbers: Sequence[int]) -> float:
    """A whole turn in the unit of these angles: degrees, unless they are small and slow enough for radians."""
    angles = evidence.actions[:, list(numbers)]
    if np.abs(angles).max() > 2 * RADIANS or np.ptp(angles, axis=0).max() > 1.1 * RADIANS:
        return DEGREES
    steps = np.concatenate([evidence.steps(number) for number in numbers])
    speeds = np.abs(steps - RADIANS * np.round(steps / RADIANS)) * evidence.rate
    return DEGREES if len(speeds) and np.quantile(speeds, 0.75) > _FASTEST else RADIANS


def _followed(rotation: Rotation, evidence: Evidence) -> Match | None:
    """The first of the state's numbers that this rotation is the target of, in any spelling of either."""
    numbers, every = list(rotation.dimensions), max(1, len(evidence.actions) // _MOST_STEPS)
    spread = max(float(np.sqrt(rotation.respelled(evidence.actions).var(axis=0).sum())), 1e-12)
    best = None
    for lag in evidence.lags:
        states, actions = (side[::every] for side in evidence.lagged(lag))
        if len(states) * every < len(evidence.states) / 2:
            continue
        actions[:, numbers] = rotation.respelled(actions)
        reached = actions.copy()
        for start in range(states.shape[1] - len(numbers) + 1):
            reached[:, numbers] = states[:, start : start + len(numbers)]
            gaps = rotation.respelled(reached, near=actions) - actions[:, numbers]
            score = float(np.sqrt(np.square(gaps).sum(axis=1).mean())) / spread
            if score < (best.score if best else FOLLOWS):
                best = Match(start, lag, score)
    return best


def dimensions_of(rotation: Rotation, evidence: Evidence, names: Sequence[str]) -> dict[int, Dimension]:
    """A rotation's dimensions by index. They share a kind, and a range that reaches as far as it turns.

    `evidence` must be respelled.
    """
    centre = np.zeros(len(names))
    centre[list(rotation.dimensions)] = rotation.centre
    reach = float(np.percentile(np.linalg.norm(rotation.difference(evidence.actions, centre), axis=1), 98))
    travel = float(np.linalg.norm(evidence.travel[list(rotation.dimensions)])) / rotation.radian
    is_rough = min(filter(None, evidence.roughness[list(rotation.dimensions)]), default=0) > NOISE
    moves = reach > 0 and travel > (_STILL_IF_ROUGH if is_rough else _STILL)
    match = _followed(rotation, evidence)

    found = {}
    for place, index in enumerate(rotation.dimensions):
        why = "follows no rotation in the state"
        if match:
            why = f"follows state {match.number + place}, {match.lag} steps ahead"
            why += f" and within {match.score:.0%} of its spread"
        found[index] = Dimension(
            name=names[index],
            kind=Kind.POSITION if match else Kind.COMMAND,
            low=centre[index] - reach,
            high=centre[index] + reach,
            mean=centre[index],
            moves=moves,
            follows=match.number + place if match else None,
            evidence=why if moves else f"{why}; within an episode it turns only {np.degrees(travel):.2g} degrees",
            idle_scale=_IDLE_SCALE * rotation.radian,
        )
    first = rotation.dimensions[0]
    if moves and rotation.spelling is Spelling.ANGLE and (match is None or match.score > FOLLOWS_CLEARLY):
        found[first] = found[first].of_unclear_kind()
    if rotation.doubt:
        found[first] = found[first].doubted("rotation", rotation.doubt)
    return found
