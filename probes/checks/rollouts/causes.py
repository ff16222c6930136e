"""Why a rollout's actions are not the policy's: the usual mistake, if any, under which they would be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from probes.analysis.findings import Cause, Finding
from probes.checks.agreement.explanations import IMAGES_MIXED_UP, OTHER_PACE, OTHER_STATISTICS
from probes.checks.agreement.repairs import Mistake, Repair, repairs
from probes.checks.rollouts.limits import Limits
from probes.checks.rollouts.replay import Replay, Replaying, Setup, ratio_of, replayed
from probes.checks.rollouts.schedules import BETTER
from probes.data.inputs import Inputs
from probes.robots.robot import Robot

OTHER_POLICY = Cause(
    "other_policy",
    "Check --policy.path of the rollout: another checkpoint is likely, or else other processors or statistics.",
    proven=True,
)
_CHECKS = {
    Mistake.EXCHANGED: "Check --rename_map, and whatever else names the cameras between the recording and the policy.",
    Mistake.PACE: "Check what resamples the chunks on the robot.",
}
_IMAGES = "Check what is done to the images between the recording and the policy."
_STATISTICS = "Compare the processors' files on the robot with this checkpoint's."

_SCREENED, _RANKED, _FITTED = 6, 24, 12  # chunks, of all the rollouts together
_SHORTLIST = 3  # repairs
_CHANCE = 0.01  # at most, that a repair which does not help seems to
_PROMISING = 0.9  # of the distance may be left by a repair that is then replayed in full
_SLIGHT = 0.05  # floors, up to which a distance is put down to the video, and no cause is sought
_NUDGE = 0.1  # of a scale, by which a number of the state is changed to see what the policy makes of it
_ROUNDS, _DAMPINGS = 5, (1e-4, 1e-2, 1e-1)
_HELPS = 0.6  # of the squared distance may be left by a round that another follows


def cause_of(replayings: Sequence[Replaying], replays: Sequence[Replay], limits: Limits) -> Finding | None:
    """The finding of the mistake that explains these rollouts, if one does.

    It must take most of their distance away, and bring them within the limit. A mistake with the images is named even
    where they were within it, since a policy that makes little of colour is still not meant to see BGR. Statistics
    are free enough to fit a little of anything, so they are tried only outside it, and must leave far less.
    """
    usual = ratio_of([each.as_configured(Setup()) for each in replayings])
    if usual.value < _SLIGHT:
        return None
    robot, episodes = replayings[0].rollout.robot, [replay.episode for replay in replays]
    repair = _most_promising(replayings, robot)
    if repair and (fall := _fall(_setup_of(repair, robot), replayings, replays, limits)):
        cause = OTHER_PACE if repair.mistake is Mistake.PACE else IMAGES_MIXED_UP
        what = f"The robot acted as this checkpoint does with {repair.name}. {fall}"
        return cause.found(what, repair.cameras, episodes, _CHECKS.get(repair.mistake, _IMAGES))
    is_outside = ratio_of(replays).value > limits.fail_above
    stricter = replace(limits, explained=limits.explained**2)
    if is_outside and (fall := _fall(_fitted_statistics(replayings, robot).setup, replayings, replays, stricter)):
        what = f"The robot acted as this checkpoint does with other statistics for its state or its actions. {fall}"
        return OTHER_STATISTICS.found(what, episodes=episodes, check=_STATISTICS)
    return None


def _fall(setup: Setup, replayings: Sequence[Replaying], replays: Sequence[Replay], limits: Limits) -> str:
    """A sentence on the distance if the rollouts are the policy's under this setup, and clearly more so than without.

    The two are compared chunk by chunk, since most of the robot's own noise is the same in both, and by rank,
    since one chunk that took another mode would swamp the rest.
    """
    from scipy.stats import mannwhitneyu, wilcoxon

    repaired = replayed(replayings, setup, limits.pass_below)
    if BETTER * sum(each.whole for each in repaired) > sum(each.whole for each in replays):
        return ""  # another schedule explains them far better
    plain, test = replays, mannwhitneyu  # at another pace, no chunk begins where one of these does
    if setup.pace == 1:
        plain = [each.measured(replay.schedule, Setup()) for each, replay in zip(replayings, repaired, strict=True)]
        test = wilcoxon
    left = ratio_of(repaired)
    if left.doubt or left.value >= min(limits.pass_below, limits.explained * ratio_of(plain).value):
        return ""
    after, before = (np.concatenate([each.parts for each in side]) for side in (repaired, plain))
    if not test(after, before, alternative="less").pvalue < _CHANCE:
        return ""
    return f"That takes its distance from the recording from {ratio_of(plain).value:.2f} to {left.value:.2f} floors."


def _setup_of(repair: Repair, robot: Robot) -> Setup:
    return Setup(repair.edit, partial(repair.played, robot=robot), repair.pace)


def _misses(replayings: Sequence[Replaying], setup: Setup, chunks: int) -> np.ndarray:
    """The expected less the recorded actions, in scales, over so many chunks: (steps, dimensions)."""
    found = []
    for each in replayings:
        schedule = each.usual(setup, max(chunks // len(replayings), 1))
        found.append(each.plans(schedule.needed, setup).misses(schedule, each.rollout.actions))
    return np.concatenate(found)


def _most_promising(replayings: Sequence[Replaying], robot: Robot) -> Repair | None:
    """The repair that brings some chunks nearest to the recorded actions, if it brings them clearly nearer."""

    def distance(setup: Setup, chunks: int) -> float:
        return float(np.sqrt(np.square(_misses(replayings, setup, chunks)[:, robot.moving]).mean()))

    ranked = sorted(repairs(robot), key=lambda repair: distance(_setup_of(repair, robot), _SCREENED))
    found, least = None, _PROMISING * distance(Setup(), _RANKED)
    for repair in ranked[:_SHORTLIST]:
        if (left := distance(_setup_of(repair, robot), _RANKED)) < least:
            found, least = repair, left
    return found


@dataclass(frozen=True)
class _Statistics:
    """Other statistics, as what they come to: a gain and a shift for each number of the state and of the action.

    Both are about the middle of the number's range, and a shift is in scales, so that all are of one size.
    """

    robot: Robot
    gains: np.ndarray  # less 1; the state's, and then the action's
    shifts: np.ndarray

    @property
    def setup(self) -> Setup:
        width = len(self.gains) - len(self.robot.dimensions)
        middles, scales = _middles_and_scales(self.robot)

        def changed(values: np.ndarray, part: slice) -> np.ndarray:
            return values + self.gains[part] * (values - middles[part]) + self.shifts[part] * scales[part]

        def edit(inputs: Inputs) -> Inputs:
            return inputs.replace(state=changed(np.array(inputs.state), slice(width)))

        return Setup(edit, partial(changed, part=slice(width, None)))

    def moved(self, by: np.ndarray) -> "_Statistics":
        """`by` holds the changes of the gains, and then those of the shifts."""
        gains, shifts = np.split(by, 2)
        return _Statistics(self.robot, self.gains + gains, self.shifts + shifts)


def _middles_and_scales(robot: Robot) -> tuple[np.ndarray, np.ndarray]:
    """Of each number of the state, and then of the action."""
    spans = np.array([span for part in robot.state for span in part.spans]).reshape(-1, 2)
    middles = np.append(spans.mean(axis=1), [(each.low + each.high) / 2 for each in robot.dimensions])
    return middles, np.append(np.ptp(spans, axis=1) / 2, robot.scales)


def _fitted_statistics(replayings: Sequence[Replaying], robot: Robot) -> _Statistics:
    """Those that bring the policy nearest to the recorded actions, by Gauss-Newton, while a round helps much."""
    none = np.zeros(len(_middles_and_scales(robot)[0]))
    best = _Statistics(robot, none, none)
    misses = _misses(replayings, best.setup, _FITTED)
    for _ in range(_ROUNDS):
        slopes, before = _slopes(replayings, best, misses), np.square(misses).sum()
        start, gradient = best, slopes.T @ misses.ravel()
        for damping in _DAMPINGS:
            normal = slopes.T @ slopes + damping * len(misses) * np.eye(len(gradient))
            tried = start.moved(np.linalg.solve(normal, -gradient))
            left = _misses(replayings, tried.setup, _FITTED)
            if np.square(left).sum() < np.square(misses).sum():
                best, misses = tried, left
        if np.square(misses).sum() > _HELPS * before:
            break
    return best


def _slopes(replayings: Sequence[Replaying], at: _Statistics, misses: np.ndarray) -> np.ndarray:
    """How each of `misses` changes with each gain, and then with each shift. The policy is asked for the state's."""
    robot = at.robot
    middles, scales = _middles_and_scales(robot)
    width = len(middles) - len(robot.dimensions)
    readings, planned = [], []
    for each in replayings:
        schedule = each.usual(at.setup, max(_FITTED // len(replayings), 1))
        plans = each.plans(schedule.needed, Setup(at.setup.edit))
        readings.append(each.rollout.readings[schedule.origins[:, 0]])
        planned.append(plans.planned(schedule)[:, 0])
    values = np.hstack([np.concatenate(readings), np.concatenate(planned)]) - middles
    values = np.divide(values, scales, out=np.zeros_like(values), where=scales > 0)

    by_shift = np.zeros((*misses.shape, len(middles)))
    by_shift[..., width:] = np.eye(len(robot.dimensions))
    for place in np.flatnonzero(scales[:width]):
        nudged = _Statistics(robot, at.gains, at.shifts + _NUDGE * (np.arange(len(middles)) == place))
        by_shift[..., place] = (_misses(replayings, nudged.setup, _FITTED) - misses) / _NUDGE
    return np.concatenate([by_shift * values[:, None], by_shift], axis=2).reshape(misses.size, -1)
