"""The sections on a tolerance sheet and on where the policy looks."""

import math
from dataclasses import dataclass, replace

import numpy as np

from probes.analysis.reliance import Reliance
from probes.record import Dosed, Examples, Look, Outcome, Results, ToleranceRecord
from probes.report import words
from probes.report.charts import EVERYWHERE, Axis, Box, Dot, Line, Mark, Plot, Ring, level
from probes.report.document import (
    Badge,
    Block,
    Brief,
    Fold,
    Group,
    Heading,
    Items,
    Paragraph,
    Picture,
    Row,
    Section,
    Span,
    Table,
    Text,
)
from probes.robots.robot import Robot
from probes.support.text import amount, number

_MEANING = (
    "Up to these amounts, one at a time, the actions change less than {yardstick}. "
    "A + marks the largest amount that was tried."
)
_YARDSTICK = "{share:.0%} of what the demonstrations differ by at like states, in every part of an episode"
_FLOOR = "the policy differs from itself. That flatters an unsteady policy, so make this sheet again"
_RATIOS = Axis(0.05, 10, log=True)
_LARGEST_RING, _FAINTEST = 0.1, 0.02  # of the image's size; of the strongest cell's ratio

_TITLES = {"state": "The state", "prompt": "The instruction"}
_LABELS = {"brightness": "dimming", "cover": "share covered"}
_PHRASES = {
    "shift": "shift {} of its width",
    "rotation": "turn {}",
    "zoom": "zoom {}",
    "brightness": "dim by {}",
    "white_balance": "change its white balance by {}",
    "blur": "blur by {} of its width",
    "cover": "have {} covered",
    "delay": "lag {}",
}


@dataclass(frozen=True)
class _Input:
    """The lines of one input of one policy."""

    policy: str
    target: str  # a camera, "state" or "prompt"
    lines: list[ToleranceRecord]

    @property
    def why_no_figures(self) -> str:
        """What follows its name in place of them; or ""."""
        reliance = self.lines[0].reliance
        if reliance is Reliance.IGNORED:
            return "is ignored: neither another scene nor a black image moves the actions to speak of"
        if any(line.within is not None for line in self.lines):
            return ""
        if reliance is Reliance.UNDECIDED and not any(line.tried for line in self.lines):
            return "may or may not be used: this sheet is too old to show which, so record it again"
        return "has too few episodes for a tolerance"

    @property
    def is_barely_used(self) -> bool:
        return self.lines[0].reliance is Reliance.WEAK

    @property
    def tolerates(self) -> str:
        """What follows its name in a sentence."""
        if self.why_no_figures:
            return self.why_no_figures
        if self.target == "state":
            return "may be off by " + ", ".join(f"{_dose(line)} in {line.what}" for line in self.lines)
        phrases = []
        for line in self.lines:
            if line.what in _PHRASES:
                phrases.append(_PHRASES[line.what].format(_dose(line)))
            else:
                phrases.append(f"take {line.what} of {_dose(line)}")
        return ("is barely used, and may " if self.is_barely_used else "may ") + ", ".join(phrases)

    def movement(self, robot: Robot) -> str:
        """What follows `tolerates`: the most that a tolerated dose moves a dimension, for its range; or ""."""
        scales = dict(zip((dimension.name for dimension in robot.dimensions), robot.scales, strict=True))
        moved = [tried for line in self.lines if (tried := line.at_the_tolerance) and tried.amount]
        if not moved:
            return ""
        most = max(moved, key=lambda tried: (tried.amount or 0) / scales[tried.dimension])
        return f". At most, that moves {_moved(most)}"


def _inputs(results: Results) -> list[_Input]:
    lines: dict[tuple[str, str], list[ToleranceRecord]] = {}
    for line in results.tolerances:
        if not line.refusal:
            lines.setdefault((line.policy, line.target), []).append(line)
    return [_Input(policy, target, own) for (policy, target), own in lines.items()]


