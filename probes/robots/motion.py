"""Which dimensions move, and which are idle.

Units differ between dimensions, so a short travel alone does not make one idle. Jitter is told by its shape, which
no unit changes.

An idle dimension is left out of distances, where its tiny scale would swamp the rest. Where the gate and preflight
check that a policy leaves it alone, its scale is that of a typical moving joint, and at least 40 times the width of its
jitter. The data cannot show the unit of a joint that never moves, so `idle_scale` overrides that.
"""

from collections.abc import Sequence

import numpy as np

from probes.robots import naming
from probes.robots.evidence import Evidence
from probes.robots.grippers import may_grip
from probes.robots.robot import Dimension, Kind
from probes.support.text import number

# Of `Evidence.roughness`. White noise has 1.4, and recorded positions under 0.3.
NOISE, _ROUGH = 0.9, 0.35
_REVERSALS = 6  # in an episode, at the least, for jitter
_FEW_LEVELS = 4  # different values in an episode
_NARROW = 0.03  # travel, as a share of the size of the values
# Travel within an episode, as a share of the largest among dimensions of its kind, or of any kind:
_SHORT, _TINY, _TINY_AMONG_ALL = 0.15, 0.05, 0.01


def jittering(evidence: Evidence, dimensions: Sequence[Dimension]) -> set[int]:
    """The dimensions that show nothing but noise, beside others that move smoothly."""
    smooth = [index for index in range(len(dimensions)) if 0 < evidence.roughness[index] < _ROUGH]
    smooth = [index for index in smooth if not may_grip(evidence, index, dimensions[index].name)]
    is_of_positions = any(dimensions[index].kind is Kind.POSITION for index in smooth)
    found = set()
    for index, dimension in enumerate(dimensions):
        is_a_rate = naming.is_a_speed(dimension.name) or (dimension.kind is Kind.RATE and dimension.follows is not None)
        could_be_a_rate = dimension.kind is not Kind.POSITION and dimension.low <= 0 <= dimension.high
        if not smooth or is_a_rate or (could_be_a_rate and not is_of_positions):
            continue  # a rate may be as rough as noise
        if _is_noise(evidence, index) or _flickers(evidence, index, dimension.name):
            found.add(index)
    return found


def _is_noise(evidence: Evidence, index: int) -> bool:
    """Whether it is as rough as noise. One switch is rough too in a very short episode, so it must turn back often."""
    least = _ROUGH if _is_narrow(evidence, index) and not _holds(evidence, index) else NOISE
    return evidence.roughness[index] > least and _reversals(evidence, index) >= _REVERSALS


def _flickers(evidence: Evidence, index: int, name: str) -> bool:
    """Whether it goes to and fro between a few ticks of an encoder, as no gripper does."""
    levels = np.median([len(np.unique(actions[:, index])) for actions in evidence.episodes])
    if levels > _FEW_LEVELS or evidence.travel[index] == 0:
        return False
    reversals = _reversals(evidence, index)
    if _is_narrow(evidence, index):
        return reversals >= _REVERSALS or naming.is_a_joint(name)
    seconds = np.median([len(actions) for actions in evidence.episodes]) / evidence.rate
    return reversals >= max(_REVERSALS, float(seconds))


def _reversals(evidence: Evidence, index: int) -> float:
    """How often it turns back in the usual episode."""
    counts = []
    for actions in evidence.episodes:
        steps = np.diff(actions[:, index])
        counts.append(np.count_nonzero(np.diff(np.sign(steps[steps != 0]))))
    return float(np.median(counts))


def _is_narrow(evidence: Evidence, index: int) -> bool:
    """Whether it travels little for the size of its values. Alone this proves nothing: its origin may be far."""
    return bool(evidence.travel[index] < _NARROW * abs(evidence.first[index]))


