"""The staged engine for PyTorch's π0, π0.5 and SmolVLA: their samplers, without the repeated and masked work.

Each distinct image is embedded once. Each input's prefix runs once, without its padding. Its draws then lie end to end
on the sequence axis, against that one key-value cache. Every stage runs the model's own modules.
"""

import inspect
from abc import ABC, abstractmethod
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from probes.policies.fallback import Input
from probes.support.hashing import digest

KEPT_IMAGES = 256  # embeddings, 2 MB each for π0.5
_MASKED = -2.3819763e38  # what Gemma adds to the score of a token that must not be seen

T = TypeVar("T")


@dataclass(frozen=True)
class Tuning:
    """Every batch is filled up to one size, so that an input's rounding does not depend on its company."""

    batch: int  # inputs, and images
    token_step: int  # a prefix is padded to a multiple of this
    fills_images: bool = True  # without it, the new images of a batch are embedded as few as they are


ON_CPU = Tuning(batch=1, token_step=1)  # one input fills a CPU, and padding would only cost
# One input of a small model has too few rows to repay reading a layer's weights.
SMALL_ON_CPU = Tuning(batch=8, token_step=16, fills_images=False)
ON_GPU = Tuning(batch=16, token_step=128)
SMALL_WEIGHTS = 250_000_000  # SmolVLA has 450 million, and π0.5 over 3 billion


def tuning_for(model: torch.nn.Module, device: torch.device) -> Tuning:
    """The sizes for this model. No clock decides them, so that every run rounds alike."""
    if device.type != "cpu":
        return ON_GPU
    is_small = sum(weight.numel() for weight in model.parameters()) < SMALL_WEIGHTS
    return SMALL_ON_CPU if is_small else ON_CPU


class Flow(Protocol):
    """A flow-matching model's parts. A mask is (batch, queries, keys), and true where a query sees a key."""

    model: Any
    backbone: Any  # has embed_image
    steps: int

    def fill_cache(self, tokens: Tensor, mask: Tensor, positions: Tensor) -> Any: ...

    def embed_actions(self, state: Tensor | None, actions: Tensor, time: Tensor) -> tuple[Tensor, Tensor, Any]:
        """The suffix's tokens, which of them begin a block of attention, and the time's code for the norms."""

    def run_expert(self, tokens: Tensor, mask: Tensor, positions: Tensor, cache: Any, time_code: Any) -> Tensor: ...


class Gemma:
    """π0 and π0.5, as openpi and LeRobot have them."""

    def __init__(self, model: Any, steps: int) -> None:
        self.model, self.backbone, self.steps = model, model.paligemma_with_expert, steps
        self._language_model = self.backbone.paligemma.model.language_model
        self._takes_state = "state" in inspect.signature(model.embed_suffix).parameters
        for part in (self._language_model, self.backbone.gemma_expert.model):
            part.config._attn_implementation = "eager"  # as their own samplers set it

    def fill_cache(self, tokens: Tensor, mask: Tensor, positions: Tensor) -> Any:
        # Only keys and values are kept, and the last layer has made its own before its MLP.
        with patch.object(self._language_model.layers[-1].mlp, "forward", lambda hidden: hidden):
            return self._forward([tokens, None], mask, positions, past_key_values=None, use_cache=True)[1]

    def embed_actions(self, state: Tensor | None, actions: Tensor, time: Tensor) -> tuple[Tensor, Tensor, Any]:
        given = (state, actions, time) if self._takes_state else (actions, time)
        tokens, _, starts, time_code = self.model.embed_suffix(*given)
        return tokens, starts, time_code

    def run_expert(self, tokens: Tensor, mask: Tensor, positions: Tensor, cache: Any, time_code: Any) -> Tensor:
        options = {"past_key_values": cache, "use_cache": False, "adarms_cond": [None, time_code]}
        return self._forward([None, tokens], mask, positions, **options)[0][1]

    def _forward(self, tokens: list[Tensor | None], mask: Tensor, positions: Tensor, **options: Any) -> Any:
        added = torch.where(mask[:, None], 0.0, _MASKED)
        return self.backbone.forward(inputs_embeds=tokens, attention_mask=added, position_ids=positions, **options)


class SmolVLA:
    def __init__(self, model: Any, steps: int) -> None:
        self.model, self.backbone, self.steps = model, model.vlm_with_expert, steps
        self._is_told_to_fill = "fill_kv_cache" in inspect.signature(self.backbone.forward).parameters  # LeRobot 0.4

    def fill_cache(self, tokens: Tensor, mask: Tensor, positions: Tensor) -> Any:
        return self._forward([tokens, None], mask, positions, None)[1]

    def embed_actions(self, state: Tensor | None, actions: Tensor, time: Tensor) -> tuple[Tensor, Tensor, Any]:
        tokens, _, starts = self.model.embed_suffix(actions, time)
        return tokens, starts, None

    def run_expert(self, tokens: Tensor, mask: Tensor, positions: Tensor, cache: Any, time_code: Any) -> Tensor:
        return self._forward([None, tokens], mask, positions, cache)[0][1]

    def _forward(self, tokens: list[Tensor | None], mask: Tensor, positions: Tensor, cache: Any) -> Any:
        options = {"fill_kv_cache": cache is None} if self._is_told_to_fill else {}
        return self.backbone.forward(
            inputs_embeds=tokens,
            attention_mask=mask,
            position_ids=positions,
            past_key_values=cache,
            use_cache=True,
            **options,
        )


