"""Tiny π0, π0.5, SmolVLA and GR00T, fine-tuned by `lerobot-train` from a base with other shapes. For LeRobot 0.7."""

import shutil
import sys
from importlib.util import find_spec
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch
import transformers
from lerobot.configs.policies import PreTrainedConfig
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.datasets.dataset_tools import recompute_stats
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.policies.groot import groot_n1_7, processor_groot
from lerobot.policies.pi0 import modeling_pi0
from lerobot.policies.pi05 import modeling_pi05
from lerobot.policies.utils import prepare_observation_for_inference
from lerobot.scripts import lerobot_train
from small_lerobot import EXECUTED, HEIGHT, JOINTS, SIDE, STATE, TOP, WIDTH, make_attentive, save_small_vlm

from benchmarks.speed.torch_models import tokenizer

CHUNK, LENGTH, VOCABULARY = 6, 80, 64  # GR00T takes its relative statistics from 40 steps
NAMES = ["a.pos", "b.pos", "c.pos", "d.pos", "gripper.pos"]
_CAMERAS = [f"observation.images.camera{number}" for number in (1, 2, 3)]


def _shrink(module):
    """LeRobot's π0 and π0.5 name their own sizes. The heads stay eight, which its training counts on."""
    paligemma, expert = module.PaliGemmaForConditionalGenerationWithPiGemma, module.PiGemmaForCausalLM

    def small_paligemma(config):
        tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        config.vision_config.update(tower | {"patch_size": 14, "projection_dim": 32})
        config.text_config.vocab_size = VOCABULARY
        return paligemma(config=config)

    def small_expert(config):
        config.vocab_size = VOCABULARY
        return expert(config=config)

    module.get_gemma_config = lambda variant: module.GemmaConfig(32, 2, 32, 8, 1, 4)
    module.PaliGemmaForConditionalGenerationWithPiGemma, module.PiGemmaForCausalLM = small_paligemma, small_expert


_shrink(modeling_pi0)
_shrink(modeling_pi05)

if not find_spec("tree"):  # GR00T asks dm-tree only to map a function over a flat batch
    groot_n1_7.tree = SimpleNamespace(map_structure=lambda f, batch: type(batch)({k: f(v) for k, v in batch.items()}))
    groot_n1_7.require_package = lambda *_, **__: None


def write_dataset(root):
    """Two episodes of an arm whose joints lie about 0, where absolute statistics also hold every relative action."""
    numbers = {"dtype": "float32", "shape": (JOINTS,), "names": NAMES}
    camera = {"dtype": "image", "shape": (HEIGHT, WIDTH, 3), "names": ["height", "width", "channels"]}
    columns = {STATE: numbers, "action": numbers, TOP: camera, SIDE: camera}
    dataset = LeRobotDataset.create("local/tiny", 10, features=columns, root=root, use_videos=False)
    for episode in range(2):
        random = np.random.RandomState(episode)
        path = [0, 5, -5, 60, 50] + 30 * np.sin(np.arange(LENGTH + 1)[:, None] / 6 + random.uniform(0, 6, JOINTS))
        path = path.astype(np.float32)
        for step in range(LENGTH):
            top, side = random.randint(256, size=(2, 3, 4, 3), dtype=np.uint8).repeat(16, 1).repeat(16, 2)
            task = ("pick up the red cup", "open drawer")[episode % 2]
            dataset.add_frame({STATE: path[step], "action": path[step + 1], TOP: top, SIDE: side, "task": task})
        dataset.save_episode()
    dataset.finalize()
    return root


def with_relative_statistics(root, copy):
    dataset = LeRobotDataset("local/tiny", root=shutil.copytree(root, copy))
    recompute_stats(dataset, relative_action=True, relative_exclude_joints=["gripper"], chunk_size=CHUNK)
    return copy


def write_base(kind, folder):
    """As on the hub: three square cameras under other names, and a state of another width."""
    if kind == "groot":
        return _write_groot(folder)
    if kind == "smolvla":
        width = 6
        options = {"vlm_model_name": str(save_small_vlm(folder / "vlm")), "num_vlm_layers": 2, "num_steps": 2}
        options |= {"resize_imgs_with_padding": (32, 32)}
    else:
        width = 32
        tokenizer().save_pretrained(folder / "tokenizer")
        options = {"text_tokenizer_name": str(folder / "tokenizer"), "image_resolution": (28, 28)}
        options |= {"num_inference_steps": 2, "tokenizer_max_length": 48}
    inputs = {camera: PolicyFeature(FeatureType.VISUAL, (3, 28, 28)) for camera in _CAMERAS}
    config = make_policy_config(
        kind,
        input_features=inputs | {STATE: PolicyFeature(FeatureType.STATE, (width,))},
        output_features={"action": PolicyFeature(FeatureType.ACTION, (width,))},
        chunk_size=CHUNK,
        n_action_steps=EXECUTED,
        device="cpu",
        **options,
    )
    for part in (make_attentive(get_policy_class(kind)(config)), *make_pre_post_processors(config)):
        part.save_pretrained(folder / "base")
    return folder / "base"


