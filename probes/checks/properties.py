"""Plausible inputs for Hypothesis, and the search for one on which a live policy misbehaves."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from probes.analysis.measures import distance
from probes.data.states import Frame, Inputs
from probes.policies.protocol import Observation, Policy, noise_shape
from probes.predictions.noise import infer_seeded
from probes.registration.schema import Actions
from probes.support.errors import NotApplicableError, SetupError, one_line
from probes.support.hashing import digest, seeded

# A Franka Panda's joint limits, in radians.
_LOW = (-2.89, -1.76, -2.89, -3.07, -2.89, -0.01, -2.89)
_HIGH = (2.89, 1.76, 2.89, -0.07, 2.89, 3.75, 2.89)
_HOME = (0.0, -0.63, 0.0, -2.51, 0.0, 1.88, 0.0)
_FILLS = {"grey": 128, "black": 0, "white": 255, "red": (255, 0, 0), "static": None}
_SIZES = ((180, 320), (224, 224), (50, 88), (720, 1280), (320, 180))


@dataclass(frozen=True)
class Example:
    """One input. Its repr is the Python that makes it again, with only what differs from the plainest."""

    exterior: str = "grey"
    wrist: str = "grey"
    size: tuple[int, int] = _SIZES[0]
    joints: tuple[float, ...] = _HOME
    gripper: float = 0.0
    text: str = ""
    times: int = 1  # the instruction is `text`, this many times
    seed: int = 0  # of the noise

    def observation(self) -> Observation:
        frames = (self._frame(self.exterior), self._frame(self.wrist))
        return Inputs(*frames, self.joints, self.gripper, self.text * self.times).observation()

    def _frame(self, fill: str) -> Frame:
        shape, colour = (*self.size, 3), _FILLS[fill]
        pixels = np.full(shape, seeded(fill).randint(256, size=shape) if colour is None else colour, np.uint8)
        return Frame(digest(pixels), pixels.copy)

    def actions(self, policy: Policy) -> np.ndarray:
        return infer_seeded(policy, self.observation(), self.seed)

    def __repr__(self) -> str:
        shown = [f"{key}={value!a}" for key, value in vars(self).items() if value != getattr(Example, key)]
        return f"Example({', '.join(shown)})"


def examples() -> Any:
    """A Hypothesis strategy. The library takes a second to import, which a plain study should not pay."""
    from hypothesis import strategies as st

    fills = st.sampled_from(list(_FILLS))
    angles = (
        st.integers(round(100 * (low - home)), round(100 * (high - home))).map(
            lambda offset, home=home: round(home + offset / 100, 2)  # type: ignore[misc]
        )
        for low, high, home in zip(_LOW, _HIGH, _HOME, strict=True)
    )
    return st.builds(
        Example,
        exterior=fills,
        wrist=fills,
        size=st.sampled_from(_SIZES),
        joints=st.tuples(*angles),
        gripper=st.sampled_from([0.0, 1.0, 0.5]),
        text=st.text(max_size=30) | st.sampled_from(["pick up the cup ", "把杯子放进碗里"]),
        times=st.sampled_from([1, 100]),
        seed=st.integers(0, 9),
    )


def counterexample(fault: Callable[[Example], str], trials: int) -> list[str]:
    """The smallest input found for which `fault` says something or raises, with what it said."""
    import hypothesis

    said: dict[Example, str] = {}

    def is_faulty(example: Example) -> bool:
        if example not in said:  # so that a policy that is not repeatable still shrinks
            try:
                said[example] = fault(example)
            except SetupError:
                raise
            except Exception as error:
                said[example] = f"the policy raised {one_line(error)}"
        return bool(said[example])

    phases = (hypothesis.Phase.generate, hypothesis.Phase.shrink)
    settings = hypothesis.settings(max_examples=trials, database=None, deadline=None, phases=phases)
    try:
        found = hypothesis.find(examples(), is_faulty, settings=settings, random=Random(0))
    except hypothesis.errors.NoSuchExample:
        return []
    return [f"{said[found]}. Replay it with probes.properties.{found!r}.actions(policy)"]


def implausible_actions(policy: Policy, limit: float, trials: int) -> list[str]:
    def fault(example: Example) -> str:
        largest = np.abs(example.actions(policy)).max()
        return "" if largest <= limit else f"an action is {largest:.3g}"

    return counterexample(fault, trials)


def unrepeatable_actions(policy: Policy, scale: Actions, limit: float, trials: int) -> list[str]:
    if noise_shape(policy) is None:
        raise NotApplicableError("the policy takes no noise")

    def fault(example: Example) -> str:
        gap = distance(example.actions(policy), example.actions(policy), scale)
        return "" if gap <= limit else f"two calls are {gap:.3g} apart"

    return counterexample(fault, trials)
