"""LeRobot's VLAs with made-up weights, and stand-ins for what they would fetch from the hub."""

from pathlib import Path
from typing import Any
from unittest.mock import patch

import tokenizers
import torch
import transformers
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors

from probes.policies.lerobot.checkpoint import Checkpoint
from probes.policies.lerobot.columns import inputs_of
from probes.policies.lerobot.coverage import Coverage
from probes.policies.lerobot.loading import Model

FULL_SIZE = ("pi05", "smolvla")

_JOINTS = 6
_POOL = 2**28  # numbers, of which every weight is a stretch: far more than any processor's cache holds
_KEPT_WORDS = 64  # rows of a vocabulary's matrix. They are looked up, and never multiplied
_SMOLVLM_TEXT = {"hidden_size": 960, "intermediate_size": 2560, "num_hidden_layers": 16, "head_dim": 64}
_SMOLVLM_TEXT |= {"num_attention_heads": 15, "num_key_value_heads": 5}
_SMOLVLM_VISION = {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12}
_SMOLVLM_VISION |= {"image_size": 512, "patch_size": 16}
_WORDS = [
    "pick",
    "up",
    "drop",
    "the",
    "red",
    "cup",
    "open",
    "drawer",
    "and",
    "then",
    "Task",
    "State",
    "Action",
    ",",
    ":",
    ";",
]


def tokenizer(**special: str) -> Any:
    """Like PaliGemma's, it gives a token a word, one a digit, and one for the space before a number."""
    words = ["<pad>", "<unk>", *special.values(), *_WORDS, *"0123456789", " ", "-"]
    plain = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    pieces = tokenizers.Regex(r"[A-Za-z]+| (?=[-\d])|\S")
    plain.pre_tokenizer = tokenizers.pre_tokenizers.Split(pieces, "removed", invert=True)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=plain, pad_token="<pad>", unk_token="<unk>", extra_special_tokens=special
    )


def write_smolvlm(folder: Path, text: dict[str, Any], vision: dict[str, Any], **options: Any) -> Path:
    """A backbone of these sizes, with no weights."""
    special = {"fake_image_token": "<fake>", "global_image_token": "<global>", "image_token": "<image>"}
    special |= {"end_of_utterance_token": "<end>", "video_token": "<video>"}
    words = tokenizer(**special)
    transformers.SmolVLMProcessor(
        image_processor=transformers.SmolVLMImageProcessor(),
        tokenizer=words,
        video_processor=transformers.SmolVLMVideoProcessor(),
    ).save_pretrained(folder)
    text = {"model_type": "llama", "vocab_size": len(words), "pad_token_id": 0} | text
    transformers.SmolVLMConfig(text_config=text, vision_config=vision, pad_token_id=0, **options).save_pretrained(
        folder
    )
    return folder


def full_size(kind: str, folder: Path) -> Model:
    """A fine-tune for an arm of six joints, in float32. It has two of its base's three cameras, of 640 by 480."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if kind == "smolvla":
        backbone = write_smolvlm(folder / "backbone", _SMOLVLM_TEXT, _SMOLVLM_VISION, scale_factor=4)
        options = {"vlm_model_name": str(backbone)}
    else:
        tokenizer().save_pretrained(folder / "tokenizer")
        options = {"text_tokenizer_name": str(folder / "tokenizer")}
    cameras = {f"observation.images.camera{n}": PolicyFeature(FeatureType.VISUAL, (3, 480, 640)) for n in (1, 2, 3)}
    config = make_policy_config(
        kind,
        input_features=cameras | {"observation.state": PolicyFeature(FeatureType.STATE, (_JOINTS,))},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (_JOINTS,))},
        device=device.type,
        **options,
    )
    numbers = {name: torch.full((_JOINTS,), value) for name, value in {"mean": 0.0, "std": 30.0}.items()}
    numbers |= {"q01": -2 * numbers["std"], "q99": 2 * numbers["std"]}
    statistics = {"observation.state": numbers, "action": numbers}
    statistics |= {camera: {"mean": torch.zeros(3, 1, 1), "std": torch.ones(3, 1, 1)} for camera in list(cameras)[:2]}
    processors = make_pre_post_processors(config, dataset_stats=statistics)
    for part in (config, *processors):
        part.save_pretrained(folder)
    checkpoint = Checkpoint(folder, str(folder))
    network = _with_random_weights(kind, config, device)
    return Model(checkpoint, network, *processors, device, inputs_of(checkpoint), Coverage([], [], []))


def _with_random_weights(kind: str, config: Any, device: torch.device) -> Any:
    """Drawing billions of numbers takes minutes, and holding them 16 GB. So the weights are views of one pool."""
    from transformers.initialization import no_init_weights

    with no_init_weights(), patch.object(torch.nn.Module, "to", lambda module, *_, **__: module):
        network = get_policy_class(kind)(config)
    prime = 4_999_999
    pool = (0.02 * torch.randn(prime, generator=torch.Generator().manual_seed(0))).to(device).repeat(_POOL // prime)
    start = 0
    for name, weight in network.named_parameters():
        if weight.ndim == 1:
            weight.data = torch.full(weight.shape, float("norm" in name and name.endswith("weight")))
            continue
        shape = (_KEPT_WORDS, weight.shape[1]) if "embed_tokens" in name or "lm_head" in name else weight.shape
        size = torch.Size(shape).numel()
        start = start if start + size <= len(pool) else 0
        weight.data = pool[start : start + size].view(shape)
        start += size
    return network.to(device).eval()
