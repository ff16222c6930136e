"""One episode measured against a reference, and one verdict for several such episodes.

Each fault is undone before the next is looked for, so that one cause is one finding.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from probes.analysis.findings import Finding
from probes.analysis.rules import Verdict, decide
from probes.checks.rig.course import Stretch
from probes.checks.rig.drives import Response
from probes.checks.rig.episodes import EpisodeSummary, Flip, View
from probes.checks.rig.ranges import StateReference
from probes.checks.rig.reference import CameraReference, Difference, Reference, total_travel
from probes.checks.rig.streams import Stream, largest_change
from probes.checks.rig.units import Conversion, other_units, whole_turns
from probes.record.rig import Chart, Defect, Drift, Moment
from probes.support.errors import NotApplicableError
from probes.support.text import some_of


@dataclass(frozen=True)
class State:
    """An episode's state against the reference's."""

    reference: StateReference
    not_finite: np.ndarray  # for each number
    turns: np.ndarray  # for each number, the whole turn by which it is off, or 0
    conversions: list[Conversion]
    recorded: np.ndarray  # (steps, numbers), with the usual start in place of a number that is not finite
    converted: np.ndarray  # the same, in the reference's units

    @cached_property
    def is_as_recorded(self) -> np.ndarray:
        """For each number, whether it is finite and needed no conversion."""
        return ~self.not_finite & (self.recorded == self.converted).all(axis=0)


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
    is_rare: bool  # a few odd episodes show it as it is
    from_bgr: Difference | None  # with red and blue changed back, if that mends it
    drifts: dict[str, Drift]  # by name; none unless it is known

    @property
    def difference(self) -> Difference:
        return self.from_bgr or self.as_recorded


class Comparison:
    """All that is measured of an episode against the reference. Each part is measured when a check first needs it."""

    def __init__(self, episode: EpisodeSummary, reference: Reference) -> None:
        self.episode = episode
        self.reference = reference

    @cached_property
    def state(self) -> State | None:
        reference, states = self.reference.state, self.episode.states
        if reference is None or states is None:
            return None
        not_finite = ~np.isfinite(states).all(axis=0)
        recorded = np.where(not_finite, np.median(reference.starts, axis=0), states) if not_finite.any() else states
        turns = whole_turns(recorded, reference)
        converted = recorded - turns if turns.any() else recorded
        conversions = other_units(converted, reference, self.reference.limits)
        for factor, numbers in conversions:
            converted = np.where(numbers, converted / factor, converted)
        return State(reference, not_finite, turns, conversions, recorded, converted)

    @property
    def poses(self) -> np.ndarray:
        return self.reference.poses(self.state.converted if self.state else None, self.episode.length)

    @cached_property
    def streams(self) -> dict[str, Stream]:
        """Of each camera that the episode has."""
        poses = self.poses
        return {name: _stream(name, view, poses, self.reference) for name, view in self.episode.views.items()}

    @cached_property
    def dead_state(self) -> Stretch | None:
        """Where the state is all zeros, or stays while every live picture moves. The size is in seconds."""
        if self.state is None or self.state.not_finite.any():
            return None
        reference, length = self.state.reference, self.episode.length
        if not self.state.recorded.any() and reference.starts.any(axis=1).mean() > 0.5:
            return Stretch(length / self.reference.rate, 0, length)
        poses, stretches = self.poses, []
        for stream in self.streams.values():
            if stream.is_live:
                stretches.append(stream.reference.unmeasured_motion(stream.course, poses))
                if stretches[-1].size <= stream.reference.dead_alarm:
                    return None
        stretch = min(stretches, default=None)
        if stretch and stretch.stop < length and self._has_a_stuck_reading:
            return None  # for a while that joint moved alone
        return stretch

    @property
    def _has_a_stuck_reading(self) -> bool:
        least = self.reference.limits.unanswered.least
        return any(response.never_moves and response.commanded > least for response in self.responses or ())

    @cached_property
    def is_brief(self) -> bool:
        """Whether the robot does far less than it usually does."""
        if self.state is None or self.dead_state:
            return False
        return total_travel(self.poses) < self.reference.limits.brief * self.reference.usual_travel

    @cached_property
    def responses(self) -> list[Response] | None:
        """For each of the reference's drives. None if the episode lacks the state or the commands."""
        actions, reference = self.episode.actions, self.reference
        if self.state is None or actions is None or not np.isfinite(actions).all():
            return None
        track = reference.track(self.state.recorded, actions)
        return [drive.response(track, reference.robot.rate, reference.limits) for drive in reference.drives]

    @cached_property
    def _compared(self) -> tuple[dict[str, View], dict[str, CameraReference]]:
        """The views that can be compared, and what each camera is compared with.

        An episode in which little happens may look like the others' starts, and not like their wholes.
        """
        limits, cameras, views = self.reference.limits, dict(self.reference.cameras), {}
        for name, stream in self.streams.items():
            if not stream.is_comparable:
                continue
            views[name] = stream.view
            if (
                self.is_brief
                and cameras[name].openings.outlines.score(stream.view.opening().outline) >= limits.same_scene
            ):
                views[name] = stream.view.opening()
                cameras[name] = cameras[name].openings
        return views, cameras

    @cached_property
    def readings(self) -> dict[str, Reading]:
        """Of the cameras whose streams can be compared."""
        return _readings(*self._compared)

    @cached_property
    def pictures(self) -> dict[str, Picture]:
        """Of those that show no other camera's view."""
        views, cameras = self._compared
        pictures = {}
        for name, reading in self.readings.items():
            if reading.camera == name:
                view = views[name].flipped(reading.flip) if reading.flip else views[name]
                pictures[name] = _picture(name, view, cameras)
        return pictures

    def at(self, finding: Finding, start: int = 0, stop: int | None = None, chart: Chart | None = None) -> Defect:
        """The finding with its moment: these steps of this episode, or else all of them."""
        stop = self.episode.length if stop is None else stop
        moment = Moment(episode=self.episode.id, start=start, stop=stop, what=finding.what)
        return Defect.model_validate(dict(finding, episodes=[self.episode.id], moments=[moment], chart=chart))

    def when(self, start: int, stop: int) -> str:
        """These steps, for a sentence."""
        rate = self.reference.robot.rate
        if stop - start >= 0.95 * self.episode.length:
            return "all through the episode"
        if stop == self.episode.length:
            return f"from {start / rate:.1f} s (step {start}) to the end"
        return f"from {start / rate:.1f} s to {stop / rate:.1f} s (steps {start} to {stop - 1})"


