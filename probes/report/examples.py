"""The sections that show single cases: the worst episodes, and the state that each change moved most."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from probes.record import EpisodeTrace, Example, Examples, PredictedChunk, Results, Shown
from probes.report import words
from probes.report.charts import EVERYWHERE, Axis, Box, Label, Line, Mark, Plot
from probes.report.document import Block, Fold, Group, Legend, Paragraph, Picture, Section, Span, Text
from probes.report.profile import faulty_dimensions
from probes.robots.robot import Robot
from probes.support.text import number

_LEAST_SPAN = 1.0  # scales, so that a dimension that hardly moves looks it
_ALL_OPEN, _FIRST_OPEN = 9, 6  # an episode's dimensions: up to the first number all are shown, and else the second
_DIMENSIONS = 6  # that are shown of a state
_MARGIN = 1.12  # of a box over its lines


def episodes_section(results: Results, examples: Examples) -> Section | None:
    """Each policy's worst episode, and then each one's next."""
    places = []
    for traces in examples.traces:
        for place, trace in enumerate(traces.episodes):
            places.append((place, _episode(results, traces.policy, trace, is_open=place == 0)))
    if not places:
        return None
    places.sort(key=lambda placed: placed[0])

    how_to_read = (
        "Each box is one dimension of the action, in the dataset's units, with the worst first. A chunk is the run of "
        "actions that the policy predicts from one observation. Letters mark the chunks that part most from the "
        "recording."
    )
    if any(faulty_dimensions(results, traces.policy) for traces in examples.traces):
        how_to_read += " Those that a finding or a failed rule names come first, in red."
    predicted = f"predicted chunks, over every step that is run: each starts at a dot{_draws(results)}"
    blocks: list[Block] = [
        Paragraph(how_to_read, "quiet"),
        Legend([("recorded", "recorded"), ("predicted", predicted)]),
    ]
    return Section("episodes", "The episodes with the largest error", blocks, [fold for _, fold in places])


def _draws(results: Results) -> str:
    return "" if words.is_deterministic(results) else ", with a line for each draw of the noise"


@dataclass(frozen=True)
class _Panel:
    """One dimension over an episode."""

    is_faulty: bool
    error: float
    shown: Group


def _episode(results: Results, policy: str, trace: EpisodeTrace, *, is_open: bool) -> Fold:
    robot, faulty = results.robot, faulty_dimensions(results, policy)
    gap = [np.nan] * len(robot.dimensions)
    recorded = np.array([action or gap for action in trace.recorded])
    recorded = _continuous(robot, recorded)
    chunks = []
    for chunk in trace.chunks:
        draws = np.array(chunk.actions)
        beside = np.minimum((chunk.step + np.arange(draws.shape[1])) // trace.stride, len(recorded) - 1)
        near = recorded[beside]
        chunks.append((chunk.step, robot.respelled(draws, None if np.isnan(near).any() else near)))
    moments = dict(zip(ascii_uppercase, [chunk for chunk in trace.chunks if chunk.frames], strict=False))

    lettered: list[Mark] = []
    for letter, chunk in moments.items():
        start, end = chunk.step / robot.rate, (chunk.step + len(chunk.actions[0])) / robot.rate
        lettered += [Box((start, end), EVERYWHERE, "moment"), Label((start + end) / 2, letter)]
    panels = []
    for index in sorted({*robot.moving, *faulty}):
        panels.append(_panel(robot, index, index in faulty, trace, recorded[:, index], chunks, lettered))
    panels.sort(key=lambda panel: (panel.is_faulty, panel.error), reverse=True)

    shown = [panel.shown for panel in panels]
    first = len(shown) if len(shown) <= _ALL_OPEN else _FIRST_OPEN
    blocks: list[Block] = [Group(shown[:first], style="panels")]
    if rest := shown[first:]:
        blocks.append(Fold(f"The other {len(rest)} dimensions", [Group(rest, style="panels")]))
    blocks.append(Group([_moment(robot, letter, chunk) for letter, chunk in moments.items()], style="pairs"))

    remark = f"mean error {trace.error:.2f}"
    states = results.data.states if results.data else []
    if any(state.episode == trace.episode and state.success is False for state in states):
        remark += "; the recording is of a failed attempt"
    summary: Text = [Span(f"Episode {trace.episode}", "strong"), words.whose(results, policy), Span(remark, "quiet")]
    return Fold(summary, blocks, is_open, "episode")


def _continuous(robot: Robot, actions: np.ndarray) -> np.ndarray:
    """The same (steps, dimensions), with each rotation spelled as near as it can be to the step before."""
    spelled, before = actions.copy(), None
    for step in np.flatnonzero(~np.isnan(actions).any(axis=1)) if robot.rotations else ():
        before = spelled[step] = robot.respelled(actions[step], before)
    return spelled


def _panel(
    robot: Robot,
    index: int,
    is_faulty: bool,
    trace: EpisodeTrace,
    recorded: np.ndarray,
    chunks: list[tuple[int, np.ndarray]],
    lettered: list[Mark],
) -> _Panel:
    """`recorded` is this dimension's trace. Each chunk is its first step and its (draws, steps, dimensions)."""
    seconds = (np.arange(len(recorded)) * trace.stride + 0.5) / robot.rate
    known = ~np.isnan(recorded)
    lines, starts, misses, values = [], [], [], [recorded[known]]
    for first, draws in chunks:
        when = (first + np.arange(draws.shape[1]) + 0.5) / robot.rate
        for draw in draws[..., index]:
            lines.append(Line(when, draw, "predicted"))
            starts.append(Line(when[:1], draw[:1], "predicted starts"))
            misses.append(draw - np.interp(when, seconds[known], recorded[known]))
            values.append(draw)
    miss = np.sqrt(np.square(np.concatenate(misses)).mean())

    low, high = np.nanmin(np.concatenate(values)), np.nanmax(np.concatenate(values))
    middle, reach = (low + high) / 2, max(high - low, _LEAST_SPAN * robot.scales[index]) / 2
    label = robot.labels([index])
    plot = Plot(
        [*lettered, Line(seconds, recorded, "recorded"), *lines, *starts],
        across=Axis(0, trace.steps / robot.rate, unit="s"),
        up=Axis(middle - _MARGIN * reach, middle + _MARGIN * reach),
        shape="trace",
        ticks="xy",
        grid="y",
        description=f"The recorded and the predicted actions of {label}",
    )
    caption: Text = [label, Span(f"off by {number(miss)} (root mean square)", "quiet")]
    return _Panel(is_faulty, float(miss / robot.scales[index]), Group([plot], caption, "faulty" if is_faulty else ""))


