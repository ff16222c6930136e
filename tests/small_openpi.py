"""Small versions of openpi's DROID configs, and checkpoints for them."""

import dataclasses
from unittest import mock

from flax import nnx
from openpi.models import gemma, siglip
from openpi.models.pi0 import Pi0
from openpi.training.config import get_config

from benchmarks import random_openpi

# The stand-in tokenizer has fewer words. openpi reads this again at every call, so it stays changed.
gemma.PALIGEMMA_VOCAB_SIZE = 512


def coarse_tower():
    """SigLIP's smallest tower, with 64 tokens an image for its 256."""
    tower = siglip.Module
    return mock.patch.object(siglip, "Module", lambda **options: tower(**options | {"variant": "mu/28"}))


@dataclasses.dataclass(frozen=True)
class CoarseConfig(random_openpi.SmallConfig):
    def create(self, rng):
        shallow = dataclasses.replace(gemma.get_config("dummy"), depth=2, num_heads=1)
        with coarse_tower(), mock.patch.object(gemma, "get_config", return_value=shallow):
            return Pi0(self, rngs=nnx.Rngs(rng))


def coarse(name, **changes):
    config = get_config(name)
    model = CoarseConfig(pi05=config.model.pi05, action_horizon=config.model.action_horizon, **changes)
    return dataclasses.replace(config, model=model)


pi05 = coarse("pi05_droid")
finetune = coarse("pi05_droid_finetune")
few_tokens = coarse("pi05_droid", max_token_len=32)

# With 256 tokens an image and eight heads, each camera moves the actions by more than parity allows.
sighted = random_openpi.small("pi05_droid")
pi0 = random_openpi.small("pi0_droid")
exact = random_openpi.small("pi05_droid", dtype="float32")


def save(folder, config=pi05, **options):
    return random_openpi.write_checkpoint(folder, config, **options)


if __name__ == "__main__":  # the rehearsal, on this model
    from benchmarks import rehearsal

    random_openpi.TINY_PI05 = pi05
    rehearsal.main()
