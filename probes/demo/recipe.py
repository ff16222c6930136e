"""Which demo policy is meant, and its weights."""

import io
import re
from dataclasses import astuple, dataclass, replace
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal

import numpy as np

from probes.policies.protocol import PolicySource
from probes.support.cache import Cache
from probes.support.errors import SetupError
from probes.support.hashing import digest

if TYPE_CHECKING:
    from probes.demo.model import DemoPolicy

Cameras = Literal["varied", "fixed"]


# Of the tabletop, the model and its training. Raise it when any of them gives other results, so that nobody's cache
# serves the old ones. tests/data/test_revision.py holds it to those results.
REVISION = 1


@dataclass(frozen=True)
class Recipe:
    """How a demo policy is trained."""

    cameras: Cameras = "varied"  # whether the exterior cameras move between episodes
    tasks: Literal[1, 2] = 2  # feasible tasks a scene
    seed: int = 0

    @classmethod
    def parse(cls, name: str) -> "Recipe":
        recipe = cls()
        for word in name.split("-") if name else []:
            if word == "fixed_cameras":
                recipe = replace(recipe, cameras="fixed")
            elif word == "one_task":
                recipe = replace(recipe, tasks=1)
            elif seed := re.fullmatch(r"seed([0-9]+)", word):
                recipe = replace(recipe, seed=int(seed[1]))
            else:
                raise SetupError(
                    f"There is no demo policy {name!r}. Join any of fixed_cameras, one_task and seedN "
                    "with dashes, as in demo:fixed_cameras-seed2."
                )
        return recipe

    @property
    def fingerprint(self) -> str:
        return digest(astuple(self), REVISION, [version(package) for package in ("jax", "jaxlib", "optax", "pillow")])


def load_policy(recipe: Recipe, cache: Cache) -> "DemoPolicy":
    """The recipe's policy, trained now unless the cache has its weights."""
    from probes.demo.model import DemoPolicy
    from probes.demo.training import train

    entry = cache / "demo" / recipe.fingerprint
    with entry.locked():
        weights = entry.get("weights")
        if weights is None:
            buffer = io.BytesIO()
            np.savez(buffer, **train(recipe))
            weights = buffer.getvalue()
            entry.put("weights", weights)
    return DemoPolicy(dict(np.load(io.BytesIO(weights), allow_pickle=False)))


def demo_source(spec: str, cache: Cache) -> PolicySource:
    recipe = Recipe.parse(spec.partition(":")[2])
    return PolicySource(spec, "demo", spec, lambda: load_policy(recipe, cache), lambda: recipe.fingerprint)
