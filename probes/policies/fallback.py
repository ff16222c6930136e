"""Predicting by the fastest way that gives a policy's own actions: the trial, smaller batches, and the next way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from probes.policies.protocol import Observation
from probes.policies.trial import DisagreementError, agree
from probes.support.errors import SetupError, one_line
from probes.support.hashing import seeded
from probes.support.progress import say

_SAME_SHAPE = 1e-4  # the rounding between two batches of one size, in any precision


@dataclass(frozen=True)
class Input:
    obs: Observation
    draws: list[np.ndarray | None]  # one None for a policy that takes no noise


class Passes(Protocol):
    """A way to put inputs through a network."""

    name: str  # for the report
    size: int  # of a pass
    padded_to: int  # 1 where a smaller pass is not filled up
    mixes_prompts: bool  # in a pass whose shape the longest of them may decide

    def run(self, inputs: list[Input]) -> list[np.ndarray]:
        """Each input's (draws, steps, dimensions)."""

    def halve(self) -> None: ...


class Fallbacks:
    """`ways` are the fastest first, and the last is the policy's own single calls, to which the others are held.

    A way gives no actions until it has passed the trial, so that none of a wrong way's is ever stored.
    """

    def __init__(self, name: str, ways: Sequence[Passes], rounding: float, out_of_memory: type[Exception]) -> None:
        self._name, self._ways, self._rounding, self._out_of_memory = name, list(ways), rounding, out_of_memory
        self._trial_inputs: list[Input] = []
        self._trial_chunks = np.empty(0)
        self.has_passed_trial = False

    @property
    def passes(self) -> Passes:
        """The way in use."""
        return self._ways[0]

    def run(self, inputs: list[Input]) -> list[np.ndarray]:
        """Each input's (draws, steps, dimensions). A way that fails, or gives other actions, yields to the next."""
        while len(self._ways) > 1:
            if not self.has_passed_trial and not self._trial_inputs:
                company = _mixed_company(inputs)
                self._trial_chunks = np.concatenate(self._ways[-1].run(company))
                self._trial_inputs = company
            try:
                if not self.has_passed_trial:
                    self._try_out()
                return self.passes.run(inputs)
            except SetupError:
                raise
            except DisagreementError as error:
                self._fall_back(str(error))
            except Exception as error:  # a type refuses batches, and a release differs, in any manner
                if isinstance(error, self._out_of_memory) and self.passes.size > 1:
                    self.passes.halve()
                    say(f"Out of memory: going on in batches of {self.passes.size}")
                else:
                    self._fall_back(f"it raised {one_line(error)}")
            self.has_passed_trial = False
        return self.passes.run(inputs)

    def _try_out(self) -> None:
        first, other = self._trial_inputs
        chunks = self.passes.run([first, other])
        if not agree(np.concatenate(chunks), self._trial_chunks, self._rounding):
            raise DisagreementError("its actions were not those of single calls")
        if self.passes.size > 1:
            # Some ways put only inputs with one prompt together, and those two have not met yet.
            with_its_prompt = Input(other.obs | {"prompt": first.obs.get("prompt", "")}, other.draws)
            again = self.passes.run([first, with_its_prompt])[0]
            # In low precision the rounding between sizes is coarse enough to hide what a prompt's padding does.
            if self.passes.mixes_prompts and not agree(again, chunks[0], _SAME_SHAPE):
                raise DisagreementError("a row's actions changed with the other rows' prompts")
            if not agree(np.concatenate([again, chunks[1]]), self._trial_chunks, self._rounding):
                raise DisagreementError("a row's actions changed with the other rows")
        self.has_passed_trial = True

    def _fall_back(self, reason: str) -> None:
        failed = self._ways.pop(0)
        say(f"{self._name} cannot run {failed.name}, since {reason}. Its engine is now: {self.passes.name}.")


def _mixed_company(inputs: list[Input]) -> list[Input]:
    """The first real input, and one that differs in every image and state, in its noise and in its prompt's length.

    A run's first batch is one state, or its conditions, and rows that are alike would hide a way that mixes them.
    """
    first, other = inputs[0].obs, dict(inputs[-1].obs)
    for key, value in other.items():
        if key != "prompt" and key in first and np.array_equal(value, first[key]):
            other[key] = _altered(np.asarray(value))
    other["prompt"] = f"{first.get('prompt', '')} and then {other.get('prompt', '')}"
    draw = inputs[0].draws[0]
    if draw is None:
        return [Input(first, [None]), Input(other, [None])]
    noises = seeded("trial").standard_normal((2, 2, *np.shape(draw))).astype(np.float32)
    return [Input(first, list(noises[0])), Input(other, list(noises[1]))]


def _altered(value: np.ndarray) -> np.ndarray:
    """An image's negative, or numbers a little way off. Any other value stays."""
    if value.dtype == np.uint8:
        return 255 - value
    if value.dtype.kind == "f":
        return (0.9 * value + 0.05).astype(value.dtype)
    return value
