"""openpi's real models with random weights, for where the released ones are not at hand."""

import dataclasses
import io
import json
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
import sentencepiece
from flax import nnx
from openpi.models import gemma, pi0, pi0_config, siglip
from openpi.training import config as configs

from probes.demo.tabletop import draw_scene
from probes.registration.files import load_registration
from probes.support.hashing import seeded

# In a shallow model with even attention a few changed tokens are averaged away,
# and no test could see a lost prompt.
_SMALL_GAINS = {"q_einsum": 3, "action_in_proj": 0.2, "action_out_proj": 3}


def smallest_tower() -> Any:
    """A block in which openpi's models, which name SigLIP's size themselves, get its smallest."""
    tower = siglip.Module
    return mock.patch.object(siglip, "Module", lambda **options: tower(**options | {"variant": "mu/14"}))


@dataclasses.dataclass(frozen=True)
class SmallConfig(pi0_config.Pi0Config):
    """17M parameters: openpi's `dummy` language models, and SigLIP's smallest tower."""

    paligemma_variant: Any = "dummy"
    action_expert_variant: Any = "dummy"

    def create(self, rng: Any) -> pi0.Pi0:
        with smallest_tower():
            return super().create(rng)


@dataclasses.dataclass(frozen=True)
class TinyConfig(SmallConfig):
    """With two layers of one head, for whole studies on a CPU."""

    def create(self, rng: Any) -> pi0.Pi0:
        tiny = dataclasses.replace(gemma.get_config("dummy"), depth=2, num_heads=1)
        with mock.patch.object(gemma, "get_config", return_value=tiny):
            return super().create(rng)


def small(name: str, **changes: Any) -> Any:
    """One of openpi's training configs, with the small model."""
    config = configs.get_config(name)
    model = SmallConfig(pi05=config.model.pi05, action_horizon=config.model.action_horizon, **changes)
    return dataclasses.replace(config, model=model)


SMALL_PI05 = small("pi05_droid")
TINY_PI05 = dataclasses.replace(SMALL_PI05, model=TinyConfig(**vars(SMALL_PI05.model)))


def write_checkpoint(folder: Path, config: Any = SMALL_PI05, seed: int = 0, extra: Any = None) -> Path:
    """As openpi's training saves one, with DROID's statistics."""
    params = random_params(config.model, seed) | (extra or {})
    with ocp.PyTreeCheckpointer() as checkpointer:
        checkpointer.save(folder / "params", {"params": jax.tree.map(lambda leaf: {"value": leaf}, params)})
    write_statistics(folder, config.model.action_dim)
    return folder


def random_params(config: Any, seed: int = 0) -> dict[str, Any]:
    """Every weight is random: a freshly initialised π0.5 has gates at zero, and ignores its inputs."""
    shapes = nnx.state(nnx.eval_shape(config.create, jax.random.key(0))).to_pure_dict()
    width = shapes["PaliGemma"]["llm"]["embedder"]["input_embedding"].shape[-1]
    gains = _SMALL_GAINS if isinstance(config, SmallConfig) else {}
    # Drawing three billion numbers takes minutes, so a prime number of them is repeated.
    pool = (seeded("weights", seed).standard_normal(4_999_999) / width**0.5).astype(jnp.bfloat16)

    def filled(path: Any, leaf: Any) -> jax.Array:
        name = jax.tree_util.keystr(path)
        start = seeded(name, seed).randint(len(pool))
        values = jnp.asarray(np.resize(np.roll(pool, start), leaf.shape))
        gain = next((gain for part, gain in gains.items() if part in name), 1)
        return values + 1 if "img" in name and "scale" in name else values * gain

    return jax.tree_util.tree_map_with_path(filled, shapes)


def statistics(width: int) -> dict[str, dict[str, list[float]]]:
    """In openpi's format: the registered ranges for the actions, and a Franka's usual ones for the state."""
    actions = load_registration().actions
    ranges = {
        "actions": (actions.low, actions.high),
        "state": ([-0.9, -0.9, -0.9, -2.9, -1.9, 1.1, -2.1, 0.0], [0.9, 1.4, 0.7, -0.4, 1.8, 3.5, 2.2, 1.0]),
    }
    padded = {key: np.pad(ends, ((0, 0), (0, width - 8))) for key, ends in ranges.items()}
    return {
        key: {"mean": ((a + b) / 2).tolist(), "std": ((b - a) / 5).tolist(), "q01": a.tolist(), "q99": b.tolist()}
        for key, (a, b) in padded.items()
    }


def write_statistics(checkpoint: Path, width: int = 32) -> None:
    (checkpoint / "assets" / "droid").mkdir(parents=True)
    (checkpoint / "assets" / "droid" / "norm_stats.json").write_text(json.dumps({"norm_stats": statistics(width)}))


def write_tokenizer(data_home: Path) -> None:
    """A stand-in where openpi looks for PaliGemma's. Like that one, it gives a token a word, and one a digit."""
    scenes = (draw_scene(seeded("tokenizer", index)) for index in range(200))
    lines = [f"Task: {text}, State: 12 345 67 890;\nAction: " for scene in scenes for text in scene.instructions(0)]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type="bpe",
        vocab_size=500,
        hard_vocab_limit=False,
        byte_fallback=True,
        split_digits=True,
        minloglevel=2,
    )
    (data_home / "big_vision").mkdir(parents=True, exist_ok=True)
    (data_home / "big_vision" / "paligemma_tokenizer.model").write_bytes(model.getvalue())
