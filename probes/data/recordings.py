"""An opened dataset, with the robot that recorded it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from probes.data.episodes import Dataset, Episode, Selection
from probes.data.formats import open_dataset
from probes.data.stored import REVISION, decoded
from probes.registration.schema import Registration
from probes.robots import assembly, presets
from probes.robots.choices import RobotChoices
from probes.robots.evidence import Evidence
from probes.robots.glitches import Track
from probes.robots.preset import Preset
from probes.robots.robot import Robot
from probes.robots.roles import UNSEEN
from probes.robots.wiring import Wiring, wire
from probes.support.cache import Cache
from probes.support.errors import SetupError
from probes.support.hashing import digest
from probes.support.progress import progress

SURVEYED = 100  # episodes from which a robot is read, whichever are sampled
READING = 2  # the revision of how that is done. tests/robots/test_made_up.py holds it to its results
_BLOWN = 5  # times a dimension's true range


@dataclass(frozen=True)
class Recordings:
    address: str
    dataset: Dataset
    wiring: Wiring
    robot: Robot
    # With a baseline from before rotations were read: the dimensions that it took for something they are not.
    misread: tuple[str, ...] = ()


@dataclass(frozen=True)
class Hints:
    """What the policies and the baseline say of the robot. A registration overrides them."""

    preset: str | None = None  # should the dataset have a preset's columns
    reads: tuple[str, ...] = ()  # columns, of a policy that wants them under their own names
    executed: int | None = None
    known: Robot | None = None  # a baseline's, which holds if the dataset has its cameras and dimensions


def open_recordings(address: str, registration: Registration, cache: Cache, hints: Hints | None = None) -> Recordings:
    dataset, choices, hints = open_dataset(address), registration.robot, hints or Hints()
    if known := hints.known:
        is_there = not known.preset and set(known.keys) <= dataset.columns.keys()
        hints = replace(
            hints, preset=hints.preset or known.preset, reads=tuple(known.keys) if is_there else hints.reads
        )
    wiring = _wiring(dataset, address, registration, hints)
    misread: tuple[str, ...] = ()
    if known and _fits(known, wiring):
        robot = assembly.with_choices(assembly.rewired(known, wiring), choices, None)
        if not known.preset and "rotations" not in known.model_fields_set:
            surveyed = _surveyed(dataset, wiring, choices, cache)
            misread = _misread(robot, surveyed)
            if not registration.actions.high:
                _refuse_blown_ranges(robot, surveyed, misread)
    elif wiring.preset and not assembly.needs_episodes(wiring):
        robot = assembly.with_choices(assembly.from_preset(wiring, wiring.preset, None), choices, None)
    else:
        robot = _surveyed(dataset, wiring, choices, cache)
    robot = assembly.with_executed(robot, choices.executed or hints.executed, keep_number=known is not None)
    robot = assembly.with_ranges(robot, registration.actions.model_dump(exclude_defaults=True))
    return Recordings(address, dataset, wiring, robot, misread)


def _wiring(dataset: Dataset, address: str, registration: Registration, hints: Hints) -> Wiring:
    """The wiring of the preset that applies, or else of the dataset's own robot."""
    choices = registration.robot
    chosen = {} if dataset.format == "demo" else registration.data.columns
    preset = _preset(dataset, choices, chosen, hints)
    try:
        if preset is None:
            return wire(dataset.columns, dataset.rate, choices, chosen.get(UNSEEN), hints.reads)
        return presets.wire(preset, dataset.columns, dataset.rate, choices, chosen, address)
    except SetupError as error:
        raise SetupError(" ".join([str(error), *dataset.notes])) from error


def _preset(dataset: Dataset, choices: RobotChoices, chosen: Mapping[str, str], hints: Hints) -> Preset | None:
    """The registration's preset, else the one whose roles it assigns or whose columns the dataset has, else None."""
    if choices.preset:
        return None if choices.preset == "none" else presets.named(choices.preset)
    found = None
    if roles := [role for role in chosen if role != UNSEEN]:
        found = presets.for_role(roles[0])
    elif not hints.reads:
        found = presets.for_columns(dataset.columns)
    if found and hints.preset:
        return presets.named(hints.preset)
    return found


