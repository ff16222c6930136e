"""The causes that are told apart, each with what to check."""

from enum import StrEnum

from probes.record import Finding


class Cause(StrEnum):
    PRECONDITION = "precondition"
    SANITY = "sanity"
    PREFLIGHT = "preflight"
    UNITS = "units"
    STATISTICS = "statistics"
    BARELY_MOVES = "barely_moves"
    UNRELATED = "unrelated"
    FROZEN = "frozen"
    EXCHANGED = "exchanged"
    REVERSED = "reversed"
    DEAD = "dead"
    OFFSET = "offset"
    SCALED = "scaled"
    NOT_IDLE = "not_idle"
    GRIPPER_INVERTED = "gripper_inverted"
    GRIPPER_STUCK = "gripper_stuck"
    GRIPPER_FLICKERS = "gripper_flickers"
    GRIPPER_EARLY = "gripper_early"
    GRIPPER_LATE = "gripper_late"
    LAG = "lag"
    BACKWARDS = "backwards"
    NOISE = "noise"
    CAMERA_IGNORED = "camera_ignored"
    STATE_IGNORED = "state_ignored"
    INSTRUCTION_IGNORED = "instruction_ignored"
    UNKNOWN = "unknown"

    def found(self, policy: str, what: str, about: list[str] | None = None) -> Finding:
        return Finding(policy=policy, cause=self.value, what=what, check=_CHECKS[self], about=about or [])


_CHECKS = {
    Cause.PRECONDITION: "Fix this first: no other result counts until then.",
    Cause.SANITY: "Fix this first: the other results may be wrong.",
    Cause.PREFLIGHT: "Check how the checkpoint is loaded, and its config.",
    Cause.UNITS: "Check the units and the statistics in your output transform.",
    Cause.STATISTICS: "Check that the statistics are this dataset's, and training was long enough.",
    Cause.BARELY_MOVES: "Check that training was long enough, and the action's statistics and units.",
    Cause.UNRELATED: "Check that the trained weights are loaded, and that this is their dataset.",
    Cause.FROZEN: "Check for pauses in the training data, and that training was long enough.",
    Cause.EXCHANGED: "Check the order of the dimensions in your action transform.",
    Cause.REVERSED: "Check the sign in your action transform.",
    Cause.DEAD: "Check for a mask, a slice or a zero spread in the statistics.",
    Cause.OFFSET: "Check the calibration, and the mean in the statistics.",
    Cause.SCALED: "Check the scale in your action transform and in the statistics.",
    Cause.NOT_IDLE: "Check the statistics and masks of the unused dimensions.",
    Cause.GRIPPER_INVERTED: "Check which end means open in your action transform.",
    Cause.GRIPPER_STUCK: "Check its statistics, its threshold and its place in the action.",
    Cause.GRIPPER_FLICKERS: "Check its threshold, and the sampler's steps.",
    Cause.GRIPPER_EARLY: "Check how its commands line up with the frames in training.",
    Cause.GRIPPER_LATE: "Check for smoothing, and how its commands line up with the frames in training.",
    Cause.LAG: "Check for smoothing, and how actions line up with the frames in training.",
    Cause.BACKWARDS: "Check the order of the steps in your action transform.",
    Cause.NOISE: "Check the sampler's steps, the precision, and that the EMA weights are loaded.",
    Cause.CAMERA_IGNORED: "Check the image's key and mask, and that training was long enough.",
    Cause.STATE_IGNORED: "Check that the state reaches the model, in the units of training.",
    Cause.INSTRUCTION_IGNORED: "Check that the prompt reaches the model, and no default replaces it.",
    Cause.UNKNOWN: "Look at the worst episodes in the report, and at what changed in training.",
}
