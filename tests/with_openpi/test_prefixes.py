"""Our preparation of an input gives exactly what openpi's transforms give, on any robot."""

import numpy as np
import pytest
from openpi import transforms
from openpi.models.model import IMAGE_KEYS, ModelType
from openpi.models.pi0_config import Pi0Config
from openpi.policies import aloha_policy, droid_policy, libero_policy
from openpi.training.config import ModelTransformFactory
from openpi_client import image_tools

from probes.policies.openpi.prefixes import Prefixes


def image(seed):
    return np.random.default_rng(seed).integers(256, size=(180, 320, 3), dtype=np.uint8)


def droid(first):
    images = {"observation/exterior_image_1_left": first, "observation/wrist_image_left": image(1)}
    return droid_policy.make_droid_example() | images


def libero(first):
    return libero_policy.make_libero_example() | {"observation/image": first}


def aloha(*others):
    def observed(first):
        images = {"cam_high": first} | {name: image(len(name)) for name in others}
        return aloha_policy.make_aloha_example() | {"images": {k: v.transpose(2, 0, 1) for k, v in images.items()}}

    return observed


def darkened_by_the_state(data):
    return data | {"image": {key: each // int(2 + 9 * data["state"][0]) for key, each in data["image"].items()}}


@pytest.mark.parametrize("after", [[], [darkened_by_the_state]])
@pytest.mark.parametrize(
    ("inputs", "observed"),
    [
        (droid_policy.DroidInputs(ModelType.PI05), droid),
        (libero_policy.LiberoInputs(ModelType.PI05), libero),
        (aloha_policy.AlohaInputs(), aloha()),
        (aloha_policy.AlohaInputs(), aloha("cam_left_wrist", "cam_right_wrist")),
    ],
)
def test_it_equals_openpis_own(inputs, observed, after):
    steps = [inputs, *ModelTransformFactory()(Pi0Config(pi05=True)).inputs, *after]
    prefixes, first = Prefixes(steps), image(0)
    for change in (0, 0, 255):
        first[1:4, 1:4] = change  # in place, and between the pixels that the cache samples
        observation = observed(first)
        ours, theirs = prefixes.of(observation), transforms.compose(steps)(dict(observation))
        seen = [theirs["image"][key] for key in IMAGE_KEYS if theirs["image_mask"][key]]
        np.testing.assert_array_equal([picture.pixels for picture in ours.images], seen)
        np.testing.assert_array_equal(ours.prompt, theirs["tokenized_prompt"])
        np.testing.assert_array_equal(ours.state, theirs["state"].astype(np.float32))


def test_each_distinct_image_is_resized_once_and_a_masked_one_never(monkeypatch):
    resized, resize = [], image_tools.resize_with_pad
    monkeypatch.setattr(image_tools, "resize_with_pad", lambda *given: resized.append(given) or resize(*given))
    prefixes = Prefixes([droid_policy.DroidInputs(ModelType.PI05), *ModelTransformFactory()(Pi0Config()).inputs])
    for seed in (0, 2, 0, 2):
        prefixes.of(droid(image(seed)))
    assert len(resized) == 3
