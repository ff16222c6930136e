"""The study on real Orbax checkpoints, as a user runs it. Their weights are random, so no figure is π0.5's."""

import shutil

import jax.numpy as jnp
import pytest
import small_fast
import small_openpi

from probes.analysis.study import Study
from probes.checks import preflight
from probes.policies import weights
from probes.policies.specs import open_source
from probes.predictions.predictor import Predictor
from probes.registration.files import load_registration
from probes.support.cache import Cache
from probes.support.errors import BrokenPolicyError, SetupError
from probes.support.hashing import files_digest

SMALL = ("--openpi-config", "small_openpi:pi05")


@pytest.fixture
def opened(tmp_path):
    return lambda folder, config="small_openpi:pi05": open_source(str(folder), config, Cache.at(tmp_path / "cache"))


@pytest.fixture
def examined(opened, sample, tmp_path):
    return lambda *given: Study(Predictor(opened(*given), Cache.at(tmp_path / "cache")), sample, load_registration())


def test_the_whole_study_runs_on_two_devices_and_then_from_the_cache(probes, checkpoint):
    probes.dataset = "demo"
    probes.environment["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
    arguments = ("--policy", checkpoint, *SMALL, "--episodes", 2, "--record")
    run = probes.run(*arguments)
    assert run.status == 0, run.output
    checks = {case: verdict for case, verdict in run.verdicts.items() if case.startswith(("sanity", "preflight"))}
    assert {case: verdict for case, verdict in checks.items() if verdict != "pass"} == {
        "preflight_inputs.fit": "skipped"
    }
    assert "engine staged, device cpu x2" in (run.folder / "summary.md").read_text()
    probes.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    again = probes.run(*arguments)
    assert again.figures == run.figures
    assert not {line.rpartition("|")[2].strip() for line in again.output.splitlines()} & {"jax", "tensorflow", "torch"}


def test_a_training_runs_latest_finished_step_and_its_config_are_taken(opened, tmp_path):
    run = tmp_path / "pi05_droid_finetune" / "cups"
    for name in ("999", "2000", "3000.orbax-checkpoint-tmp-7", "tmp_4000"):
        (run / name / "params").mkdir(parents=True)
    (run / "5000").mkdir()
    source = opened(run, None)
    assert (source.name, source.config, source.released) == ("cups/2000", "pi05_droid_finetune", False)
    shutil.move(run / "2000", tmp_path / "loose")
    with pytest.raises(SetupError, match="--openpi-config"):
        opened(tmp_path / "loose", None)


def test_the_released_address_is_recognised_and_read_through_openpis_cache(opened, checkpoint, data_home, bucket):
    bucket.refuses = True
    address = "gs://openpi-assets/checkpoints/pi05_droid"
    shutil.copytree(checkpoint, data_home / address.removeprefix("gs://"))
    released = opened(address + "/", None)
    assert (released.config, released.released) == ("pi05_droid", True)
    assert not opened(address).released
    assert opened(address).fingerprint() == opened(checkpoint).fingerprint()
    with pytest.raises(SetupError, match=r"cannot load .* with the config pi05_droid"):
        released.load()


def test_a_fine_tune_config_uses_the_checkpoints_own_statistics(opened, checkpoint, sample):
    policy = open_source(str(checkpoint), "small_openpi:finetune", Cache.at(checkpoint.parent), engine=False).load()
    assert (policy.engine, policy.noise_shape) == ("Policy.infer", (16, 32))
    assert policy.infer(sample.states[0].inputs.observation())["actions"].shape == (16, 8)


def test_a_fast_checkpoint_takes_no_noise_so_it_has_the_replanning_floor(probes):
    folder = small_openpi.save(probes.folder / "fast", small_fast.config)
    run = probes.run(
        "-m", "h1 or open_loop", "--episodes", 1, "--policy", folder, "--openpi-config", "small_fast:config"
    )
    assert [run.results["policies"][0][key] for key in ("engine", "noise", "horizon")] == ["Policy.infer", "none", 10]
    assert (run.status, run.verdicts["h1.camera_swap"]) == (0, "skipped")
    assert (run.figures["error"] > 0, run.results["policies"][0]["floor"]) == (True, "replanning")


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("pi05_driod", "Did you mean"),
        ("json:dumps", "TrainConfig"),
    ],
)
def test_a_config_that_will_not_do_is_refused_by_name(opened, checkpoint, config, words):
    with pytest.raises(SetupError, match=words):
        opened(checkpoint, config).load()


