"""What each dimension of an action is, read from the numbers. Names only settle what numbers cannot."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probes.robots.robot import Dimension, Grip, Kind

Track = tuple[np.ndarray, np.ndarray]  # one episode's states and actions, each (steps, numbers)

_FOLLOWS, _FOLLOWS_CLEARLY = 0.6, 0.4  # the gap to the state, as a share of the action's own spread
_CHANGES, _CHANGES_CLEARLY = 0.5, 0.7  # the correlation with the state's change
_SATURATED = 0.85  # the correlation that tells a rate which sits at its limits from a gripper
_ENOUGH_STEPS = 50
_GRIPPER = re.compile(r"grip|finger|thumb|hand|claw|jaw", re.IGNORECASE)
_AXIS = re.compile(r"[._\- ]([rqw]?[xyzw]|roll|pitch|yaw)$|pose|quat", re.IGNORECASE)  # as in `left_hand.x`
_SPEED = re.compile(r"vel|speed|delta", re.IGNORECASE)


@dataclass(frozen=True)
class Match:
    """The number of the state that explains a dimension best, how many steps later, and how well."""

    number: int
    lag: int
    score: float


class Evidence:
    """What some episodes show of each dimension."""

    def __init__(self, tracks: Sequence[Track], rate: float) -> None:
        self._tracks = [(states.astype(float), actions.astype(float)) for states, actions in tracks]
        self._lags = np.unique(np.linspace(0, rate / 2, 9).round().astype(int)).tolist()
        self.states, self.actions = (np.concatenate(side) for side in zip(*self._tracks, strict=True))
        low, high = np.percentile(self.actions, [1, 99], axis=0)
        is_rare = low == high  # what moves in under 1% of the steps still needs a range
        self.low = np.where(is_rare, self.actions.min(axis=0), low)
        self.high = np.where(is_rare, self.actions.max(axis=0), high)
        self.travel = np.percentile([np.ptp(actions, axis=0) for _, actions in self._tracks], 90, axis=0)
        self.first = np.median([actions[0] for _, actions in self._tracks], axis=0)

    def _lagged(self, lag: int, *, change: bool) -> Track:
        """Actions beside the states, or the states' changes, that came `lag` steps after them."""
        pairs = [((np.diff(s, axis=0) if change else s)[lag:], a) for s, a in self._tracks]
        return np.concatenate([s for s, _ in pairs]), np.concatenate([a[: len(s)] for s, a in pairs])

    @cached_property
    def targets(self) -> list[Match | None]:
        """The score is the root mean square gap, over the action's standard deviation."""
        gaps = {}
        for lag in self._lags:
            states, actions = self._lagged(lag, change=False)
            if len(states) >= len(self.states) / 2:
                squares = [np.square(states - column[:, None]).mean(axis=0) for column in actions.T]
                gaps[lag] = np.sqrt(squares) / np.maximum(self.actions.std(axis=0), 1e-12)[:, None]
        return self._best(gaps, sign=1)

    @cached_property
    def rates(self) -> list[Match | None]:
        """The score is the size of the correlation."""
        correlations = {}
        for lag in self._lags:
            changes, actions = self._lagged(lag, change=True)
            if len(changes) >= max(2, len(self.states) / 2):
                correlations[lag] = np.abs(_correlations(actions, changes))
        return self._best(correlations, sign=-1)

    def _best(self, scores: dict[int, np.ndarray], sign: int) -> list[Match | None]:
        """Fingers move together, so the number at the dimension's own place wins unless it is clearly worse."""
        if not scores or not self.states.shape[1]:
            return [None] * self.actions.shape[1]
        lags, stacked = list(scores), np.stack(list(scores.values()), axis=1)  # (dimensions, lags, numbers)
        favoured = sign * stacked - 0.1 * np.eye(len(stacked), stacked.shape[2])[:, None]
        places = [np.unravel_index(each.argmin(), each.shape) for each in favoured]
        return [Match(int(n), lags[lag], float(stacked[d, lag, n])) for d, (lag, n) in enumerate(places)]

    def is_a_measured_speed(self, number: int) -> bool:
        """Some states hold speeds too. Such a number is the change of another, of which no action is the target."""
        targeted = {match.number for match in self.targets if match and match.score < _FOLLOWS}
        others = [n for n in range(self.states.shape[1]) if n not in targeted]
        changes = np.concatenate([np.diff(states[:, others], axis=0) for states, _ in self._tracks])
        speeds = np.concatenate([states[1:, [number]] for states, _ in self._tracks])
        return bool(others) and len(speeds) > 1 and _correlations(speeds, changes).max() > 0.95

    def share_near(self, index: int, value: float, reach: float) -> float:
        """Of the steps, within `reach` of the dimension's range from `value`."""
        return float(np.mean(np.abs(self.actions[:, index] - value) <= reach * (self.high - self.low)[index]))

    def is_two_sided(self, index: int) -> bool:
        """It sits at one end of its range or at the other, and gets from one to the other within an episode."""
        low, high = self.low[index], self.high[index]
        return self.share_near(index, (low + high) / 2, 0.3) < 0.25 and self.travel[index] > 0.8 * (high - low)

    def jitters(self, index: int) -> bool:
        """Its changes from step to step are about as large as all its travel."""
        steps = np.concatenate([np.diff(actions[:, index]) for _, actions in self._tracks])
        return bool(len(steps)) and np.abs(steps[steps != 0]).sum() > 0.1 * self.travel[index] * np.sum(steps != 0)


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each column with each column. Extremes are clipped, since an angle that wraps around makes one."""

    def standard(values: np.ndarray) -> np.ndarray:
        clipped = np.clip(values, *np.percentile(values, [0.5, 99.5], axis=0))
        return (clipped - clipped.mean(axis=0)) / np.maximum(clipped.std(axis=0), 1e-12)

    return standard(first).T @ standard(second) / len(first)


def read_dimensions(evidence: Evidence, names: Sequence[str]) -> list[Dimension]:
    found = [_with_kind(evidence, index, name) for index, name in enumerate(names)]
    return [_with_motion(evidence, index, found) for index in range(len(found))]


def grip_of(evidence: Evidence, index: int) -> Grip:
    threshold = float(evidence.low[index] + evidence.high[index]) / 2
    return Grip(threshold=threshold, rests_low=bool(evidence.first[index] <= threshold))


def _with_kind(evidence: Evidence, index: int, name: str) -> Dimension:
    is_gripper = not _SPEED.search(name) and (_is_named_a_gripper(name) or evidence.is_two_sided(index))
    kind, follows, why, is_clear = _kind(evidence, index, name, is_gripper)
    is_clear &= len(evidence.actions) >= _ENOUGH_STEPS
    return Dimension(
        name=name,
        kind=kind,
        low=evidence.low[index],
        high=evidence.high[index],
        mean=evidence.actions[:, index].mean(),
        follows=follows,
        grip=grip_of(evidence, index) if is_gripper and kind is not Kind.RATE else None,
        evidence=why,
        doubt="" if is_clear else f'The evidence is weak. Settle it with dimensions."{name}".kind under [robot].',
    )


def _kind(evidence: Evidence, index: int, name: str, is_gripper: bool) -> tuple[Kind, int | None, str, bool]:
    """The kind, the number of the state that it follows, the evidence in words, and whether that is clear."""
    target, rate = evidence.targets[index], evidence.rates[index]
    if evidence.low[index] == evidence.high[index]:
        return Kind.COMMAND, None, f"is always {evidence.low[index]:.3g}", True
    at_zero = evidence.share_near(index, 0, 0.05)
    rests = f"is near zero in {at_zero:.0%} of the steps"
    if target and target.score < _FOLLOWS:
        follows = f"follows state {target.number}, {target.lag} steps ahead and within {target.score:.0%} of its spread"
        if evidence.is_a_measured_speed(target.number):
            return Kind.RATE, None, f"follows state {target.number}, which is itself a speed", False
        if _SPEED.search(name) and at_zero >= 0.25:
            return Kind.RATE, None, f"{rests}, and is named as a speed", False
        return Kind.POSITION, target.number, follows, target.score < _FOLLOWS_CLEARLY
    least = _CHANGES if not evidence.is_two_sided(index) else np.inf if _is_named_a_gripper(name) else _SATURATED
    if rate and rate.score > least and _spans_zero(evidence, index):
        follows = f"follows the change of state {rate.number} (correlation {rate.score:.2f})"
        return Kind.RATE, rate.number, follows, rate.score > _CHANGES_CLEARLY
    if not is_gripper and (at_zero >= 0.25 or (_SPEED.search(name) and _spans_zero(evidence, index))):
        return Kind.RATE, None, f"{rests}, and follows nothing in the state", False
    if is_gripper:
        return Kind.COMMAND, None, "is on a scale that the state does not have", True
    return Kind.COMMAND, None, "follows neither the state nor its change", False


def _is_named_a_gripper(name: str) -> bool:
    return bool(_GRIPPER.search(name) and not _AXIS.search(name))


def _spans_zero(evidence: Evidence, index: int) -> bool:
    slack = 0.25 * (evidence.high[index] - evidence.low[index])
    return bool(evidence.low[index] - slack <= 0 <= evidence.high[index] + slack)


def _with_motion(evidence: Evidence, index: int, found: list[Dimension]) -> Dimension:
    """Units differ between dimensions, so a short travel alone does not make one idle."""
    dimension, travel = found[index], evidence.travel[index]
    alike = [i for i, other in enumerate(found) if other.kind is dimension.kind and (i == index or not other.grip)]
    share = travel / max(evidence.travel[alike].max(), 1e-12)
    only_offsets = share < 0.15 and travel < dimension.scale
    grippers = [i for i, other in enumerate(found) if other.grip and other.kind is dimension.kind]
    only_offsets |= bool(dimension.grip) and travel < min(1.5 * dimension.scale, 0.15 * evidence.travel[grippers].max())
    only_noise = share < 0.05 and _is_noise(evidence, index, dimension)
    if travel == 0 or only_offsets or only_noise:
        why = f"; within an episode it travels only {travel:.2g}" if dimension.scale else ""
        return dimension.model_copy(update={"moves": False, "evidence": dimension.evidence + why, "doubt": ""})
    if share < 0.05 and not dimension.grip:
        doubt = (
            f"It travels {share:.0%} as far as the largest {dimension.kind}. "
            f'If it is idle, set dimensions."{dimension.name}".moves = false under [robot].'
        )
        return dimension.model_copy(update={"doubt": f"{dimension.doubt} {doubt}".strip()})
    return dimension


def _is_noise(evidence: Evidence, index: int, dimension: Dimension) -> bool:
    """A rate that the state follows is real however it jitters, and a gripper may jump between two values."""
    is_followed = dimension.kind is Kind.RATE and dimension.follows is not None
    return not is_followed and evidence.jitters(index) and not _holds(evidence, index)


def _holds(evidence: Evidence, index: int) -> bool:
    """It has two sides, and changes side in few of the steps."""
    sides = evidence.actions[:, index] > (evidence.low[index] + evidence.high[index]) / 2
    return evidence.is_two_sided(index) and np.mean(sides[1:] != sides[:-1]) < 0.1
