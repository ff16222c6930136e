"""Our own code enters cache keys as revision numbers. When a digest here changes, raise the number beside it."""

import numpy as np

from probes import open_study
from probes.data import stored
from probes.data.states import COURSE
from probes.demo import model, recipe, training
from probes.predictions.requests import requests_for
from probes.support.hashing import digest, seeded


def rounded(values, places=3):
    return (np.round(np.nan_to_num(np.array(values, float)), places) + 0).tolist()


def outline(sample, with_the_course=False):
    """A digest of the robot and the states, by default without those of the course."""
    sample = sample.only([i for i, state in enumerate(sample.states) if with_the_course or state.phase != COURSE])
    robot = [(each.name, each.kind, each.moves, each.follows, rounded(each.scale)) for each in sample.robot.dimensions]
    states = [
        (s.episode.id, s.step, s.phase, s.inputs.prompt, s.pictures, rounded(s.inputs.state)) for s in sample.states
    ]
    return digest(robot, states, [rounded([s.previous, *s.recorded]) for s in sample.states])[:12]


def test_reading_and_sampling(sample, arm_dataset, tmp_path):
    other = open_study("demo", arm_dataset, episodes=3, prediction_cache=tmp_path).sample
    assert (stored.REVISION, outline(sample), outline(other)) == (4, "c09a31394caa", "6713b0b290af")
    assert (outline(sample, with_the_course=True), outline(other, with_the_course=True)) == (
        "f039eedcca18",
        "5956fdd375b3",
    )


def test_an_episodes_actions_that_the_cache_lost_are_read_again(arm_dataset, tmp_path):
    first = open_study("demo", arm_dataset, episodes=1, prediction_cache=tmp_path).sample
    [entry] = first.kept.folder.glob("actions-*")
    content = entry.read_bytes()
    entry.write_bytes(content[:-1])
    open_study("demo", arm_dataset, episodes=1, prediction_cache=tmp_path)
    assert entry.read_bytes() == content


def test_another_revision_reads_the_episodes_again(dataset, tmp_path, monkeypatch):
    first = open_study("demo", dataset, episodes=1, prediction_cache=tmp_path).sample.kept
    monkeypatch.setattr("probes.data.sample.REVISION", stored.REVISION + 1)
    assert open_study("demo", dataset, episodes=1, prediction_cache=tmp_path).sample.kept != first


def test_a_predictions_key_and_its_noise_are_the_first_releases(sample, study_of):
    """Users' caches and baselines rest on these, so they have no revision and may never change."""
    request = requests_for("other_wrist", sample, study_of(None).registration.study)[3]
    assert (request.key[:12], digest(rounded(request.noise((15, 32))))[:12]) == ("abcf771db6a1", "e54e86cfb278")


def test_the_demo(tmp_path):
    """Its episodes, one training example, the loss on it and the schedule."""
    sample = open_study("demo", episodes=1, prediction_cache=tmp_path).sample
    example, params = next(training._examples(recipe.Recipe(), seeded("it"))), model.initial_params(seeded("it"))
    loss = training.loss(params, example, seeded("it").normal(size=(15, 8)), 0.5)
    constants = {
        name: value for name, value in vars(training).items() if name.isupper() and isinstance(value, int | float)
    }
    chunk = model.sample_chunk(params, example.inputs, np.zeros((15, 8), np.float32))
    found = digest(outline(sample), constants, rounded([loss, chunk.mean()], 2))[:12]
    assert (recipe.REVISION, found) == (1, "4f01678a0ad2")
