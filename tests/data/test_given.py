"""What a policy is given: said when it raises, and never more at once than memory holds."""

import json
import statistics

import arm
import lerobot_files
import pytest
from studies import Studies

from probes.predictions import batches
from probes.support.errors import SetupError


class WantsDepth:
    def infer(self, obs, noise=None):
        obs.pop(arm.TOP)
        return obs["observation.depth"]


def test_a_policy_that_raises_is_told_what_was_flattened_and_what_was_withheld(tmp_path):
    episode = arm.columns(0)
    episode |= {arm.STATE: episode[arm.STATE][:, :6].repeat(2, axis=1), "observation.depth": episode[arm.TOP]}
    file = lerobot_files.write_columns(tmp_path / "data", [episode], fps=30) / "meta/info.json"
    info = json.loads(file.read_text())
    info["features"][arm.STATE]["shape"] = [2, 6]
    file.write_text(json.dumps(info))
    with pytest.raises(SetupError) as caught:
        Studies(WantsDepth, tmp_path / "data", tmp_path / "cache")()
    assert "KeyError: 'observation.depth'" in str(caught.value)
    assert (
        f"It was given `{arm.TOP}`, uint8 (6, 8, 3); `{arm.SIDE}`, uint8 (6, 8, 3); "
        "`observation.state`, float32 (12,), flattened from (2, 6); `prompt`, a text. "
        "`observation.depth` is left out: it holds depth, not colour."
    ) in str(caught.value)


class Batched(arm.Policy):
    def __init__(self, **limits):
        super().__init__()
        vars(self).update(limits, sizes=[])

    def infer_batch(self, observations, noises):
        self.sizes.append(len(observations))
        return [
            [self.infer(obs, noise=noise)["actions"] for noise in draws]
            for obs, draws in zip(observations, noises, strict=True)
        ]


@pytest.mark.parametrize(("room", "limits", "largest"), [(5, {}, 4), (0, {}, 1), (99, {"largest_batch": 6}, 6)])
def test_a_batch_is_bounded_by_its_pixels_and_by_the_policy(arm_study, monkeypatch, room, limits, largest):
    monkeypatch.setattr(batches, "_BATCH_BYTES", room * 2 * 6 * 8 * 3)
    policy = Batched(**limits)
    arm_study(policy=policy)
    assert statistics.mode(policy.sizes) == largest
