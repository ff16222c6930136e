"""What is known of a robot before any of its episodes is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from probes.robots.robot import Robot
from probes.robots.roles import Roles


class PublishedFigure(NamedTuple):
    label: str
    names: str  # ours for it: several, or a pattern, where a range was published
    value: str


@dataclass(frozen=True)
class PublishedStudy:
    """A study of one checkpoint on one dataset, whose figures a run of the same can be laid beside."""

    dataset: str  # as --dataset takes it
    address: str  # where that is
    stored_names: tuple[str, ...]  # what its own files call it
    episodes: int
    config: str  # of the checkpoint
    figures: tuple[PublishedFigure, ...]

    def is_on(self, stored_name: str, episodes: int) -> bool:
        """Whether a dataset of this name and size is the study's. A larger one may have the same name."""
        return stored_name in self.stored_names and episodes == self.episodes


@dataclass(frozen=True)
class Preset:
    robot: Robot
    roles: Roles  # how its columns are found in a dataset
    noise_shape: tuple[int, int]  # of a policy for it that declares none
    # A step is idle if no joint's action changes by this much. With None, the data's own noise decides.
    idle_change: float | None = None
    # Tables of a registration. Their keys count where neither the suite's file nor the user's has them.
    registration: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    study: PublishedStudy | None = None

    @property
    def name(self) -> str:
        return str(self.robot.preset)