def _moment(robot: Robot, letter: str, chunk: PredictedChunk) -> Group:
    frames = []
    for camera, jpeg in chunk.frames.items():
        frames.append(Group([Picture(jpeg, f"The {camera} image"), Paragraph(Span(camera, "note"))]))
    caption: Text = [
        Span(f"{letter}:", "strong"),
        f"what it saw at {chunk.step / robot.rate:.1f} s",
        Span(f"(step {chunk.step}, error {chunk.error:.2f})", "quiet"),
        Span(f"“{chunk.prompt}”" if chunk.prompt else "", "note"),
    ]
    return Group([Group(frames, style="frames")], caption)


def states_section(results: Results, examples: Examples) -> Section | None:
    """One state for each condition and policy. The first release stored a second."""
    labels = words.condition_labels(results)
    for name in sorted({example.condition for example in examples.examples}):
        labels.setdefault(name, name)
    states: dict[tuple[str, str], Group] = {}
    for name, label in labels.items():
        for example in examples.examples:
            if example.condition == name and (name, example.policy) not in states:
                states[name, example.policy] = _state(results, example, label)
    if not states:
        return None
    how_to_read = (
        "These are the extremes, not typical states. The boxes follow the dimensions that moved most through the "
        f"steps of the chunk, in the dataset's units{_draws(results)}. A state's boxes span the same share of their "
        "ranges."
    )
    title = "The state that each change moved most"
    return Section("states", title, [Paragraph(how_to_read, "quiet")], list(states.values()), is_detail=True)


def _state(results: Results, example: Example, label: str) -> Group:
    where = f"Step {example.step} of episode {example.episode}"
    if example.before.prompt and "prompt" not in example.changes:
        where += f": “{example.before.prompt}”"
    caption: Text = [
        Span(label, "strong"),
        words.whose(results, example.policy),
        f"moved the actions by {number(example.effect)}, where the floor is {number(example.floor)}.",
        Span(where, "note"),
    ]

    changed = " and ".join("instruction" if name == "prompt" else name for name in example.changes)
    before = _given("Unchanged", example.before, example.changes)
    after = _given(f"Changed: {changed}", example.after, example.changes)
    if set(example.changes) <= set(results.robot.state_slices):
        after.append(Paragraph(Span("The same image, with other numbers for the arm's pose.", "note")))

    key = Legend([("before", "unchanged"), ("after", "changed"), ("recorded", "recorded")])
    given = Group([Group(before), Group(after)], style="given")
    return Group([given, Group([*_boxes(results.robot, example), key], style="boxes")], caption, "state")


def _given(title: str, shown: Shown, changes: list[str]) -> list[Block]:
    """The inputs that differ. Where no camera does, the first one shows the scene."""
    blocks: list[Block] = [Paragraph(Span(title, "note"))]
    cameras = [camera for camera in shown.images if camera in changes] or list(shown.images)[:1]
    blocks += [Picture(shown.images[camera], f"{title}: the {camera} image") for camera in cameras]
    if "prompt" in changes:
        blocks.append(Paragraph(shown.prompt or "(no instruction)", "quote"))
    return blocks


def _boxes(robot: Robot, example: Example) -> list[Group]:
    """Every box spans as many scales as the widest needs, so that a dimension that hardly moves looks it."""
    chunks = {}
    for style, draws in (
        ("before", example.before.actions),
        ("after", example.after.actions),
        ("recorded", [example.recorded]),
    ):
        finite = np.nan_to_num(np.array(draws, float), posinf=0, neginf=0)
        chunks[style] = robot.respelled(finite, np.array(example.recorded[0])) / robot.scales
    actions = np.concatenate([draws.reshape(-1, draws.shape[-1]) for draws in chunks.values()])
    middles = (actions.min(axis=0) + actions.max(axis=0)) / 2
    reach = _MARGIN * (np.ptp(actions, axis=0)[robot.moving].max() or 1) / 2
    moves = np.abs(chunks["after"] - chunks["before"]).mean(axis=(0, 1))
    moved_most = sorted(robot.moving, key=lambda index: -moves[index])[:_DIMENSIONS]

    boxes = []
    for index in sorted(moved_most):
        lines, scale = [], robot.scales[index]
        for style, scaled in chunks.items():
            lines += [Line(np.arange(len(draw)), scale * draw, style) for draw in scaled[..., index]]
        across = Axis(-0.5, chunks["before"].shape[1] - 0.5, most_ticks=3)
        up = Axis(scale * (middles[index] - reach), scale * (middles[index] + reach))
        plot = Plot(lines, across, up, "box", "xy")
        label = robot.labels([index])
        boxes.append(Group([plot], Span(label, "note", label)))
    return boxes
