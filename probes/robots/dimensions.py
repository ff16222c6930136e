"""All that some episodes show of each dimension of an action."""

from collections.abc import Sequence

from probes.robots.evidence import Evidence
from probes.robots.flips import numbers_of
from probes.robots.grippers import may_grip, with_grippers
from probes.robots.kinds import read_kind
from probes.robots.motion import jittering, with_motion
from probes.robots.robot import Dimension
from probes.robots.rotation import Rotation
from probes.robots.spellings import dimensions_of

_ENOUGH_STEPS = 50  # for a kind to be clear


def read_dimensions(evidence: Evidence, names: Sequence[str], rotations: Sequence[Rotation] = ()) -> list[Dimension]:
    """Each dimension with its kind and range, whether it is a gripper, and whether it moves."""
    evidence = evidence.respelled(rotations)
    turning: dict[int, Dimension] = {}
    for rotation in rotations:
        turning |= dimensions_of(rotation, evidence, names)
    dimensions = [turning.get(index) or _plain(evidence, index, name) for index, name in enumerate(names)]
    jitters = jittering(evidence, dimensions) - numbers_of(rotations)
    dimensions = with_grippers(evidence, dimensions, jitters | numbers_of(rotations))
    return with_motion(evidence, dimensions, jitters, numbers_of(rotations))


def _plain(evidence: Evidence, index: int, name: str) -> Dimension:
    """A dimension that is no part of a rotation, with its kind and its range."""
    reading = read_kind(evidence, index, name, may_grip=may_grip(evidence, index, name))
    dimension = Dimension(
        name=name,
        kind=reading.kind,
        low=evidence.low[index],
        high=evidence.high[index],
        mean=evidence.actions[:, index].mean(),
        follows=reading.follows,
        evidence=reading.evidence,
    )
    if reading.is_clear and len(evidence.actions) >= _ENOUGH_STEPS:
        return dimension
    return dimension.of_unclear_kind()
