"""Configs of other robots, fed from their datasets' columns. The weights are random, so no figure is π0.5's."""

import json

import numpy as np
import pytest
import small_openpi
import small_robots
from openpi import transforms

from probes.analysis.study import Study
from probes.checks import preflight
from probes.checks.sanity import parity_gaps
from probes.policies.openpi.checkpoint import locate
from probes.policies.openpi.configs import configured
from probes.policies.openpi.feeding import Feed
from probes.policies.specs import open_source
from probes.session import open_study
from probes.support.cache import Cache
from probes.support.errors import SetupError

EPISODES = {
    "aloha": small_robots.aloha_episode,
    "libero": small_robots.libero_episode,
    "positions": small_robots.droid_episode,
}
DROID_COLUMNS = ("exterior_image_1_left", "wrist_image_left", "joint_position", "gripper_position")
FROM_LEROBOT = transforms.RepackTransform({f"observation/{key}": key for key in DROID_COLUMNS} | {"actions": "actions"})
ONE_STATE_A_CONDITION = "from probes.predictions import requests\nrequests.COMPARED = 1\n"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A checkpoint and a dataset for each robot, and a registration that saves time."""
    root = tmp_path_factory.mktemp("robots")
    weights, found = small_openpi.save(root / "weights", small_robots.aloha), {}
    for name, episode in EPISODES.items():
        repack = transforms.Group([FROM_LEROBOT]) if name == "positions" else None
        checkpoint = small_robots.write_checkpoint(root / name, weights, getattr(small_robots, name), episode, repack)
        found[name] = checkpoint, small_robots.write_dataset(root / f"{name}_data", episode)
    (root / "two_draws.toml").write_text("study.draws = 2")
    return found | {"two_draws": root / "two_draws.toml"}


@pytest.fixture
def studied(made, tmp_path, monkeypatch):
    monkeypatch.setattr("probes.predictions.requests.COMPARED", 1)

    def study(robot, config=None, data=None, checkpoint=None) -> Study:
        config = f"small_robots:{config or robot}"
        folder, dataset = checkpoint or made[robot][0], made[data or robot][1]
        return open_study(
            folder, dataset, openpi_config=config, registration=made["two_draws"], prediction_cache=tmp_path / "cache"
        )

    return study


def feed_of(made, robot, config):
    _, data = configured(locate(str(made[robot][0]), f"small_robots:{config}"))
    return Feed(config, data), data


@pytest.mark.parametrize(
    ("robot", "preset", "cameras"),
    [("aloha", None, small_robots.ALOHA_CAMERAS), ("positions", "droid_position", ("exterior", "wrist"))],
)
def test_the_engine_has_parity_and_every_camera_matters(probes, made, robot, preset, cameras):
    (probes.folder / "few.py").write_text(ONE_STATE_A_CONDITION)
    checkpoint, probes.dataset = made[robot]
    policy = ("--policy", checkpoint, "--openpi-config", f"small_robots:{robot}")
    run = probes.run("-p", "few", "--registration", made["two_draws"], "-m", "sanity or preflight or scene", *policy)
    assert run.status == 0, run.output
    assert (run.results["robot"]["preset"], run.results["policies"][0]["engine"]) == (preset, "staged")
    assert run.verdicts["sanity_parity.engine"] == run.verdicts["preflight_statistics.fit"] == "pass"
    effects = [run.figures[f"other_{camera}.ratio"] for camera in cameras]
    assert min(effects) > 0.05, effects  # of the floor: the gap that parity allows


def test_libero_has_parity_too(studied):
    study = studied("libero")
    rule = study.registration.cases["sanity_parity.engine"]
    assert parity_gaps(study, rule.limit, rule.effect_limit) == preflight.bad_statistics(study, 0.5) == []
    assert min(study.ratio_to_floor(f"other_{camera}").value for camera in ("image", "wrist_image")) > rule.limit


@pytest.mark.parametrize(("robot", "config"), [("aloha", "aloha"), ("aloha", "default_prompt"), ("libero", "libero")])
def test_the_model_is_given_what_training_gives_it(made, studied, robot, config):
    feed, data = feed_of(made, robot, config)
    state = next(state for state in studied(robot).sample.states if state.step == 0)
    frame = next(small_robots.training_frames(getattr(small_robots, config), EPISODES[robot]))
    rest = transforms.compose([*data.data_transforms.inputs, *data.model_transforms.inputs])
    theirs = rest(transforms.compose(data.repack_transforms.inputs)(frame))
    del theirs["actions"]
    np.testing.assert_equal(rest(feed(state.inputs.observation())), theirs)


def test_policy_infer_takes_the_columns_or_a_clients_keys_and_gives_absolute_positions(made, studied, tmp_path):
    policy = open_source(str(made["aloha"][0]), "small_robots:aloha", Cache.at(tmp_path), engine=False).load()
    columns, noise = studied("aloha").sample.states[0].inputs.observation(), np.zeros((10, 32))
    images = {name: columns[f"observation.images.{name}"].transpose(2, 0, 1) for name in small_robots.ALOHA_CAMERAS}
    clients = {"images": images, "state": columns["observation.state"], "prompt": columns["prompt"]}
    actions = policy.infer(columns, noise=noise)["actions"]
    np.testing.assert_array_equal(actions, policy.infer(clients, noise=noise)["actions"])
    np.testing.assert_allclose(actions[:, 7], 0.25, atol=1e-4)  # the idle joint, whose deltas are all 0


def test_a_config_asks_for_a_preset_only_if_it_is_droids(made, tmp_path):
    configs = ("pi05_droid", "pi05_droid_finetune", "pi05_full_droid_finetune", "pi05_aloha", "pi05_libero")
    asked = [open_source(str(made["aloha"][0]), config, Cache.at(tmp_path)).preset() for config in configs]
    assert asked == ["droid", "droid", "droid_position", None, None]


@pytest.mark.parametrize(
    ("robot", "config", "data", "words"),
    [
        ("aloha", "one_camera", "aloha", r"reads observation.images.top, .* observation.images.cam_high .* `cameras`"),
        ("positions", "positions", "libero", r"reads observation/gripper_position, .* state \(8\).* --dataset"),
        ("libero", "libero", "positions", r'reads image, state, wrist_image, .* `preset = "none"`'),
    ],
)
def test_columns_that_do_not_fit_are_named_on_both_sides(made, studied, robot, config, data, words):
    observation = studied(data).sample.states[0].inputs.observation()
    with pytest.raises(SetupError, match=words):
        feed_of(made, robot, config)[0](observation)


def test_a_state_of_another_width_is_one_message(made, studied):
    observation = studied("aloha").sample.states[0].inputs.observation() | {"observation.state": np.zeros(6)}
    with pytest.raises(SetupError, match=r"\(14,\).* observation.state \(6\)"):
        feed_of(made, "aloha", "aloha")[0](observation)


def test_statistics_are_judged_after_the_transforms_and_prompts_at_the_states_width(made, studied, tmp_path):
    assert preflight.cut_prompts(studied("aloha")) == []
    assert len(preflight.cut_prompts(studied("aloha", "few_tokens"))) == 2
    statistics = json.loads((made["aloha"][0] / "assets/trossen/norm_stats.json").read_text())
    columns = small_robots.aloha_episode(0)["action"]
    low, high = columns.min(axis=0).tolist(), columns.max(axis=0).tolist()
    statistics["norm_stats"]["actions"] |= {"q01": low, "q99": high}  # of positions, where the model gives deltas
    statistics["norm_stats"]["state"]["std"][2] = 0
    (tmp_path / "raw/assets/trossen").mkdir(parents=True)
    (tmp_path / "raw/assets/trossen/norm_stats.json").write_text(json.dumps(statistics))
    (tmp_path / "raw/params").symlink_to(made["aloha"][0] / "params")
    state, actions = preflight.bad_statistics(studied("aloha", checkpoint=tmp_path / "raw"), 0.5)
    assert state == "the statistics of state are degenerate for left_c"
    assert actions.startswith("the statistics of actions are far from the data for left_a, left_b")
