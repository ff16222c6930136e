"""The ways to put many inputs through a LeRobot policy, from the staged engine down to single calls."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from probes.policies import staged
from probes.policies.fallback import Input, Passes
from probes.policies.lerobot.chunks import action_by_action
from probes.policies.lerobot.encoders import sharing_images
from probes.policies.lerobot.policy import LeRobotPolicy
from probes.policies.lerobot.randomness import Noise
from probes.policies.protocol import Observation
from probes.policies.trial import DisagreementError, agree

_ROWS = 64  # in a batched pass, at first
_FRAMES = 128  # the rows times the steps of their history
PADDED_ON = ("cuda",)  # where a kernel, and so its rounding, is chosen by the size of the batch

# By the class of a policy's `model`: its stages, and the setting that counts Euler's steps.
_FLOWS: dict[str, tuple[Callable[[Any, int], staged.Flow], str]] = {
    "PI0Pytorch": (staged.Gemma, "num_inference_steps"),
    "PI05Pytorch": (staged.Gemma, "num_inference_steps"),
    "VLAFlowMatching": (staged.SmolVLA, "num_steps"),
}


def fastest_first(policy: LeRobotPolicy, *, reads_prompt: bool) -> list[Passes]:
    if policy.trial.drew_otherwise:
        return [Single(policy, "one at a time, each with its own seed")]
    candidates: list[Passes] = []
    is_known = type(getattr(policy.model.network, "model", None)).__name__ in _FLOWS
    if is_known and policy.history == 1 and policy.noise_shape and policy.way is not action_by_action:
        candidates.append(Staged(policy))
    candidates.append(Batched(policy, mixes_prompts=True))
    if reads_prompt:
        candidates.append(Batched(policy, mixes_prompts=False))
    return [*candidates, Single(policy)]


class Single:
    size = padded_to = 1
    mixes_prompts = False

    def __init__(self, policy: LeRobotPolicy, name: str = "one at a time") -> None:
        self._policy, self.name = policy, name

    def run(self, inputs: list[Input]) -> list[np.ndarray]:
        chunks = []
        for given in inputs:
            chunks.append(np.concatenate([self._policy.run([given.obs], [draw]).actions for draw in given.draws]))
        return chunks

    def halve(self) -> None:
        raise NotImplementedError("there is no smaller pass")


class Batched:
    """A row for each draw, through LeRobot's own sampler. Each distinct image of a pass is encoded once."""

    def __init__(self, policy: LeRobotPolicy, *, mixes_prompts: bool) -> None:
        self._policy, self.mixes_prompts = policy, mixes_prompts
        self.name = "batched" if mixes_prompts else "batched by prompt"
        self.size = max(1, min(_ROWS, _FRAMES // policy.history))
        self._is_padded = policy.model.device.type in PADDED_ON
        self.padded_to = self.size if self._is_padded else 1
        self._sound_sizes = {1}

    def halve(self) -> None:
        self.size //= 2

    def run(self, inputs: list[Input]) -> list[np.ndarray]:
        groups = defaultdict(list)
        for index, given in enumerate(inputs):
            for draw in given.draws:
                groups[None if self.mixes_prompts else given.obs.get("prompt")].append((index, draw))
        chunks = defaultdict(list)
        for group in groups.values():
            for start in range(0, len(group), self.size):
                rows = group[start : start + self.size]
                actions = self._pass([inputs[index].obs for index, _ in rows], [draw for _, draw in rows])
                for (index, _), chunk in zip(rows, actions, strict=True):
                    chunks[index].append(chunk)
        return [np.array(chunks[index]) for index in range(len(inputs))]

    def _pass(self, observations: list[Observation], noises: list[Noise]) -> np.ndarray:
        policy, count = self._policy, len(observations)
        if self._is_padded:
            observations = observations + observations[-1:] * (self.size - count)
            noises = noises + noises[-1:] * (self.size - count)
        with sharing_images(policy.model.network, padded=self._is_padded):
            done = policy.run(observations, noises)
        if len(noises) > 1 and (done.drew_otherwise or done.paired != policy.trial.paired):
            raise DisagreementError("it does not draw its noise row by row in a batch")
        # Some faults show at one size alone, as when the rows are taken for a chunk's steps.
        if len(noises) not in self._sound_sizes:
            expected = done.actions.copy()
            for row in (0, -1):
                expected[row] = policy.run([observations[row]], [noises[row]]).actions[0]
            if not agree(done.actions, expected, policy.rounding):
                raise DisagreementError(f"its actions in a batch of {len(noises)} were not those of single calls")
            self._sound_sizes.add(len(noises))
        return done.actions[:count]


class Staged(staged.StagedPasses):
    """LeRobot's processors and `predict_action_chunk`, around our sampler."""

    def __init__(self, policy: LeRobotPolicy) -> None:
        super().__init__(policy.model.network.model, policy.model.device)
        self._policy = policy

    def _flow(self) -> staged.Flow:
        flow, setting = _FLOWS[type(self._model).__name__]
        return flow(self._model, getattr(self._model.config, setting))

    def _pass(self, inputs: list[Input]) -> list[np.ndarray]:
        policy, model, count = self._policy, self._model, len(inputs)
        inputs = inputs + inputs[-1:] * (self.size - count)
        noise = torch.from_numpy(np.array([given.draws for given in inputs], np.float32)).to(self._device)
        signature = inspect.signature(type(model).sample_actions)

        def sample_actions(*arguments: Any, **options: Any) -> torch.Tensor:
            """Each input's draws as one long chunk, which the policy cuts to the robot's width."""
            given = signature.bind(model, *arguments, **options).arguments
            prefix = [given.get(name) for name in inspect.signature(model.embed_prefix).parameters]
            return self.sampler.sample(prefix, given.get("state"), noise).flatten(1, 2)

        with policy.afresh(), patch.object(model, "sample_actions", sample_actions):
            long_chunks = policy.ready([given.obs for given in inputs], policy.way)()
            draws = [policy.postprocessed(chunk) for chunk in long_chunks.chunk(noise.shape[1], dim=1)]
        return list(np.stack(draws, axis=1)[:count])
