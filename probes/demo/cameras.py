"""Where the cameras are, and what they see: flat shapes in a parallel projection."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from probes.demo.recipe import Cameras
from probes.demo.tabletop import COLOURS, DISH_RADIUS, DISHES, LABS, Scene, State, hand_at

SIZE = (320, 180)

_BLOCK_PAINT = dict(zip(COLOURS, ("#e22", "#2d2", "#22e", "#ee2", "#d2e", "#2ee"), strict=True))
_DISH_PAINT = dict(zip(DISHES, ("#eee", "#ccc"), strict=True))
_TABLE_PAINT = dict(zip(LABS, ("#998877", "#aa9988", "#8a9078", "#888899", "#a08880", "#809090"), strict=True))
_TABLE = np.array([[-1, -0.75, 0], [1, -0.75, 0], [1, 0.75, 0], [-1, 0.75, 0]])
_BASE, _STICKER = np.array([[-0.5, 0.9, 0], [0.5, -0.9, 0]])  # landmarks that give the camera's pose away


class Pose(NamedTuple):
    azimuth: float
    elevation: float
    width: float  # of the view, in the table's units
    x: float  # of the point that it looks at
    y: float


POSE_RANGES = {
    "exterior_1": (Pose(-0.6, 0.7, 3.3, -0.1, 0.0), Pose(-0.1, 1.0, 3.7, 0.1, 0.2)),
    "exterior_2": (Pose(0.1, 0.7, 3.3, -0.1, 0.0), Pose(0.6, 1.0, 3.7, 0.1, 0.2)),
    "unseen": (Pose(1.2, 0.7, 3.3, -0.1, 0.0), Pose(1.6, 1.0, 3.7, 0.1, 0.2)),
}


def draw_poses(random: np.random.RandomState, cameras: Cameras) -> dict[str, Pose]:
    """A pose for each exterior camera. Fixed cameras stand in the middle of their ranges."""
    poses = {name: Pose(*random.uniform(*ends)) for name, ends in POSE_RANGES.items()}
    if cameras == "fixed":
        poses |= {name: Pose(*np.mean(POSE_RANGES[name], axis=0)) for name in ("exterior_1", "exterior_2")}
    return poses


def exterior_image(scene: Scene, state: State, pose: Pose, size: tuple[int, int] = SIZE) -> Image.Image:
    canvas = _Canvas(pose, size)
    canvas.table(scene, state)
    wrist = hand_at(state.joints) + np.array([0, 0, 0.3])
    canvas.line(np.array([_BASE, _BASE + np.array([0, 0, 0.7]), wrist]), 0.05, "#777")
    canvas.box(wrist, 0.13 - 0.06 * state.gripper, 0.07, "#555")
    return canvas.image


def wrist_image(scene: Scene, state: State, size: tuple[int, int] = SIZE) -> Image.Image:
    """Straight down from the hand: a close view of its neighbourhood alone."""
    hand = hand_at(state.joints)
    canvas = _Canvas(Pose(0, math.pi / 2, 0.9 + 0.3 * max(hand[2], 0), hand[0], hand[1]), size)
    canvas.table(scene, state)
    finger = np.array([0.26 - 0.11 * state.gripper, 0, 0])
    canvas.box(hand - finger, 0.03, 0.1, "#555")
    canvas.box(hand + finger, 0.03, 0.1, "#555")
    return canvas.image


class _Canvas:
    """An image that is drawn on in the table's coordinates."""

    def __init__(self, pose: Pose, size: tuple[int, int]) -> None:
        self.image = Image.new("RGB", size, "#445")
        self._draw = ImageDraw.Draw(self.image)
        self._scale, self._tilt = size[0] / pose.width, math.sin(pose.elevation)
        sin, cos = math.sin(pose.azimuth), math.cos(pose.azimuth)
        axes = [[cos, sin * self._tilt], [sin, -cos * self._tilt], [0, -math.cos(pose.elevation)]]
        self._axes = self._scale * np.array(axes)
        self._origin = np.array(size) / 2 - np.array([pose.x, pose.y, 0]) @ self._axes

    def table(self, scene: Scene, state: State) -> None:
        self._draw.polygon(self._pixels(_TABLE), _TABLE_PAINT[scene.lab])
        self.disc(_BASE, 0.2, "#000")
        self.disc(_STICKER, 0.18, "#f80")
        self.disc(scene.dish_position, DISH_RADIUS + 0.04, "#fff")
        self.disc(scene.dish_position, DISH_RADIUS - 0.06, _DISH_PAINT[scene.dish])
        for colour, block in zip(scene.colours, state.blocks, strict=True):
            self.box(block, 0.12, 0.12, _BLOCK_PAINT[colour])

    def disc(self, centre: np.ndarray, radius: float, paint: str) -> None:
        self._draw.ellipse(self._bounds(centre, radius, radius * self._tilt), paint)

    def box(self, centre: np.ndarray, half_width: float, half_height: float, paint: str) -> None:
        self._draw.rectangle(self._bounds(centre, half_width, half_height), paint)

    def line(self, points: np.ndarray, width: float, paint: str) -> None:
        self._draw.line(self._pixels(points), paint, round(width * self._scale))

    def _pixels(self, points: np.ndarray) -> list[float]:
        return (points @ self._axes + self._origin).ravel().tolist()

    def _bounds(self, centre: np.ndarray, half_width: float, half_height: float) -> list[float]:
        x, y = self._pixels(centre)
        # Pillow fills both end pixels, which would make shapes larger in the small images of training.
        across, down = half_width * self._scale - 0.5, half_height * self._scale - 0.5
        return [x - across, y - down, x + across, y + down]
