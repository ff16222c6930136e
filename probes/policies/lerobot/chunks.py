"""A whole chunk from any of LeRobot's policies, after a history of steps.

On a robot, `select_action` is given each step, keeps the history in queues of its own, and asks `predict_action_chunk`
for a chunk when it has no actions left. Each type fills its queues in its own way, so we let it.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn
from unittest.mock import patch

import torch

Batch = dict[str, Any]
# Given the network and a batch for each step, a way makes all ready for the call that gives (rows, steps, dimensions).
Way = Callable[[Any, Sequence[Batch]], Callable[[], Any]]


class NotAskedError(Exception):
    """`select_action` does not go through `predict_action_chunk`."""


class _Asked(BaseException):
    """Leaves `select_action` with its queues filled, before it has computed anything."""


def as_asked(network: Any, steps: Sequence[Batch]) -> Callable[[], Any]:
    """The call that `select_action` makes at the last step."""
    for batch in steps:
        arguments, options = _queued(network, batch)
    return partial(network.predict_action_chunk, *arguments, **options)


def directly(network: Any, steps: Sequence[Batch]) -> Callable[[], Any]:
    for batch in steps[:-1]:
        with suppress(NotAskedError):
            _queued(network, batch)
    return partial(network.predict_action_chunk, steps[-1])


def action_by_action(network: Any, steps: Sequence[Batch]) -> Callable[[], Any]:
    """Only the steps that the robot runs, for a policy that has no chunk to give."""
    if len(steps) > 1:
        raise NotImplementedError("it takes a history, and its select_action does not use predict_action_chunk")
    count = getattr(network.config, "n_action_steps", 1)
    return lambda: torch.stack([actions_in(network.select_action(dict(steps[0]))) for _ in range(count)], 1)


def as_on_a_robot(network: Any, steps: Sequence[Batch]) -> Callable[[], Any]:
    """The first action alone, from `select_action` itself."""
    try:
        for batch in steps[:-1]:
            _queued(network, batch)
    except NotAskedError:
        network.reset()  # or it would give what it has queued
    return lambda: actions_in(network.select_action(steps[-1]))[:, None]


WAYS: tuple[Way, ...] = (as_asked, directly, action_by_action)


def actions_in(output: Any) -> torch.Tensor:
    return output["action"] if isinstance(output, Mapping) else output


def _queued(network: Any, batch: Batch) -> tuple[Any, ...]:
    def leave(*arguments: Any, **options: Any) -> NoReturn:
        raise _Asked(arguments, options)

    try:
        with patch.object(network, "predict_action_chunk", leave):
            network.select_action(batch)
    except _Asked as asked:
        return asked.args
    raise NotAskedError
