"""A joint's calibration, or a camera's pose, that is another from some episode on."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from probes.analysis.findings import Finding
from probes.analysis.rules import Verdict
from probes.checks.audit.dataset import Audit
from probes.checks.audit.places import MEASURES
from probes.checks.rig.comparison import Comparison, failed, in_every_episode, merged, not_judged, passed
from probes.checks.rig.drift import MOVED, shift_in_words
from probes.checks.rig.joints import CALIBRATION, read_as_commanded
from probes.checks.rig.sheet import StoredSheet
from probes.record.rig import STATE, Chart, Defect, Moment
from probes.registration.schema import Case
from probes.support import text
from probes.support.errors import NotApplicableError, SetupError
from probes.support.text import some_of

_NEAR = 6  # episodes on each side of a jump, by which it is measured
_MOST_JUMPS = 2  # a series with more has no one place to keep
_KEEP = "Keep the side on which the rig is today: `probes rig` tells."
_NO_ORDER = "this format does not keep the order in which the episodes were recorded"


class Jump(NamedTuple):
    place: int  # of the first episode after it
    size: np.ndarray  # for each number


def find_jumps(series: np.ndarray, least: float, shortest: int) -> list[Jump]:
    """The lasting jumps of (episodes, numbers), in order. Slow drift is none, and nor is a single odd episode.

    A jump is the difference between the medians of the few episodes on each side. Of neighbouring places it is at the
    one that leaves those episodes nearest to their side's median.
    """
    candidates = []
    for place in range(shortest, len(series) - shortest + 1):
        before, after = series[max(0, place - _NEAR) : place], series[place : place + _NEAR]
        old, new = np.median(before, axis=0), np.median(after, axis=0)
        size = new - old
        if np.abs(size).max() < least:
            continue
        along = (np.vstack([before, after]) - old) @ size / (size @ size)  # 0 on the old side, and 1 on the new
        misfit = np.abs(along - (np.arange(len(along)) >= len(before)))
        is_clean = (misfit[len(before) - shortest : len(before) + shortest] < 0.5).all()
        if is_clean:
            candidates.append((float(misfit.mean()), Jump(place, size)))
    jumps: list[Jump] = []
    for _, jump in sorted(candidates, key=lambda candidate: candidate[0]):
        if all(abs(jump.place - other.place) >= shortest for other in jumps):
            jumps.append(jump)
    return sorted(jumps, key=lambda jump: jump.place)


def _usual_step(series: np.ndarray) -> float:
    """What four in five changes from one episode to the next stay under."""
    return float(np.quantile(np.abs(np.diff(series, axis=0)).max(axis=1), 0.8))


def calibration_is_kept(audit: Audit, case: Case) -> Verdict:
    """Two things show a joint's calibration: where it rests, and how far it reads from its commands."""
    reference, unjudged = audit.reference, "Could not judge whether a joint was recalibrated"
    comparisons = [each for each in audit.episodes if each.state and each.responses is not None and not each.dead_state]
    if not audit.indices:
        return not_judged(f"{unjudged}: {_NO_ORDER}.")
    if reference.state is None or len(comparisons) < 2 * case.thresholds["min_episodes"]:
        return not_judged(f"{unjudged}: there are too few episodes.")
    state = reference.state
    starts = state.respelled(np.array([each.state.converted[0] for each in comparisons if each.state]))
    parked_anew = _parked_anew(comparisons, starts, case)
    found, loose = {}, []
    for number, moves in reference.joints.items():
        jumps, needed = _recalibrations(starts[:, number], state.joint_scale[number], case)
        if jumps := [jump for jump in jumps if moves or jump.place not in parked_anew]:
            found[number] = (jumps, "where it starts", starts[:, number])
        elif moves and needed > case.thresholds["pass_below"] * state.joint_scale[number]:
            loose.append(state.names[number])
    for place, drive in enumerate(reference.drives):
        offsets = np.array([each.responses[place].offset for each in comparisons if each.responses])
        least = 0 if drive.moves else reference.limits.parked_offset
        if drive.has_an_offset and (jumps := _recalibrations(offsets, drive.scale, case, least)[0]):
            found[drive.pairing.number] = (jumps, "its reading minus its command", offsets)

    findings = []
    for joint, (jumps, label, series) in found.items():
        name, size = state.names[joint], float(jumps[0].size[0])
        change = f"{text.number(abs(size))} {'higher' if size > 0 else 'lower'}"
        what = f"{name} reads {change} {_since(comparisons, jumps)}, by {label}."
        finding = CALIBRATION.found(what, [STATE, name], check=f"{CALIBRATION.check} {_KEEP}")
        findings.append(_from_then_on(audit, finding, comparisons, jumps, {label: series}))
    if findings:
        return failed(*merged(findings))
    moving = sum(reference.joints.values())
    if not moving or moving - len(loose) < case.thresholds["share"] * moving:
        return not_judged(f"{unjudged}: {f'{some_of(loose)} start' if loose else 'the robot starts'} at no fixed pose.")
    return passed(f"A small recalibration would not show in {some_of(loose)}" if loose else "")


