"""One episode measured against a reference, and one verdict for several such episodes.

Each fault is undone before the next is looked for, so that one cause is one finding.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from probes.analysis.findings import Finding
from probes.analysis.rules import Verdict, decide
from probes.checks.rig.episodes import EpisodeSummary, Flip, View
from probes.checks.rig.reference import (
    CODEC_NOISE,
    CameraReference,
    Difference,
    Reference,
    StateReference,
    largest_change,
    total_travel,
)
from probes.checks.rig.units import Conversion, other_units
from probes.record.rig import Drift
from probes.support.errors import NotApplicableError

_BRIEF = 0.5  # of the robot's usual travel in an episode
_SAME_ASPECT = 0.02  # the share by which two aspects may differ
_AFTER_A_SHIFT_ALONE = 0.75  # the share of its score that a match keeps, where a turn or a zoom is not undone


@dataclass(frozen=True)
class State:
    """An episode's state against the reference's."""

    reference: StateReference
    not_finite: np.ndarray  # for each number
    conversions: list[Conversion]
    recorded: np.ndarray  # (steps, numbers), with the usual start in place of a number that is not finite
    converted: np.ndarray  # the same, in the reference's units


@dataclass(frozen=True)
class Stream:
    """Whether a camera gives a live picture of the right shape."""

    view: View
    has_usual_size: bool
    has_usual_aspect: bool
    is_blanker_than_usual: bool
    is_blank: bool  # that, or mostly blank
    unseen_travel: float  # see `Liveness`
    is_still: bool  # all through the episode
    is_frozen: bool
    looks_away: bool  # it stays because it shows another scene, in which the robot is not

    @property
    def is_comparable(self) -> bool:
        return self.has_usual_aspect and not self.is_blank and not self.is_frozen


class Reading(NamedTuple):
    """What a view may be: that of one of the reference's cameras, flipped or not."""

    camera: str
    flip: Flip | None
    score: float
    plain_score: float  # against its own camera, as it is


@dataclass(frozen=True)
class Picture:
    """What a camera shows, once a flip is undone."""

    reference: CameraReference  # that of whole episodes, or of their openings
    lookalikes: list[str]  # the cameras whose views cannot be told from this one's
    as_recorded: Difference
    is_known: bool  # it shows a scene of the reference, and the reference's own differences are known
    from_bgr: Difference | None  # with red and blue changed back, if that mends it
    drifts: dict[str, Drift]  # by name; none unless it is known

    @property
    def difference(self) -> Difference:
        return self.from_bgr or self.as_recorded


@dataclass(frozen=True)
class Comparison:
    episode: EpisodeSummary
    reference: Reference
    state: State | None
    streams: dict[str, Stream]  # of each camera that the episode has
    readings: dict[str, Reading]  # of those whose streams can be compared
    pictures: dict[str, Picture]  # of those that show no other camera's view


def compare(episode: EpisodeSummary, reference: Reference) -> Comparison:
    """All that is measured of an episode against the reference."""
    state = _state(episode, reference)
    poses = reference.poses(state.converted if state else None, episode.frame_rows)
    is_brief = state is not None and total_travel(poses) < _BRIEF * reference.usual_travel

    streams, views, cameras = {}, {}, dict(reference.cameras)
    for name, view in episode.views.items():
        streams[name] = _stream(name, view, poses, reference)
        if not streams[name].is_comparable:
            continue
        views[name] = view
        # An episode in which little happens may look like the others' starts, and not like their wholes.
        if is_brief and cameras[name].openings.outlines.score(view.opening().outline) >= reference.limits.same_scene:
            views[name] = view.opening()
            cameras[name] = cameras[name].openings

    readings = _readings(views, cameras)
    pictures = {}
    for name, reading in readings.items():
        if reading.camera == name:
            view = views[name].flipped(reading.flip) if reading.flip else views[name]
            pictures[name] = _picture(name, view, cameras)
    return Comparison(episode, reference, state, streams, readings, pictures)


