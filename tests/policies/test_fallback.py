"""The trial and the fallbacks, on ways whose faults are known."""

import constructed
import numpy as np
import pytest

from probes.policies.fallback import Fallbacks, Input
from probes.support.errors import SetupError

OBS = {"image": np.full((2, 2, 3), 40, np.uint8), "state": np.array([1, 2], np.float32), "prompt": "lift"}
NOISE = np.ones((3, 2), np.float32)


class Way:
    """`fault` is given a pass's observations, and returns those that the network sees."""

    padded_to = 1

    def __init__(self, name, fault=list, size=8, mixes_prompts=True):
        self.name, self.fault, self.size, self.mixes_prompts = name, fault, size, mixes_prompts

    def run(self, inputs):
        chunks = []
        for given in inputs:
            company = [other for other in inputs if self.mixes_prompts or other.obs["prompt"] == given.obs["prompt"]]
            place = [other is given for other in company].index(True)
            obs = self.fault([other.obs for other in company])[place]
            chunks.append(np.array(given.draws) + obs["image"].mean() / 100 + obs["state"] + len(obs["prompt"]) / 10)
        return chunks

    def halve(self):
        self.size //= 2


def fallbacks(way):
    return Fallbacks("It", [way, Way("singly", size=1)], 1e-3, MemoryError)


def takes_the_last_rows(key):
    return lambda rows: [row | {key: rows[-1][key]} for row in rows]


def is_right(ways, inputs):
    return np.array_equal(ways.run(inputs), Way("sound").run(inputs))


@pytest.mark.parametrize(
    ("key", "mixes_prompts"), [("image", True), ("state", True), ("prompt", True), ("image", False), ("state", False)]
)
def test_a_way_that_mixes_rows_is_found_out_on_a_first_batch_of_one_input(capsys, key, mixes_prompts):
    ways = fallbacks(Way("batched", takes_the_last_rows(key), mixes_prompts=mixes_prompts))
    assert is_right(ways, [Input(OBS, [NOISE])])
    assert (ways.passes.name, capsys.readouterr().err.count("It cannot run batched, since")) == ("singly", 1)


@pytest.mark.parametrize("mixes_prompts", [True, False])
def test_a_sound_way_is_kept_with_no_word(capsys, mixes_prompts):
    ways = fallbacks(Way("batched", mixes_prompts=mixes_prompts))
    assert is_right(ways, [Input(OBS, [NOISE, -NOISE]), Input(OBS | {"prompt": "drop it"}, [NOISE, NOISE])])
    assert (ways.passes.name, capsys.readouterr().err) == ("batched", "")


@pytest.mark.parametrize(("fault", "name"), [(list, "batched"), (takes_the_last_rows("state"), "singly")])
def test_out_of_memory_halves_the_batch_and_the_new_size_is_tried_too(fault, name):
    def with_less_memory(rows):
        if way.size > 2:
            raise MemoryError
        return fault(rows)

    way = Way("batched")
    ways = fallbacks(way)
    ways.run([Input(OBS, [NOISE])])
    way.fault = with_less_memory
    assert is_right(ways, [Input(OBS, [NOISE]), Input(OBS | {"state": -OBS["state"]}, [NOISE])])
    assert (way.size, ways.passes.name) == (2, name)


class FallsBack(constructed.Policy):
    """Its engine changes with its second batch. With `stops`, the third raises."""

    engine, batches = "staged", 0

    def infer_batch(self, observations, noise):
        self.batches += 1
        if self.batches == 2:
            self.engine = "batched"
        if self.batches == 3 and self.is_set.get("stops"):
            raise RuntimeError("stopped")
        return [[self.infer(o, noise=n)["actions"] for n in row] for o, row in zip(observations, noise, strict=True)]


def test_a_run_that_is_stopped_has_stored_the_engine_that_it_fell_back_to(study_of):
    with pytest.raises(SetupError, match="stopped"):
        study_of(FallsBack(stops=True), fingerprint="a").prepare(["glance"])
    assert study_of(None, fingerprint="a").predictor.traits.engine == "batched"


def test_loading_the_model_for_single_calls_does_not_rename_the_engine_of_stored_predictions(study_of):
    study_of(FallsBack(), fingerprint="a").prepare(["glance"])
    again = study_of(FallsBack(), fingerprint="a")
    again.prepare(["reference:unchanged"])
    assert again.predictor.policy.batches == 0
    assert again.predictor.traits.engine == study_of(None, fingerprint="a").predictor.traits.engine == "batched"
