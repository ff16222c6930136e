import json
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from unittest.mock import Mock, patch

import numpy as np
import pytest
import torch
from lerobot.policies.factory import get_policy_class, make_policy_config
from safetensors.torch import load_file, save_file
from small_lerobot import EXECUTED, HEIGHT, JOINTS, SIDE, STATE, TOP, WIDTH, edited, features, observation, save

from probes.policies.lerobot.source import is_lerobot, steps_of
from probes.policies.specs import open_source
from probes.support.cache import Cache
from probes.support.errors import SetupError

HEAD = "model.action_head.weight"


def change_tensors(file, change):
    tensors = {name: tensor.clone() for name, tensor in load_file(file).items()}
    change(tensors)
    save_file(tensors, file)


def faults(source):
    facts = source.examine([], [])
    return facts.missing_weights, facts.dropped_weights, facts.unloaded_weights


def test_a_run_gives_its_latest_finished_step(copy_of, source_at, tmp_path):
    run = tmp_path / "my_act"
    first, second, unfinished = (
        copy_of("act", f"my_act/checkpoints/{step}/pretrained_model") for step in ("999999", "1000000", "1000001")
    )
    next(unfinished.glob("policy_postprocessor*.safetensors")).unlink()
    (run / "checkpoints/last").symlink_to("1000000")
    assert steps_of(run) == [first.parent, second.parent]
    for spec in (run, run / "checkpoints", run / "checkpoints/last", second.parent, second):
        source = source_at(spec)
        assert (source.kind, source.name, source.spec) == ("lerobot", "my_act/1000000", str(second))
    assert (source.executed, source.training, set(source.columns)) == (EXECUTED, None, {STATE, TOP, SIDE})
    with pytest.raises(SetupError, match="lacks policy_postprocessor_step"):
        source_at(unfinished)


def test_a_run_with_no_finished_step_says_so(tmp_path, source_at):
    (tmp_path / "checkpoints/000010/pretrained_model").mkdir(parents=True)
    with pytest.raises(SetupError, match="no finished LeRobot checkpoint"):
        source_at(tmp_path)


def test_a_checkpoint_from_before_processors_is_told_how_to_convert(copy_of, source_at):
    folder = copy_of("act")
    for file in folder.glob("policy_*"):
        file.unlink()
    with pytest.raises(SetupError, match="migrate_policy_normalization"):
        source_at(folder)


def test_openpis_pytorch_checkpoint_is_not_lerobots(tmp_path):
    (tmp_path / "config.json").write_text('{"action_dim": 32}')
    (tmp_path / "model.safetensors").touch()
    assert not any(map(is_lerobot, (str(tmp_path), str(tmp_path / "absent"), "gs://bucket/step")))


def test_a_checkpoint_on_the_hub_is_read_from_the_hubs_cache(copy_of, saved, source_at, tmp_path):
    commit = 40 * "a"
    copy_of("act", f"hub/models--owner--name/snapshots/{commit}")
    (tmp_path / "hub/models--owner--name/refs").mkdir()
    (tmp_path / "hub/models--owner--name/refs/main").write_text(commit)
    with patch("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub")):
        source = source_at("hf://owner/name")
        with pytest.raises(SetupError, match="hf://owner/other cannot be downloaded"):
            source_at("hf://owner/other")
    assert (source.name, source.fingerprint()) == ("owner/name", source_at(saved("act")).fingerprint())