def _write_groot(folder):
    """NVIDIA's own format, on a tiny Qwen3-VL."""
    special = {"image_token": "<|image_pad|>", "video_token": "<|video_pad|>"}
    special |= {"vision_start_token": "<|vision_start|>", "vision_end_token": "<|vision_end|>"}
    words = tokenizer(**special)
    words.chat_template = (
        "{% for part in messages[0]['content'] %}{% if part['type'] == 'image' %}"
        "<|vision_start|><|image_pad|><|vision_end|>{% else %}{{ part['text'] }}{% endif %}{% endfor %}"
    )
    patches = {"patch_size": 16, "size": {"shortest_edge": 32 * 32, "longest_edge": 64 * 64}}
    size = {"hidden_size": 32, "intermediate_size": 32}
    text = {"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16}
    text |= {"vocab_size": VOCABULARY, "rope_parameters": {"rope_type": "default", "mrope_section": [4, 2, 2]}}
    vision = {"depth": 1, "num_heads": 2, "out_hidden_size": 32, "num_position_embeddings": 16}
    backbone = transformers.Qwen3VLConfig(
        text_config=size | text,
        vision_config=size | vision | {"deepstack_visual_indexes": []},
        **{f"{name}_id": words.convert_tokens_to_ids(token) for name, token in special.items()},
    )
    processors = (transformers.Qwen2VLImageProcessor(**patches), transformers.Qwen3VLVideoProcessor())
    for part in (words, backbone, *processors):
        part.save_pretrained(folder / "qwen")
    heads = {"num_layers": 2, "num_attention_heads": 2, "attention_head_dim": 16}
    defaults = groot_n1_7.GR00T_N1_7_DEFAULTS
    config = groot_n1_7.GR00TN17Config(
        model_name=str(folder / "qwen"),
        select_layer=2,
        backbone_embedding_dim=32,
        hidden_size=32,
        input_embedding_dim=32,
        action_horizon=CHUNK,
        num_inference_timesteps=2,
        diffusion_model_cfg=defaults["diffusion_model_cfg"] | heads | {"output_dim": 32},
        vl_self_attention_cfg=defaults["vl_self_attention_cfg"] | heads,
    )
    make_attentive(groot_n1_7.GR00TN17(config, load_backbone_weights=False)).save_pretrained(folder / "base")
    return folder / "base"


def fine_tune(kind, base, dataset, run, *options):
    """The run's folder, after one step of the recipe in LeRobot's manual."""
    words = [f"--dataset.root={dataset}", f"--output_dir={run}", "--dataset.repo_id=local/tiny", "--steps=1"]
    words += ["--batch_size=2", "--num_workers=0", "--trackio.enable=false"]
    words += ["--policy.push_to_hub=false", "--policy.device=cpu"]
    if kind == "groot":
        words += ["--policy.type=groot", f"--policy.base_model_path={base}", "--policy.use_bf16=false"]
        words += [f"--policy.chunk_size={CHUNK}", f"--policy.n_action_steps={EXECUTED}"]
    else:
        words += [f"--policy.path={base}", f'--rename_map={{"{TOP}": "{_CAMERAS[0]}", "{SIDE}": "{_CAMERAS[1]}"}}']
    with (
        patch.object(sys, "argv", ["lerobot-train", *words, *options]),
        patch.object(processor_groot, "GROOT_N1_7_BACKBONE_MODEL", str(base.parent / "qwen")),
    ):
        lerobot_train.main()
    return run


class Robot:
    """A checkpoint as LeRobot's rollouts run it, with none of our code."""

    def __init__(self, folder):
        self.config = PreTrainedConfig.from_pretrained(folder)
        self.policy = get_policy_class(self.config.type).from_pretrained(folder)
        self.before, self.after = make_pre_post_processors(self.config, pretrained_path=str(folder))

    def _batch(self, obs):
        frame = {name: value.copy() for name, value in obs.items() if name != "prompt"}
        return self.before(prepare_observation_for_inference(frame, torch.device("cpu"), obs["prompt"]))

    def action_by_action(self, obs, noise, earlier=()):
        self.policy.reset()
        for each in earlier:
            self.policy.select_action(self._batch(each))
            self.policy.drop_queued_actions()
        options = {"noise": torch.tensor(noise)[None]}
        return np.array(
            [self.after(self.policy.select_action(self._batch(obs), **options))[0] for _ in range(EXECUTED)]
        )

    def whole_chunk(self, obs, noise):
        self.policy.reset()
        chunk = self.policy.predict_action_chunk(self._batch(obs), noise=torch.tensor(noise)[None])
        return self.after(chunk)[0].numpy()
