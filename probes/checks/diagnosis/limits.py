"""Every limit of the diagnosis. They change no verdict, but a proven fault rules a checkpoint out of a sweep."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """A scale is half of a dimension's range. A correlation is that of the predicted actions with the recorded ones."""

    least_episodes: int = 5  # with fewer, nothing is read from the predictions
    most_states: int = 1000  # whose chunks are read
    worse: float = 1.1  # times the baseline's error, from which a fault is new

    # Correlations
    opposed: float = -0.3
    unrelated: float = 0.15
    follows_moves: float = 0.3  # enough to read a gain or a delay from the moves
    follows: float = 0.4  # enough to call the actions far too large
    follows_well: float = 0.55  # enough to read a gain or an offset from the poses
    follows_closely: float = 0.75  # enough to call the actions far too small

    # Order and size
    exchanged: float = 0.7  # the squared error with the dimensions put back, as a share of that as they are
    exchanged_each: float = 0.85  # the same, for each of them alone
    other_units: float = 5.5  # times too large, or too small
    moved_mean: float = 0.5  # scales; actions that are too small prove other units only if their mean moved so far
    gain: float = 1.25  # times too large, or too small
    motion_over_gain: float = 1.4  # times; motion that grew more than this beyond the gain is noise
    offset: float = 0.15  # scales
    small_offset: float = 0.075  # scales; it counts only beside a larger fault of size
    offset_of_error: float = 0.5  # share of the root mean square error
    many_joints: int = 3  # that are shifted or scaled, and so share one cause
    idle_error: float = 0.3  # scales
    wrong_rotation: float = 15.0  # degrees from the recorded one
    rotation_of_guess: float = 2  # times the angle by which standing still is off, and the mean rotation

    # Too little motion
    barely_moves: float = 0.35  # share of the recording's motion, or at the start of the baseline's
    dead: float = 0.15  # share of the recording's motion, or of its spread
    still_gripper: float = 0.6  # share of the recording's motion, in a policy that barely moves
    much_less_motion: float = 0.6  # share of the baseline's motion, in one dimension
    less_motion: float = 0.8  # share of the baseline's motion, in most joints
    frozen: float = 0.02  # share of the states

    # Noise
    jitter: float = 0.1  # scales in one step
    jitter_of_motion: float = 0.66  # times the policy's own motion
    jitter_of_recording: float = 3  # times the recording's change in one step
    flicker_jump: float = 1  # scales in one step
    flickers: float = 0.15  # share of the chunks, beyond the recording's
    more_noise: float = 1.2  # times the baseline's floor

    # Timing
    delay: float = 0.1  # seconds, against the recording
    new_delay: float = 0.08  # seconds, against the baseline
    least_delay: float = 0.05  # seconds that the other measures of a delay must reach too
    most_delayed_spread: float = 1.8  # times the recording's spread; no delay accounts for more
    backwards: float = 0.8  # the squared error of chunks that are turned round, as a share of their own

    # What proves a fault. A policy that is lost in new episodes can reach the limits above
    proving_drop: float = 0.5  # of the error, once the dimensions or the steps are put back
    proving_error: float = 0.4  # scales, that are left once the dimensions are put back
    lost: float = 2.5  # times the error of standing still, in the other dimensions; then little is proven
    proving_correlation: float = -0.55

    # Repairs: the error with one, as a share of that without
    worth_confirming: float = 0.95  # at a few states
    helps_a_little: float = 0.98  # enough where the data shows the cause too
    helps: float = 0.95
    repairs: float = 0.88
    repairs_well: float = 0.7
    liker: float = 0.5  # likewise, the images' squared distance from training's
    to_the_letter: float = 0.1  # a rollout's first error, as a share of the motion there and of the error elsewhere

    # The episodes under test beside training's
    other_rate: float = 1.05  # times
    other_length: float = 1.3  # times
    other_lead: float = 0.19  # seconds by which the actions come before the state
    other_aspect: float = 0.1  # the logarithm of the ratio of two aspect ratios
    shift: float = 0.1  # of a joint's range, from which a new zero is tried
    separation: float = 2  # the same, in standard deviations between episodes
    alone: float = 0.6  # the share of the difference between the two sets of states that one joint's zero explains
    episodes_for_a_zero: int = 10  # of training; fewer do not show where a joint usually is
    other_mean: float = 0.5  # standard deviations between a checkpoint's statistics and its training episodes
    other_spread: float = 1.6  # times, likewise
    long_pause: float = 1  # seconds
    waits: float = 0.6  # share of the demonstrations' first motion

    # Learning: an error as a share of standing still's
    negligible: float = 0.01
    well_fitted: float = 0.45
    fitted: float = 0.56  # on the training episodes; above it a policy is weak, unless it does worse on others
    unfitted: float = 0.8  # above it, it is weak either way
    unlearned_spread: float = 0.6  # of the recording's, under which a bias may be that of early training
    # The share on held-out episodes over that on training episodes
    no_control: float = 0.6
    gap: float = 1.3
    wide_gap: float = 2.8
    memorised: float = 6
    few_demonstrations: int = 20  # episodes, under which a wide gap needs no other cause

    # Inputs, beside the limits of `probes.analysis.reliance`
    no_effect: float = 0.001  # share of the floor


LIMITS = Limits()