def _state(episode: EpisodeSummary, reference: Reference) -> State | None:
    if reference.state is None or episode.states is None:
        return None
    not_finite = ~np.isfinite(episode.states).all(axis=0)
    recorded = np.where(not_finite, np.median(reference.state.starts, axis=0), episode.states)
    conversions = other_units(recorded, reference.state, reference.limits.other_units)
    converted = recorded
    for factor, numbers in conversions:
        converted = np.where(numbers, converted / factor, converted)
    return State(reference.state, not_finite, conversions, recorded, converted)


def _stream(name: str, view: View, poses: np.ndarray, reference: Reference) -> Stream:
    camera, liveness, limits = reference.cameras[name], reference.liveness[name], reference.limits
    width, height = view.size
    sizes = {each.size for each in camera.views}
    is_blanker_than_usual = view.blank_share > camera.usual_blank_share + limits.blank
    is_blank = is_blanker_than_usual or view.blank_share > 0.5

    unseen_travel = liveness.unseen_travel(view, poses)
    misses_motion = unseen_travel > liveness.alarm
    is_still = liveness.is_still(view.frames)
    looks_away = False
    if not is_blank and (misses_motion or is_still) and largest_change(view.frames) > CODEC_NOISE:
        looks_away = camera.scenes_repeat and camera.difference(view).match.score < limits.same_scene
    return Stream(
        view=view,
        has_usual_size=view.size in sizes,
        has_usual_aspect=any(abs(width * high / (height * wide) - 1) < _SAME_ASPECT for wide, high in sizes),
        is_blanker_than_usual=is_blanker_than_usual,
        is_blank=is_blank,
        unseen_travel=unseen_travel,
        is_still=is_still,
        is_frozen=misses_motion and not is_blank and not looks_away,
        looks_away=looks_away,
    )


def _readings(views: Mapping[str, View], cameras: Mapping[str, CameraReference]) -> dict[str, Reading]:
    """The best reading of each view. A camera whose view another has taken most likely has that one's."""
    possible = {name: _possible_readings(name, view, cameras) for name, view in views.items()}
    best = {}
    for name, readings in possible.items():
        best[name] = readings[0]
        for reading in readings:
            other = reading.camera
            if other != name and other in possible and possible[other][0].camera == name:
                best[name] = reading
                break
    return best


def _possible_readings(name: str, view: View, cameras: Mapping[str, CameraReference]) -> list[Reading]:
    """Those that clearly beat the plain reading, the best first, and then the plain one."""
    camera = cameras[name]
    plain_score = camera.outlines.score(view.outline)
    tried = []
    for flip, contest in camera.flips.items():
        tried.append((Reading(name, flip, camera.outlines.score(flip.of(view.outline)), plain_score), contest))
    for other, rival in cameras.items():
        if other != name:
            tried.append((Reading(other, None, rival.outlines.score(view.outline), plain_score), camera.against(rival)))

    least_score = _AFTER_A_SHIFT_ALONE * camera.limits.same_scene
    winners = []
    for reading, contest in tried:
        if reading.score >= max(least_score, plain_score + contest.needed_lead):
            winners.append(reading)
    winners.sort(key=lambda reading: reading.score, reverse=True)
    return [*winners, Reading(name, None, plain_score, plain_score)]


def _picture(name: str, view: View, cameras: Mapping[str, CameraReference]) -> Picture:
    camera = cameras[name]
    lookalikes = []
    for other, rival in cameras.items():
        if other != name and not camera.against(rival).is_decisive:
            lookalikes.append(other)
    difference = camera.difference(view)
    if difference.match.score < camera.limits.same_scene or not camera.alarms:
        return Picture(camera, lookalikes, difference, is_known=False, from_bgr=None, drifts={})
    from_bgr = _from_bgr(view, difference, camera)
    drifts = _drifts(name, from_bgr or difference, camera)
    return Picture(camera, lookalikes, difference, is_known=True, from_bgr=from_bgr, drifts=drifts)