def _dose(line: ToleranceRecord) -> str:
    """With "+" where it is the largest that was tried, and "under" where even the smallest is too much."""
    if line.within is None:
        return "unknown"
    if line.within == 0:
        return f"under {amount(line.tried[0].dose, line.unit)}"
    if line.within == line.tried[-1].dose:
        return f"{amount(line.within, line.unit)}+"
    return amount(line.within, line.unit)


def _moved(tried: Dosed | None) -> str:
    """Such as "elbow by 1.2 before a grasp"; "" where it is not known."""
    if tried is None or tried.amount is None:
        return ""
    return f"{tried.dimension} by {number(tried.amount, 2)} {tried.part}"


def _meaning(results: Results) -> str:
    share = results.tolerances[0].yardstick
    return _MEANING.format(yardstick=_FLOOR if share is None else _YARDSTICK.format(share=share))


def refusals(results: Results) -> list[str]:
    """For each policy that gets no sheet, the sentences that say why."""
    refused = {line.policy: line.refusal for line in results.tolerances if line.refusal}
    sentences = []
    for policy, refusal in refused.items():
        who = policy if len(results.policies) > 1 else "the policy"
        sentences.append(f"No tolerances are given, because {who} {refusal}.")
    if sentences:
        sentences.append("Such a policy would seem to tolerate anything. Train it longer, or on more demonstrations.")
    return sentences


def _label(line: ToleranceRecord) -> str:
    if line.target == "state":
        return line.what
    return _LABELS.get(line.what, line.what.replace("_", " "))


def needs(results: Results) -> list[tuple[Outcome, str]]:
    """Each dose that the registration needs: its test, and a sentence."""
    found = []
    for line in results.tolerances:
        for test in results.tests:
            if line.needed and test.policy == line.policy and f"tolerance.{line.name}" in test.figures:
                found.append((test, f"{line.name} needs {amount(line.needed, line.unit)}. {test.detail}".rstrip()))
    return found


def sheet_section(results: Results, *, is_shown: bool) -> Section | None:
    """A sheet that is not `is_shown` gives way to what is wrong, where room is short."""
    inputs = _inputs(results)
    title = "How far may the cameras and the state be off?"
    refused = [Paragraph(sentence) for sentence in refusals(results)]
    if not inputs:
        return Section("tolerance", title, [*refused], brief=[*refused]) if refused else None
    needed: list[Text] = []
    not_blocking: list[Text] = []  # the others are among the points
    for test, sentence in needs(results):
        needed.append([Badge(test.verdict), words.whose(results, test.policy), sentence])
        if not test.blocks:
            not_blocking.append([f"{test.verdict}{words.for_whom(results, test.policy)}:", sentence])

    units = "Shift and blur are shares of the image's width, and the state and the actions are in the dataset's units."
    blocks: list[Block] = [*refused, Paragraph([_meaning(results), units], "quiet"), *map(Paragraph, needed)]
    blocks.append(Group([_sheet(results, given) for given in inputs], style="panels"))
    blocks.append(Fold("Every amount that was tried", _curves(results, inputs)))

    rows = []
    for given in inputs:
        name = f"{given.policy}: {given.target}" if len(results.policies) > 1 else given.target
        rows.append(Row([Span(name, "strong"), given.tolerates + given.movement(results.robot)]))
    brief: list[Brief] = [Table(["Input", "Tolerances"], rows, is_obvious=True), Paragraph(_meaning(results)), *refused]
    brief.append(Items("Tolerances that the registration needs", not_blocking))

    section = Section("tolerance", title, blocks)
    return replace(section, brief=brief) if is_shown else replace(section, for_markdown=brief)


def _heading(results: Results, given: _Input) -> Heading:
    return Heading([_TITLES.get(given.target, f"The {given.target} camera"), words.whose(results, given.policy)])


def _sheet(results: Results, given: _Input) -> Group:
    if given.why_no_figures:
        return Group([_heading(results, given), Paragraph(f"It {given.why_no_figures}.")])
    rows = []
    for line in given.lines:
        beyond = amount(line.beyond, line.unit) if line.beyond else "not reached"
        rows.append(Row([_label(line), Span(_dose(line), "strong"), beyond, _moved(line.at_the_tolerance)]))
    headings = ["", "Tolerated", "Too much", "What is tolerated moves"]
    blocks: list[Block] = [_heading(results, given), Table(headings, rows, "labelled")]
    if given.is_barely_used:
        blocks.append(Paragraph("It is barely used, so a large tolerance is no merit.", "quiet"))
    return Group(blocks)


