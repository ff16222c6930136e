"""Tiny checkpoints with random weights, saved by LeRobot's own code, and LeRobot's own way to run them."""

import json
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import torch
import torchvision
from lerobot.configs.policies import PreTrainedConfig
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference

from benchmarks.speed.torch_models import write_smolvlm

STATE, TOP, SIDE = "observation.state", "observation.images.top", "observation.images.side"
HEIGHT, WIDTH, JOINTS, EXECUTED = 48, 64, 5, 4

_RESNET = {"vision_backbone": "resnet_small", "pretrained_backbone_weights": None}
_DIFFUSION = _RESNET | {
    "horizon": 8,
    "down_dims": (16, 32),
    "diffusion_step_embed_dim": 8,
    "spatial_softmax_num_keypoints": 4,
    "num_train_timesteps": 5,
    "prediction_type": "sample",
    "crop_shape": None,
    "use_group_norm": False,
}
_VQBET = _RESNET | {
    "n_obs_steps": 2,
    "action_chunk_size": EXECUTED,
    "crop_shape": None,
    "spatial_softmax_num_keypoints": 4,
    "vqvae_embedding_dim": 8,
    "vqvae_enc_hidden_dim": 8,
    "gpt_input_dim": 16,
    "gpt_output_dim": 16,
    "gpt_hidden_dim": 16,
    "gpt_n_layer": 1,
    "gpt_n_head": 2,
}
KINDS = {
    "act": ("act", _RESNET | {"chunk_size": 6, "dim_model": 16, "n_heads": 2, "dim_feedforward": 16}),
    "ddpm": ("diffusion", _DIFFUSION | {"use_separate_rgb_encoder_per_camera": True}),
    "ddim": ("diffusion", _DIFFUSION | {"noise_scheduler_type": "DDIM", "use_separate_rgb_encoder_per_camera": False}),
    "vqbet": ("vqbet", _VQBET),
    "smolvla": (
        "smolvla",
        {"chunk_size": 6, "num_steps": 2, "num_vlm_layers": 2, "resize_imgs_with_padding": (32, 32)},
    ),
}


def _small_resnet(weights=None, replace_stride_with_dilation=None, norm_layer=None):
    """ResNet-18 has 11M weights, which would take most of each test's time."""
    assert weights is None, "these weights would be downloaded"
    stem = {"conv": torch.nn.Conv2d(3, 8, 8, 8), "act": torch.nn.Tanh(), "layer4": torch.nn.Conv2d(8, 16, 2, 2)}
    network = torch.nn.Sequential()
    for name, layer in (stem | {"pool": torch.nn.Identity(), "fc": torch.nn.Linear(16, 1)}).items():
        network.add_module(name, layer)
    return network


torchvision.models.resnet_small = _small_resnet


def statistics():
    """Far from 0 and 1, so that a skipped processor shows."""
    centre = 10 + torch.arange(JOINTS, dtype=torch.float32)
    numbers = {"mean": centre, "std": torch.full((JOINTS,), 2.0), "min": centre - 4, "max": centre + 4}
    pictures = {"mean": torch.full((3, 1, 1), 0.4), "std": torch.full((3, 1, 1), 0.2)}
    return {STATE: numbers, "action": {k: 2 * v for k, v in numbers.items()}, TOP: pictures, SIDE: pictures}


def features(cameras=(TOP, SIDE)):
    pictures = {name: PolicyFeature(FeatureType.VISUAL, (3, HEIGHT, WIDTH)) for name in cameras}
    return {
        "input_features": {STATE: PolicyFeature(FeatureType.STATE, (JOINTS,))} | pictures,
        "output_features": {"action": PolicyFeature(FeatureType.ACTION, (JOINTS,))},
        "device": "cpu",
    }


