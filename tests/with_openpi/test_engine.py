"""The staged engine against `Policy.infer`, on small models in which every input matters."""

import dataclasses

import jax
import numpy as np
import pytest
import small_openpi

from probes.checks.sanity import parity_gaps
from probes.data.sample import load_sample
from probes.policies.openpi import engine as engines
from probes.policies.specs import open_source
from probes.predictions.requests import requests_for
from probes.registration.files import load_registration
from probes.support.cache import Cache
from probes.support.errors import SetupError
from probes.tolerance.doses import EACH_PART, Doses
from probes.tolerance.yardstick import FIFTHS, TURNS

REGISTRATION = load_registration()
RULE = REGISTRATION.cases["sanity_parity.engine"]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Cache.at(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def few(cache):
    return load_sample("demo", 3, REGISTRATION, cache)


@pytest.fixture(scope="module")
def engine(tmp_path_factory, cache):
    checkpoint = small_openpi.save(tmp_path_factory.mktemp("sighted") / "step", small_openpi.sighted)
    loaded = open_source(str(checkpoint), "small_openpi:sighted", cache).load()
    stock, known = loaded.infer, {}

    def remembering(obs, *, noise):
        key = (noise.tobytes(), *(np.asarray(value).tobytes() for value in obs.values()))
        return known[key] if key in known else known.setdefault(key, stock(obs, noise=noise))

    loaded.infer = remembering
    return loaded


@pytest.fixture(autouse=True)
def _one_state_a_condition(monkeypatch):
    monkeypatch.setattr("probes.predictions.requests.COMPARED", 1)


def batch(sample, *names):
    requests = [request for name in names for request in requests_for(name, sample, REGISTRATION.study).values()]
    return [r.inputs.observation() for r in requests], np.array([r.noise((15, 32)) for r in requests])


def test_parity_holds_and_every_input_matters(study_of, engine, few):
    study = study_of(engine, few)
    assert parity_gaps(study, RULE.limit, RULE.effect_limit) == []
    for condition in ("other_exterior", "other_wrist", "other_state", "wrong_instruction"):
        assert study.ratio_to_floor(condition).value > RULE.limit


def exchanged(prefix):
    return dataclasses.replace(prefix, images=prefix.images[::-1])


def unprompted(prefix):
    return dataclasses.replace(prefix, prompt_mask=np.zeros_like(prefix.prompt_mask))


@pytest.mark.parametrize("fault", [exchanged, unprompted])
def test_an_engine_that_exchanges_cameras_or_drops_the_prompt_fails_parity(study_of, engine, few, monkeypatch, fault):
    sound = engines.Prefixes.of
    monkeypatch.setattr(engines.Prefixes, "of", lambda self, observation: fault(sound(self, observation)))
    assert parity_gaps(study_of(engine, few), RULE.limit, RULE.effect_limit)


def test_pi0_has_parity_too(study_of, few, cache, tmp_path):
    folder = small_openpi.save(tmp_path / "pi0", small_openpi.pi0)
    study = study_of(open_source(str(folder), "small_openpi:pi0", cache).load(), few)
    assert parity_gaps(study, RULE.limit, RULE.effect_limit) == []
    assert (study.predictions.horizon, study.predictor.traits.engine) == (10, "staged")


def test_each_distinct_image_is_embedded_once(engine, few, monkeypatch):
    (replica,), embedded = engine.replicas, []
    embed = replica._embed
    replica._embedded.clear()
    monkeypatch.setattr(replica, "_embed", lambda weights, images: (embedded.extend(images), embed(weights, images))[1])
    for names in (("unchanged", "other_wrist"), ("other_exterior",)):
        engine.infer_batch(*batch(few, *names))
    assert len(embedded) == 2 * len(few.studied)


def test_an_input_gets_the_same_actions_in_any_company(engine, few, monkeypatch):
    (replica,), (observations, noise) = engine.replicas, batch(few, "unchanged")
    monkeypatch.setattr(replica, "batch", 4)
    found = []
    for chosen in (slice(0, 7), slice(2, 3)):
        replica._embedded.clear()
        found.append(engine.infer_batch(observations[chosen], noise[chosen]))
    np.testing.assert_array_equal(found[0][2], found[1][0])


def test_out_of_memory_halves_the_batch_and_padded_batches_give_the_same_actions(engine, few, monkeypatch):
    observations, noise = (part[:7] for part in batch(few, "unchanged"))
    (replica,), expected = engine.replicas, engine.infer_batch(observations, noise)
    sample, room = replica._sample, 4

    def limited(weights, images, *rest):
        if len(images) > room:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        return sample(weights, images, *rest)

    monkeypatch.setattr(replica, "_sample", limited)
    monkeypatch.setattr(replica, "batch", 8)
    np.testing.assert_allclose(engine.infer_batch(observations, noise), expected, atol=0.03)
    assert replica.batch == 4
    room = 0
    with pytest.raises(SetupError, match="no memory"):
        engine.infer_batch(observations, noise)


def test_a_cameras_sheet_embeds_the_undisturbed_camera_once(study_of, checkpoint, cache, monkeypatch):
    engine = open_source(str(checkpoint), "small_openpi:pi05", cache).load()
    study = study_of(engine, load_sample("demo", 1, REGISTRATION, cache))
    most = EACH_PART * (len(FIFTHS) + len(TURNS))
    monkeypatch.setattr(engines, "KEPT_IMAGES", engines.KEPT_IMAGES * 5 // most)  # one episode has five states
    doses, (replica,), embedded = Doses(study), engine.replicas, []
    monkeypatch.setattr(replica, "_embed", lambda *given, embed=replica._embed: embedded.append(1) or embed(*given))
    for degrees in range(1, 9):
        doses.effect_at("exterior.rotation", degrees)
    assert len(embedded) == 8 * 5 > engines.KEPT_IMAGES