def with_motion(
    evidence: Evidence, dimensions: Sequence[Dimension], jitters: set[int], rotating: set[int]
) -> list[Dimension]:
    """The dimensions with the idle ones marked. Those in `rotating` are left alone, and are nobody's yardstick."""
    found = list(dimensions)
    fellows = [index for index in range(len(found)) if index not in rotating | jitters]
    for index, dimension in enumerate(dimensions):
        if index in rotating:
            continue
        joints = [index, *(other for other in fellows if not dimensions[other].grip)]
        alike = [other for other in joints if dimensions[other].kind is dimension.kind]
        share = _share(evidence, index, alike)
        if index in jitters or _is_idle(evidence, index, dimensions, share):
            found[index] = _idle(evidence, index, dimension, share, jitters=index in jitters)
        elif not dimension.grip and (doubt := _doubt(evidence, index, dimension, share, joints)):
            way_out = f'If it is idle, set dimensions."{dimension.name}".moves = false under [robot].'
            found[index] = dimension.doubted("moves", f"{doubt} {way_out}")
    return found


def _share(evidence: Evidence, index: int, among: Sequence[int]) -> float:
    return float(evidence.travel[index] / max(evidence.travel[list(among)].max(), 1e-12))


def _is_idle(evidence: Evidence, index: int, dimensions: Sequence[Dimension], share: float) -> bool:
    """Whether it is constant, differs only between episodes, or is both tiny and rough."""
    dimension, travel = dimensions[index], evidence.travel[index]
    if travel == 0 or (share < _SHORT and travel < dimension.scale):
        return True
    if dimension.grip:
        grippers = [i for i, other in enumerate(dimensions) if other.grip and other.kind is dimension.kind]
        if travel < 1.5 * dimension.scale and _share(evidence, index, grippers) < _SHORT:
            return True
    is_followed = dimension.kind is Kind.RATE and dimension.follows is not None  # so it is real, however it jitters
    if share >= _TINY or is_followed or _holds(evidence, index):
        return False
    steps = np.abs(evidence.steps(index))
    return bool(steps[steps != 0].mean() > 0.1 * travel)


def _holds(evidence: Evidence, index: int) -> bool:
    """Whether it has two sides, and changes side in few of the steps."""
    sides = evidence.actions[:, index] > (evidence.low[index] + evidence.high[index]) / 2
    return evidence.is_two_sided(index) and np.mean(sides[1:] != sides[:-1]) < 0.1


def _idle(evidence: Evidence, index: int, dimension: Dimension, share: float, *, jitters: bool) -> Dimension:
    travel = float(evidence.travel[index])
    changes = {"moves": False, "doubt": "", "doubts": {}}
    if jitters:
        changes["jitter"] = min(travel, dimension.high - dimension.low)
        changes["evidence"] = f"only jitters, by {number(travel, 2)} within an episode"
    elif dimension.scale:
        changes["evidence"] = f"{dimension.evidence}; within an episode it travels only {number(travel, 2)}"
    idle = dimension.model_copy(update=changes)
    way_out = f'If it is meant to move, set dimensions."{dimension.name}".moves = true under [robot].'
    if dimension.scale and (dimension.kind is Kind.RATE or naming.is_a_speed(dimension.name)):
        return idle.doubted("moves", f"It may be a rate in a smaller unit than the others. {way_out}")
    if jitters and share >= _TINY:
        return idle.doubted(
            "moves", f"Its jitter is large beside the others' travel, so its unit may differ. {way_out}"
        )
    return idle


def _doubt(evidence: Evidence, index: int, dimension: Dimension, share: float, joints: Sequence[int]) -> str:
    """Why a dimension that is taken to move might be idle, or ""."""
    if share < _TINY:
        return f"It travels {_percent(share)} as far as the largest {dimension.kind}."
    if (among_all := _share(evidence, index, joints)) < _TINY_AMONG_ALL:
        return f"It travels {_percent(among_all)} as far as the largest dimension."
    if dimension.kind is Kind.RATE:
        return ""
    if share < _SHORT and _is_narrow(evidence, index):
        return f"It stays within {number(evidence.travel[index], 2)} of {number(evidence.first[index])}."
    if evidence.travel[index] < dimension.scale / 2:
        return "It differs between episodes far more than it travels within one."
    others = [evidence.roughness[other] for other in joints if other != index]
    if others and evidence.roughness[index] > max(_ROUGH, 3 * np.median(others)) and not _holds(evidence, index):
        return "Much of its motion is jitter."
    return ""


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= _TINY_AMONG_ALL else f"{number(100 * share, 1)}%"
