"""Episodes whose numbers contradict a preset, or a kind that the user declared, are a broken set-up."""

from collections.abc import Iterator, Sequence

import numpy as np

from probes.robots.choices import RobotChoices
from probes.robots.dimensions import read_dimensions
from probes.robots.evidence import Evidence
from probes.robots.robot import Kind, Robot
from probes.robots.wiring import Wiring
from probes.support.errors import SetupError
from probes.support.text import number

_PLURALS = {Kind.POSITION: "positions", Kind.RATE: "velocities or other rates"}
_WAY_OUT = (
    "Convert the dataset, name other columns in your registration, or set `preset` under [robot] there: "
    '"droid_position" for joint positions, or "none" to read the robot from its data.'
)


def check_against(robot: Robot, wiring: Wiring, choices: RobotChoices, evidence: Evidence) -> None:
    """Raise if the episodes clearly are not what the preset or the registration says."""
    seen = read_dimensions(evidence, wiring.names, robot.rotations)
    for index, (declared, found) in enumerate(zip(robot.dimensions, seen, strict=True)):
        is_chosen = declared.name in choices.dimensions and choices.dimensions[declared.name].kind
        is_clear = found.moves and found.doubts.keys().isdisjoint({"kind", "moves"})
        is_contrary = {declared.kind, found.kind} == {Kind.POSITION, Kind.RATE}
        if is_clear and is_contrary and (is_chosen or (robot.preset and not declared.grip)):
            way_out = f'Remove robot.dimensions."{declared.name}".kind from your registration.'
            raise SetupError(
                f"The numbers of {robot.labels([index])} in `{_column_of(wiring.action, index)}` look like "
                f"{_PLURALS[found.kind]}, and should be {_PLURALS[declared.kind]}: it {found.evidence}. "
                f"{way_out if is_chosen else _WAY_OUT}"
            )
    if wiring.preset and (problem := next(_out_of_range(wiring.preset, wiring, evidence), None)):
        raise SetupError(f"{problem} {_WAY_OUT}")


def _out_of_range(preset: Robot, wiring: Wiring, evidence: Evidence) -> Iterator[str]:
    """Other units. A joint gets wide slack, since robots and datasets differ; a gripper's ends are agreed."""
    spans = [span for part in preset.state for span in part.spans]
    grips = {preset.dimensions[index].follows for index in preset.grippers}
    for index, dimension in enumerate(preset.dimensions):
        span = (-1, 1) if dimension.kind is Kind.RATE else spans[dimension.follows or 0]
        what = f"{preset.labels([index])} in `{_column_of(wiring.action, index)}`"
        yield from _beyond(what, evidence.actions[:, index], span, is_gripper=bool(dimension.grip))
    for place, span in enumerate(spans):
        what = f"{preset.labels([place])} in `{_column_of(wiring.state, place)}`"
        yield from _beyond(what, evidence.states[:, place], span, is_gripper=place in grips)


def _beyond(what: str, values: np.ndarray, span: tuple[float, float], *, is_gripper: bool) -> Iterator[str]:
    (low, high), width = np.percentile(values, [1, 99]), span[1] - span[0]
    slack = width / 4 if is_gripper else width
    is_narrow = is_gripper and 0.01 < high - low < width / 8 and np.mean(values > (low + high) / 2) > 0.2
    if is_narrow or low < span[0] - slack or high > span[1] + slack:
        looks = "a width in metres" if is_narrow else _units(low, high, is_gripper)
        yield (
            f"The numbers of {what} run from {number(low)} to {number(high)}, which looks like {looks}. "
            f"The preset's run from {span[0]:g} to {span[1]:g}."
        )


def _units(low: float, high: float, is_gripper: bool) -> str:
    if is_gripper:
        return "a percentage" if low >= -1 and 10 < high <= 101 else "another scale"
    return "degrees, or another unit" if max(-low, high) > 10 else "another unit"


def _column_of(pieces: Sequence[tuple[str, int, int]], index: int) -> str:
    return [column for column, start, stop in pieces for _ in range(start, stop)][index]
