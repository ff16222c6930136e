"""The causes that are told apart. To add one, write its detector and give it a record in `CAUSES`."""

from collections.abc import Set
from dataclasses import dataclass, replace
from enum import IntEnum

from probes.analysis.findings import Cause
from probes.checks.diagnosis import inputs, motion, timing, units, wiring
from probes.checks.diagnosis.evidence import Detector


class Stage(IntEnum):
    """When a cause is looked for, and told. A gross one mimics subtler ones, so it comes first."""

    WHOLE = 1  # all the actions are of the wrong size
    LOST_INPUT = 2  # only if some joint is still unexplained
    GROSS = 3
    SUBTLE = 4  # only if no input is lost, since that makes a policy go wrong in many small ways
    UNUSED_INPUT = 5


# The names of the measures that a cause moves. Any fault moves the errors, and one of size moves every distance.
_ERRORS = frozenset({"error", "run_error", "error_change", "lurch", "jump", "largest_step"})
_ERRORS_AND_FLOOR = _ERRORS | {"floor"}
_DISTANCES = _ERRORS_AND_FLOOR | {"effect"}

# The groups of the preflight tests that see only a symptom. Any other test that fails is a cause itself.
_FAR = frozenset({"preflight_units"})
_FAR_OR_OTHER_KIND = _FAR | {"preflight_actions"}
_FAR_OR_CONSTANT = _FAR | {"preflight_output"}


@dataclass(frozen=True, kw_only=True)
class Detectable(Cause):
    """A cause that shows in the predictions. One that shows in two ways has two records of one name."""

    detect: Detector
    stage: Stage = Stage.SUBTLE
    measures: Set[str] = _ERRORS  # that it explains. A rule on one dimension or input needs a finding about that one
    preflight: Set[str] = frozenset()  # the groups of tests that it explains

    @property
    def is_of_inputs(self) -> bool:
        """Whether its findings are about inputs, and not about dimensions."""
        return self.stage in (Stage.LOST_INPUT, Stage.UNUSED_INPUT)


# What tests find, and what is left.
PRECONDITION = Cause("precondition", "Fix this first: no other result counts until then.", proven=True)
SANITY = Cause("sanity", "Fix this first: the other results may be wrong.", proven=True)
PREFLIGHT = Cause("preflight", "Check how the checkpoint is loaded, and its config.", proven=True)
UNKNOWN = Cause("unknown", "Look at the worst episodes in the report, and at what changed in training.")

# Those that preflight finds too, or that show in two ways.
UNITS = Detectable(
    "units",
    "Check the units and the statistics in your output transform.",
    proven=True,
    detect=units.other_units,
    stage=Stage.WHOLE,
    measures=_DISTANCES,
    preflight=_FAR_OR_OTHER_KIND,
)
STATISTICS = Detectable(
    "statistics",
    "Check that the statistics are this dataset's, and training was long enough.",
    detect=wiring.wrong_statistics,
    measures=_DISTANCES,
    preflight=_FAR,
)
WRONG_ROTATION = Detectable(
    "wrong_rotation",
    "Check its frame, its units and the order of its numbers, such as wxyz for xyzw.",
    proven=True,
    detect=wiring.wrong_rotations,
    stage=Stage.WHOLE,
    measures=_DISTANCES,
    preflight=_FAR_OR_OTHER_KIND,
)
_CAMERA_IGNORED = Detectable(
    "camera_ignored",
    "Check the image's key and mask, and that training was long enough.",
    detect=inputs.lost_cameras,
    stage=Stage.LOST_INPUT,
    measures=_ERRORS_AND_FLOOR,
)
_INSTRUCTION_IGNORED = Detectable(
    "instruction_ignored",
    "Check that the prompt reaches the model, and no default replaces it.",
    detect=inputs.lost_instruction,
    stage=Stage.LOST_INPUT,
    measures=_ERRORS_AND_FLOOR,
)
_FROZEN = Detectable(
    "frozen",
    "Check for pauses in the training data, and that training was long enough.",
    detect=motion.frozen,
    stage=Stage.GROSS,
    measures=_DISTANCES,
    preflight=_FAR,
)
_SCALED = Detectable(
    "scaled",
    "Check the scale in your action transform and in the statistics.",
    detect=wiring.scaled_poses,
    measures=_DISTANCES,
    preflight=_FAR,
)
_NOISE = Detectable(
    "noise",
    "Check the sampler's steps, the precision, and that the EMA weights are loaded.",
    detect=motion.jitter,
    measures=_ERRORS_AND_FLOOR,
)

