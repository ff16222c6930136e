"""A policy at a glance: where its error is, which inputs it leans on, and the user's own measures of it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from probes.analysis.reliance import Input, Reliance, inputs_of, reliance
from probes.data.states import BETWEEN, PHASES
from probes.record import Examples, Figure, PolicyRecord, Results
from probes.report import context, gate, outcomes, words
from probes.report.charts import Axis, Mark, Plot, bar, level, upright
from probes.report.document import (
    Block,
    Facts,
    Heading,
    Items,
    Paragraph,
    Piece,
    Row,
    Section,
    Shades,
    Span,
    Table,
    Text,
    Track,
    Tracks,
)
from probes.report.parts import column, extent, mean, own_measures
from probes.support.text import number, span

_FIFTHS = len(PHASES)  # of an episode
_RELIANCE = {
    Reliance.USED: "used",
    Reliance.WEAK: "used, but less than the floor",
    Reliance.IGNORED: "ignored",
    Reliance.UNDECIDED: "undecided",
}


def faulty_dimensions(results: Results, policy: str) -> list[int]:
    """Those that a finding is about, or else those with a rule that failed."""
    names = set()
    for finding in results.findings:
        if finding.policy == policy:
            names.update(finding.about)
    if not names:
        for rule in outcomes.with_verdict(outcomes.rules(results), "fail"):
            if rule.policy == policy and rule.compared and (key := outcomes.key_of(rule)):
                names.update([key.part, *rule.compared.dimensions])
    return [index for index, dimension in enumerate(results.robot.dimensions) if dimension.name in names]


@dataclass(frozen=True)
class _Error:
    """That of one dimension, or of all together."""

    measure: str
    label: str
    is_faulty: bool
    mean: float
    standing_still: float | None
    scale: float | None  # what an error of 1 is in the dataset's units; None for all dimensions together
    by_fifth: list[float | None]


def errors_section(results: Results, examples: Examples) -> Section | None:
    standing_still = {traces.policy: traces.standing_still for traces in examples.traces}
    errors = {policy.name: _errors(results, policy, standing_still.get(policy.name)) for policy in results.policies}
    if not any(errors.values()):
        return None
    longest = darkest = 0.0  # over all policies, so that their tables can be compared
    for own in errors.values():
        for error in own:
            longest = max(longest, error.mean, error.standing_still or 0)
            darkest = max(darkest, longest, *(value or 0 for value in error.by_fifth))

    how_to_read: Text = [
        "The",
        Span("error", "strong"),
        "is the distance from the predicted actions to the recorded ones, where 1 is half of a dimension's range. It "
        "is also given in the units that the dataset has for the dimension. A "
        "bar is the mean error. The black mark is the error of standing still, so a bar that passes its mark does "
        "worse than not moving. The cells follow an episode from start to end, and darker is worse.",
    ]
    beside_training = [Paragraph(_beside_training(results, policy)) for policy in results.policies if policy.errors]
    blocks: list[Block] = [*beside_training, Paragraph(how_to_read, "quiet")]
    headings = ["Dimension", "Mean error", "In its own units", "Since the baseline", "From start to end"]
    if not results.baseline:
        headings.remove("Since the baseline")
    for policy, own in errors.items():
        if own:
            if len(errors) > 1:
                blocks.append(Heading(policy))
            rows = [_row(results, policy, error, Axis(0, 1.05 * longest or 1), darkest or 1) for error in own]
            blocks.append(Table(headings, rows, "errors"))
    section = Section("errors", "Where the error is", blocks)
    return replace(section, further=beside_training) if results.baseline else replace(section, brief=beside_training)


def _beside_training(results: Results, policy: PolicyRecord) -> str:
    """The error on held-out episodes and on training episodes, each with that of standing still."""
    errors, parts = policy.errors, []
    if errors is None:
        return ""
    if errors.held_out is not None and errors.still_held_out is not None:
        parts.append(f"{number(errors.held_out, 2)} held out (standing still {number(errors.still_held_out, 2)})")
    episodes = words.count(errors.training_episodes, "training episode")
    parts.append(f"{number(errors.training, 2)} on {episodes} (standing still {number(errors.still_training, 2)})")
    return f"First second's error{words.for_whom(results, policy.name)}: {', and '.join(parts)}."


def _errors(results: Results, policy: PolicyRecord, standing_still: list[float] | None) -> list[_Error]:
    robot, faulty, fifths = results.robot, faulty_dimensions(results, policy.name), _fifths(results)
    errors = []
    for index in [None, *sorted({*robot.moving, *faulty})]:
        measure = "error" if index is None else f"error.{robot.dimensions[index].name}"
        values = column(policy, measure)
        if (overall := mean(values)) is None:
            continue
        error = _Error(
            measure=measure,
            label="All together" if index is None else robot.labels([index]),
            is_faulty=index in faulty,
            mean=overall,
            standing_still=standing_still[index] if standing_still and index is not None else None,
            scale=None if index is None else float(robot.scales[index]),
            by_fifth=[mean(values[fifths == fifth]) for fifth in range(_FIFTHS)],
        )
        errors.append(error)
    return errors


def _fifths(results: Results) -> np.ndarray:
    """For each of the evenly spaced states, the fifth of its episode that it lies in; -1 for the others."""
    states = results.data.states if results.data else []
    episodes: dict[str, list[int]] = {}
    for index, state in enumerate(states):
        if state.phase == BETWEEN or state.phase in PHASES.values():
            episodes.setdefault(state.episode, []).append(index)
    fifths = np.full(len(states), -1)
    for own in episodes.values():
        own.sort(key=lambda index: states[index].step)
        fifths[own] = _FIFTHS * np.arange(len(own)) // len(own)
    return fifths


def _row(results: Results, policy: str, error: _Error, axis: Axis, darkest: float) -> Row:
    marks: list[Mark] = [bar(error.mean)]
    if error.standing_still is not None:
        marks.append(upright(error.standing_still, "benchmark"))
    cells: list[Text] = [error.label, [Span(f"{error.mean:.2f}", "number"), Plot(marks, axis)]]
    cells.append(Span(number(error.mean * error.scale) if error.scale else "", "number"))
    if results.baseline:
        cells.append(gate.since_the_baseline(results, policy, error.measure) or "")
    cells.append(Shades(error.by_fifth, darkest))
    if error.measure == "error":
        return Row(cells, "total")
    return Row(cells, "faulty" if error.is_faulty else "")


def reliance_section(results: Results) -> Section | None:
    tracks, numbers = [], []
    for given in inputs_of(results.robot):
        for policy in results.policies:
            ratio = results.figure(f"{given.condition}.ratio", policy.name)
            numbers += extent(ratio)
            if ratio or given.is_camera:
                tracks.append(_reliance_track(results, policy.name, given, ratio))
    if not numbers:
        return None
    how_to_read: Text = [
        "Each input is replaced with another episode's. The longer the bar, the more the actions change.",
        *context.floors(results),
        "The floor is the upright line, and the thin lines are 95% intervals.",
    ]
    chart = Tracks(Axis(0, 1.05 * max(1.2, *numbers)), tracks, "bars")
    return Section("reliance", "What the policy leans on", [Paragraph(how_to_read, "quiet"), chart])


def _reliance_track(results: Results, policy: str, given: Input, ratio: Figure | None) -> Track:
    marks: list[Mark] = [upright(1, "reference")]
    value: list[Piece] = [words.whose(results, policy)]
    if ratio is None or ratio.value is None:
        value.append(Span("not measured", "quiet"))
    else:
        marks.append(bar(ratio.value))
        if ratio.low is not None and ratio.high is not None:
            marks.append(level((ratio.low, ratio.high), "reference"))
        meaning = _meaning(results, policy, given, ratio)
        value += [Span(number(ratio.value), "strong", str(ratio)), Span(f"({meaning})", "quiet")]
    value.append(_since_the_baseline(results, policy, f"{given.condition}.effect"))
    return Track(words.capitalised(given.label), marks, value)


def _meaning(results: Results, policy: str, given: Input, ratio: Figure) -> str:
    """What the ratio says, in words that agree with the input's claim and with any finding about it."""
    answer = _reliance_on(results, policy, given)
    if answer is not Reliance.UNDECIDED:
        return _RELIANCE[answer]
    if _has_a_finding(results, policy, given):
        return "see the finding at the top"
    if ratio.doubtful:
        return "undecided: too few episodes"
    if reliance(ratio.low, ratio.high).is_slight:
        return "under the floor in most states, and over it in some"
    return _RELIANCE[answer]


