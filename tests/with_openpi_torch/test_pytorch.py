"""openpi's PyTorch checkpoints, beside its patched transformers. The weights are random, so no figure is π0.5's."""

import numpy as np
import pytest
import safetensors.torch
import small_torch
import torch

from probes.checks import preflight
from probes.policies import staged
from probes.policies.protocol import infer_each
from probes.session import open_study
from probes.support.errors import BrokenPolicyError, SetupError


@pytest.fixture
def checkpoint(tmp_path):
    return small_torch.save(tmp_path / "small")


@pytest.fixture
def studied(dataset, tmp_path):
    return lambda folder, config="pi05": open_study(
        folder, dataset, episodes=1, openpi_config=f"small_torch:{config}", prediction_cache=tmp_path / "cache"
    )


def test_the_study_runs_with_no_compiler_and_then_from_the_cache(probes, checkpoint):
    probes.dataset = "demo"
    probes.environment |= {"CXX": "absent", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    (probes.folder / "two_draws.toml").write_text("study.draws = 2")
    arguments = ("--policy", checkpoint, "--openpi-config", "small_torch:pi05", "--episodes", 2, "--record")
    arguments += ("--registration", probes.folder / "two_draws.toml")
    run = probes.run(*arguments)
    assert run.status == 0, run.output
    assert [run.results["policies"][0][key] for key in ("engine", "device")] == ["staged", "cpu"]
    checks = {case: verdict for case, verdict in run.verdicts.items() if case.startswith(("sanity", "preflight"))}
    skipped = {"preflight_inputs.fit": "skipped"}
    assert {case: verdict for case, verdict in checks.items() if verdict != "pass"} == skipped, run.output
    effects = [run.figures[f"{name}.ratio"] for name in ("other_exterior", "other_wrist", "no_instruction")]
    assert min(effects) > 0.05, effects
    probes.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    again = probes.run(*arguments)
    assert again.figures == run.figures
    assert not {line.rpartition("|")[2].strip() for line in again.output.splitlines()} & {"jax", "torch"}


def test_pi0_follows_its_noise_in_any_precision(studied, tmp_path):
    study = studied(small_torch.save(tmp_path / "pi0", small_torch.pi0), "pi0")
    noise = np.random.RandomState(0).standard_normal((10, 32))
    first, again, other = (
        study.predictor.policy.infer(study.sample.states[0].inputs.observation(), noise=each)["actions"]
        for each in (noise, noise.astype(np.float32), -noise)
    )
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).mean() > 0.01


def mix(study):
    """A state, and the same with each of its inputs changed; two draws each."""
    first, second = (study.sample.states[index].inputs.observation() for index in (0, -1))
    images = np.random.RandomState(0).randint(256, size=(180, 320, 3), dtype=np.uint8)
    changes = {key: images if "image" in key else second[key] for key in first} | {"prompt": "put the red block down"}
    inputs = [first, *(first | {key: value} for key, value in changes.items())]
    return inputs, np.array(
        [np.random.RandomState(1).standard_normal((2, *study.predictor.policy.noise_shape))] * len(inputs)
    )


@pytest.mark.parametrize(("config", "tuning"), [("pi05", staged.Tuning(4, 32)), ("pi0", staged.ON_CPU)])
def test_the_engine_gives_the_actions_of_infer(studied, tmp_path, monkeypatch, config, tuning):
    monkeypatch.setattr(staged, "SMALL_ON_CPU", tuning)
    study = studied(small_torch.save(tmp_path / config, getattr(small_torch, config)), config)
    policy, (inputs, noise) = study.predictor.policy, mix(study)
    policy._model.float()  # openpi loads in bfloat16, whose rounding could hide a small fault
    expected = infer_each(policy, inputs, noise)
    np.testing.assert_allclose(policy.infer_batch(inputs, noise), expected, atol=1e-3)
    assert (policy.engine, np.abs(expected[1] - expected[0]).max() > 0.01) == ("staged", True)


def test_a_release_with_other_arithmetic_goes_through_infer_and_says_so(studied, checkpoint, monkeypatch, capsys):
    study = studied(checkpoint)
    policy, (inputs, noise) = study.predictor.policy, mix(study)
    step = policy._model.denoise_step
    monkeypatch.setattr(policy._model, "denoise_step", lambda *given: 2 * step(*given))
    np.testing.assert_array_equal(policy.infer_batch(inputs[:2], noise[:2]), infer_each(policy, inputs[:2], noise[:2]))
    assert (policy.engine, capsys.readouterr().err.count("cannot run staged")) == ("Policy.infer", 1)


def test_weights_that_are_left_over_or_missing_are_named(studied, checkpoint):
    path = checkpoint / "model.safetensors"
    weights = {name: weight.clone() for name, weight in safetensors.torch.load_file(path).items()}
    safetensors.torch.save_file(weights | {"adapter.lora_a": torch.ones(3)}, path)
    study = studied(checkpoint)
    assert preflight.dropped_weights(study) == ["the config has no place for adapter.lora_a"]
    with pytest.raises(BrokenPolicyError, match=r"adapter\.lora_a"):
        study.ratio_to_floor("camera_swap")
    del weights["action_out_proj.bias"]
    safetensors.torch.save_file(weights, path)
    with pytest.raises(SetupError, match=r"lacks 1 of the weights .*: action_out_proj\.bias"):
        preflight.dropped_weights(studied(checkpoint))


def test_a_cut_file_is_named(studied, checkpoint):
    path = checkpoint / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(SetupError, match="not a whole safetensors file"):
        preflight.dropped_weights(studied(checkpoint))