def selection_of(wiring: Wiring) -> Selection:
    return Selection(wiring.numbers, tuple(dict.fromkeys(wiring.images.values())), wiring.path, wiring.success)


def _fits(robot: Robot, wiring: Wiring) -> bool:
    """Whether a stored robot has the wiring's preset, rate, cameras, dimensions and width of state."""
    return (
        robot.preset == (wiring.preset.preset if wiring.preset else None)
        and robot.rate == wiring.rate
        and [camera.name for camera in robot.cameras] == list(wiring.cameras)
        and [dimension.name for dimension in robot.dimensions] == list(wiring.names)
        and sum(len(part.home) for part in robot.state) == sum(piece.stop - piece.start for piece in wiring.state)
    )


def _misread(stored: Robot, read: Robot) -> tuple[str, ...]:
    """The dimensions that a stored robot has wrong: a rotation that flips, a gripper, or a parked joint."""
    names = []
    for index, (old, new) in enumerate(zip(stored.dimensions, read.dimensions, strict=True)):
        flips = read.rotation_of(index) is not None and old.scale > 2 * new.scale
        if flips or old.moves != new.moves or (index in stored.grippers) != (index in read.grippers):
            names.append(old.name)
    return tuple(names)


def _refuse_blown_ranges(stored: Robot, read: Robot, misread: tuple[str, ...]) -> None:
    """A glitch in any episode widened an earlier release's range so much that no fault shows in it."""
    for old, new in zip(stored.dimensions, read.dimensions, strict=True):
        if new.moves and old.name not in misread and old.scale > _BLOWN * new.scale:
            raise SetupError(
                f"The baseline takes {old.name} to range from {old.low:g} to {old.high:g}, and without glitches it "
                f"ranges from {new.low:g} to {new.high:g}. That blunts its verdicts. Record it again with --record."
            )


def _surveyed(dataset: Dataset, wiring: Wiring, choices: RobotChoices, cache: Cache) -> Robot:
    """The robot that the dataset's first episodes show, from the cache if it is there."""
    kept = cache / "states" / "robots"
    key = digest(REVISION, READING, dataset.fingerprint, repr(wiring), choices.model_dump())
    if stored := kept.get(key):
        return Robot.model_validate_json(stored)
    tracks: dict[str, Track] = {}  # by digest, so that copies of an episode count once
    sizes: dict[str, tuple[int, int]] = {}
    damage: SetupError | None = None  # one damaged video must not keep an audit from naming it
    for episode in _first_episodes(dataset, wiring):
        track = wiring.track(episode.numbers)
        if len(track[1]) and all(np.isfinite(side).all() for side in track):
            tracks[digest(*track)] = track
            try:
                sizes = sizes or _sizes(episode, wiring)
            except SetupError as error:
                damage = damage or error
    if damage and not sizes:
        raise damage
    if not tracks:
        raise SetupError(f"No episode has finite numbers in {' and '.join(wiring.numbers)}. Name others under [robot].")
    evidence = Evidence(list(tracks.values()), wiring.rate)
    if wiring.preset:
        robot = assembly.from_preset(wiring, wiring.preset, evidence)
    else:
        robot = assembly.from_episodes(wiring, evidence, sizes, choices)
    robot = assembly.with_choices(robot, choices, evidence)
    kept.put(key, robot.model_dump_json().encode())
    return robot


def _first_episodes(dataset: Dataset, wiring: Wiring) -> Iterator[Episode]:
    with progress("Reading the robot from its episodes", min(SURVEYED, dataset.total)) as advance:
        for episode in islice(dataset.episodes(0, lambda _: True, selection_of(wiring)), SURVEYED):
            yield episode
            advance(1)


def _sizes(episode: Episode, wiring: Wiring) -> dict[str, tuple[int, int]]:
    frames = episode.frames([0]) if wiring.cameras else {}
    return {name: decoded(frames[column][0], episode, name, 0).shape[:2] for name, column in wiring.cameras.items()}
