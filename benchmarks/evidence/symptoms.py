"""Whether a finding is true of a fault. It is judged against the same policy without the fault, on all the episodes."""

from dataclasses import dataclass

import numpy as np

from probes.analysis.blocks import Columns
from probes.predictions.chunks import Chunks
from probes.record import Finding
from probes.robots.robot import Robot

# What a fault of gate_faults.py is by construction.
TRUE_OF = {
    "wrong_statistics": ("statistics",),
    "other_kind": ("preflight", "units", "statistics"),
    "frozen_at_start": ("frozen",),
    "frozen_in_1_of_20": ("frozen",),
    "reversed_in_1_of_5": ("reversed",),
    "joints_5_and_7_exchanged": ("exchanged",),
    "joint_3_reversed": ("reversed",),
    "joint_7_dead": ("dead",),
    "half_speed": ("statistics", "scaled"),
    "double_speed": ("statistics", "scaled"),
    "jitter": ("noise",),
    "too_noisy": ("noise",),
    "nan_in_1_of_50": ("precondition",),
    "off_in_the_last_twelfth": ("offset",),
    "off_in_a_twentieth": ("offset",),
    "chunk_backwards": ("backwards",),
    "first_action_repeated": ("frozen", "barely_moves", "lag"),
    "gripper_stuck_at_rest": ("gripper_stuck",),
    "gripper_stuck_acting": ("gripper_stuck",),
    "gripper_inverted": ("gripper_inverted",),
    "gripper_goes_half_way": ("scaled", "offset"),
    "gripper_half_a_second_late": ("gripper_late",),
    "state_in_degrees": ("units",),  # a policy that adds its moves to the state
    "idle_arm_moves": ("not_idle",),
}


@dataclass(frozen=True)
class Predicted:
    chunks: Chunks  # of the unchanged inputs
    columns: Columns


def is_true(fault: str, faulty: Predicted, healthy: Predicted, robot: Robot, finding: Finding) -> bool:
    """A delay, or any other finding that is not measured here, is true only by construction."""

    def ratio(measure: str) -> float:
        return float(np.nanmean(faulty.columns[measure]) / np.nanmean(healthy.columns[measure]))

    shifts = np.abs((faulty.chunks.actions - healthy.chunks.actions).mean(axis=(0, 1, 2))) / robot.scales
    shifted = {dimension.name for dimension, shift in zip(robot.dimensions, shifts, strict=True) if shift > 0.1}
    scaled = {d.name for d in robot.dimensions if d.moves and not 0.85 < ratio(f"motion.{d.name}") < 1 / 0.85}
    about = set(finding.about)
    match finding.cause:
        case cause if cause in ("unknown", *TRUE_OF.get(fault, ())):
            return True
        case "offset":
            return about <= shifted
        case "scaled":
            return about <= scaled
        case "statistics":
            return len(about & (shifted | scaled)) >= 3
        case "noise":
            return ratio("floor") > 1.2
        case "camera_ignored" | "state_ignored":
            return all(ratio(f"other_{name}.effect") < 0.6 for name in about)
        case "instruction_ignored":
            return ratio("wrong_instruction.effect") < 0.6
    return False
