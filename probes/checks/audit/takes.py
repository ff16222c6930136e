"""Whether each take is worth learning from: its cameras named rightly, its numbers real, new, busy and finished."""

import numpy as np

from probes.analysis.findings import Cause
from probes.analysis.rules import Verdict
from probes.checks.audit.dataset import Audit
from probes.checks.rig.cameras import EXCHANGED
from probes.checks.rig.comparison import Comparison, failed, in_every_episode, merged, not_judged, passed
from probes.checks.rig.course import Stretch
from probes.checks.rig.joints import STUCK, follow_their_commands
from probes.checks.rig.limits import Alarm
from probes.checks.rig.reference import Reference
from probes.data.pauses import in_a_pause
from probes.record.rig import STATE, Chart, Defect
from probes.registration.schema import Case
from probes.support import text
from probes.support.sequences import runs
from probes.support.text import some_of

GLITCH = Cause("glitch", "Check the motors' cables. One such number spoils the normalisation.", proven=True)
COPY = Cause(
    "copy", "Check how the datasets were merged. A copy on both sides of a split flatters a policy.", proven=True
)
PAUSE = Cause("pause", "Cut the pause out, or leave the episode out: a policy learns to wait there.")
GIVEN_UP = Cause("given up", "Watch how it ends. It may be unfinished, or of another task.")

_POINTS = 21  # of each episode's course, at which its progress is known
_MOST_NEIGHBOURS = 11
_FINEST = 0.05  # of a number's range: no ending is taken to be more exact


def cameras_keep_their_names(audit: Audit) -> Verdict:
    findings, doubts = [], []
    comparisons = {each.episode.id: each for each in audit.episodes}
    for (first, second), usual, episodes, unclear in audit.exchanges:
        for episode, score in episodes.items():
            what = (
                f"{first} and {second} are exchanged: each shows the view that the other has in the rest "
                f"(a correlation of {score:.2f}, and usually of {usual:.2f})."
            )
            findings.append(comparisons[episode].at(EXCHANGED.found(what, sorted([first, second]))))
        if unclear:
            where = "" if len(unclear) == len(comparisons) else f" in episodes {some_of(unclear)}"
            doubts.append(
                f"Could not judge whether {first} and {second} are exchanged{where}: their views vary too much."
            )
    if findings:
        return failed(*merged(findings))
    return not_judged(" ".join(doubts)) if doubts else passed()


def have_no_glitch(audit: Audit) -> Verdict:
    findings = []
    for comparison in audit.episodes:
        if glitches := audit.glitches.get(comparison.episode.id):
            steps = glitches.steps
            where = f"step {steps[0]}" if len(steps) == 1 else f"{len(steps)} steps from {steps[0]} to {steps[-1]}"
            seen = f"{some_of(glitches.about)} reads {glitches.worst:g}" if glitches.about else "a number is not finite"
            findings.append(
                comparison.at(GLITCH.found(f"There is a glitch: {seen} at {where}."), steps[0], steps[-1] + 1)
            )
    return failed(*merged(findings)) if findings else passed()


def have_no_copy(audit: Audit) -> Verdict:
    findings = []
    for comparison in audit.episodes:
        if original := audit.copies.get(comparison.episode.id):
            what = f"It is a copy of episode {original}: the numbers, the instructions and the pictures are the same."
            findings.append(comparison.at(COPY.found(what)))
    return failed(*merged(findings)) if findings else passed()


def joints_follow_their_commands(audit: Audit) -> Verdict:
    """The rig's verdict in every episode, with the joints that are stuck in so many that they show no drive."""
    verdict = in_every_episode(audit.episodes, follow_their_commands)
    findings = list(verdict.findings)
    for number in _undriven(audit.reference):
        for comparison in audit.episodes:
            if finding := _never_moves(comparison, number):
                findings.append(finding)
    return failed(*merged(findings)) if findings else verdict


def _undriven(reference: Reference) -> list[int]:
    """The places at which a command moves no number, where most commands move the number at their own place."""
    moving = reference.robot.moving
    own = {drive.pairing.number for drive in reference.drives if drive.pairing.dimension == drive.pairing.number}
    if reference.state is None or len(own & set(moving)) <= reference.limits.most_joints * len(moving):
        return []
    return [place for place in moving if place not in own and place < len(reference.state.names)]


def _never_moves(comparison: Comparison, place: int) -> Defect | None:
    """A finding if the number at this place is constant while the command at the same place is not."""
    reference, state, actions = comparison.reference, comparison.state, comparison.episode.actions
    if state is None or actions is None or comparison.dead_state or state.not_finite[place]:
        return None
    readings, commands, name = state.recorded[:, place], actions[:, place], state.reference.names[place]
    if (
        np.ptp(readings) > 0
        or not np.ptp(commands) > 2 * reference.robot.scales[place] * reference.limits.unanswered.least
    ):
        return None
    what = f"{name} does not follow its commands: it reads {text.number(readings[0])} all through the episode."
    chart = Chart.over_time(reference.robot.rate, {"measured": readings, "commanded": commands})
    return comparison.at(STUCK.found(what, [STATE, name]), chart=chart)


