"""The causes that are told apart. To add one, write its detector and give it a record in `CAUSES`."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from enum import IntEnum

from probes.analysis.findings import Cause, Finding, Nature
from probes.checks.diagnosis import inputs, motion, timing, units, wiring
from probes.checks.diagnosis.evidence import Detector
from probes.support.text import joined


class Stage(IntEnum):
    """When a cause is looked for, and told. A gross one mimics subtler ones, so it comes first."""

    WHOLE = 1  # all the actions are of the wrong size
    LOST_INPUT = 2  # only if some joint is still unexplained
    GROSS = 3
    SUBTLE = 4  # only if no input is lost, since that makes a policy go wrong in many small ways
    UNUSED_INPUT = 5


# The names of the measures that a cause moves. Any fault moves the errors, and one of size moves every distance.
_ERRORS = frozenset({"error", "run_error", "route_error", "error_change", "lurch", "jump", "largest_step"})
_ERRORS_AND_FLOOR = _ERRORS | {"floor"}
_DISTANCES = _ERRORS_AND_FLOOR | {"effect"}

# The groups of the preflight tests that see only a symptom. Any other test that fails is a cause itself.
_FAR = frozenset({"preflight_units"})
_FAR_OR_OTHER_KIND = _FAR | {"preflight_actions"}
_FAR_OR_CONSTANT = _FAR | {"preflight_output"}
_FAR_FROM_TRAINING = _FAR | {"preflight_statistics"}


@dataclass(frozen=True, kw_only=True)
class Known(Cause):
    """A cause that the diagnosis can give, with the tests that it explains."""

    phrase: str = ""  # that fits after "Likely causes:"
    measures: Set[str] = _DISTANCES
    preflight: Set[str] = frozenset()  # the groups of tests that it explains

    @property
    def is_of_inputs(self) -> bool:
        """Whether its findings are about inputs that the policy does not use."""
        return False

    @property
    def is_general(self) -> bool:
        """Whether it explains a rule on any dimension. If not, its finding must be about that one."""
        return True


@dataclass(frozen=True, kw_only=True)
class Detectable(Known):
    """A cause that shows in the predictions. One that shows in two ways has two records of one name."""

    detect: Detector
    stage: Stage = Stage.SUBTLE
    measures: Set[str] = _ERRORS
    mimics: Sequence[Known] = ()  # the causes that look the same, until the training episodes tell them apart

    @property
    def is_of_inputs(self) -> bool:
        return self.stage in (Stage.LOST_INPUT, Stage.UNUSED_INPUT)

    @property
    def is_general(self) -> bool:
        return self.is_of_inputs


# What tests find, and what is left.
PRECONDITION = Cause("precondition", "Fix this first: no other result counts until then.", proven=True)
SANITY = Cause("sanity", "Fix this first: the other results may be wrong.", proven=True)
PREFLIGHT = Cause("preflight", "Check how the checkpoint is loaded, and its config.", proven=True)
UNKNOWN = Cause(
    "unknown", "Look at the worst episodes in the report, and at what changed in training.", nature=Nature.SYMPTOM
)

# A sound pipeline, and a policy that has learned too little.
FEW = Known(
    "few_demonstrations",
    "Record more demonstrations, of every situation that it will meet.",
    nature=Nature.WEAKNESS,
    phrase="too few demonstrations",
    preflight=_FAR_FROM_TRAINING,
)
UNDERTRAINED = Known(
    "undertrained",
    "Train for longer.",
    nature=Nature.WEAKNESS,
    phrase="too little training",
    preflight=_FAR_OR_CONSTANT,
)
INCONSISTENT = Known(
    "inconsistent", "Demonstrate the task in one way.", nature=Nature.WEAKNESS, phrase="demonstrations that disagree"
)
OTHER_SCENE = Known(
    "other_scene",
    "Compare the two recordings with `probes rig`.",
    nature=Nature.WEAKNESS,
    phrase="a scene that has changed since training",
)
OTHER_PACE = Known(
    "other_pace", "Demonstrate the task at one pace.", nature=Nature.WEAKNESS, phrase="an operator with another pace"
)
PAUSES = Known(
    "pauses",
    "Trim those pauses and train again, or it may never start.",
    nature=Nature.WEAKNESS,
    phrase="pauses in the training data",
)

# What the datasets state, or a repair shows.
ROLLOUTS = Known(
    "rollouts",
    "Give held-out demonstrations as --dataset. For rollouts, use `probes rig ROLLOUTS --policy CHECKPOINT`.",
    nature=Nature.SYMPTOM,
)
RECALIBRATED = Known(
    "recalibrated",
    "Restore that joint's calibration, or record and train again.",
    phrase="a new calibration of that joint",
    preflight=_FAR_FROM_TRAINING,
)
VIDEO = Known(
    "video_out_of_step",
    "Check the cameras' delay in both recordings.",
    phrase="video that is out of step with the state",
)
SQUASHED = Known(
    "image_squashed",
    "Check how the images are cropped, padded and resized.",
    phrase="images of another shape",
    preflight=_FAR,
)
OF_IMAGES = (
    Known("cameras_exchanged", "Check which camera has which key.", phrase="exchanged cameras", preflight=_FAR),
    Known("image_flipped", "Check how that camera is mounted and read.", phrase="a flipped image", preflight=_FAR),
    Known("colours_exchanged", "Check for BGR images, as OpenCV gives them.", phrase="BGR images", preflight=_FAR),
    SQUASHED,
)

# Those that preflight finds too, or that show in two ways.
UNITS = Detectable(
    "units",
    "Check the units and the statistics in your output transform.",
    proven=True,
    detect=units.other_units,
    phrase="other units",
    mimics=[UNDERTRAINED],
    stage=Stage.WHOLE,
    measures=_DISTANCES,
    preflight=_FAR_OR_OTHER_KIND,
)
STATISTICS = Detectable(
    "statistics",
    "Check that the statistics are this dataset's, and training was long enough.",
    detect=wiring.wrong_statistics,
    phrase="other statistics",
    mimics=[FEW, UNDERTRAINED],
    measures=_DISTANCES,
    preflight=_FAR,
)
WRONG_ROTATION = Detectable(
    "wrong_rotation",
    "Check its frame, its units and the order of its numbers, such as wxyz for xyzw.",
    proven=True,
    detect=wiring.wrong_rotations,
    phrase="another spelling of it",
    mimics=[FEW],
    stage=Stage.WHOLE,
    measures=_DISTANCES,
    preflight=_FAR_OR_OTHER_KIND,
)
_CAMERA_IGNORED = Detectable(
    "camera_ignored",
    "Check the image's key and mask, and that training was long enough.",
    detect=inputs.lost_cameras,
    phrase="a wrong image key",
    mimics=[UNDERTRAINED],
    stage=Stage.LOST_INPUT,
    measures=_ERRORS_AND_FLOOR,
)
_INSTRUCTION_IGNORED = Detectable(
    "instruction_ignored",
    "Check that the prompt reaches the model, and that training had several tasks in one scene.",
    detect=inputs.lost_instruction,
    phrase="a prompt that is lost or not needed",
    mimics=[UNDERTRAINED],
    stage=Stage.LOST_INPUT,
    measures=_ERRORS_AND_FLOOR,
)
_FROZEN = Detectable(
    "frozen",
    "Check for pauses in the training data, and that training was long enough.",
    detect=motion.frozen,
    phrase="pauses in the data",
    mimics=[UNDERTRAINED],
    stage=Stage.GROSS,
    measures=_DISTANCES,
    preflight=_FAR,
)
_SCALED = Detectable(
    "scaled",
    "Check the scale in your action transform and in the statistics.",
    detect=wiring.scaled_poses,
    phrase="a wrong scale",
    mimics=[UNDERTRAINED, FEW],
    measures=_DISTANCES,
    preflight=_FAR,
)
_NOISE = Detectable(
    "noise",
    "Check the sampler's steps, the precision, and that the EMA weights are loaded.",
    detect=motion.jitter,
    phrase="the sampler's settings",
    mimics=[UNDERTRAINED],
    measures=_ERRORS_AND_FLOOR,
)
RATE = Detectable(
    "rate",
    "Check the rate of the training data, and run the robot at that rate.",
    detect=timing.other_pace,
    phrase="another rate",
    mimics=[OTHER_PACE, UNDERTRAINED],
    measures=_DISTANCES,
)
LAG = Detectable(
    "lag",
    "Check for smoothing, and how actions line up with the frames in training.",
    detect=timing.lag,
    phrase="late or smoothed actions",
    mimics=[RATE, UNDERTRAINED],
)

# Within a stage they are looked for in this order, and a dimension goes to the first that names it.
CAUSES = [
    UNITS,
    WRONG_ROTATION,
    Detectable(
        "barely_moves",
        "Check that training was long enough, and the action's statistics and units.",
        detect=motion.barely_moves,
        phrase="wrong statistics or units",
        mimics=[UNDERTRAINED],
        stage=Stage.WHOLE,
        measures=_DISTANCES,
        preflight=_FAR_OR_CONSTANT,
    ),
    _CAMERA_IGNORED,
    Detectable(
        "state_ignored",
        "Check that the state reaches the model, in the units of training.",
        detect=inputs.lost_state,
        phrase="a state that is lost",
        mimics=[UNDERTRAINED],
        stage=Stage.LOST_INPUT,
        measures=_ERRORS_AND_FLOOR,
    ),
    _INSTRUCTION_IGNORED,
    Detectable(
        "exchanged",
        "Check the order of the dimensions in your action transform.",
        proven=True,
        detect=wiring.exchanged,
        phrase="a wrong order",
        mimics=[FEW],
        stage=Stage.GROSS,
        measures=_DISTANCES,
        preflight=_FAR_OR_OTHER_KIND,
    ),
    Detectable(
        "dead",
        "Check for a mask, a slice or a zero spread in the statistics.",
        detect=motion.dead_joints,
        phrase="a mask or a zero spread",
        mimics=[UNDERTRAINED],
        stage=Stage.GROSS,
        measures=_DISTANCES,
        preflight=_FAR_OR_CONSTANT,
    ),
    Detectable(
        "gripper_stuck",
        "Check its statistics, its threshold and its place in the action.",
        detect=motion.stuck_grippers,
        phrase="its statistics or threshold",
        mimics=[UNDERTRAINED],
        stage=Stage.GROSS,
        measures=_DISTANCES,
        preflight=_FAR,
    ),
    Detectable(
        "reversed",
        "Check the sign in your action transform.",
        proven=True,
        detect=wiring.reversed_joints,
        phrase="a wrong sign",
        mimics=[FEW],
        stage=Stage.GROSS,
        preflight=_FAR,
    ),
    Detectable(
        "gripper_inverted",
        "Check which end means open in your action transform.",
        proven=True,
        detect=wiring.inverted_grippers,
        phrase="its ends exchanged",
        mimics=[FEW],
        stage=Stage.GROSS,
    ),
    _FROZEN,
    Detectable(
        "backwards",
        "Check the order of the steps in your action transform.",
        proven=True,
        detect=timing.backwards,
        phrase="steps in the wrong order",
        mimics=[FEW],
        stage=Stage.GROSS,
    ),
    RATE,
    _SCALED,
    _NOISE,
    Detectable(
        "unrelated",
        "Check that the trained weights are loaded, and that this is their dataset.",
        detect=wiring.unrelated,
        phrase="wrong weights or data",
        mimics=[UNDERTRAINED, FEW],
        measures=_DISTANCES,
        preflight=_FAR,
    ),
    Detectable(
        "gripper_flickers",
        "Check its threshold, and the sampler's steps.",
        detect=motion.flicker,
        phrase="its threshold",
        mimics=[UNDERTRAINED],
        measures=_ERRORS_AND_FLOOR,
    ),
    Detectable(
        "offset",
        "Check the calibration, and the mean in the statistics.",
        detect=wiring.offset,
        phrase="a wrong zero or mean",
        mimics=[FEW],
        preflight=_FAR,
    ),
    LAG,
    Detectable(
        "gripper_late",
        "Check for smoothing, and how its commands line up with the frames in training.",
        detect=timing.late_grippers,
        phrase="smoothing or late commands",
        mimics=[FEW],
    ),
    Detectable(
        "gripper_early",
        "Check how its commands line up with the frames in training.",
        detect=timing.early_grippers,
        phrase="early commands",
        mimics=[FEW],
    ),
    replace(_SCALED, detect=wiring.scaled_moves),
    replace(_FROZEN, detect=motion.does_not_start, stage=Stage.SUBTLE),
    replace(_NOISE, detect=motion.higher_floor),
    Detectable(
        "not_idle",
        "Check the statistics and masks of the unused dimensions.",
        detect=wiring.driven_while_idle,
        phrase="its statistics or mask",
        mimics=[FEW, UNDERTRAINED],
        preflight=_FAR,
    ),
    replace(WRONG_ROTATION, detect=wiring.wrongly_spelled_rotations, stage=Stage.SUBTLE, proven=False),
    STATISTICS,
    replace(_CAMERA_IGNORED, detect=inputs.ignored_cameras, stage=Stage.UNUSED_INPUT),
    replace(_INSTRUCTION_IGNORED, detect=inputs.ignored_instruction, stage=Stage.UNUSED_INPUT),
]


# Those that have no detector: `explanations` and `learning` give them.
OF_THE_WHOLE = [
    ROLLOUTS,
    RECALIBRATED,
    VIDEO,
    *OF_IMAGES,
    PAUSES,
    FEW,
    UNDERTRAINED,
    INCONSISTENT,
    OTHER_SCENE,
    OTHER_PACE,
]


def named(name: str) -> Known:
    """The first record of this name."""
    return next(cause for cause in (*CAUSES, *OF_THE_WHOLE) if cause.name == name)


def unsure(what: str, likely: Sequence[Known], about: Iterable[str] = ()) -> Finding:
    """A finding that gives what was seen, and lists its likely causes without asserting one."""
    check = f"Likely causes: {joined([cause.phrase for cause in likely], 'or')}."
    names = [cause.name for cause in likely]
    return Finding(cause=names[0], what=what, check=check, nature=Nature.SYMPTOM, likely=names, about=list(about))