def joints_read_as_commanded(audit: Audit) -> Verdict:
    """The rig's verdict in every episode, but for the joints whose offset is one jump from some episode on."""
    verdict = in_every_episode(audit.episodes, read_as_commanded, StoredSheet())
    if not verdict.findings:
        return verdict
    case = audit.registration.cases["audit_calibration.kept"]
    told = [finding.about for finding in calibration_is_kept(audit, case).findings] if case.enabled else []
    if findings := [finding for finding in verdict.findings if finding.about not in told]:
        return failed(*findings)
    raise NotApplicableError("a joint was recalibrated")


def _recalibrations(values: np.ndarray, scale: float, case: Case, share: float = 0) -> tuple[list[Jump], float]:
    """`_clear_jumps` of one number, which are at least this share of its range, or the case's."""
    return _clear_jumps(values[:, None], max(share, case.thresholds["limit"]) * scale, case)


def _clear_jumps(series: np.ndarray, least: float, case: Case) -> tuple[list[Jump], float]:
    """The largest few jumps that stand out from what the series does between them, and the size that this takes.

    Once one stands out, another must do so against the same variation, of which it is a part.
    """
    jumps = find_jumps(series, max(least, _usual_step(series)), case.thresholds["min_episodes"])
    jumps.sort(key=lambda jump: -np.abs(jump.size).max())
    clear: list[Jump] = []
    needed = _needed([series], least, case)
    for count in range(1, min(_MOST_JUMPS, len(jumps)) + 1):
        chosen = sorted(jumps[:count], key=lambda jump: jump.place)
        sides = np.split(series, [jump.place for jump in chosen])
        lasting = np.diff([np.median(side, axis=0) for side in sides], axis=0)
        smallest = np.abs([*lasting, *(jump.size for jump in chosen)]).max(axis=1).min()
        if smallest >= (needed if clear else _needed(sides, least, case)):
            clear, needed = chosen, _needed(sides, least, case)
    return clear, needed


def _needed(sides: Sequence[np.ndarray], least: float, case: Case) -> float:
    """The size of a jump that stands out from what four in five episodes differ by, from the median of their side."""
    gaps = np.concatenate([np.abs(side - np.median(side, axis=0)).max(axis=1) for side in sides])
    return max(least, case.thresholds["times"] * float(np.quantile(gaps, 0.8)))


def _parked_anew(comparisons: Sequence[Comparison], starts: np.ndarray, case: Case) -> set[int]:
    """The places at which an idle arm was put somewhere else: two or more of the parked joints jump together."""
    reference = comparisons[0].reference
    assert reference.state is not None
    at: dict[int, set[int]] = {}
    for number, moves in reference.joints.items():
        if not moves:
            least = case.thresholds["limit"] * reference.state.joint_scale[number]
            for jump in find_jumps(starts[:, [number]], least, case.thresholds["min_episodes"]):
                at.setdefault(jump.place, set()).add(number)
    return {place for place, numbers in at.items() if len(numbers) > 1}