def compare(episode: EpisodeSummary, reference: Reference) -> Comparison:
    """An episode against the reference. Every one of its frames must have been read."""
    return Comparison(episode, reference)


def _stream(name: str, view: View, poses: np.ndarray, reference: Reference) -> Stream:
    camera, usual, limits, course = reference.cameras[name], reference.streams[name], reference.limits, view.course
    assert course is not None
    width, height = view.size
    is_mostly_blank = course.is_flat.mean() > limits.mostly_blank
    is_blanker_than_usual = course.is_flat.mean() > usual.blank_alarm or (is_mostly_blank and not reference.is_trusted)
    is_blank = is_blanker_than_usual or is_mostly_blank

    held = course.held or 1
    is_stale = held > 1 and held / reference.robot.rate >= limits.held_seconds
    repeats = not is_blank and (held >= limits.held_times * usual.held or (is_stale and not reference.is_trusted))

    travel = usual.unseen_travel(course, poses)
    change = largest_change(view.frames)
    is_still = change <= max(limits.codec_noise, usual.usual_change / 10)
    if is_still:
        travel = Stretch(float(np.ptp(poses, axis=0).max(initial=0)), 0, len(poses))
    alarm = limits.frozen.least if is_still and not reference.is_trusted else usual.frozen_alarm
    misses_motion = travel.size > alarm and not (repeats and travel.stop - travel.start <= 2 * held)
    looks_away = False
    if reference.is_trusted and not is_blank and (misses_motion or is_still) and change > limits.codec_noise:
        looks_away = camera.scenes_repeat and camera.difference(view).match.score < limits.same_scene
    return Stream(
        view=view,
        course=course,
        reference=usual,
        has_usual_size=view.size in usual.sizes,
        has_usual_aspect=any(abs(width * h / (height * w) - 1) < limits.same_aspect for w, h in usual.sizes),
        is_blanker_than_usual=bool(is_blanker_than_usual),
        is_blank=bool(is_blank),
        repeats=repeats,
        unseen_travel=travel,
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

    least_score = camera.limits.after_a_shift_alone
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
    difference, is_rare = camera.difference(view), camera.is_like_an_odd_one(view)
    if difference.match.score < camera.limits.same_scene or not camera.alarms:
        return Picture(camera, lookalikes, difference, is_known=False, is_rare=is_rare, from_bgr=None, drifts={})
    from_bgr = _from_bgr(view, difference, camera)
    drifts = _drifts(name, from_bgr or difference, camera)
    return Picture(camera, lookalikes, difference, is_known=True, is_rare=is_rare, from_bgr=from_bgr, drifts=drifts)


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
    unjudged = [episode for episode, verdict in verdicts.items() if verdict.outcome == "unclassified"]
    if unjudged:
        why = verdicts[unjudged[0]].detail
        if len(unjudged) < len(comparisons):
            unjudged.sort(key=lambda episode: (len(episode), episode))
            why += f" That holds for {len(unjudged)} of {len(comparisons)} episodes: {some_of(unjudged)}."
        return not_judged(why)
    if obstacle:
        raise obstacle
    if tolerated := _findings_of(verdicts, "pass"):
        return passed(" ".join(finding.what for finding in tolerated), tolerated)
    return verdicts[comparisons[0].episode.id]


def _findings_of(verdicts: Mapping[str, Verdict], outcome: str) -> list[Defect]:
    findings = []
    for episode, verdict in verdicts.items():
        if verdict.outcome == outcome:
            for finding in verdict.findings:
                findings.append(finding.model_copy(update={"episodes": [episode]}))
    return merged(findings)


def merged(findings: Iterable[Finding]) -> list[Defect]:
    """One finding for each cause in each input, in the words of the first, with the episodes and moments of all."""
    kept: dict[tuple[str, ...], Defect] = {}
    for finding in findings:
        defect = Defect(**dict(finding))
        first = kept.setdefault((finding.cause, *finding.about), defect)
        if first is not defect:
            first.episodes = list(dict.fromkeys(first.episodes + defect.episodes))
            first.explains = list(dict.fromkeys(first.explains + defect.explains))
            first.moments = list(dict.fromkeys(first.moments + defect.moments))
            first.leave_out = first.leave_out or defect.leave_out
    return list(kept.values())