def test_a_fingerprint_imports_no_model(saved, tmp_path):
    code = f"""import sys
from probes.policies.specs import Cache, open_source
open_source({str(saved("act"))!r}, None, Cache.at({str(tmp_path)!r})).fingerprint()
print(sorted({{"torch", "lerobot", "transformers", "diffusers"}} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_the_fingerprint_follows_every_file_behind_a_link(copy_of, source_at, tmp_path):
    real, links = copy_of("act"), tmp_path / "links"
    links.mkdir()
    for file in real.iterdir():
        (links / file.name).symlink_to(file)
    seen = [source_at(links).fingerprint()]
    assert seen == [source_at(real).fingerprint()]
    for file in real.iterdir():
        if file.suffix == ".json":
            file.write_text(file.read_text() + " ")
        else:
            change_tensors(file, lambda tensors: next(iter(tensors.values())).add_(1))
        seen.append(source_at(links).fingerprint())
    seen.append(source_at(links, engine=False).fingerprint())
    for name, value in {"REVISION": 0, "version": lambda _: "0", "source_of": lambda _: tmp_path}.items():
        with patch(f"probes.policies.lerobot.identity.{name}", value):
            seen.append(source_at(links).fingerprint())
    assert len(set(seen)) == len(seen) == 11


def test_the_fingerprint_follows_the_tokenizer(source_at, tmp_path):
    folder = save("smolvla", tmp_path / "model")
    before = source_at(folder).fingerprint()
    for file in tmp_path.rglob("tokenizer.json"):
        file.write_text(file.read_text().replace('"cup"', '"mug"'))
    assert source_at(folder).fingerprint() != before


@pytest.mark.parametrize("kind", ["act", "ddpm", "smolvla"])
def test_a_sound_checkpoint_has_no_faults_and_gives_its_shapes(saved, source_at, kind):
    source = source_at(saved(kind))
    facts = source.examine(["pick up the cup", 60 * "cup "], [])
    assert faults(source) == ([], [], [])
    assert facts.cameras == {TOP: (HEIGHT, WIDTH, 3), SIDE: (HEIGHT, WIDTH, 3)}
    assert facts.shapes == {STATE: (JOINTS,), "action": (JOINTS,)}
    assert facts.statistics[STATE]["mean"] == [10, 11, 12, 13, 14]
    assert facts.statistics["action"]["max"] == [28, 30, 32, 34, 36]
    assert facts.scaling["action"] == (["min", "max"] if kind == "ddpm" else ["mean", "std"])
    assert facts.cut_prompts == ([60 * "cup "] if kind == "smolvla" else [])


def test_missing_and_unused_weights_are_named(copy_of, source_at):
    folder = copy_of("act")
    change_tensors(folder / "model.safetensors", lambda tensors: tensors.update(head=tensors.pop(HEAD)))
    assert faults(source_at(folder)) == ([HEAD], ["head"], [])


@pytest.mark.parametrize("copies", [False, True])
def test_a_loader_that_returns_an_unloaded_model_is_caught(saved, source_at, copies):
    def own_loader(cls, folder, config, strict):
        policy = cls(config)
        for name, tensor in policy.state_dict().items():
            tensor.copy_(load_file(f"{folder}/model.safetensors")[name] if copies else torch.rand_like(tensor))
        return policy

    folder = saved("act")
    with patch.object(get_policy_class("act"), "from_pretrained", classmethod(own_loader)):
        unloaded = source_at(folder).examine([], []).unloaded_weights
    assert [text.partition(":")[0] for text in unloaded] == ([] if copies else ["model.safetensors was not loaded"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(file.read_bytes()[:-100]),
        lambda file: change_tensors(file, lambda tensors: tensors.update({HEAD: torch.zeros(2, 2)})),
    ],
    ids=["cut short", "another shape"],
)
def test_weights_that_cannot_load_are_a_broken_set_up(copy_of, source_at, damage):
    damage((folder := copy_of("act")) / "model.safetensors")
    with pytest.raises(SetupError, match="cannot load copy"):
        source_at(folder).load()


def test_an_adapter_is_loaded_onto_its_base(adapted, source_at):
    ours, base, merged = (source_at(folder).load().infer(observation())["actions"] for folder in adapted)
    np.testing.assert_allclose(ours, merged, atol=1e-4)
    assert np.abs(ours - base).max() > 0.01
    assert faults(source_at(adapted[0])) == ([], [], [])
    before = source_at(adapted[0]).fingerprint()
    change_tensors(adapted[1] / "model.safetensors", lambda tensors: tensors[HEAD].add_(1))
    assert source_at(adapted[0]).fingerprint() != before


@pytest.mark.filterwarnings("ignore:Found missing adapter keys")
def test_a_lost_adapter_is_named(adapted, source_at):
    folder, base, _ = adapted
    change_tensors(folder / "adapter_model.safetensors", lambda tensors: tensors.pop(min(tensors)))
    assert faults(source_at(folder))[0] == ["base_model.model.model.action_head.lora_A.default.weight"]
    shutil.move(folder / "adapter_model.safetensors", base)
    assert "adapter_model.safetensors was not loaded" in faults(source_at(base))[2][0]
    shutil.copy(base / "model.safetensors", folder)
    assert "the adapter is missing" in faults(source_at(folder))[2][0]


@pytest.mark.parametrize("cameras", [{"overhead": TOP, SIDE: SIDE}, {TOP: SIDE, SIDE: TOP}])
def test_columns_have_the_datasets_names(copy_of, loaded, source_at, cameras):
    folder, names = copy_of("act"), cameras | {"observation.joints": STATE}
    with edited(folder / "policy_preprocessor.json") as processor:
        processor["steps"][0]["config"]["rename_map"] = names
    source, obs = source_at(folder), observation()
    assert set(source.columns) == set(names)
    assert set(source.examine([], []).statistics) == {"observation.joints", "action"}
    renamed = {"prompt": ""} | {old: obs[new] for old, new in names.items()}
    np.testing.assert_array_equal(source.load().infer(renamed)["actions"], loaded("act").infer(obs)["actions"])


def test_a_base_models_camera_that_the_data_lacked_is_not_asked_for(source_at, tmp_path):
    source = source_at(save("smolvla", tmp_path / "model", **features((TOP, SIDE, "observation.images.camera3"))))
    assert set(source.columns) == {STATE, TOP, SIDE}
    assert source.load().infer(observation())["actions"].shape == (6, JOINTS)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"root": "data/here"}, "{tmp}/data/here"),
        ({"root": "data", "subfolder": "here"}, "{tmp}/data/here"),
        ({"root": "data/gone"}, None),
        ({"repo_id": "data/here"}, "{tmp}/data/here"),
        ({}, "hf://owner/name"),
        ({"revision": "v2"}, "hf://owner/name@v2"),
    ],
)
def test_the_dataset_is_found_where_lerobot_looks(copy_of, source_at, tmp_path, monkeypatch, data, expected):
    monkeypatch.setenv("HF_LEROBOT_HOME", str(tmp_path))
    (tmp_path / "data/here/meta").mkdir(parents=True)
    folder = copy_of("act", "outputs/run/checkpoints/000001/pretrained_model")
    (folder / "train_config.json").write_text(json.dumps({"dataset": {"repo_id": "owner/name"} | data}))
    assert source_at(folder).training.dataset == (expected and expected.format(tmp=tmp_path))


def test_td_mpc_is_refused_by_name(copy_of, source_at):
    with edited((folder := copy_of("act")) / "config.json") as config:
        config["type"] = "tdmpc"
    with pytest.raises(SetupError, match="TD-MPC policy, which is not supported"):
        source_at(folder)


@pytest.mark.skipif(version("lerobot").startswith("0.4."), reason="LeRobot 0.4 does not ask")
def test_fasts_tokenizer_runs_its_code_only_when_it_is_trusted(copy_of, tmp_path):
    class ReachedError(BaseException):
        """The tokenizers have loaded, and the full-size model would be built next."""

    def fast(name, *, trust_remote_code, **_):
        if not trust_remote_code:
            raise ValueError("it has custom code")

    folder, module = copy_of("act"), import_module("lerobot.policies.pi0_fast.modeling_pi0_fast")
    make_policy_config("pi0_fast", **features()).save_pretrained(folder)
    stand_ins = {"AutoProcessor": Mock(from_pretrained=fast), "AutoTokenizer": Mock()}
    with patch.multiple(module, PI0FastPytorch=Mock(side_effect=ReachedError), **stand_ins):
        with pytest.raises(SetupError, match="If you trust that code, give --trust-remote-code"):
            open_source(str(folder), None, Cache.at(tmp_path)).load()
        with pytest.raises(ReachedError):
            open_source(str(folder), None, Cache.at(tmp_path), trust_remote_code=True).load()
