"""DROID's Franka, as openpi's policies see it: with joint velocities, or with joint positions."""

from dataclasses import replace

from probes.robots.droid_columns import JOINTS, WITH_POSITIONS, WITH_VELOCITIES
from probes.robots.droid_published import PUBLISHED
from probes.robots.preset import Preset, PublishedFigure, PublishedStudy
from probes.robots.robot import Camera, Dimension, Grip, Kind, Robot, StatePart, half_window

RATE = 15

# The 1st and 99th percentiles and the mean of DROID's actions, from the statistics of the released pi05_droid
# (Physical Intelligence, openpi; DROID is CC BY 4.0).
_LOW = (-0.458, -0.8076, -0.4472, -0.9268, -0.6456, -0.646, -0.7616, 0.0)
_HIGH = (0.4476, 0.7652, 0.448, 0.7944, 0.6484, 0.6628, 0.7344, 0.9998)
_MEAN = (-0.004729, 0.011388, 0.001825, 0.028472, 0.001343, -0.002978, 0.002865, 0.451404)

# A Franka Panda's joint limits, in radians.
_LIMITS = ((-2.89, 2.89), (-1.76, 1.76), (-2.89, 2.89), (-3.07, -0.07), (-2.89, 2.89), (-0.01, 3.75), (-2.89, 2.89))
_HOME = (0.0, -0.63, 0.0, -2.51, 0.0, 1.88, 0.0)
_SIZES = ((180, 320), (224, 224), (50, 88), (720, 1280), (320, 180))


def _dimension(index: int) -> Dimension:
    """A joint's velocity, or after the last of them the gripper's position."""
    joint = Dimension(
        name=f"joint_{index + 1}",
        label=f"joint {index + 1}",
        kind=Kind.RATE,
        low=_LOW[index],
        high=_HIGH[index],
        mean=_MEAN[index],
        follows=index,
        evidence="by the preset",
    )
    if index < JOINTS:
        return joint
    grip = Grip(threshold=0.5, rests_low=True)  # 0 is open
    return joint.model_copy(update={"name": "gripper", "label": "the gripper", "kind": Kind.POSITION, "grip": grip})


def _as_a_position(index: int) -> Dimension:
    """A joint's position, whose limits stand in for its range until a dataset's is measured."""
    low, high = _LIMITS[index]
    return _dimension(index).model_copy(update={"kind": Kind.POSITION, "low": low, "high": high, "mean": _HOME[index]})


DROID = Robot(
    preset="droid",
    rate=RATE,
    cameras=(
        Camera(name="exterior", key="observation/exterior_image_1_left", sizes=_SIZES),
        Camera(name="wrist", key="observation/wrist_image_left", sizes=_SIZES),
    ),
    state=(
        StatePart(name="joints", key="observation/joint_position", spans=_LIMITS, home=_HOME),
        StatePart(name="gripper", key="observation/gripper_position", spans=((0, 1),), home=(0,)),
    ),
    dimensions=tuple(map(_dimension, range(JOINTS + 1))),
    swapped="exterior",
    views={"camera_swap": "exterior_2", "unseen_camera": "unseen"},
    executed=half_window(RATE),
    executed_known=True,
    turn_verbs=("closes", "opens"),
    turn_phases={"gripper.closes": "closing", "gripper.opens": "opening"},
    clips_to=1,
)

_POSITIONS = (*map(_as_a_position, range(JOINTS)), _dimension(JOINTS))
DROID_POSITION = DROID.model_copy(update={"preset": "droid_position", "clips_to": None, "dimensions": _POSITIONS})

_STUDY = PublishedStudy(
    dataset="droid_100",
    address="gs://gresearch/robotics/droid_100/1.0.0",
    stored_names=("r2d2_faceblur", "droid_100"),
    episodes=100,
    config="pi05_droid",
    figures=tuple(PublishedFigure(*row) for row in PUBLISHED),
)

_WITH_VELOCITIES = Preset(
    robot=DROID,
    roles=WITH_VELOCITIES,
    noise_shape=(RATE, 32),  # pi05_droid's
    idle_change=1e-3,  # openpi's filter
    registration={"study": {"widen_intervals": False}},  # so that its figures stay comparable with the published ones
    study=_STUDY,
)
PRESETS = (_WITH_VELOCITIES, replace(_WITH_VELOCITIES, robot=DROID_POSITION, roles=WITH_POSITIONS))
