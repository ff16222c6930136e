"""Which episodes a policy was trained on, from its checkpoint or from --trained-on."""

import arm
import lerobot_files
import pytest

from benchmarks.faults import fault
from probes.data.recordings import selection_of
from probes.policies.protocol import PolicySource, Training
from probes.session import Session, StudyOptions
from probes.support.errors import SetupError


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """Three more episodes of the arm, at another rate."""
    episodes = [arm.columns(episode) for episode in range(10, 13)]
    folder = tmp_path_factory.mktemp("data") / "other"
    return str(lerobot_files.write_columns(folder, episodes, "v3.0", fps=15, names={"action": arm.NAMES}))


@pytest.fixture
def opened(arm_dataset, tmp_path, tmp_path_factory):
    def study(trained_on=None, training=None, listed=()):
        (tmp_path / "own.toml").write_text(f"data.episode_ids = {list(listed)}")
        options = StudyOptions(
            dataset=str(arm_dataset),
            registration=tmp_path / "own.toml",
            cache=tmp_path_factory.getbasetemp() / "training",
            trained_on=trained_on and str(trained_on),
        )
        source = PolicySource("it", "own", "", arm.Policy, lambda: None, training=training)
        return Session(options, sources=[source]).studies["it"]

    return study


def ids(training):
    episodes = training.dataset.episodes(0, lambda _: True, selection_of(training.wiring))
    return sorted(int(episode.id) for episode in episodes)


def test_in_the_dataset_itself_they_are_those_that_the_registration_leaves_out(opened, arm_dataset):
    study = opened(arm_dataset / ".." / "arm", listed=[1, "episode_000004", 9])
    assert (ids(study.training), study.training.dataset.total, study.trained_on) == ([0, 2, 3, 5, 6, 7, 8], 7, 0)


def test_without_a_list_the_policy_was_trained_on_all_that_it_is_tested_on(opened, arm_dataset):
    study = opened(arm_dataset)
    assert (len(ids(study.training)), study.trained_on) == (10, 10)


def test_another_dataset_keeps_its_rate_and_takes_the_robots_scales(opened, other):
    study = opened(other)
    robot = study.training.robot
    assert (ids(study.training), robot.rate, study.trained_on) == ([0, 1, 2], 15, 0)
    assert robot.dimensions == study.sample.robot.dimensions


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_checkpoints_split_holds_even_if_its_dataset_was_moved(opened, arm_dataset, is_moved):
    training = Training(None if is_moved else str(arm_dataset), held_out=0.3)
    study = opened(arm_dataset if is_moved else None, training)
    assert ids(study.training) == list(range(7))
    assert ([episode.id for episode in study.sample.episodes], study.trained_on) == (["7", "8", "9"], 0)


@pytest.mark.parametrize("address", [None, "hf://someone/far-away", "/no/such/folder"])
def test_a_dataset_that_only_the_checkpoint_names_is_not_fetched_and_not_missed(opened, address):
    assert opened(training=Training(address)).training is None


def test_training_episodes_that_cannot_be_used_are_a_broken_set_up(opened, arm_dataset, tmp_path):
    with pytest.raises(SetupError, match=r"--trained-on cannot be used.*does not exist"):
        opened(tmp_path / "nothing")
    with pytest.raises(SetupError, match="all are held out"):
        opened(arm_dataset, listed=range(10))
    one_camera = arm.write(tmp_path / "one", 2, lambda each: {key: each[key] for key in each if key != arm.SIDE})
    with pytest.raises(SetupError, match=r"the cameras: top, and the dataset has .* the cameras: side, top"):
        opened(one_camera)


def test_no_repair_is_tried_on_a_sound_policy_that_is_compared_with_nothing(probes):
    def predictions(**settings):
        probes.run("-m", "open_loop", "--episodes", 5, **settings)
        return probes.count("infer")

    assert 2 * predictions() < predictions(fault=fault("negated", dims=[2]))
