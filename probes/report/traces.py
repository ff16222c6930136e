"""The worst episodes: each dimension's recorded trace and the predicted chunks, as SVG paths in a 1000 by 100 box."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from probes.record import EpisodeTrace, PredictedChunk, Results, Traces
from probes.report.axes import Axis
from probes.robots.robot import Robot

_LEAST_SPAN = 1.0  # scales, so that a dimension that hardly moves looks it


@dataclass(frozen=True)
class Panel:
    label: str
    is_named: bool  # see `named_dimensions`
    error: float
    low: float
    high: float
    recorded: str
    predicted: str
    starts: str  # of the chunks


@dataclass(frozen=True)
class Moment:
    """A chunk whose frames are shown. Places are in percent."""

    letter: str
    chunk: PredictedChunk
    left: float
    width: float


@dataclass(frozen=True)
class Drawn:
    policy: str
    place: int  # among the policy's worst, from 0
    trace: EpisodeTrace
    is_a_failure: bool  # the recording
    seconds: Axis
    panels: list[Panel]  # the named ones, and then by their error
    moments: list[Moment]


def named_dimensions(results: Results, policy: str) -> list[int]:
    """Those that a finding is about, or else those with a rule that failed."""
    failed = [name for t in results.tests if (t.policy, t.verdict) == (policy, "fail") for name in t.figures]
    about = {name for finding in results.findings if finding.policy == policy for name in finding.about}
    about = about or {name.removeprefix("gate.error.").removeprefix("gate.motion.") for name in failed}
    return [index for index, each in enumerate(results.robot.dimensions) if each.name in about]


def worst_episodes(results: Results, traces: list[Traces]) -> list[Drawn]:
    """Each policy's worst, and then each one's next."""
    found = [_drawn(results, own.policy, place, trace) for own in traces for place, trace in enumerate(own.episodes)]
    return sorted(found, key=lambda drawn: drawn.place)


def _drawn(results: Results, policy: str, place: int, trace: EpisodeTrace) -> Drawn:
    robot, named = results.robot, named_dimensions(results, policy)
    gap = [np.nan] * len(robot.dimensions)
    recorded = np.array([action or gap for action in trace.recorded])
    chunks = [(chunk.step, np.array(chunk.actions)) for chunk in trace.chunks]
    panels = [_panel(robot, i, i in named, trace, recorded[:, i], chunks) for i in sorted({*robot.moving, *named})]
    moments = [
        Moment(letter, chunk, 100 * chunk.step / trace.steps, 100 * len(chunk.actions[0]) / trace.steps)
        for letter, chunk in zip(ascii_uppercase, (chunk for chunk in trace.chunks if chunk.frames), strict=False)
    ]
    panels.sort(key=lambda panel: (not panel.is_named, -panel.error))
    states = results.data.states if results.data else []
    is_a_failure = any(state.episode == trace.episode and state.success is False for state in states)
    return Drawn(policy, place, trace, is_a_failure, Axis(0, trace.steps / robot.rate), panels, moments)


def _panel(
    robot: Robot,
    index: int,
    named: bool,
    trace: EpisodeTrace,
    recorded: np.ndarray,
    chunks: list[tuple[int, np.ndarray]],
) -> Panel:
    steps, scale = np.arange(len(recorded)) * trace.stride, robot.scales[index]
    lines = [(first + np.arange(len(draw)), draw) for first, draws in chunks for draw in draws[..., index]]
    every, known = np.concatenate([recorded, *(values for _, values in lines)]), ~np.isnan(recorded)
    middle = (np.nanmin(every) + np.nanmax(every)) / 2
    reach = max(np.nanmax(every) - middle, _LEAST_SPAN * scale / 2)
    misses = np.concatenate([values - np.interp(at, steps[known], recorded[known]) for at, values in lines])

    def path(at: np.ndarray, values: np.ndarray) -> str:
        return _path(1000 * (at + 0.5) / trace.steps, 50 - 45 * (values - middle) / reach)

    error, predicted = float(np.sqrt(np.square(misses).mean()) / scale), "".join(path(*line) for line in lines)
    starts = "".join(path(at[:1], values[:1]) for at, values in lines)
    label, ends = robot.labels([index]), (middle - reach, middle + reach)
    return Panel(label, named, error, *ends, path(steps, recorded), predicted, starts)


def _path(across: np.ndarray, down: np.ndarray) -> str:
    """NaN breaks the line. The closing `h0` makes a single step a dot."""
    points = " ".join(
        "|" if y != y else f"{x:.0f},{y:.0f}" for x, y in zip(across.tolist(), down.tolist(), strict=True)
    )
    return "".join(f"M{run.strip()}h0" for run in points.split("|") if run.strip())
