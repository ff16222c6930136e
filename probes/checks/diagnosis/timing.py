"""Actions that come later or earlier than the recorded ones, or in the wrong order."""

from collections.abc import Iterator

import numpy as np

from probes.analysis.accuracy import lateness
from probes.analysis.blocks import Columns
from probes.analysis.estimates import Estimate
from probes.checks.agreement.repairs import Mistake, Repair, repairs
from probes.checks.diagnosis.evidence import Dimensions, Earlier, Evidence, Replicates, Symptom, are_most, value_of
from probes.checks.diagnosis.limits import LIMITS


def lag(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """The joints, if they are late. The grippers are then part of their lag."""
    joints = earlier.unnamed(evidence.robot.joints)
    if not are_most(joints, evidence.robot.joints):
        return
    seconds = _clear_delay(evidence, joints)
    if seconds > 0:
        grippers = earlier.unnamed(evidence.robot.grippers)
        yield Symptom(f"The actions lag about {seconds:.1f} s behind the recording.", joints + grippers)


def late_grippers(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    grippers = earlier.unnamed(evidence.robot.grippers)
    seconds = _clear_delay(evidence, grippers)
    if seconds > 0:
        what = f"{evidence.clause(grippers, 'act')} about {seconds:.1f} s later than in the recording."
        yield Symptom(what, grippers)


def early_grippers(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    grippers = earlier.unnamed(evidence.robot.grippers)
    seconds = -_clear_delay(evidence, grippers)
    if seconds > 0:
        what = f"{evidence.clause(grippers, 'act')} about {seconds:.1f} s earlier than in the recording."
        yield Symptom(what, grippers)


def backwards(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """Chunks that fit the recording better when their steps are turned round."""
    moving = evidence.robot.moving
    if earlier.unnamed(moving) != moving:
        return
    poses = evidence.poses
    as_they_are = evidence.by_state(evidence.errors**2)[:, moving]
    turned_round = evidence.by_state((poses.predicted[:, ::-1] - poses.recorded) ** 2)[:, moving]
    share = evidence.estimate(evidence.mean(turned_round) / evidence.mean(as_they_are))
    if share.below(LIMITS.backwards) and evidence.is_worse(moving):
        drop = 1 - share.value**0.5
        what = f"The chunks run backwards (turned round, their error falls by {drop:.0%})."
        yield Symptom(what, moving, may_be_weakness=drop < LIMITS.proving_drop)


def other_pace(evidence: Evidence, earlier: Earlier) -> Iterator[Symptom]:
    """Chunks that fit the recording at another pace, and better than under any delay or gain, which look much alike."""
    moving = evidence.robot.moving
    if earlier.unnamed(moving) != moving:
        return
    paces = [repair.pace for repair in repairs(evidence.robot) if repair.mistake is Mistake.PACE]
    shares = {pace: error_at_pace(evidence, pace) for pace in paces}
    pace = min(paces, key=lambda pace: shares[pace].value)
    if not (shares[pace].below(LIMITS.repairs) and evidence.is_worse(moving)):
        return
    over_rivals = shares[pace].value / _error_under_delay_or_gain(evidence, _steps_at(evidence, pace))
    if over_rivals < 1:
        what = f"The policy goes at about {1 / pace:.2g} times the recording's pace"
        what += f" (with that undone, its error falls by {1 - shares[pace].value:.0%})."
        yield Symptom(what, moving, is_beyond_weakness=over_rivals < LIMITS.repairs_well)


def error_at_pace(evidence: Evidence, pace: float) -> Estimate:
    """The error of the chunks if they are played so many times as fast, as a share of their own on the same steps."""
    robot, steps = evidence.robot, _steps_at(evidence, pace)
    played = Repair("", Mistake.PACE, pace=pace).played(evidence.poses.predicted * robot.scales, robot) / robot.scales
    return evidence.estimate(_error(evidence, played, steps) / _error(evidence, evidence.poses.predicted, steps))


def _steps_at(evidence: Evidence, pace: float) -> int:
    """The recorded steps that a chunk covers at this pace."""
    return int((evidence.errors.shape[1] - 1) / max(pace, 1)) + 1


def _error(evidence: Evidence, actions: np.ndarray, steps: int) -> Replicates:
    squares = (actions[:, :steps] - evidence.poses.recorded[:, :steps])[..., evidence.robot.moving] ** 2
    return evidence.mean(np.sqrt(np.nan_to_num(np.nanmean(squares, axis=(1, 2)))))


def _error_under_delay_or_gain(evidence: Evidence, steps: int) -> float:
    """The least error on the first steps once a delay or a gain is undone, as a share of their own."""
    predicted, moves = evidence.poses.predicted, evidence.moves.predicted
    length = predicted.shape[1]
    rivals = [
        predicted.take(np.arange(length) + shift, axis=1, mode="clip") for shift in range(-length // 2, length // 2)
    ]
    for gain in np.geomspace(1 / 4, 4, 17):
        gains = np.where(np.isin(np.arange(moves.shape[2]), evidence.robot.joints), gain, 1)
        rivals.append(evidence.still + gains * moves)
    least = min(value_of(_error(evidence, rival, steps)) for rival in rivals)
    return least / value_of(_error(evidence, predicted, steps))


def _clear_delay(evidence: Evidence, at: Dimensions) -> float:
    """The seconds by which these dimensions are behind the recording, or 0 unless that is clear and new.

    A baseline that was off in the other direction proves nothing: to come nearer the recording's timing is no fault.
    """
    if not at or not evidence.estimate(evidence.moves.correlation(at)).above(LIMITS.follows_moves):
        return 0
    if value_of(evidence.moves.spread(at)) > LIMITS.most_delayed_spread:
        return 0

    delay = _delay_from_chunks(evidence, at)
    direction = np.sign(value_of(delay))
    measured = _delay_from_measures(evidence, at, evidence.columns)
    baselines = _delay_from_measures(evidence, at, evidence.baseline)
    if np.isfinite(value_of(baselines)):
        has_grown = evidence.estimate(direction * (measured - baselines)).above(LIMITS.new_delay)
        is_clear = has_grown and abs(value_of(delay)) > LIMITS.least_delay
    else:
        # A policy's errors pull the two fits apart, and a true delay moves both.
        fits_agree = value_of(delay) * value_of(measured) > LIMITS.delay**2
        is_clear = fits_agree and evidence.estimate(direction * delay).above(LIMITS.delay) and evidence.is_worse(at)
    if not is_clear:
        return 0

    seconds = _best_shift(evidence, at)
    return seconds if direction * seconds > LIMITS.least_delay else 0


def _fit_lag(
    evidence: Evidence, reference: np.ndarray, with_reference: Replicates, with_lateness: Replicates
) -> Replicates:
    """The seconds by which a series lags a reference, from a least-squares fit of this model:

        series = gain * (reference + steps * lateness(reference))

    The gain is free, so a series that is only smaller has no lag. The series enters through its mean products with the
    reference and with the reference's lateness, which is all that a baseline stores of it.
    """
    late = lateness(reference)
    reference_squared = evidence.mean(evidence.by_state(reference * reference))
    late_squared = evidence.mean(evidence.by_state(late * late))
    crossed = evidence.mean(evidence.by_state(reference * late))

    # Cramer's rule on the two normal equations. Their determinant cancels in the quotient.
    gain = with_reference * late_squared - with_lateness * crossed
    gain_times_steps = with_lateness * reference_squared - with_reference * crossed
    return gain_times_steps / gain / evidence.robot.rate


def _delay_from_measures(evidence: Evidence, at: Dimensions, columns: Columns | None) -> Replicates:
    """The predictions' lag behind the recording, from a policy's stored measures; NaN if it lacks them.

    A policy that is less sure of its later steps seems early by this fit.
    """
    with_recording = evidence.dimension_mean("along", at, columns)
    with_lateness = evidence.dimension_mean("behind", at, columns)
    return _fit_lag(evidence, evidence.moves.recorded[..., at], with_recording, with_lateness)


def _delay_from_chunks(evidence: Evidence, at: Dimensions) -> Replicates:
    """The recording's lead over the predictions. This fit has no such bias, but it overstates a long delay."""
    recorded = evidence.moves.recorded[..., at]
    predicted = np.where(np.isnan(recorded), np.nan, evidence.moves.predicted[..., at])
    with_predictions = evidence.mean(evidence.by_state(recorded * predicted))
    with_lateness = evidence.mean(evidence.by_state(recorded * lateness(predicted)))
    return -_fit_lag(evidence, predicted, with_predictions, with_lateness)


def _best_shift(evidence: Evidence, at: Dimensions) -> float:
    """The delay whose undoing makes the predictions most like the recording, in seconds.

    Shifting the recording instead would have the bias of `_delay_from_measures`.
    """
    predicted = evidence.moves.predicted[..., at]
    recorded = evidence.moves.recorded[..., at]
    states, steps, _ = recorded.shape
    last_recorded = np.isfinite(recorded[..., 0]).sum(axis=1, keepdims=True) - 1

    def likeness(shift: int) -> float:
        source_steps = np.clip(np.arange(steps) + shift, 0, last_recorded)
        shifted = predicted[np.arange(states)[:, None], source_steps]
        size = np.sqrt(evidence.by_state(shifted * shifted).sum())
        return float(evidence.by_state(recorded * shifted).sum() / (size or 1))

    return max(range(1 - steps, steps), key=likeness) / evidence.robot.rate