# Within a stage they are looked for in this order, and a dimension goes to the first that names it.
CAUSES = [
    UNITS,
    WRONG_ROTATION,
    Detectable(
        "barely_moves",
        "Check that training was long enough, and the action's statistics and units.",
        detect=motion.barely_moves,
        stage=Stage.WHOLE,
        measures=_DISTANCES,
        preflight=_FAR_OR_CONSTANT,
    ),
    _CAMERA_IGNORED,
    Detectable(
        "state_ignored",
        "Check that the state reaches the model, in the units of training.",
        detect=inputs.lost_state,
        stage=Stage.LOST_INPUT,
        measures=_ERRORS_AND_FLOOR,
    ),
    _INSTRUCTION_IGNORED,
    Detectable(
        "exchanged",
        "Check the order of the dimensions in your action transform.",
        proven=True,
        detect=wiring.exchanged,
        stage=Stage.GROSS,
        measures=_DISTANCES,
        preflight=_FAR_OR_OTHER_KIND,
    ),
    Detectable(
        "dead",
        "Check for a mask, a slice or a zero spread in the statistics.",
        detect=motion.dead_joints,
        stage=Stage.GROSS,
        measures=_DISTANCES,
        preflight=_FAR_OR_CONSTANT,
    ),
    Detectable(
        "gripper_stuck",
        "Check its statistics, its threshold and its place in the action.",
        detect=motion.stuck_grippers,
        stage=Stage.GROSS,
        measures=_DISTANCES,
        preflight=_FAR,
    ),
    Detectable(
        "reversed",
        "Check the sign in your action transform.",
        proven=True,
        detect=wiring.reversed_joints,
        stage=Stage.GROSS,
        preflight=_FAR,
    ),
    Detectable(
        "gripper_inverted",
        "Check which end means open in your action transform.",
        proven=True,
        detect=wiring.inverted_grippers,
        stage=Stage.GROSS,
    ),
    _FROZEN,
    Detectable(
        "backwards",
        "Check the order of the steps in your action transform.",
        proven=True,
        detect=timing.backwards,
        stage=Stage.GROSS,
    ),
    _SCALED,
    _NOISE,
    Detectable(
        "unrelated",
        "Check that the trained weights are loaded, and that this is their dataset.",
        detect=wiring.unrelated,
        measures=_DISTANCES,
        preflight=_FAR,
    ),
    Detectable(
        "gripper_flickers",
        "Check its threshold, and the sampler's steps.",
        detect=motion.flicker,
        measures=_ERRORS_AND_FLOOR,
    ),
    Detectable(
        "offset",
        "Check the calibration, and the mean in the statistics.",
        detect=wiring.offset,
        preflight=_FAR,
    ),
    Detectable(
        "lag",
        "Check for smoothing, and how actions line up with the frames in training.",
        detect=timing.lag,
    ),
    Detectable(
        "gripper_late",
        "Check for smoothing, and how its commands line up with the frames in training.",
        detect=timing.late_grippers,
    ),
    Detectable(
        "gripper_early",
        "Check how its commands line up with the frames in training.",
        detect=timing.early_grippers,
    ),
    replace(_SCALED, detect=wiring.scaled_moves),
    replace(_FROZEN, detect=motion.does_not_start, stage=Stage.SUBTLE),
    replace(_NOISE, detect=motion.higher_floor),
    Detectable(
        "not_idle",
        "Check the statistics and masks of the unused dimensions.",
        detect=wiring.driven_while_idle,
        preflight=_FAR,
    ),
    replace(WRONG_ROTATION, detect=wiring.wrongly_spelled_rotations, stage=Stage.SUBTLE, proven=False),
    STATISTICS,
    replace(_CAMERA_IGNORED, detect=inputs.ignored_cameras, stage=Stage.UNUSED_INPUT),
    replace(_INSTRUCTION_IGNORED, detect=inputs.ignored_instruction, stage=Stage.UNUSED_INPUT),
]
