"""Which family opens a spec, and what its source says of itself."""

import csv
import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from probes.policies import specs
from probes.policies.lerobot.checkpoint import Checkpoint
from probes.policies.own import source_of_object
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
    assert source_of_object(SimpleNamespace(infer=None, executed=100)).executed == 100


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


TOY = '''
"""A kind of checkpoint of our own: a file with the settings of the arm's policy. A run is a folder of them."""
import json
from pathlib import Path

import arm
from probes.policies import specs
from probes.policies.family import Family
from probes.policies.protocol import CheckpointFacts, PolicySource


def steps(spec):
    return sorted(str(path) for path in Path(spec).glob("*.toy"))


def open_toy(spec, options):
    file = Path([spec, *steps(spec)][-1])
    settings = json.loads(file.read_text())
    unused = settings.pop("unused", [])
    facts = CheckpointFacts(
        statistics=None, statistics_path="", scaling={{"action": []}}, dropped_weights=unused, cut_prompts=[]
    )
    return PolicySource(
        f"toy/{{file.stem}}", "toy", str(file), lambda: arm.Policy(**settings), lambda: None, examine=lambda *_: facts
    )


specs.register(
    Family("toy", lambda spec: spec.endswith(".toy") or bool(steps(spec)), open_toy, steps, dataset={dataset!r})
)
'''


def test_a_family_that_is_added_in_one_place_is_run_inspected_and_swept(on_the_arm):
    folder = on_the_arm.folder
    (folder / "toy.py").write_text(TOY.format(dataset=str(on_the_arm.dataset)))
    (folder / "run").mkdir()
    for step, settings in {100: {"error": 0.3}, 200: {"error": 0.1}, 300: {"unused": ["lora"]}}.items():
        (folder / "run" / f"{step}.toy").write_text(json.dumps(settings))

    run = on_the_arm("run", "-p", "toy", "--policy", "run", "-m", "preflight", "--episodes", 5)
    assert [run.results["policies"][0][key] for key in ("kind", "name")] == ["toy", "toy/300"], run.output
    assert [case for case, verdict in run.verdicts.items() if verdict == "fail"] == ["preflight_weights.kept"]
    assert "run/300.toy" in run.results["arguments"]

    sweep = on_the_arm("sweep", "run", "-p", "toy", "--episodes", 5, "--out", "swept", out=folder / "swept")
    rows = list(csv.DictReader((sweep.folder / "ranking.csv").read_text().splitlines()))
    assert (sweep.status, [row["step"] for row in rows]) == (0, ["200", "300", "100"]), sweep.output
