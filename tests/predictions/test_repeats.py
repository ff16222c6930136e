"""A batched policy's repeat tells rounding from noise that is not used."""

import constructed
import numpy as np
import pytest

from probes.analysis.preconditions import broken_precondition
from probes.predictions.requests import requests_for
from probes.support.errors import SetupError


class Rounding(constructed.Policy):
    """Its actions move with the size of the batch and with the row, by far more than a repeat may."""

    calls = 0

    def infer_batch(self, observations, noise):
        self.calls += 1
        if self.calls == self.is_set.get("fails_at"):
            raise RuntimeError("stopped")
        noise = self.is_set.get("noise", lambda given: given)(noise)
        actions = [
            [self.infer(o, noise=n)["actions"] for n in each] for o, each in zip(observations, noise, strict=True)
        ]
        rounding = np.sin(len(observations) + np.arange(len(observations))).reshape(-1, 1, 1, 1)
        return actions + 0.3 * constructed.FLOOR * constructed.HALF_RANGE * rounding


def problem(study):
    study.prepare(["repeat"])
    return broken_precondition(study.predictions, study.sample, study.registration)


def test_rounding_that_follows_the_batch_is_not_taken_for_noise(study_of):
    assert problem(study_of(Rounding())) == ""


def test_nor_does_it_make_a_deterministic_policy_one_that_samples(study_of):
    study = study_of(Rounding(takes_no_noise=True))
    study.prepare(["repeat"])
    assert study.predictions.noise == "none"


@pytest.mark.parametrize(
    "noise",
    [
        lambda noise: np.random.default_rng().normal(size=noise.shape),
        lambda noise: np.random.default_rng(0).normal(size=noise.shape),
        lambda noise: np.broadcast_to(noise[0], noise.shape),
        lambda noise: noise + 0.1 * np.random.default_rng().normal(size=noise.shape),
    ],
    ids=["its own", "seeded at each call", "the first row's", "a little of its own"],
)
def test_noise_that_is_not_the_given_one_is_found(study_of, noise):
    assert "gave other actions" in problem(study_of(Rounding(noise=noise)))


@pytest.mark.parametrize("call", [3, 6, 7, 8])
def test_a_resumed_run_compares_no_unlike_batches(study_of, call):
    with pytest.raises(SetupError, match="stopped"):
        problem(study_of(Rounding(fails_at=call), fingerprint="a"))
    assert problem(study_of(Rounding(), fingerprint="a")) == ""
    cached = Rounding()
    assert (problem(study_of(cached, fingerprint="a")), cached.calls) == ("", 0)


def test_nor_does_a_partly_cached_one(study_of, tmp_path):
    assert problem(study_of(Rounding(), fingerprint="a")) == ""
    for path in sorted((tmp_path / "cache").glob("*/predictions/a/" + "?" * 64))[::2]:
        path.unlink()
    assert problem(study_of(Rounding(), fingerprint="a")) == ""


def test_a_plain_policys_repeats_keep_their_keys(study_of):
    study = study_of(constructed.Policy())
    assert problem(study) == ""
    requests = requests_for("repeat", study.sample, study.registration.study).values()
    np.testing.assert_array_equal([study.predictor.read(r.key) for r in requests], study.chunks("repeat").actions)
