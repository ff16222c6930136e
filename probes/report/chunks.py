"""The states that moved most, with their chunks as SVG paths in a 100 by 100 box."""

from dataclasses import dataclass

import numpy as np

from probes.record import Example, Examples
from probes.report.words import in_reading_order
from probes.robots.robot import Robot

_DIMENSIONS = 8  # that are shown


@dataclass(frozen=True)
class Trace:
    """One of the action's dimensions, over the steps of a chunk."""

    label: str
    before: str
    after: str
    recorded: str


@dataclass(frozen=True)
class Moved:
    example: Example
    traces: list[Trace]


def moved_most(examples: Examples, robot: Robot) -> list[Moved]:
    """One state for each condition and policy. Earlier releases stored a second."""
    order = in_reading_order({example.condition for example in examples.examples})
    first: dict[tuple[str, str], Example] = {}
    for example in sorted(examples.examples, key=lambda example: order.index(example.condition)):
        first.setdefault((example.condition, example.policy), example)
    return [_moved(example, robot) for example in first.values()]


def _moved(example: Example, robot: Robot) -> Moved:
    """Every box spans as many scales as the widest needs, so that a dimension that hardly moves looks it."""
    shown = (example.before.actions, example.after.actions, [example.recorded])
    sets = [np.nan_to_num(np.array(chunks, float), posinf=0, neginf=0) / robot.scales for chunks in shown]
    every = np.concatenate([chunks.reshape(-1, chunks.shape[-1]) for chunks in sets])
    middle, span = (every.min(axis=0) + every.max(axis=0)) / 2, np.ptp(every, axis=0)[robot.moving].max() or 1
    heights, steps = [(chunks - middle) / span + 0.5 for chunks in sets], sets[0].shape[1]
    moves = np.abs(sets[1] - sets[0]).mean(axis=(0, 1))
    most = sorted(sorted(robot.moving, key=lambda index: -moves[index])[:_DIMENSIONS])
    return Moved(example, [Trace(robot.labels([i]), *(_path(h[..., i], steps) for h in heights)) for i in most])


def _path(draws: np.ndarray, steps: int) -> str:
    """Heights are from 0 to 1. The closing `h0` makes a chunk of one step a dot."""
    across = np.linspace(3, 97, steps).tolist()
    return "".join(
        "M" + " ".join(f"{x:.0f},{94 - 88 * height:.1f}" for x, height in zip(across, draw, strict=False)) + "h0"
        for draw in draws.tolist()
    )
