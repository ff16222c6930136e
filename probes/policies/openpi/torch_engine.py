"""An openpi PyTorch checkpoint through the staged engine."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import jax
import numpy as np
import torch
from openpi.models import model as models

from probes.policies import staged
from probes.policies.openpi.stages import FLOW_STEPS
from probes.policies.protocol import Observation, infer_each
from probes.policies.trial import FULL_PRECISION, LOW_PRECISION, DisagreementError, agree
from probes.support.errors import SetupError, one_line
from probes.support.progress import say


class TorchEngine:
    """Wraps a loaded openpi `Policy` whose model is `PI0Pytorch`. `infer` stays openpi's own."""

    def __init__(self, policy: Any, feed: Callable[[Observation], Observation]) -> None:
        self._policy, self._model, self._feed = policy, policy._model, feed
        self._device = torch.device(policy._pytorch_device)
        self._has_passed_trial = False
        self.engine, self.device = "staged", str(self._device)
        self.noise_shape = (self._model.config.action_horizon, self._model.config.action_dim)
        self.smallest_batch = staged.tuning_for(self._device).batch

    @cached_property
    def sampler(self) -> staged.Sampler:
        """Made on first use, where a model that lacks one of the parts only makes the engine fall back."""
        return staged.Sampler(staged.Gemma(self._model, FLOW_STEPS), self._device)

    def infer(self, obs: Observation, *, noise: np.ndarray | None = None) -> dict[str, Any]:
        return self._policy.infer(self._feed(obs), noise=None if noise is None else np.array(noise, np.float32))

    def infer_batch(self, observations: Sequence[Observation], noise: np.ndarray) -> np.ndarray:
        """The first batch is held to `infer` on its last input. If the stages fail, every call is `infer`."""
        expected = None
        if self.engine == "staged" and not self._has_passed_trial:
            expected = infer_each(self, observations[-1:], list(noise[-1:, -2:]))[0]
        while self.engine == "staged":
            try:
                actions = self._staged(observations, noise)
                if expected is not None and not agree(actions[-1, -2:], expected, self._rounding()):
                    raise DisagreementError("its actions were not those of Policy.infer")
                self._has_passed_trial = True
                return actions
            except SetupError:
                raise
            except DisagreementError as error:
                self._fall_back(str(error))
            except Exception as error:  # another release of openpi differs in any manner
                if isinstance(error, torch.OutOfMemoryError) and self.sampler.batch > 1:
                    self.sampler.halve()
                    say(f"Out of memory: going on in batches of {self.sampler.batch}")
                else:
                    self._fall_back(f"it raised {one_line(error)}")
        return infer_each(self, observations, list(noise))

    def _staged(self, observations: Sequence[Observation], noise: np.ndarray) -> np.ndarray:
        chunks: list[np.ndarray] = []
        for start in range(0, len(observations), self.sampler.batch):
            stop = start + self.sampler.batch
            chunks.extend(self._pass(observations[start:stop], noise[start:stop]))
        return np.array(chunks)

    def _pass(self, observations: Sequence[Observation], noise: np.ndarray) -> list[np.ndarray]:
        inputs = [self._policy._input_transform(dict(self._feed(obs))) for obs in observations]
        batch = jax.tree.map(lambda *rows: torch.from_numpy(np.stack(rows)).to(self._device), *inputs)
        with torch.inference_mode():
            *prefix, state = self._model._preprocess_observation(models.Observation.from_dict(batch), train=False)
            draws = torch.from_numpy(np.array(noise, np.float32)).to(self._device)
            sampled = self.sampler.sample(prefix, state, draws).cpu().numpy()
        actions = []
        for given, chunks in zip(inputs, sampled, strict=True):
            outputs = [{"state": np.array(given["state"]), "actions": chunk.copy()} for chunk in chunks]
            actions.append(np.array([self._policy._output_transform(output)["actions"] for output in outputs]))
        return actions

    def _rounding(self) -> float:
        is_full = all(weight.dtype == torch.float32 for weight in self._model.parameters())
        return FULL_PRECISION if is_full and self._device.type == "cpu" else LOW_PRECISION

    def _fall_back(self, reason: str) -> None:
        self.engine = "Policy.infer"
        say(f"This checkpoint cannot run staged, since {reason}. It goes on through Policy.infer.")
