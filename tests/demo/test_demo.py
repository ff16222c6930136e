import subprocess
import sys
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from command import ROOT
from recordings import read_recordings

from probes.checks.closed_loop import Loop
from probes.data.episodes import decode_image
from probes.demo.cameras import draw_poses
from probes.demo.dataset import DemoDataset
from probes.demo.environment import TIME_LIMIT, Tabletop
from probes.demo.recipe import Recipe, load_policy
from probes.demo.tabletop import draw_scene
from probes.demo.teleoperation import demonstrate
from probes.registration.ids import origin
from probes.support.cache import Cache
from probes.support.errors import SetupError
from probes.support.hashing import seeded

EXTERIOR, WRIST = "observation/exterior_image_1_left", "observation/wrist_image_left"
JOINTS = "observation/joint_position"
NOISE = seeded("noise").normal(size=(15, 32))


def first_episodes(count, cameras="varied"):
    return list(islice(read_recordings(DemoDataset(cameras)), count))


@pytest.fixture(scope="module")
def policy():
    """Training it takes over a minute, so its tests are slow ones."""
    return load_policy(Recipe(), Cache.at())


@pytest.mark.parametrize(
    ("name", "recipe"),
    [("", Recipe()), ("one_task", Recipe(tasks=1)), ("fixed_cameras-seed2", Recipe("fixed", seed=2))],
)
def test_a_name_gives_its_recipe(name, recipe):
    assert Recipe.parse(name) == recipe
    assert (recipe.fingerprint == Recipe().fingerprint) == (name == "")


@pytest.mark.parametrize("name", ["fixed", "seed", "seed-1", "one_task-"])
def test_an_unknown_name_lists_the_words(name):
    with pytest.raises(SetupError, match="fixed_cameras, one_task and seedN"):
        Recipe.parse(name)


def test_the_dataset_imports_nothing_heavy():
    code = "import sys, probes.demo.dataset; print({'jax', 'gymnasium'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_episodes_have_droids_shapes():
    (episode,) = first_episodes(1)
    steps, frames = len(episode.actions), episode.frames([0, 9])
    assert (episode.joints.shape, episode.gripper.shape) == ((steps, 7), (steps,))
    assert episode.actions.shape == (steps, 8)
    assert origin(episode.id, 0) == (episode.id, episode.lab, episode.success)
    assert {name: [decode_image(image).shape for image in images] for name, images in frames.items()} == {
        name: [(180, 320, 3)] * 2 for name in ("exterior_1", "exterior_2", "wrist", "unseen")
    }


def test_the_gripper_closes_once_and_opens_once_away_from_the_ends():
    for episode in first_episodes(200):
        closes, opens = np.flatnonzero(np.diff(episode.actions[:, 7] > 0.5)) + 1
        assert 7 <= closes < opens < len(episode.actions) - 7


def test_fixed_cameras_change_only_the_exterior_images():
    (varied,), (fixed,) = first_episodes(1), first_episodes(1, "fixed")
    assert np.array_equal(varied.actions, fixed.actions)
    changed = {name for name, images in varied.frames([0]).items() if images != fixed.frames([0])[name]}
    assert changed == {"exterior_1", "exterior_2"}


def test_unseen_poses_are_far_from_all_trained_ones():
    poses = [draw_poses(seeded(index), "varied") for index in range(200)]
    trained = [pose[name].azimuth for pose in poses for name in ("exterior_1", "exterior_2")]
    assert min(pose["unseen"].azimuth for pose in poses) > max(trained) + 0.5


@pytest.mark.parametrize("miss", [False, True])
def test_the_operator_succeeds_unless_told_to_miss(miss):
    for index in range(100):
        scene = draw_scene(seeded(index))
        states, _ = demonstrate(scene, seeded("operator", index), miss=miss)
        assert scene.is_done(states[-1], 0) != miss


def test_the_operators_actions_succeed_in_the_environment():
    env = Tabletop()
    obs, _ = env.reset(seed=0)
    assert obs in env.observation_space
    *_, (_, reward, terminated, _, info) = map(env.step, demonstrate(env.scene, seeded(0))[1])
    assert (reward, terminated, info) == (1, True, {"is_success": True, "other_task_done": False})


def test_an_idle_trial_runs_out_of_time():
    env = Tabletop()
    env.reset(seed=0)
    ends = [env.step(np.zeros(8))[2:4] for _ in range(TIME_LIMIT)]
    assert ends == [(False, False)] * (TIME_LIMIT - 1) + [(False, True)]


def test_the_view_changes_only_the_exterior_image():
    trained, unseen = (Tabletop().reset(seed=3, options={"view": view})[0] for view in ("trained", "unseen"))
    assert [key for key in trained if not np.array_equal(trained[key], unseen[key])] == [EXTERIOR]


@pytest.mark.slow
def test_the_policy_does_its_tasks_and_every_claim_gets_a_verdict(policy, probes):
    probes.dataset = "demo"
    shared = ("--policy", "demo", "--prediction-cache", Cache.at().folder.parent, "--episodes", 40)
    run = probes.run(*shared, "--record", "-m", "not published or closed_loop or properties")
    assert run.status == 0, run.output
    assert run.figures["closed_loop.success.trained"] >= 0.7
    claims = {
        case: test for case, test in run.tests.items() if not {"gate", "preflight", "sanity"} & {*test["markers"]}
    }
    assert len(claims) == 17
    assert {test["verdict"] for test in claims.values()} <= {"pass", "fail", "unclassified"}
    assert {run.verdicts[case] for case in claims if case.startswith(("open_loop", "properties"))} == {"pass"}
    assert "the simulated demo, not π0.5" in run.output

    words, out = probes.study_arguments(*shared, "-m", "h1 or h2 or view")  # the README's command
    readme = probes(*words, out=out, program=["pytest"], cwd=ROOT)
    assert (readme.status, sorted(readme.verdicts.values())) == (1, ["fail", "pass", "unclassified"]), readme.output


@pytest.mark.slow
@pytest.mark.parametrize("key", [EXTERIOR, WRIST, JOINTS, "prompt"])
def test_the_policy_needs_each_input(policy, key):
    other, _ = Tabletop().reset(seed=1000)
    misled = SimpleNamespace(infer=lambda obs, noise: policy.infer(obs | {key: other[key]}, noise=noise))
    assert np.mean([Loop(misled, Tabletop()).trial(seed, "trained")[0] for seed in range(20)]) <= 0.5


@pytest.mark.slow
def test_the_noise_decides_the_actions(policy):
    obs, _ = Tabletop().reset(seed=0)
    first, other, again = (policy.infer(obs, noise=noise)["actions"] for noise in (NOISE, -NOISE, NOISE))
    assert np.array_equal(first, again)
    assert np.abs(first - other).mean() > 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        {EXTERIOR: np.zeros((1, 1, 3), np.uint8), WRIST: np.full((700, 3, 3), 255, np.uint8)},
        {JOINTS: np.full(7, -2.9)},
        {"prompt": ""},
        {"prompt": "把积木放好 \ud800 🤖"},
        {"prompt": " ".join(map(str, range(5000)))},
    ],
)
def test_strange_inputs_give_bounded_actions(policy, change):
    actions = policy.infer(Tabletop().reset(seed=0)[0] | change, noise=NOISE)["actions"]
    assert (actions.shape, actions.dtype) == ((15, 8), np.float32)
    assert np.abs(actions).max() <= 2