def _curves(results: Results, inputs: list[_Input]) -> list[Block]:
    how_to_read = (
        "Each chart shows how far each amount moved the actions, with its interval. The line is the yardstick, and "
        "the top is 10 times as much."
    )
    blocks: list[Block] = [Paragraph(how_to_read, "quiet")]
    for given in inputs:
        if not given.why_no_figures:
            curves = [_curve(line) for line in given.lines if line.tried]
            blocks += [_heading(results, given), Group(curves, style="thumbnails")]
    return blocks


def _curve(line: ToleranceRecord) -> Group:
    marks: list[Mark] = [Box(EVERYWHERE, (0, 1), "passing"), level(EVERYWHERE, "reference", 1)]
    for tried in line.tried:
        ratio = tried.ratio
        if ratio.low is not None and ratio.high is not None:
            marks.append(Line((tried.dose, tried.dose), (ratio.low, ratio.high), "interval"))
        tooltip = f"{ratio} {_moved(tried)}".rstrip()
        marks.append(Dot(tried.dose, math.inf if ratio.value is None else ratio.value, tooltip=tooltip))
    doses = {tried.dose: amount(tried.dose, line.unit) for tried in line.tried}
    across = replace(Axis.logarithmic(doses), named=tuple(doses.items()))
    plot = Plot(marks, across, _RATIOS, "curve", ticks="x", description="The ratio against the dose")
    return Group([plot], [f"{_label(line)}:", Span(_dose(line), "strong")])


def maps_section(results: Results, examples: Examples) -> Section | None:
    by_camera: dict[tuple[str, str], list[Look]] = {}
    for look in examples.looks:
        by_camera.setdefault((look.policy, look.camera), []).append(look)
    if not by_camera:
        return None
    how_to_read = (
        "The image is cut into a grid, and each cell in turn is given another episode's pixels. The larger a cell's "
        "ring, the more the actions moved. A cell that is the same in every episode gets no ring, even if the policy "
        "reads it."
    )
    maps = [_maps(results, looks) for looks in by_camera.values()]
    return Section("looks", "Where does it look?", [Paragraph(how_to_read, "quiet")], maps)


def _maps(results: Results, looks: list[Look]) -> Group:
    """Those of one camera of one policy: their mean, and then each."""
    ratios = np.array([look.ratios for look in looks], float)
    strongest, mean = np.nan_to_num(ratios).max(), np.nan_to_num(ratios.mean(axis=0))
    maps = [_map(looks[0], mean, mean.max(), "The mean of these frames, on a scale of its own")]
    for look, own in zip(looks, ratios, strict=True):
        maps.append(_map(look, own, strongest, f"Episode {look.episode}, step {look.step}"))
    heading = Heading([looks[0].camera, words.whose(results, looks[0].policy)])
    scale = Paragraph(
        f"The strongest cell moves the actions {number(strongest, 2)} times as far as the floor.", "quiet"
    )
    return Group([heading, scale, Group(maps, style="thumbnails")])


def _map(look: Look, ratios: np.ndarray, strongest: float, caption: str) -> Group:
    """A ring's area is its cell's ratio. One that is not finite is drawn as the strongest."""
    rows, columns = ratios.shape
    rings = []
    for (row, column), ratio in np.ndenumerate(ratios):
        share = 1 if np.isnan(ratio) else ratio / (strongest or 1)
        if share > _FAINTEST:
            tooltip = "not finite" if np.isnan(ratio) else number(ratio)
            rings.append(Ring(column + 0.5, rows - row - 0.5, _LARGEST_RING * math.sqrt(share), tooltip))
    overlay = Plot(rings, Axis(0, columns), Axis(0, rows), "overlay")
    return Group([Picture(look.image, f"The {look.camera} image", overlay), Paragraph(Span(caption, "note"))])