def pose_is_kept(audit: Audit, camera: str, case: Case) -> Verdict:
    """The verdict on the picture's shift, rotation or zoom from episode to episode."""
    if case.key not in MEASURES:
        raise SetupError(f"claims.{case.name} names nothing that is measured. There are: {', '.join(MEASURES)}.")
    limits, unjudged = case.thresholds, f"Could not judge whether {camera} was moved between episodes"
    if not audit.indices:
        return not_judged(f"{unjudged}: {_NO_ORDER}.")
    comparisons, moves, scores, elsewhere = audit.places[camera]
    if len(comparisons) < 2 * limits["min_episodes"]:
        return not_judged(f"{unjudged}: too few of them can be compared.")
    series, unclear = moves[:, MEASURES[case.key]].copy(), []
    for jump in find_jumps(series, limits["limit"] / 2, limits["min_episodes"]):
        if scores[jump.place] < limits["share"] * np.median(scores):  # so its size is in doubt, and it is undone
            unclear.append(jump)
            series[jump.place :] -= jump.size
    jumps, needed = _clear_jumps(series, limits["limit"], case)
    if jumps:
        size = jumps[0].size
        if case.key == "shift":
            change, lines = f"shifted {shift_in_words(*size)}", {"right": series[:, 0], "down": series[:, 1]}
        elif case.key == "rotation":
            change, lines = f"rotated by {abs(size[0]):.1f}°", {"degrees": series[:, 0]}
        else:
            change, lines = f"zoomed {'in' if size[0] > 0 else 'out'} by {abs(size[0]):.0%}", {"zoom": series[:, 0]}
        what = f"{camera} has moved: its picture is {change} {_since(comparisons, jumps)}."
        finding = MOVED.found(what, [camera], check=f"{MOVED.check} {_KEEP}")
        return failed(_from_then_on(audit, finding, comparisons, jumps, lines))
    if unclear := [jump for jump in unclear if np.abs(jump.size).max() >= limits["limit"]]:
        return not_judged(f"{unjudged}: its {case.key} jumps {_since(comparisons, unclear)}, but so does the scene.")
    if needed > limits["pass_below"]:
        return not_judged(f"{unjudged}: its picture varies too much among them.")
    if lesser := find_jumps(series, max(limits["limit"], 2 * _usual_step(series)), limits["min_episodes"]):
        seen = f"its {case.key} jumps {_since(comparisons, lesser)}"
        return not_judged(f"{unjudged}: {seen}, but by no more than it wanders through the dataset.")
    if len(elsewhere) >= limits["min_episodes"]:
        others = some_of([each.episode.id for each in elsewhere])
        return not_judged(f"{unjudged}: {others} show another scene than the episodes before them.")
    return passed()


def _since(comparisons: Sequence[Comparison], jumps: Sequence[Jump]) -> str:
    first, *later = (comparisons[jump.place].episode.id for jump in jumps)
    return f"from episode {first} on" + (f", and changes again at {some_of(later)}" if later else "")


def _from_then_on(
    audit: Audit,
    finding: Finding,
    comparisons: Sequence[Comparison],
    jumps: Sequence[Jump],
    lines: dict[str, np.ndarray],
) -> Defect:
    """The finding, with the episodes that differ from the first ones. All but the largest group are to be left out."""
    indices = np.array([audit.indices[each.episode.id] for each in comparisons])
    edges = [-np.inf, *(indices[jump.place] for jump in jumps), np.inf]
    levels = np.cumsum([0 * jumps[0].size, *(jump.size for jump in jumps)], axis=0)
    near = min(np.abs(jump.size).max() for jump in jumps) / 2
    groups: dict[int, list[Comparison]] = {}  # by the first stretch that is at the same level
    for level, (start, stop) in zip(levels, pairwise(edges), strict=True):
        first = int(np.argmax(np.abs(levels - level).max(axis=1) < near))
        groups.setdefault(first, []).extend(
            each for each in audit.episodes if start <= audit.indices[each.episode.id] < stop
        )
    largest = max(groups, key=lambda first: len(groups[first]))
    defect = Defect(**dict(finding), chart=Chart.of("episode", indices, lines))
    for first, members in groups.items():
        for episode in (each.episode for each in members):
            if first:
                defect.episodes.append(episode.id)
                defect.moments.append(Moment(episode=episode.id, start=0, stop=episode.length, what=finding.what))
            if first != largest:
                defect.leave_out.append(episode.id)
    return defect
