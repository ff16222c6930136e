"""Closed-loop trials in `gym-pusht`, many at a time.

The simulator's own `step` spends most of its time on vector objects and polygons. So its world is stepped here with
plain numbers, and the coverage of all trials is found at once. `require_same_as_the_simulator` holds this to its own.
"""

from collections.abc import Callable

import numpy as np
import shapely
from gym_pusht.envs import PushTEnv

from benchmarks.evidence.bench.pusht_policy import EXECUTED, StatePolicy
from probes.support.hashing import seeded

_TIME_LIMIT, _FIRST_SEED = 300, 100_000
_OUTLINE = np.array([(-60, 0), (60, 0), (60, 30), (15, 30), (15, 120), (-15, 120), (-15, 30), (-60, 30)])  # of the T


class _Table(PushTEnv):
    def move(self, x: float, y: float) -> tuple[float, ...]:
        """The state after one action."""
        hand, advance, dt, k_p, k_v = self.agent, self.space.step, self.dt, self.k_p, self.k_v
        (at_x, at_y), (speed_x, speed_y) = hand.position, hand.velocity
        for _ in range(round(1 / (dt * self.control_hz))):
            speed_x += (k_p * (x - at_x) - k_v * speed_x) * dt
            speed_y += (k_p * (y - at_y) - k_v * speed_y) * dt
            hand.velocity = speed_x, speed_y
            advance(dt)
            at_x, at_y = at_x + speed_x * dt, at_y + speed_y * dt
        return at_x, at_y, *self.block.position, self.block.angle % (2 * np.pi)

    def _handle_collision(self, *_: object) -> None:
        """No score needs the count of contacts."""


def outcomes(policy: StatePolicy, trials: int, sensed: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
    """Each trial's best reward, which is the share of the target that was covered, over 0.95.

    `sensed` turns the true states, (trials, history, 5), into those that the policy is given.
    """
    tables = [_Table() for _ in range(trials)]
    first = np.array([table.reset(seed=_FIRST_SEED + number)[0] for number, table in enumerate(tables)])
    states, best = np.repeat(first[:, None], policy.history, axis=1), _rewards(first[:, 2:], tables[0])
    random = seeded("pusht trials")
    for _ in range(_TIME_LIMIT // EXECUTED):
        noise = random.normal(size=(trials, *policy.noise_shape)) if policy.noise_shape else None
        chunks, going = policy.chunks(sensed(states), noise)[:, :EXECUTED].tolist(), np.flatnonzero(best < 1)
        if not len(going):
            break
        seen = np.array([[tables[trial].move(*action) for action in chunks[trial]] for trial in going])
        course = np.concatenate([states[going], seen], axis=1)
        has_moved = np.diff(course[:, policy.history - 1 :, 2:], axis=1).any(axis=-1)
        np.maximum.at(best, going[np.nonzero(has_moved)[0]], _rewards(seen[has_moved][:, 2:], tables[0]))
        states[going] = course[:, -policy.history :]
    return best


def require_same_as_the_simulator(policy: StatePolicy) -> None:
    """Give one trial's actions to both ways of stepping, and raise if a state or a reward differs."""
    own, table, random = PushTEnv(), _Table(), seeded("pusht check")
    state, _ = own.reset(seed=_FIRST_SEED)
    table.reset(seed=_FIRST_SEED)
    for _ in range(_TIME_LIMIT // EXECUTED // 2):
        noise = random.normal(size=(1, *policy.noise_shape)) if policy.noise_shape else None
        for action in policy.chunks(np.tile(state, (1, policy.history, 1)), noise)[0, :EXECUTED].astype(float):
            state, reward, *_ = own.step(action)
            np.testing.assert_allclose(table.move(*action.tolist()), state, atol=1e-3)
            np.testing.assert_allclose(_rewards(state[None, 2:], table), reward, atol=1e-6)


def _rewards(poses: np.ndarray, table: PushTEnv) -> np.ndarray:
    target = _blocks(table.goal_pose[None])[0]
    covered = shapely.area(shapely.intersection(_blocks(poses), target)) / target.area
    return np.minimum(covered / table.success_threshold, 1)


def _blocks(poses: np.ndarray) -> np.ndarray:
    """A polygon for each pose of x, y and angle."""
    corners = (poses[:, :1] + 1j * poses[:, 1:2]) + np.exp(1j * poses[:, 2:]) * (_OUTLINE[:, 0] + 1j * _OUTLINE[:, 1])
    return shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))
