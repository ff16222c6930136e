"""`probes init`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from probes.data.recordings import open_recordings
from probes.registration.files import FILE_NAME, read_template
from probes.robots import presets
from probes.robots.robot import Robot
from probes.robots.rotation import DEGREES, Rotation, Spelling
from probes.session import formats
from probes.support.cache import Cache, write_atomically
from probes.support.errors import SetupError

_MOST_DOUBTS = 4
_UNCLEAR = "  # the data is unclear"
_OPENING = "# Laid over the suite's own registration, so it holds only what differs.\nformat = 1\n"
_RULES = """
[data]
# episode_ids = "held_out.txt"  # the episodes that training never saw, one id a line
# wrong_instructions = ["open the drawer"]  # for a dataset with one task
# paraphrases = ["<the task in other words>"]

# To change a margin of the gate, or to turn a claim off:
# [claims.gate]
# error.margin = 0.3
# floor.enabled = false

# What your rig needs, for `probes run -m tolerance`:
# [claims.tolerance]
# "{camera}_shift".needed = 0.03

# Your own claims. This one's test is in probe_dim_lights.py.
[claims.lighting.dim_lights]
claim = "Dimming the lights by half moves the actions less than the sampling noise does."
title = "Dim lights are almost free"
condition = "dim_lights"
pass_below = 1.0
fail_above = 1.0
rule = "passes if the ratio's high < $pass_below; fails if its low > $fail_above"
origin = "An example."
advisory = true
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: this one")
    parser.add_argument("--dataset", metavar="PATH", help="write down the robot that this dataset shows")
    parser.add_argument("--prediction-cache", metavar="DIR")


def _robot(address: str | None, cache: Cache) -> Iterator[str]:
    """What was understood, so that it holds when the dataset grows, and the lines that settle what was not."""
    yield "[robot]"
    if address is None:
        yield "# It is read from the dataset, as `probes inspect` shows. A key here overrides that key alone."
        return
    generic, dataset = read_template().generic, formats.open_dataset(address)
    if dataset.rate is None and presets.for_columns(dataset.columns) is None:
        yield "# rate = 10  # The dataset stores none. Give its steps a second, and remove the first #."
        return
    recordings = open_recordings(address, generic, cache)
    robot, wiring = recordings.robot, recordings.wiring
    if robot.preset:
        yield f"preset = {_toml(robot.preset)}"
        return
    yield f"rate = {robot.rate:g}"
    yield f"action = {_toml([piece.column for piece in wiring.action])}"
    yield f"state = {_toml([piece.column for piece in wiring.state])}"
    yield f"cameras = {_toml(list(wiring.cameras))}"
    grippers = f"grippers = {_toml([robot.dimensions[index].name for index in robot.grippers])}"
    yield grippers + (_UNCLEAR if any("gripper" in dimension.doubts for dimension in robot.dimensions) else "")
    if robot.rotations:
        yield "rotations = ["
        for rotation in robot.rotations:
            yield f"  {_rotation(rotation, robot)},{_UNCLEAR if rotation.doubt else ''}"
        yield "]"
    unsure = [dimension for dimension in robot.dimensions if dimension.doubts.keys() & {"kind", "moves"}]
    for dimension in unsure[:_MOST_DOUBTS]:
        moves = "true" if dimension.moves else "false"
        yield f'# dimensions.{_toml(dimension.name)} = {{ kind = "{dimension.kind}", moves = {moves} }}{_UNCLEAR}'


def _rotation(rotation: Rotation, robot: Robot) -> str:
    """An inline table of `rotations`."""
    names = [robot.dimensions[index].name for index in rotation.dimensions]
    keys = [f'spelling = "{rotation.spelling}"', f"dimensions = {_toml(names)}"]
    if rotation.spelling is not Spelling.QUATERNION:
        keys.append(f"degrees = {'true' if rotation.turn == DEGREES else 'false'}")
    if rotation.spelling is Spelling.EULER:
        keys.append(f'axes = "{rotation.axes}"')
    return f"{{ {', '.join(keys)} }}"


def _toml(value: str | list[str]) -> str:
    """JSON's strings, and lists of them, are TOML's too."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def main(arguments: Namespace) -> None:
    robot = "\n".join(_robot(arguments.dataset, Cache.at(arguments.prediction_cache)))
    files = {
        arguments.folder / FILE_NAME: f"{_OPENING}\n{robot}\n{_RULES}".encode(),
        arguments.folder / "probe_dim_lights.py": Path(__file__).with_name("probe.py.template").read_bytes(),
    }
    if existing := [str(path) for path in files if path.exists()]:
        raise SetupError(
            f"Nothing was written, so as not to replace {' and '.join(existing)}. "
            "Move it aside, or name another folder."
        )
    for path, content in files.items():
        write_atomically(path, content)
        print(f"Wrote {path}")
    print("Edit the registration, lock it with `probes register`, and run the study there with `probes run`.")
