"""Too little motion, and motion that jumps from step to step or from draw to draw."""

from collections.abc import Iterator

import numpy as np

from probes.checks.diagnosis.evidence import (
    Dimensions,
    Earlier,
    Evidence,
    Replicates,
    Statistic,
    Symptom,
    are_most,
    value_of,
)
from probes.checks.diagnosis.limits import LIMITS
from probes.predictions.chunks import Floor
from probes.support.text import number


def barely_moves(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The joints, if most of them go a small part of the recorded way. Grippers that are as still are part of it."""
    robot = evidence.robot
    motion = _motion_over_recording(evidence)
    slow = evidence.below(motion, LIMITS.barely_moves, earlier.unnamed(robot.joints))
    if not are_most(slow, robot.joints):
        return
    if evidence.baseline is not None:
        over_baseline = evidence.estimate(evidence.over_baseline("motion")(slow))
        if not over_baseline.below(LIMITS.less_motion):
            return
    grippers = [index for index in robot.grippers if value_of(motion([index])) < LIMITS.still_gripper]
    what = f"The policy barely moves: its joints go {value_of(motion(slow)):.0%} as far as in the recording."
    yield Symptom(what, robot.joints + grippers)


def dead_joints(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    return _dead(evidence, earlier.unnamed(evidence.robot.joints))


def stuck_grippers(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    return _dead(evidence, earlier.unnamed(evidence.robot.grippers))


def _dead(evidence: Evidence, among: Dimensions) -> Iterator[Symptom]:
    """The dimensions that stay where they are, and then those that always ask for one value."""
    motion = _motion_over_recording(evidence)
    still = evidence.below(motion, LIMITS.dead, among)
    if evidence.baseline is not None:
        still = evidence.below(evidence.over_baseline("motion"), LIMITS.much_less_motion, still)
    if still:
        share = f"{value_of(motion(still)):.0%} as far as in the recording"
        yield Symptom(f"{evidence.clause(still, 'hardly move')} ({share}).", still)

    poses = evidence.poses
    others = [index for index in among if index not in still]
    constant = evidence.worse(evidence.below(poses.spread, LIMITS.dead, others))
    if constant:
        held = "one value"
        if len(constant) == 1:
            held = number(poses.predicted[..., constant[0]].mean() * evidence.robot.scales[constant[0]], 2)
        share = f"{value_of(poses.spread(constant)):.0%} of the recording's spread"
        yield Symptom(f"{evidence.clause(constant, 'stay')} at {held} ({share}).", constant)


def _motion_over_recording(evidence: Evidence) -> Statistic:
    """The statistic that gives the distance from standing still as a multiple of the recording's."""
    predicted = evidence.by_state(evidence.moves.predicted**2)
    recorded = evidence.by_state(evidence.moves.recorded**2)
    return lambda at: np.sqrt(evidence.mean(predicted[:, at]) / evidence.mean(recorded[:, at]))


def frozen(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The joints, if they stand still in some of the states where the recording moves."""
    joints = earlier.unnamed(evidence.robot.joints)
    if not joints:
        return
    now, before = evidence.measure("frozen"), evidence.baseline_measure("frozen")
    share = evidence.of_means(lambda mean: mean, now)
    if before is None:
        is_frozen = share.above(LIMITS.frozen) and evidence.is_worse(joints)
    else:
        is_frozen = evidence.of_means(np.subtract, now, before).above(LIMITS.frozen)
    if is_frozen:
        what = f"The policy freezes, or holds one action, in {share.value:.0%} of the states where the recording moves."
        yield Symptom(what, joints)


def does_not_start(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The joints, if they have lost most of the baseline's motion at the start of an episode."""
    joints = evidence.robot.joints
    if not joints or earlier.unnamed(joints) != joints:
        return
    share = evidence.of_means(np.divide, evidence.measure("motion.start"), evidence.baseline_measure("motion.start"))
    if share.below(LIMITS.barely_moves):
        left = f"{share.value:.0%} of {evidence.baseline_name}'s motion there"
        yield Symptom(f"The policy freezes at the start of an episode ({left}).", joints)


def jitter(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The actions, if most joints of one draw jump from step to step far more than its motion or the recording does."""
    joints = earlier.unnamed(evidence.robot.joints)
    if not are_most(joints, evidence.robot.joints):
        return
    one_draw = evidence.moves.predicted + (evidence.draws[:, 0] - evidence.poses.predicted)
    motion = np.sqrt(evidence.by_state(one_draw**2))
    jumps = np.sqrt(evidence.by_state(np.diff(one_draw, axis=1) ** 2))
    recorded_jumps = np.sqrt(evidence.by_state(np.diff(evidence.poses.recorded, axis=1) ** 2))

    def over_allowed(at: Dimensions) -> Replicates:
        for_motion = LIMITS.jitter_of_motion * evidence.mean(motion[:, at])
        for_recording = LIMITS.jitter_of_recording * evidence.mean(recorded_jumps[:, at])
        allowed = np.maximum(np.maximum(for_motion, for_recording), LIMITS.jitter)
        return evidence.mean(jumps[:, at]) / allowed

    if are_most(evidence.above(over_allowed, 1, joints), joints) and evidence.is_worse(joints):
        own, usual = jumps[:, joints].mean() / 2, recorded_jumps[:, joints].mean() / 2  # a range is two scales
        sizes = f"{own:.0%} of their range, and the recording's by {usual:.1%}"
        what = f"The actions are noisy: in one step they change by {sizes}."
        yield Symptom(what, earlier.unnamed(evidence.robot.moving))


def flicker(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The grippers that jump half their range, and back, within one chunk."""
    predicted = _jumps_both_ways(evidence.draws).mean(axis=1)
    recorded = _jumps_both_ways(evidence.poses.recorded)
    excess = predicted - recorded
    grippers = earlier.unnamed(evidence.robot.grippers)
    at = evidence.worse(evidence.above(lambda at: evidence.mean(excess[:, at]), LIMITS.flickers, grippers))
    if at:
        shares = f"{predicted[:, at].mean():.0%} of the chunks ({recorded[:, at].mean():.0%} in the recording)"
        yield Symptom(f"{evidence.clause(at, 'flicker')} between open and closed in {shares}.", at)


def _jumps_both_ways(chunks: np.ndarray) -> np.ndarray:
    """For (..., steps, dimensions), whether each dimension of each chunk jumps up and also down."""
    jumps = np.diff(chunks, axis=-2)
    return np.logical_and((jumps > LIMITS.flicker_jump).any(axis=-2), (jumps < -LIMITS.flicker_jump).any(axis=-2))


def higher_floor(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The actions, if the floor rose and nothing earlier accounts for it."""
    moving = evidence.robot.moving
    if earlier.unnamed(moving) != moving:
        return
    rise = evidence.of_means(np.divide, evidence.measure("floor"), evidence.baseline_measure("floor"))
    if not rise.above(LIMITS.more_noise):
        return
    times = f"{rise.value:.1f} times as much as in {evidence.baseline_name}"
    if evidence.floor is Floor.SAMPLING:
        yield Symptom(f"The actions are noisier: for one moment they vary {times}.", moving)
    else:
        what = f"The plan is less steady: one chunk and the next disagree {times}."
        yield Symptom(what, moving)
