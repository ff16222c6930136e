"""Which family opens a spec, and what its source says of itself."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from probes.policies import specs
from probes.policies.lerobot.checkpoint import Checkpoint
from probes.policies.protocol import PolicySource, Training
from probes.support.cache import Cache
from probes.support.errors import SetupError


@pytest.fixture
def factory_with(monkeypatch, tmp_path):
    def open_factory(**attributes):
        def make():
            raise AssertionError("the factory was called")

        vars(make).update(attributes)
        monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(make=make))
        return specs.open_source("mine:make", None, Cache.at(tmp_path))

    return open_factory


def test_a_factory_or_an_object_says_how_many_steps_the_robot_runs(factory_with):
    assert factory_with().executed is None
    assert factory_with(executed=100).executed == 100
    assert factory_with(executed=np.int64(3)).executed == 3
    assert specs.source_of_object(SimpleNamespace(infer=None, executed=100)).executed == 100


@pytest.mark.parametrize("executed", [0, -1, 2.5, "8", True])
def test_steps_that_are_no_count_are_refused(factory_with, executed):
    with pytest.raises(SetupError, match=r"mine:make\.executed is .* a whole number from 1 up"):
        factory_with(executed=executed)


@pytest.mark.parametrize(
    ("config", "executed"),
    [
        ('{"chunk_size": 100, "n_action_steps": 100, "temporal_ensemble_coeff": null}', 100),
        ('{"chunk_size": 100, "n_action_steps": 25, "rtc_config": {"enabled": false}}', 25),
        ('{"chunk_size": 100, "n_action_steps": 1, "temporal_ensemble_coeff": 0.0}', 100),
        ('{"chunk_size": 50, "n_action_steps": 10, "rtc_config": {"enabled": true}}', None),
        ('{"action_chunk_size": 5}', None),
    ],
)
def test_a_lerobot_config_gives_every_step_that_reaches_the_robot(tmp_path, config, executed):
    (tmp_path / "config.json").write_text(config)
    assert Checkpoint(tmp_path, str(tmp_path)).executed == executed


def test_each_spec_goes_to_its_family(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run/checkpoints/000100/pretrained_model").mkdir(parents=True)
    (tmp_path / "a:folder").mkdir()
    expected = {
        "demo": "demo",
        "demo:seed2": "demo",
        "ws://127.0.0.1:1": "server",
        "ws:make": "own",
        "mine.policy:make": "own",
        "run": "lerobot",
        "hf://owner/name": "lerobot",
        "a:folder": "openpi",
        "gs://bucket/step": "openpi",
    }
    assert {spec: specs.family_of(spec).name for spec in expected} == expected


def test_only_a_policy_that_takes_a_config_repeats_it_in_its_arguments(tmp_path):
    (tmp_path / "run/100").mkdir(parents=True)
    given = ["arm:policy", str(tmp_path / "run")]
    sources = specs.open_sources(given, ["a", "b"], Cache.at(tmp_path), engine=True, sweep=True)
    assert [source.arguments() for source in sources] == [
        ["--policy", "arm:policy"],
        ["--policy", str(tmp_path / "run/100"), "--openpi-config", "b"],
    ]


def source(kind, trained_on=None):
    return PolicySource("it", kind, "it", None, None, training=trained_on and Training(trained_on))


def test_the_default_dataset_is_the_one_that_all_ask_for():
    assert specs.default_dataset([source("demo"), source("demo")]) == "demo"
    assert specs.default_dataset([source("demo"), source("own")]) is None
    assert specs.default_dataset([source("demo"), source("lerobot", "mine"), source("lerobot", "mine")]) == "mine"
    for other in (source("lerobot"), source("lerobot", "yours")):
        with pytest.raises(SetupError, match="Give --dataset"):
            specs.default_dataset([source("lerobot", "mine"), other])