def test_the_fingerprint_follows_the_files_and_each_is_hashed_once(opened, checkpoint, tmp_path, monkeypatch):
    copy, hashed = shutil.copytree(checkpoint, tmp_path / "copy"), []
    first = opened(copy).fingerprint()
    monkeypatch.setattr(weights, "files_digest", lambda paths: (hashed.extend(paths), files_digest(paths))[1])
    (copy / "train_state").write_text("not read")
    assert opened(copy).fingerprint() == first != opened(copy, "small_openpi:finetune").fingerprint()
    statistics = copy / "assets" / "droid" / "norm_stats.json"
    statistics.write_text(statistics.read_text().replace("0.9", "0.8"))
    assert opened(copy).fingerprint() != first
    assert [path for path in hashed if path.is_relative_to(copy)] == [statistics]


def test_preflight_finds_dropped_weights_cut_prompts_and_missing_statistics(examined, checkpoint, tmp_path):
    sound = examined(checkpoint)
    assert preflight.dropped_weights(sound) == preflight.cut_prompts(sound) == []
    assert "task 0" in preflight.cut_prompts(examined(checkpoint, "small_openpi:few_tokens"))[0]
    folder = small_openpi.save(tmp_path / "lora", extra={"adapter": {"lora_a": jnp.ones(3)}})
    shutil.rmtree(folder / "assets")
    study = examined(folder)
    assert preflight.dropped_weights(study) == ["the config has no place for adapter/lora_a"]
    assert preflight.bad_statistics(study, 0.5) == ["assets/droid/norm_stats.json is missing"]
    with pytest.raises(BrokenPolicyError, match="no statistics"):
        study.ratio_to_floor("camera_swap")


def test_statistics_under_another_asset_id_are_a_broken_set_up(probes, checkpoint):
    copy = shutil.copytree(checkpoint, probes.folder / "other")
    (copy / "assets" / "me").mkdir()
    (copy / "assets" / "droid").rename(copy / "assets" / "me" / "cups")
    run = probes.run("-m", "preflight or h1", "--policy", copy, *SMALL)
    assert run.is_one_message("asset id droid", "--openpi-config", "has them under: me/cups")


def test_a_pytorch_checkpoint_without_openpis_patch_is_told_how_to_apply_it(opened, checkpoint, tmp_path):
    shutil.copytree(checkpoint / "assets", tmp_path / "torch" / "assets")
    (tmp_path / "torch" / "model.safetensors").touch()
    with pytest.raises(SetupError, match=r"`cp -r \S+/transformers_replace/\* \S+/transformers/`"):
        opened(tmp_path / "torch").load()


def test_a_cut_checkpoint_is_one_message(probes, checkpoint):
    copy = shutil.copytree(checkpoint, probes.folder / "cut")
    largest = max((path for path in copy.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:1000])
    assert probes.run("-m", "h1", "--policy", copy, *SMALL).is_one_message("openpi cannot load")


def test_a_ray_cluster_is_sent_the_checkpoint_whatever_its_path(probes, checkpoint, ray_address):
    step = shutil.copytree(checkpoint, probes.folder / "a::b" / "run[v2]" / "7", ignore=lambda *_: ["params"])
    (step / "params").symlink_to(checkpoint / "params")
    run = probes.run("-m", "open_loop", "--episodes", 1, "--policy", step.parent, *SMALL, "--ray", ray_address)
    assert run.status == 0, run.output
    assert run.results["policies"][0]["engine"] == "staged, on 2 Ray workers"
