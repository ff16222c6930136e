"""`identity.REVISION` stands for our loading and sampling in every cache key, so it is held to their outputs."""

import numpy as np
import small_openpi

from probes.policies.openpi.identity import REVISION
from probes.policies.protocol import infer_each, infer_many
from probes.policies.specs import open_source
from probes.support.cache import Cache
from probes.support.hashing import seeded

# The last step of two draws, in float32 so that machines agree.
# If a change to the product moves them, raise REVISION and add its row.
ACTIONS = {
    1: [
        [0.2486, -2.1124, -2.2852, -2.4128, 0.6303, 0.3131, 0.4355, 1.1868],
        [-0.6537, -0.7718, 0.315, 0.3173, 0.7412, 0.3107, 0.5226, 2.6289],
    ],
}


def test_the_revision_gives_its_actions(tmp_path):
    checkpoint = small_openpi.save(tmp_path / "exact", small_openpi.exact)
    random = seeded("revision")
    observation = {
        "observation/exterior_image_1_left": random.randint(128, size=(180, 320, 3), dtype=np.uint8),
        "observation/wrist_image_left": random.randint(256, size=(180, 320, 3), dtype=np.uint8),
        "observation/joint_position": np.linspace(-1, 1, 7, dtype=np.float32),
        "observation/gripper_position": np.ones(1, np.float32),
        "prompt": "put the red block in the bowl",
    }
    policy = open_source(str(checkpoint), "small_openpi:exact", Cache.at(tmp_path)).load()
    noise = random.standard_normal((1, 2, 15, 32)).astype(np.float32)
    for way in (infer_many, infer_each):
        np.testing.assert_allclose(way(policy, [observation], noise)[0, :, -1], ACTIONS[REVISION], atol=2e-3)
