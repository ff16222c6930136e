"""Which dimensions are grippers.

A gripper rests, and then moves quickly. So does a shoulder that unfolds from its resting pose, so the numbers alone
often cannot tell. Names come first, then a switch that no motor could follow, then the place at the end of an arm.
"""

from collections.abc import Sequence

import numpy as np

from probes.robots import naming
from probes.robots.evidence import Evidence
from probes.robots.robot import Dimension, Grip, Kind

_SWITCH = 0.12  # seconds from one side to the other, or a single step
_RESTS = 0.6  # the least share of the steps in which a gripper is at rest,
_MORE_THAN_JOINTS = 0.15  # and by how much that exceeds the share of the usual joint
_SHORTEST_ARM = 4  # dimensions, with its gripper
_SETTLE = "Settle it with `grippers = [...]` under [robot]."


def may_grip(evidence: Evidence, index: int, name: str) -> bool:
    """Whether the dimension looks like a gripper on its own, before the others are known."""
    if naming.is_a_speed(name):
        return False
    return naming.is_a_gripper(name) or evidence.is_two_sided(index)


def grip_of(evidence: Evidence, index: int) -> Grip:
    """The middle of a gripper's range, and the side of it on which episodes begin."""
    threshold = float(evidence.low[index] + evidence.high[index]) / 2
    return Grip(threshold=threshold, rests_low=bool(evidence.first[index] <= threshold))


def with_grippers(evidence: Evidence, dimensions: Sequence[Dimension], others: set[int]) -> list[Dimension]:
    """The dimensions with a `grip` on each gripper, and a doubt where the data cannot tell.

    `others` holds the dimensions that are known to be no grippers.
    """
    named, open_ = [], []
    for index, dimension in enumerate(dimensions):
        if index in others or dimension.kind is Kind.RATE or naming.is_a_speed(dimension.name):
            continue
        if naming.is_a_gripper(dimension.name):
            named.append(index)
        elif not naming.is_a_joint(dimension.name) and evidence.travel[index] > 0:
            open_.append(index)

    two_sided = [index for index in open_ if evidence.is_two_sided(index)]
    switches = [index for index in two_sided if _switches(evidence, index)]
    resting = two_sided + [index for index in _resting(evidence, open_, others) if index not in two_sided]
    grippers, doubts = named + switches, {}
    if named:
        for index in switches:
            doubts[index] = "It switches between two values as a gripper does, but is not named as one."
    else:
        ends = _ends_of_arms(len(dimensions))
        likely = [index for index in resting if index in ends]
        if not likely and not switches:
            likely = two_sided
        for index in resting:
            if index in switches or (switches and index not in two_sided + likely):
                continue
            if index not in likely:
                doubts[index] = "It rests and then moves, as a gripper does too. It is taken for a joint."
                continue
            grippers.append(index)
            if len(resting) > 1 or index not in two_sided or index not in ends:
                doubts[index] = "It rests and then moves, as a joint may too. It is taken for a gripper."

    found = list(dimensions)
    for index in grippers:
        found[index] = found[index].model_copy(update={"grip": grip_of(evidence, index)})
    for index, doubt in doubts.items():
        found[index] = found[index].doubted("gripper", f"{doubt} {_SETTLE}")
    return found


def _switches(evidence: Evidence, index: int) -> bool:
    """Whether it usually crosses from one side of its range to the other at once."""
    low, high = evidence.low[index], evidence.high[index]
    crossings = []
    for actions in evidence.episodes:
        place = (actions[:, index] - low) / (high - low)
        at_a_side = np.flatnonzero(np.abs(place - 0.5) > 0.4)
        is_high = place[at_a_side] > 0.5
        crossings += np.diff(at_a_side)[is_high[1:] != is_high[:-1]].tolist()
    return bool(crossings) and np.median(crossings) <= max(1, _SWITCH * evidence.rate)


def _resting(evidence: Evidence, candidates: Sequence[int], others: set[int]) -> list[int]:
    """The candidates that are at rest for much longer than the usual dimension, as at an object's width."""
    moving = [index for index in np.flatnonzero(evidence.travel > 0).tolist() if index not in others]
    apart = max(1, round(evidence.rate / 5))
    if len(moving) < _SHORTEST_ARM or not len(evidence.steps(0, apart)):
        return []
    changes = np.column_stack([np.abs(evidence.steps(index, apart)) for index in moving])
    at_rest = changes <= 0.1 * np.quantile(changes, 0.98, axis=0)
    at_rest = at_rest[~at_rest.all(axis=1)]  # a pause of the whole robot tells nothing
    if not len(at_rest):
        return []
    shares = dict(zip(moving, at_rest.mean(axis=0), strict=True))
    least = max(_RESTS, float(np.median(list(shares.values()))) + _MORE_THAN_JOINTS)
    return [index for index in candidates if shares[index] >= least]


def _ends_of_arms(count: int) -> set[int]:
    """Where a gripper usually is: last, and with two arms also last in the first half."""
    if count % 2 == 0 and count >= 2 * (_SHORTEST_ARM + 1):
        return {count // 2 - 1, count - 1}
    return {count - 1}
