"""openpi's PyTorch π0.5 for DROID, made small, and a checkpoint for it."""

import dataclasses
from contextlib import contextmanager
from unittest import mock

import safetensors.torch
import torch
from openpi.models import gemma, pi0_config
from openpi.models_pytorch import gemma_pytorch, pi0_pytorch
from openpi.training.config import get_config

from benchmarks.random_openpi import write_statistics

VOCABULARY = 512
GEMMA = dataclasses.replace(gemma.get_config("dummy"), depth=2, num_heads=1)
TOWER = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 56}
GAINS = {"q_proj": 3, "action_in_proj": 0.2, "action_out_proj": 3}  # or even attention averages the inputs away


@contextmanager
def small_parts():
    """openpi's PyTorch model names the sizes of its vision tower and its vocabulary itself."""
    paligemma, expert = gemma_pytorch.PaliGemmaForConditionalGeneration, gemma_pytorch.GemmaForCausalLM

    def small_paligemma(config):
        config.vision_config.update(TOWER | {"projection_dim": GEMMA.width})
        config.text_config.vocab_size = VOCABULARY
        return paligemma(config)

    def small_expert(config):
        config.vocab_size = VOCABULARY
        return expert(config)

    with (
        mock.patch.object(gemma, "get_config", return_value=GEMMA),
        mock.patch.multiple(
            gemma_pytorch, PaliGemmaForConditionalGeneration=small_paligemma, GemmaForCausalLM=small_expert
        ),
    ):
        yield


@dataclasses.dataclass(frozen=True)
class SmallConfig(pi0_config.Pi0Config):
    def load_pytorch(self, train_config, weight_path):
        with small_parts():
            return super().load_pytorch(train_config, weight_path)


pi05 = dataclasses.replace(get_config("pi05_droid"), model=SmallConfig(pi05=True, action_horizon=15, max_token_len=96))
pi0 = dataclasses.replace(get_config("pi0_droid"), model=SmallConfig(action_horizon=10))


def save(folder, config=pi05):
    """As openpi's train_pytorch.py saves one. Every weight is random, the gates that start at zero too."""
    with small_parts():
        model = pi0_pytorch.PI0Pytorch(config.model)
    random = torch.Generator().manual_seed(0)
    for name, weight in model.named_parameters():
        gain = next((gain for part, gain in GAINS.items() if part in name), 1)
        values = gain * torch.randn(weight.shape, generator=random) / GEMMA.width**0.5
        weight.data.copy_(values + ("vision_tower" in name and "norm" in name and name.endswith("weight")))
    write_statistics(folder)
    safetensors.torch.save_model(model, folder / "model.safetensors")
    return folder