class StagedPasses(ABC):
    """The sampler as one of a policy's `Passes`. A subclass puts its library's own transforms around it."""

    name = "staged"
    mixes_prompts = False  # each prefix is cut to its own length

    def __init__(self, model: Any, device: torch.device) -> None:
        self._model, self._device = model, device
        self.size = self.padded_to = tuning_for(model, device).batch

    @abstractmethod
    def _flow(self) -> Flow: ...

    @abstractmethod
    def _pass(self, inputs: list[Input]) -> list[np.ndarray]:
        """Each input's (draws, steps, dimensions), for at most `size` inputs."""

    @cached_property
    def sampler(self) -> "Sampler":
        """Made on first use, where a model that lacks one of the parts only makes the engine fall back."""
        return Sampler(self._flow(), self._device)

    def halve(self) -> None:
        self.sampler.halve()
        self.size = self.sampler.batch

    def run(self, inputs: list[Input]) -> list[np.ndarray]:
        chunks: list[np.ndarray] = []
        for start in range(0, len(inputs), self.size):
            chunks.extend(self._pass(inputs[start : start + self.size]))
        return chunks


class Sampler:
    def __init__(self, flow: Flow, device: torch.device) -> None:
        tuning = tuning_for(flow.model, device)
        self.flow, self.batch, self._token_step = flow, tuning.batch, tuning.token_step
        self._fills_images = tuning.fills_images
        self._embed_images = flow.backbone.embed_image
        self._embedded: OrderedDict[str, Tensor] = OrderedDict()

    def halve(self) -> None:
        """For when the device is out of memory."""
        self._embedded.clear()
        self.batch //= 2

    def sample(self, prefix: Sequence[Any], state: Tensor | None, noise: Tensor) -> Tensor:
        """Actions in the shape of `noise`: (inputs, draws, steps, width). `prefix` is what `embed_prefix` takes."""
        with patch.object(self.flow.backbone, "embed_image", self._each_image_once):
            tokens, present, starts = self.flow.model.embed_prefix(*prefix)
        blocks = starts.cumsum(1)
        by_length = defaultdict(list)
        for row, count in enumerate(present.sum(1).tolist()):
            by_length[count + -count % self._token_step].append(row)
        actions = torch.empty_like(noise)
        for length, alike in by_length.items():
            for rows in self._batches(alike):
                packed = [_packed(part[rows], present[rows], length) for part in (tokens, present, blocks)]
                actions[rows] = self._integrate(
                    *packed, state=None if state is None else state[rows], noise=noise[rows]
                )
        return actions

    def _each_image_once(self, images: Tensor) -> Tensor:
        keys = [digest(image) for image in images.float().cpu().numpy()]
        new = {key: place for place, key in enumerate(keys) if key not in self._embedded}
        for places in self._batches(list(new.values()), is_filled=self._fills_images):
            for place, tokens in zip(places, self._embed_images(images[places]), strict=True):
                self._embedded[keys[place]] = tokens.clone()  # a view would keep its whole batch in memory
        for key in keys:
            self._embedded.move_to_end(key)
        embedded = torch.stack([self._embedded[key] for key in keys])
        while len(self._embedded) > KEPT_IMAGES:
            self._embedded.popitem(last=False)
        return embedded

    def _integrate(
        self, tokens: Tensor, present: Tensor, blocks: Tensor, *, state: Tensor | None, noise: Tensor
    ) -> Tensor:
        """Euler's steps from the noise at time 1 to the actions at time 0."""
        mask = _attention(blocks) & present[:, None, :] & present[:, :, None]
        cache = self.flow.fill_cache(tokens, mask, present.cumsum(1) - 1)
        actions, dt = noise, -1.0 / self.flow.steps
        for step in range(self.flow.steps):
            # The expert's own keys are appended to the cache that it is given.
            actions = actions + dt * self._velocity(deepcopy(cache), present, state, actions, 1.0 + step * dt)
        return actions

    def _velocity(self, cache: Any, present: Tensor, state: Tensor | None, actions: Tensor, time: float) -> Tensor:
        """Each draw sees the prefix and itself, at the positions that it would have alone."""
        batch, draws, horizon, width = actions.shape
        tokens, starts, time_code = self.flow.embed_actions(
            None if state is None else state.repeat_interleave(draws, 0),
            actions.reshape(-1, horizon, width),
            torch.full((batch * draws,), time, dtype=torch.float32, device=actions.device),
        )
        length = tokens.shape[1]  # π0 has a token for the state before the actions
        own = torch.block_diag(*[_attention(starts[:1].long().cumsum(1))[0]] * draws)
        mask = torch.cat([present[:, None].expand(-1, len(own), -1), own.expand(batch, -1, -1)], 2)
        positions = present.sum(1, keepdim=True) + torch.arange(length, device=actions.device).repeat(draws)
        hidden = self.flow.run_expert(
            tokens.reshape(batch, draws * length, -1),
            mask,
            positions,
            cache,
            None if time_code is None else time_code[::draws],
        )
        return self.flow.model.action_out_proj(hidden.reshape(batch, draws, length, -1)[:, :, -horizon:].float())

    def _batches(self, items: list[T], *, is_filled: bool = True) -> Iterator[list[T]]:
        """With `is_filled`, the last is filled up with repeats."""
        for start in range(0, len(items), self.batch):
            batch = items[start : start + self.batch]
            yield batch + batch[-1:] * (self.batch - len(batch)) if is_filled else batch


def _attention(blocks: Tensor) -> Tensor:
    """The mask in which a token sees its own block and the earlier ones, from each token's block."""
    return blocks[:, None, :] <= blocks[:, :, None]


def _packed(values: Tensor, present: Tensor, length: int) -> Tensor:
    """Each row's present tokens, in order, and then zeros up to `length`."""
    packed = values.new_zeros((len(values), length, *values.shape[2:]))
    packed[torch.arange(length, device=values.device) < present.sum(1, keepdim=True)] = values[present]
    return packed
