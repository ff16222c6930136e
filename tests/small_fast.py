"""openpi's π0-FAST for DROID, made small, with a stand-in for the action tokenizer that it would download."""

import dataclasses
from unittest import mock

import numpy as np
from openpi.models import gemma_fast, pi0_fast, tokenizer
from openpi.training import config as configs
from small_openpi import coarse_tower

VOCABULARY = 512
LANGUAGE_MODEL = gemma_fast.get_config("gemma_2b")
LANGUAGE_MODEL.update(width=32, depth=1, mlp_dim=64, num_heads=2, head_dim=16, vocab_size=VOCABULARY)
pi0_fast.Pi0FAST.sample_actions.__kwdefaults__["max_decoding_steps"] = 16  # random weights never end a sequence


class Tokenizer(tokenizer.FASTTokenizer):
    """It reads prompts as openpi's does, and takes each sampled token for one number."""

    def __init__(self, max_len):
        with mock.patch.object(tokenizer, "AutoProcessor"):
            super().__init__(max_len)

    def extract_actions(self, tokens, action_horizon, action_dim):
        return np.resize(tokens / VOCABULARY, (action_horizon, action_dim))


@dataclasses.dataclass(frozen=True)
class SmallConfig(pi0_fast.Pi0FASTConfig):
    def create(self, rng):
        with coarse_tower(), mock.patch.object(gemma_fast, "get_config", return_value=LANGUAGE_MODEL):
            return super().create(rng)


_released = configs.get_config("pi0_fast_droid")
config = dataclasses.replace(
    _released, model=SmallConfig(**vars(_released.model) | {"fast_model_tokenizer": Tokenizer})
)
