"""An openpi PyTorch checkpoint through the staged engine."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import torch
from openpi.models import model as models

from probes.policies import staged
from probes.policies.fallback import Fallbacks, Input, Passes
from probes.policies.openpi.stages import FLOW_STEPS
from probes.policies.protocol import Observation, Policy, infer_each
from probes.policies.trial import FULL_PRECISION, LOW_PRECISION

Feed = Callable[[Observation], Observation]


class TorchEngine:
    """Wraps a loaded openpi `Policy` whose model is `PI0Pytorch`. `infer` stays openpi's own."""

    def __init__(self, policy: Any, feed: Feed) -> None:
        self._policy, self._model, self._feed = policy, policy._model, feed
        self.device = str(policy._pytorch_device)
        self.noise_shape = (self._model.config.action_horizon, self._model.config.action_dim)
        is_full = all(weight.dtype == torch.float32 for weight in self._model.parameters())
        rounding = FULL_PRECISION if is_full and self.device == "cpu" else LOW_PRECISION
        ways: list[Passes] = [_Staged(policy, feed), _ThroughInfer(self)]
        self._fallbacks = Fallbacks("This checkpoint", ways, rounding, torch.OutOfMemoryError)
        self.smallest_batch = ways[0].padded_to

    @property
    def engine(self) -> str:
        return self._fallbacks.passes.name

    def infer(self, obs: Observation, *, noise: np.ndarray | None = None) -> dict[str, Any]:
        return self._policy.infer(self._feed(obs), noise=None if noise is None else np.array(noise, np.float32))

    def infer_batch(self, observations: Sequence[Observation], noise: np.ndarray) -> np.ndarray:
        inputs = [Input(obs, list(draws)) for obs, draws in zip(observations, noise, strict=True)]
        return np.array(self._fallbacks.run(inputs))


class _ThroughInfer:
    name = "Policy.infer"
    size = padded_to = 1
    mixes_prompts = False

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def run(self, inputs: list[Input]) -> list[np.ndarray]:
        return list(infer_each(self._policy, [given.obs for given in inputs], [given.draws for given in inputs]))

    def halve(self) -> None:
        raise NotImplementedError("there is no smaller pass")


class _Staged(staged.StagedPasses):
    """openpi's transforms, around our sampler."""

    def __init__(self, policy: Any, feed: Feed) -> None:
        super().__init__(policy._model, torch.device(policy._pytorch_device))
        self._policy, self._feed = policy, feed

    def _flow(self) -> staged.Flow:
        return staged.Gemma(self._model, FLOW_STEPS)

    def _pass(self, inputs: list[Input]) -> list[np.ndarray]:
        transformed = [self._policy._input_transform(dict(self._feed(given.obs))) for given in inputs]
        batch = jax.tree.map(lambda *rows: torch.from_numpy(np.stack(rows)).to(self._device), *transformed)
        with torch.inference_mode():
            *prefix, state = self._model._preprocess_observation(models.Observation.from_dict(batch), train=False)
            noise = torch.from_numpy(np.array([given.draws for given in inputs], np.float32)).to(self._device)
            sampled = self.sampler.sample(prefix, state, noise).cpu().numpy()
        actions = []
        for given, chunks in zip(transformed, sampled, strict=True):
            outputs = [{"state": np.array(given["state"]), "actions": chunk.copy()} for chunk in chunks]
            actions.append(np.array([self._policy._output_transform(output)["actions"] for output in outputs]))
        return actions