def _from_bgr(view: View, difference: Difference, camera: CameraReference) -> Difference | None:
    """The difference with red and blue changed back, if that puts the hues in place or the white balance right."""
    agreement = difference.light.hue_agreement
    if -agreement > max(camera.bgr.needed_lead, camera.limits.opposite_hues):
        return camera.difference(view.with_red_and_blue_exchanged())
    if camera.bgr.is_decisive and agreement > 0:
        return None
    alarm = camera.alarms["white_balance"]
    if difference.sizes["white_balance"] <= alarm:
        return None
    changed_back = camera.difference(view.with_red_and_blue_exchanged())
    return changed_back if changed_back.sizes["white_balance"] <= alarm / 2 else None


def _drifts(name: str, difference: Difference, camera: CameraReference) -> dict[str, Drift]:
    """The differences that have a size, in a tolerance sheet's doses."""
    drifts = {}
    for kind, size in difference.sizes.items():
        alarm = camera.alarms[kind]
        if kind == "blur":
            nearest = camera.views[difference.match.episode]
            zoom = np.exp(max(0, difference.match.move.growth))  # a picture that is zoomed in is softer by as much
            size = nearest.blur_that_leaves(difference.sharpness * zoom)
            alarm = nearest.blur_that_leaves(np.exp(-alarm))
        drifts[kind] = Drift(about=name, name=kind, size=size, alarm=alarm, unit="°" if kind == "rotation" else "%")
    return drifts


def passed(detail: str = "", findings: Sequence[Finding] = ()) -> Verdict:
    """A pass. Its `findings` are changes that the policy tolerates."""
    return decide(passes=True, fails=False, detail=detail, findings=findings)


def failed(*findings: Finding) -> Verdict:
    return decide(passes=False, fails=True, findings=findings)


def not_judged(why: str) -> Verdict:
    return decide(passes=False, fails=False, detail=why)


def in_every_episode(comparisons: Sequence[Comparison], check: Callable[..., Verdict], *arguments: Any) -> Verdict:
    """The worst verdict of `check(comparison, *arguments)`, with each finding once and the episodes that show it.

    It is no pass unless the check could be made of every episode.
    """
    verdicts: dict[str, Verdict] = {}
    obstacle = None
    for comparison in comparisons:
        try:
            verdicts[comparison.episode.id] = check(comparison, *arguments)
        except NotApplicableError as error:
            obstacle = obstacle or error

    outcomes = {verdict.outcome for verdict in verdicts.values()}
    if "fail" in outcomes:
        return failed(*_findings_of(verdicts, "fail"))
    for verdict in verdicts.values():
        if verdict.outcome == "unclassified":
            return verdict
    if obstacle:
        raise obstacle
    if tolerated := _findings_of(verdicts, "pass"):
        return passed(" ".join(finding.what for finding in tolerated), tolerated)
    return verdicts[comparisons[0].episode.id]


def _findings_of(verdicts: Mapping[str, Verdict], outcome: str) -> list[Finding]:
    findings = []
    for episode, verdict in verdicts.items():
        if verdict.outcome == outcome:
            for finding in verdict.findings:
                findings.append(finding.model_copy(update={"episodes": [episode]}))
    return merged(findings)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each cause in each input, in the words of the first, with the episodes and cases of all."""
    kept: dict[tuple[str, ...], Finding] = {}
    for finding in findings:
        key = (finding.cause, *finding.about)
        first = kept.get(key, finding)
        episodes = list(dict.fromkeys(first.episodes + finding.episodes))
        explains = list(dict.fromkeys(first.explains + finding.explains))
        kept[key] = first.model_copy(update={"episodes": episodes, "explains": explains})
    return list(kept.values())
