"""The states that moved most, with their chunks as SVG paths in a 100 by 100 box."""

from dataclasses import dataclass

import numpy as np

from probes.record import Example, Examples
from probes.report.words import in_reading_order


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
    reach: float  # every joint is drawn from minus this to this


def moved_most(examples: Examples) -> tuple[list[Moved], list[Moved]]:
    """The first state of each condition and policy, and the runners-up."""
    order = in_reading_order({example.condition for example in examples.examples})
    first: dict[tuple[str, str], Moved] = {}
    others = []
    for example in sorted(examples.examples, key=lambda example: order.index(example.condition)):
        moved = _moved(example)
        if first.setdefault((example.condition, example.policy), moved) is not moved:
            others.append(moved)
    return list(first.values()), others


def _moved(example: Example) -> Moved:
    shown = (example.before.actions, example.after.actions, [example.recorded])
    sets = [np.nan_to_num(np.array(chunks, float), posinf=0, neginf=0) for chunks in shown]
    steps, joints = sets[0].shape[1], sets[0].shape[2] - 1
    reach = max(float(np.abs(chunks[..., :joints]).max()) for chunks in sets) or 1.0
    grips = np.concatenate([[0, 1], *(chunks[..., joints].ravel() for chunks in sets)])
    ranges = [(f"joint {j + 1}", -reach, reach) for j in range(joints)] + [("gripper", grips.min(), grips.max())]
    traces = [
        Trace(label, *(_path((chunks[..., index] - low) / (high - low), steps) for chunks in sets))
        for index, (label, low, high) in enumerate(ranges)
    ]
    return Moved(example, traces, reach)


def _path(draws: np.ndarray, steps: int) -> str:
    """Heights are from 0 to 1. The closing `h0` makes a chunk of one step a dot."""
    across = np.linspace(3, 97, steps).tolist()
    return "".join(
        "M" + " ".join(f"{x:.0f},{94 - 88 * height:.1f}" for x, height in zip(across, draw, strict=False)) + "h0"
        for draw in draws.tolist()
    )