def have_no_long_pause(audit: Audit, case: Case) -> Verdict:
    pauses = [_longest_pause(comparison) for comparison in audit.episodes]
    alarm = _alarm(audit, case).level([pause.size for pause in pauses])
    findings = []
    for comparison, (seconds, start, stop) in zip(audit.episodes, pauses, strict=True):
        if seconds > alarm and not comparison.dead_state:
            what = (
                f"The robot pauses for {seconds:.1f} s, {comparison.when(start, stop)}. Up to {alarm:.1f} s is usual."
            )
            speed = np.linalg.norm(np.diff(comparison.poses, axis=0), axis=1)
            chart = Chart.over_time(audit.reference.robot.rate, {"the state's motion": speed})
            findings.append(comparison.at(PAUSE.found(what), start, stop, chart))
    return failed(*merged(findings)) if findings else passed(f"No pause is longer than {alarm:.1f} s")


def _longest_pause(comparison: Comparison) -> Stretch:
    """Its size is in seconds. Slow motion is a pause at every step, and none as a whole."""
    robot, actions = comparison.reference.robot, comparison.episode.actions
    longest = Stretch()
    if actions is None or not np.isfinite(actions).all():
        return longest
    poses = comparison.poses
    for start, stop in runs(in_a_pause(actions, robot)):
        if np.ptp(poses[start:stop], axis=0).max(initial=0) < comparison.reference.limits.frozen.least:
            longest = max(longest, Stretch((stop - start) / robot.rate, start, stop))
    return longest


def are_finished(audit: Audit, case: Case) -> Verdict:
    """A take was given up if it ends where the episodes that are likest it there still have far to go."""
    unjudged = "Could not judge whether a take was given up"
    if audit.reference.state is None or not audit.reference.state.moving:
        return not_judged(f"{unjudged}: no number of the state moves.")
    progress = _Progress(audit.reference)
    comparisons = [each for each in audit.episodes if each.state and each.state.is_as_recorded.all()]
    left = [1 - progress.at_the_end(comparison) for comparison in comparisons]
    alarm = _alarm(audit, case).level(left)
    if alarm > case.thresholds["pass_below"]:
        return not_judged(f"{unjudged}: the episodes do not end alike.")
    rate, findings = audit.reference.robot.rate, []
    usual_seconds = np.median([each.episode.length for each in comparisons]) / rate
    for comparison, share in zip(comparisons, left, strict=True):
        if share > alarm and not comparison.dead_state:
            length = comparison.episode.length
            what = (
                f"The take looks given up: it ends after {length / rate:.1f} s, where the likest episodes are "
                f"{1 - share:.0%} of the way. The median episode takes {usual_seconds:.1f} s."
            )
            findings.append(comparison.at(GIVEN_UP.found(what), length - 1))
    return failed(*merged(findings)) if findings else passed()


class _Progress:
    """How far along an episode is, by where the others are when they have done as much.

    What has been done is where each number is, and how far it has gone. Each counts the more, the more alike it is
    at the episodes' ends. So an object that always ends at its goal counts for much, and a hand that ends anywhere
    for little.
    """

    def __init__(self, reference: Reference) -> None:
        assert reference.state is not None
        self._state = reference.state
        parked = [number for number, moves in reference.joints.items() if not moves]
        self._numbers = [number for number in range(len(self._state.names)) if number not in parked]
        self._ids = np.array([episode.id for episode in reference.episodes])
        self._courses = np.array([self._done(each.states) for each in reference.episodes if each.states is not None])
        endings = self._courses[:, -1]
        spread = np.quantile(np.abs(endings - np.median(endings, axis=0)), 0.68, axis=0)
        self._weights = 1 / np.maximum(spread, _FINEST)

    def at_the_end(self, comparison: Comparison) -> float:
        """From 0 to 1."""
        assert comparison.state is not None
        others = self._courses[self._ids != comparison.episode.id]
        gaps = (others - self._done(comparison.state.converted)[-1]) * self._weights
        distances = np.log1p(gaps**2).sum(axis=-1)  # (episodes, points); one number that is far off counts little
        neighbours = np.argsort(distances.min(axis=1))[: np.clip(len(others) // 6, 3, _MOST_NEIGHBOURS)]
        latest = _POINTS - 1 - distances[neighbours, ::-1].argmin(axis=1)
        return float(np.median(latest)) / (_POINTS - 1)

    def _done(self, states: np.ndarray) -> np.ndarray:
        """(points, features), in shares of each number's range. The points are evenly spaced along its path."""
        poses = (self._state.respelled(states) / self._state.turned.scale)[:, self._numbers]
        smooth = poses[:: max(1, len(poses) // 60)]
        smooth = np.vstack([smooth, poses[-1]])
        gone = np.cumsum(np.abs(np.diff(smooth, axis=0, prepend=smooth[:1])), axis=0)
        path = gone.sum(axis=1)
        points = np.searchsorted(path, np.linspace(0, path[-1], _POINTS)).clip(max=len(path) - 1)
        return np.hstack([smooth, gone])[points]


def _alarm(audit: Audit, case: Case) -> Alarm:
    return audit.reference.limits.frozen._replace(least=case.thresholds["limit"], margin=case.thresholds["margin"])
