"""A cut-down SmolVLA to fine-tune from: the first layers of the pretrained backbone, and an untrained action expert.

Like `lerobot/smolvla_base`, it declares three cameras of 256 by 256 pixels and a state and an action of 6 numbers,
none of which the dataset has.
"""

from pathlib import Path

import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.factory import make_pre_post_processors
from lerobot.policies.smolvla.configuration_smolvla import SmolVLAConfig
from lerobot.policies.smolvla.modeling_smolvla import SmolVLAPolicy
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

from benchmarks.evidence.smolvla_dataset import PIXELS

BACKBONE = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
VISION_LAYERS = 2  # of 12
TEXT_LAYERS = 2  # of 32, of which SmolVLA uses 16


def save_base(base: Path, backbone: Path) -> None:
    """`backbone` gets the cut-down config and the tokenizer, which every checkpoint names. The weights go in `base`."""
    cut = AutoConfig.from_pretrained(BACKBONE)
    cut.vision_config.num_hidden_layers = VISION_LAYERS
    cut.text_config.num_hidden_layers = TEXT_LAYERS
    # LeRobot would load it in bfloat16, which most CPUs only emulate.
    pretrained = AutoModelForImageTextToText.from_pretrained(BACKBONE, config=cut, dtype=torch.float32)
    pretrained.config.save_pretrained(backbone)
    AutoProcessor.from_pretrained(BACKBONE).save_pretrained(backbone)

    inputs = {"observation.state": PolicyFeature(FeatureType.STATE, (6,))}
    for number in (1, 2, 3):
        inputs[f"observation.images.camera{number}"] = PolicyFeature(FeatureType.VISUAL, (3, 256, 256))
    config = SmolVLAConfig(
        input_features=inputs,
        output_features={"action": PolicyFeature(FeatureType.ACTION, (6,))},
        vlm_model_name=str(backbone),
        num_vlm_layers=TEXT_LAYERS,
        expert_width_multiplier=0.25,
        resize_imgs_with_padding=(PIXELS, PIXELS),
        chunk_size=10,
        n_action_steps=8,
        max_action_dim=8,
        device="cpu",
    )
    torch.manual_seed(0)
    policy = SmolVLAPolicy(config)
    policy.model.vlm_with_expert.vlm.load_state_dict(pretrained.state_dict())
    unfinished = base.with_name(f"{base.name}.unfinished")
    for part in (policy, *make_pre_post_processors(config)):
        part.save_pretrained(unfinished)
    unfinished.rename(base)