def _has_a_finding(results: Results, policy: str, given: Input) -> bool:
    return any(finding.policy == policy and given.name in finding.about for finding in results.findings)


def _reliance_on(results: Results, policy: str, given: Input) -> Reliance:
    ratio = results.figure(f"{given.condition}.ratio", policy)
    if ratio is None:
        return Reliance.UNDECIDED
    largest = 0.0
    if most := results.figure(f"{given.condition}.max_ratio", policy):
        largest = math.inf if most.value is None else most.value
    return reliance(ratio.low, ratio.high, doubtful=ratio.doubtful, largest=largest)


def own_measures_section(results: Results) -> Section | None:
    facts: list[tuple[str, Text]] = []
    items: list[Text] = []
    for name in own_measures(results):
        for policy in results.policies:
            values = column(policy, name)
            values = values[~np.isnan(values)]
            if not len(values):
                continue
            size = f"mean {number(values.mean())}, from {span(values.min(), values.max())}"
            change = _since_the_baseline(results, policy.name, name)
            states = Span(f"median {number(np.median(values))}, in {words.count(len(values), 'state')}", "note")
            facts.append((name, [words.whose(results, policy.name), size, change, states]))
            items.append([f"{name}{words.for_whom(results, policy.name)}:", size, change])
    if not facts:
        return None
    how_to_read = "Those that your probes define with @measure, in their own units. states.csv has each state's value."
    blocks: list[Block] = [Paragraph(how_to_read, "quiet"), Facts(facts)]
    return Section("measures", "Your own measures", blocks, further=[Items("Your own measures", items)])


