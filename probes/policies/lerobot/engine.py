"""Many predictions at once, by the fastest way that gives this checkpoint's own actions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from probes.policies.lerobot.loading import Model
from probes.policies.lerobot.passes import Input, Passes, Single, fastest_first
from probes.policies.lerobot.policy import LeRobotPolicy
from probes.policies.protocol import Observation
from probes.policies.trial import DisagreementError, agree
from probes.support.errors import one_line
from probes.support.hashing import digest, seeded
from probes.support.progress import say

_WITHOUT_LANGUAGE = ("ACTPolicy", "DiffusionPolicy")
_SAME_SHAPE = 1e-4  # the rounding between two batches of one size, in any precision
_HELD_STEPS = 256  # of history, in the observations of one call


class Engine(LeRobotPolicy):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        is_stock = all(type(p).__module__.startswith("lerobot.") for p in (model.network, *model.preprocessor.steps))
        self._reads_prompt = not (is_stock and type(model.network).__name__ in _WITHOUT_LANGUAGE)
        self._candidates = fastest_first(self, reads_prompt=self._reads_prompt)
        self._trial_inputs: list[Input] = []
        self._trial_chunks = np.empty(0)
        self._has_passed_trial = False
        self.largest_batch = max(1, _HELD_STEPS // self.history)
        self.smallest_batch = min(self.passes.padded_to, self.largest_batch)

    @property
    def passes(self) -> Passes:
        return self._candidates[0]

    @property
    def how(self) -> str:
        return self.passes.name

    def infer_batch(self, observations: Sequence[Observation], noise: Any) -> np.ndarray:
        keys = []
        by_shapes: dict[object, dict[str, Input]] = defaultdict(dict)
        for obs, draws in zip(observations, noise, strict=True):
            self.check(obs, draws[0])
            arrays = [np.asarray(obs[column.name]) for column in self.model.inputs]
            given = Input(obs, list(draws) if self.noise_shape else [None])
            keys.append(digest(arrays, obs.get("prompt") if self._reads_prompt else None, given.draws))
            by_shapes[tuple(array.shape for array in arrays)][keys[-1]] = given
        chunks: dict[str, np.ndarray] = {}
        for alike in by_shapes.values():
            chunks.update(zip(alike, self._predict(list(alike.values())), strict=True))
        actions = np.array([chunks[key] for key in keys])
        return actions if self.noise_shape else actions.repeat(len(noise[0]), axis=1)

    def _predict(self, inputs: list[Input]) -> list[np.ndarray]:
        """Each input's (draws, steps, dimensions). A way that fails, or gives other actions, yields to the next."""
        if not self._trial_inputs and not isinstance(self.passes, Single):
            company = self._mixed_company(inputs)
            self._trial_chunks = np.concatenate(Single(self).run(company))
            self._trial_inputs = company
        while not isinstance(self.passes, Single):
            try:
                if not self._has_passed_trial:
                    self._try_out()
                return self.passes.run(inputs)
            except DisagreementError as error:
                self._fall_back(str(error))
            except Exception as error:  # a type takes no batches in any manner
                if isinstance(error, torch.OutOfMemoryError) and self.passes.size > 1:
                    self.passes.halve()
                    say(f"Out of memory: going on in batches of {self.passes.size}")
                else:
                    self._fall_back(f"it raised {one_line(error)}")
        return self.passes.run(inputs)

    def _mixed_company(self, inputs: list[Input]) -> list[Input]:
        """The first and the last real state, with prompts of different lengths and noises of their own."""
        first, last = inputs[0].obs, inputs[-1].obs
        longer = f"{first.get('prompt', '')} and then {last.get('prompt', '')}"
        if not self.noise_shape:
            return [Input(first, [None]), Input(last | {"prompt": longer}, [None])]
        noises = seeded("trial").standard_normal((2, 2, *self.noise_shape)).astype(np.float32)
        return [Input(first, list(noises[0])), Input(last | {"prompt": longer}, list(noises[1]))]

    def _try_out(self) -> None:
        first, last = self._trial_inputs
        chunks = self.passes.run([first, last])
        if not agree(np.concatenate(chunks), self._trial_chunks, self.rounding):
            raise DisagreementError("its actions were not those of single calls")
        if self._reads_prompt and self.passes.mixes_prompts:
            # In low precision the rounding between sizes is coarse enough to hide this.
            alike = Input(last.obs | {"prompt": first.obs.get("prompt")}, last.draws)
            if not agree(self.passes.run([first, alike])[0], chunks[0], _SAME_SHAPE):
                raise DisagreementError("a row's actions changed with the other rows' prompts")
        self._has_passed_trial = True

    def _fall_back(self, reason: str) -> None:
        failed = self._candidates.pop(0)
        self._has_passed_trial = False
        say(f"{self.model.checkpoint.name} cannot run {failed.name}, since {reason}. It goes on {self.passes.name}.")
