"""Plausible inputs for Hypothesis, and the search for one on which a live policy misbehaves."""

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np

from probes.analysis.distances import distance
from probes.data.inputs import Frame, Inputs, with_history
from probes.policies.protocol import Observation, Policy, history, noise_shape
from probes.predictions.noise import infer_seeded
from probes.robots import presets
from probes.robots.robot import Robot, StatePart
from probes.support.errors import NotApplicableError, SetupError, one_line
from probes.support.hashing import seeded
from probes.support.text import number

_ASSUMED = presets.default().robot  # by a caller that names no robot
_FILLS = {"grey": 128, "black": 0, "white": 255, "red": (255, 0, 0), "static": None}


def _keyword(name: str) -> str:
    """What an `Example` calls a camera or a part of the state: its name, but `seed_` for `seed`, and so on."""
    return f"{name}_" if name.rstrip("_") in ("size", "text", "times", "seed") else name


def _plainest(robot: Robot) -> dict[str, Any]:
    return {
        **{_keyword(camera.name): "grey" for camera in robot.cameras},
        "size": robot.cameras[0].sizes[0] if robot.cameras else None,
        **{_keyword(part.name): part.home if len(part.home) > 1 else part.home[0] for part in robot.state},
        "text": "",
        "times": 1,  # the instruction is `text`, this many times
        "seed": 0,  # of the noise
    }


class Example:
    """One input, by what differs from the plainest: a camera's fill, a part of the state, `size`, `text`, `times`
    or `seed`. Its repr is the Python that makes it again.
    """

    def __init__(self, /, **changes: Any) -> None:
        self.changes = changes

    def observation(self, robot: Robot = _ASSUMED) -> Observation:
        given = _plainest(robot) | self.changes
        frames, state = {}, list[float]()
        for camera in robot.cameras:
            frames[camera.name] = _frame(given[_keyword(camera.name)], self.changes.get("size", camera.sizes[0]))
        for part in robot.state:
            state.extend(np.ravel(given[_keyword(part.name)]))
        return Inputs(cameras=frames, state=state, prompt=given["text"] * given["times"], robot=robot).observation()

    def actions(self, policy: Policy, robot: Robot = _ASSUMED) -> np.ndarray:
        observation = with_history([self.observation(robot)] * history(policy))
        return infer_seeded(policy, observation, robot, self.changes.get("seed", 0))

    def __repr__(self) -> str:
        shown = [f"{k}={v!a}" if k.isidentifier() else f"**{ {k: v}!a}" for k, v in self.changes.items()]
        return f"Example({', '.join(shown)})"


def _frame(fill: str, size: tuple[int, int]) -> Frame:
    shape, colour = (*size, 3), _FILLS[fill]
    pixels = np.full(shape, seeded(fill).randint(256, size=shape) if colour is None else colour, np.uint8)
    return Frame.of(pixels)


def examples(robot: Robot = _ASSUMED) -> Any:
    """A Hypothesis strategy. The library takes a second to import, which a plain study should not pay."""
    from hypothesis import strategies as st

    def number(home: float, low: float, high: float) -> Any:
        """Round ones, that shrink toward home."""
        ends = st.sampled_from([home, high, low])
        return ends | st.integers(0, 100).map(lambda share: float(f"{low + share / 100 * (high - low):.3g}"))

    def numbers(part: StatePart) -> Any:
        each = [number(home, *span) for home, span in zip(part.home, part.spans, strict=True)]
        return st.tuples(*each) if len(each) > 1 else each[0]

    plainest = _plainest(robot)
    drawn = {
        **{_keyword(camera.name): st.sampled_from(list(_FILLS)) for camera in robot.cameras},
        "size": st.sampled_from(robot.cameras[0].sizes if robot.cameras else [None]),
        **{_keyword(part.name): numbers(part) for part in robot.state},
        "text": st.text(max_size=30) | st.sampled_from(["pick up the cup ", "把杯子放进碗里"]),
        "times": st.sampled_from([1, 100]),
        "seed": st.integers(0, 9),
    }
    return st.fixed_dictionaries(drawn).map(
        lambda each: Example(**{k: each[k] for k in drawn if each[k] != plainest[k]})
    )


def counterexample(fault: Callable[[Example], str], trials: int, robot: Robot = _ASSUMED) -> list[str]:
    """The smallest input found for which `fault` says something or raises, with what it said."""
    import hypothesis

    said: dict[str, str] = {}

    def is_faulty(example: Example) -> bool:
        if repr(example) not in said:  # so that a policy that is not repeatable still shrinks
            try:
                said[repr(example)] = fault(example)
            except SetupError:
                raise
            except Exception as error:
                said[repr(example)] = f"the policy raised {one_line(error)}"
        return bool(said[repr(example)])

    phases = (hypothesis.Phase.generate, hypothesis.Phase.shrink)
    settings = hypothesis.settings(max_examples=trials, database=None, deadline=None, phases=phases)
    try:
        found = hypothesis.find(examples(robot), is_faulty, settings=settings, random=Random(0))
    except hypothesis.errors.NoSuchExample:
        return []
    arguments = "policy" if robot == _ASSUMED else "policy, study.sample.robot"
    return [f"{said[repr(found)]}. Replay it with probes.properties.{found!r}.actions({arguments})"]


def implausible_actions(policy: Policy, limit: float, trials: int, robot: Robot = _ASSUMED) -> list[str]:
    """`limit` is in the size that the robot's client clips to, or else in the largest of each dimension's range."""
    sizes = robot.clips_to or np.maximum([max(-each.low, each.high) for each in robot.dimensions], robot.scales)

    def fault(example: Example) -> str:
        actions = np.abs(robot.respelled(example.actions(policy, robot)))
        wildest = actions.flat[(actions / sizes).argmax()]
        return "" if (actions <= limit * sizes).all() else f"an action is {number(wildest)}"

    return counterexample(fault, trials, robot)


def unrepeatable_actions(policy: Policy, robot: Robot, limit: float, trials: int) -> list[str]:
    if noise_shape(policy) is None:
        raise NotApplicableError("the policy takes no noise")

    def fault(example: Example) -> str:
        gap = distance(example.actions(policy, robot), example.actions(policy, robot), robot)
        return "" if gap <= limit else f"two calls are {number(float(gap))} apart"

    return counterexample(fault, trials, robot)