def save(kind, folder, **changes):
    name, options = KINDS[kind]
    if name == "smolvla":
        options = options | {"vlm_model_name": str(save_small_vlm(folder.parent / "vlm"))}
    # VQ-BeT takes one camera, and runs its whole chunk.
    options = options | (features([TOP]) if name == "vqbet" else {"n_action_steps": EXECUTED})
    config = make_policy_config(name, **features() | options | changes)
    torch.manual_seed(0)
    policy = get_policy_class(name)(config)
    if name == "smolvla":
        make_attentive(policy)
    for part in (policy, *make_pre_post_processors(config, dataset_stats=statistics())):
        part.save_pretrained(folder)
    return folder


def make_attentive(network):
    """As initialised, a VLA barely looks at its inputs."""
    random = torch.Generator().manual_seed(0)
    for weights in network.parameters():
        if weights.ndim > 1:
            inputs = weights.shape[1] if weights.ndim == 3 else weights[0].numel()  # GR00T has a matrix a robot
            torch.nn.init.normal_(weights, std=inputs**-0.5, generator=random)
    return network


def save_small_vlm(folder):
    size = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = {"num_key_value_heads": 2, "head_dim": 16}
    return write_smolvlm(folder, size | text, size | {"image_size": 32, "patch_size": 8})


def observation(seed=0, history=1, prompt="pick up the cup"):
    random = np.random.default_rng(seed)
    steps = (history,) if history > 1 else ()
    pictures = {name: random.integers(256, size=(*steps, HEIGHT, WIDTH, 3), dtype=np.uint8) for name in (TOP, SIDE)}
    return pictures | {STATE: random.normal(12, 2, (*steps, JOINTS)).astype(np.float32), "prompt": prompt}


def noise_for(policy, seed=0):
    return policy.noise_shape and np.random.default_rng(seed).standard_normal(policy.noise_shape, np.float32)


def gap(a, b):
    assert a.shape == b.shape
    return np.abs(a - b).max()


def mix(policy):
    """Two states, each with a camera, the state and the prompt changed in turn; three draws each."""
    inputs, noise = [], []
    for seed in (0, 1):
        obs, other = observation(seed, policy.history), observation(9, policy.history, "drop the red cup the red cup")
        inputs += [obs, *(obs | {key: other[key]} for key in (TOP, STATE, "prompt"))]
        noise += 4 * [[noise_for(policy, 3 * seed + draw) for draw in range(3)]]
    return inputs, np.array(noise)


def one_by_one(policy, inputs, noise):
    pairs = zip(inputs, noise, strict=True)
    return np.array([[policy.infer(obs, noise=draw)["actions"] for draw in draws] for obs, draws in pairs])


def as_on_a_robot(folder, obs, noise=None, seed=0, processors=True):
    """The actions that are run after `obs`. Steps of its history come while an earlier chunk is still running."""
    config = PreTrainedConfig.from_pretrained(folder)
    policy = get_policy_class(config.type).from_pretrained(folder)
    before, after = make_pre_post_processors(config, pretrained_path=str(folder))
    if not processors:
        before.steps = [step for step in before.steps if not hasattr(step, "norm_map")]
    history = config.n_obs_steps

    def act(step, **options):
        frame = {name: value[step] if history > 1 else value for name, value in obs.items() if name != "prompt"}
        batch = prepare_observation_for_inference(frame, torch.device("cpu"), obs["prompt"])
        return after(policy.select_action(before(batch), **options))[0].numpy()

    if history > 1:
        for step in [0] * (config.n_action_steps - history + 1) + list(range(history - 1)):
            act(step)
    torch.manual_seed(seed)
    options = {} if noise is None else {"noise": torch.tensor(noise)[None]}
    return np.array([act(-1, **options) for _ in range(config.n_action_steps)])


@contextmanager
def edited(file):
    content = json.loads(file.read_text())
    yield content
    file.write_text(json.dumps(content))


def with_actions_changed(change):
    """ACT, as a type that we never saw."""
    policy = get_policy_class("act")
    original = policy.predict_action_chunk
    return patch.object(policy, "predict_action_chunk", lambda self, batch: change(original(self, batch)))
