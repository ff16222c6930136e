"""Episodes of robots that are made up from a seed, and the same episodes written down in other ways.

    robot = hand(seed=1).spelled("quaternion").with_parked().in_unit(0, 1000).in_order([1, 0, 2, 3, 4, 5, 6, 7, 8])
    robot.write(folder)      # a LeRobot dataset
    robot.read()             # the `Robot` that its numbers show, with no files
    robot.convert(actions)   # any actions of the robot as it was made, such as a policy's, as they are written now

The state is the action of a few steps before, and then the episode and the step.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from probes.robots import assembly
from probes.robots.choices import RobotChoices
from probes.robots.columns import Column, Holds
from probes.robots.evidence import Evidence
from probes.robots.wiring import wire

STATE, RATE, LAG = "observation.state", 30, 3
SO_101 = [f"{name}.pos" for name in "shoulder_pan shoulder_lift elbow_flex wrist_flex wrist_roll gripper".split()]  # noqa: SIM905
SPELLINGS = {
    "euler": ["roll", "pitch", "yaw"],
    "degrees": ["roll", "pitch", "yaw"],
    "rotation_vector": ["rx", "ry", "rz"],
    "quaternion": ["qx", "qy", "qz", "qw"],
    "6d": [f"rot6d_{index}" for index in range(6)],
}


@dataclass(frozen=True)
class MadeUp:
    names: list[str]
    made: list[np.ndarray]  # each episode's actions as they were made, (steps, dimensions)
    convert: Callable[[np.ndarray], np.ndarray] = np.array  # from those to how they are written, on (..., dimensions)

    @property
    def episodes(self):
        return [self.convert(actions) for actions in self.made]

    @property
    def tracks(self):
        tracks = []
        for episode, actions in enumerate(self.episodes):
            steps = np.arange(len(actions))
            states = np.column_stack([actions[np.maximum(steps - LAG, 0)], np.full(len(steps), episode), steps])
            tracks.append((states.astype(np.float32), actions.astype(np.float32)))
        return tracks

    def read(self, tracks=None, **choices):
        """The robot that these episodes show, or `tracks` in their place. `choices` are keys under [robot]."""
        tracks, chosen = tracks or self.tracks, RobotChoices(**choices)
        columns = {
            STATE: Column(Holds.NUMBERS, tracks[0][0].shape[1]),
            "action": Column(Holds.NUMBERS, len(self.names), tuple(self.names)),
        }
        evidence = Evidence(tracks, RATE)
        robot = assembly.from_episodes(wire(columns, RATE, chosen, None), evidence, {}, chosen)
        return assembly.with_choices(robot, chosen, evidence)

    def write(self, folder):
        import lerobot_files

        columns = [{STATE: states, "action": actions, "task": "stack the cups"} for states, actions in self.tracks]
        return lerobot_files.write_columns(folder, columns, "v3.0", fps=RATE, names={"action": self.names}, per_file=50)

    def _then(self, change, names=None):
        convert = self.convert
        return replace(self, names=names or self.names, convert=lambda actions: change(convert(actions)))

    def numbered(self):
        return replace(self, names=[f"motor_{index}" for index in range(len(self.names))])

    def in_unit(self, dimensions, factor):
        return self._then(lambda actions: actions * np.where(self._marks(dimensions), factor, 1))

    def from_origin(self, dimensions, offset):
        return self._then(lambda actions: actions + offset * self._marks(dimensions))

    def _marks(self, dimensions):
        return np.isin(np.arange(len(self.names)), dimensions)

    def in_order(self, order):
        """The dimensions of a rotation must stay together, and in their order."""
        return self._then(lambda actions: actions[..., list(order)], [self.names[index] for index in order])

    def with_parked(self, at=-4.67, jitter=0.03, name="parked.pos"):
        """One more joint, last, within `jitter` of `at`. The same other dimensions give it the same value."""

        def change(actions):
            noise = 2 * (np.abs(actions).sum(axis=-1, keepdims=True) * 98765.4321 % 1) - 1
            return np.concatenate([actions, at + jitter * noise], axis=-1)

        return self._then(change, [*self.names, name])

    def spelled(self, spelling):
        """A `hand` with its rotation in one of SPELLINGS, as a library gives it: wrapped, or with w above 0."""
        start = self.names.index("roll")

        def change(actions):
            rotations = Rotation.from_euler("xyz", actions[..., start : start + 3].reshape(-1, 3))
            numbers = _spell(rotations, spelling).reshape(*actions.shape[:-1], -1)
            return np.concatenate([actions[..., :start], numbers, actions[..., start + 3 :]], axis=-1)

        return self._then(change, [*self.names[:start], *SPELLINGS[spelling], *self.names[start + 3 :]])


def _spell(rotations, spelling):
    if spelling == "quaternion":
        return rotations.as_quat(canonical=True)
    if spelling == "rotation_vector":
        return rotations.as_rotvec()
    if spelling == "6d":
        return rotations.as_matrix()[:, :, :2].transpose(0, 2, 1).reshape(-1, 6)
    return rotations.as_euler("xyz", degrees=spelling == "degrees")


def otherwise(actions, names, spelling):
    """The very same rotations of a `hand` that is `spelled` so, in other numbers."""
    start = names.index(SPELLINGS[spelling][0])
    other = np.array(actions, float)
    own = other[..., start : start + len(SPELLINGS[spelling])]
    if spelling == "quaternion":
        own *= -1
    elif spelling == "rotation_vector":
        own *= 1 - 2 * np.pi / np.linalg.norm(own, axis=-1, keepdims=True)
    elif spelling != "6d":
        own[:] = own * [1, -1, 1] + np.array([1, 1, -3]) * (180 if spelling == "degrees" else np.pi)
    return other


def wave(random, steps, size=1.0):
    """Smooth motion within `size` of 0."""
    periods, phases = random.uniform(8, 25, 2), random.uniform(0, 2 * np.pi, 2)
    return size * np.sin(np.arange(steps)[:, None] / periods + phases).mean(axis=1)


def moves(random, steps, levels, at, lasting):
    """From each level to the next at about these shares of the episode, each move `lasting` so many steps."""
    values = np.full(steps, float(levels[0]))
    for share, change in zip(at, np.diff(levels), strict=True):
        done = np.clip((np.arange(steps) - steps * (share + random.uniform(-0.03, 0.03))) / lasting, 0, 1)
        values += change * done * done * (3 - 2 * done)
    return values


def _grasp(random, steps):
    return moves(random, steps, [0, 1, 0], [0.3, 0.7], lasting=1e-6)


def arm(seed=0, episodes=6, steps=150, joints=5):
    """Joint positions in radians, and a gripper that switches between 0 and 1."""
    random = np.random.RandomState(seed)
    middles, sizes = random.uniform(-1, 1, joints), random.uniform(0.3, 0.6, joints)
    made = []
    for _ in range(episodes):
        angles = [middle + wave(random, steps, size) for middle, size in zip(middles, sizes, strict=True)]
        made.append(np.column_stack([*angles, _grasp(random, steps)]))
    return MadeUp([*(f"joint_{index}.pos" for index in range(joints)), "gripper.pos"], made)


def hand(seed=0, episodes=6, steps=150, about=(np.pi, 0, 0), sizes=(0.2, 0.2, 0.5)):
    """A place in metres, Euler angles and a gripper. It points down, so its rotation flips once it is `spelled`."""
    random = np.random.RandomState(seed)
    made = []
    for _ in range(episodes):
        place = [middle + wave(random, steps, 0.15) for middle in (0.5, 0, 0.3)]
        angles = [middle + wave(random, steps, size) for middle, size in zip(about, sizes, strict=True)]
        made.append(np.column_stack([*place, *angles, _grasp(random, steps)]))
    return MadeUp(["x", "y", "z", "roll", "pitch", "yaw", "gripper"], made)


def so_101(seed=0, episodes=6, steps=450, arms=1):
    """Each arm unfolds from its resting pose, works, and folds again. Its gripper holds objects of any width."""
    random = np.random.RandomState(seed)

    def one_arm():
        unfolded = moves(random, steps, [0, 1, 0], [0.12, 0.8], lasting=random.uniform(20, 35))
        opened = random.uniform(25, 45)
        widths = [1, opened, random.uniform(0.35, 0.6) * opened, opened, 1]
        joints = [
            unfolded * wave(random, steps, 40),
            -99 + unfolded * (110 + wave(random, steps, 10)),
            98 - unfolded * (105 + wave(random, steps, 10)),
            60 + unfolded * wave(random, steps, 30),
            unfolded * wave(random, steps, 25),
            moves(random, steps, widths, [0.2, 0.35, 0.65, 0.78], lasting=random.uniform(8, 16)),
        ]
        return np.column_stack(joints) + random.normal(0, 0.05, (steps, 6))

    made = [np.hstack([one_arm() for _ in range(arms)]) for _ in range(episodes)]
    return MadeUp(SO_101 if arms == 1 else [f"{side}_{name}" for side in ("left", "right") for name in SO_101], made)