def _since_the_baseline(results: Results, policy: str, measure: str) -> Piece:
    """The gate's verdict on a measure, for a place that has no heading to say what it is."""
    change = gate.since_the_baseline(results, policy, measure)
    return replace(change, text=f"{change.text} since the baseline") if change else ""


def above_standing_still(results: Results, policy: str) -> float | None:
    """By how much its error exceeds that of standing still. None if it is lower, or unknown."""
    gap = results.figure("baseline.zero_velocity.difference", policy)
    return gap.value if gap and gap.value is not None and gap.value >= 0 else None


def weaknesses_of_a_baseline(results: Results, policy: str) -> list[str]:
    """What would make a gate against this policy worth little."""
    warnings = []
    if (gap := above_standing_still(results, policy)) is not None:
        warnings.append(
            f"This baseline does no better than standing still (its error is {number(gap, 2)} higher), "
            "so a checkpoint that passes its gate may be useless."
        )
    for given in inputs_of(results.robot):
        if given.is_camera and (neglect := _neglect(results, policy, given)):
            warnings.append(f"This baseline {neglect}. Its gate may not notice a checkpoint that is blind there.")
    return warnings


def _neglect(results: Results, policy: str, camera: Input) -> str:
    """How little the policy uses the camera, said no more surely than its claim was decided. Empty if it is used."""
    ratio = results.figure(f"{camera.condition}.ratio", policy)
    if ratio is None:
        return ""
    answer = _reliance_on(results, policy, camera)
    claims = [test for test in outcomes.claims(results) if test.policy == policy and ratio.name in test.figures[:1]]
    is_undecided = ratio.doubtful or bool(outcomes.with_verdict(claims, "unclassified"))
    if not (answer.is_slight or (ratio.doubtful and reliance(ratio.value, ratio.value).is_slight)):
        return ""
    if is_undecided and not _has_a_finding(results, policy, camera):
        return f"may not use {camera.label}, though these episodes cannot tell"
    return f"{'ignores' if answer is Reliance.IGNORED else 'makes little use of'} {camera.label}"
