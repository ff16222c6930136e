"""π0, π0.5, SmolVLA and GR00T as `lerobot-train` leaves them. Their weights are random."""

import shutil
from functools import cache
from importlib.metadata import version

import numpy as np
import pytest
import torch

if version("lerobot").startswith("0.4."):
    pytest.skip("these types need another transformers under LeRobot 0.4", allow_module_level=True)

import small_vlas
from command import Command
from small_lerobot import EXECUTED, JOINTS, SIDE, STATE, TOP, edited, gap, mix, noise_for, observation, one_by_one
from small_vlas import Robot

from benchmarks.speed import lerobot_engine
from probes import open_study
from probes.checks import preflight
from probes.policies import staged

pytestmark = pytest.mark.filterwarnings("ignore")

ROUNDING, MATTERS = 2e-3, 2e-2  # the actions span 60 and more
RECIPES = {  # the type, whether the dataset's statistics are relative, and the options
    "pi0": ("pi0", False, ()),
    "pi05": ("pi05", False, ()),
    "smolvla": ("smolvla", False, ()),
    "groot": ("groot", False, ()),
    "pi0 relative": ("pi0", True, ("--policy.use_relative_actions=true",)),
    "pi05 relative": ("pi05", True, ("--policy.use_relative_actions=true",)),
    "groot relative": (
        "groot",
        False,
        ("--policy.use_relative_actions=true", '--policy.relative_exclude_joints=["gripper"]'),
    ),
    "pi0 relative, absolute statistics": ("pi0", False, ("--policy.use_relative_actions=true",)),
    "pi05 relative, absolute statistics": ("pi05", False, ("--policy.use_relative_actions=true",)),
    "pi05, relative statistics": ("pi05", True, ()),
}
SOUND = [name for name in RECIPES if "statistics" not in name]


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("datasets.config.HF_DATASETS_CACHE", root / "arrow")
        absolute = small_vlas.write_dataset(root / "absolute")
        yield absolute, small_vlas.with_relative_statistics(absolute, root / "relative")


@pytest.fixture(scope="module")
def trained(datasets, tmp_path_factory):
    """A recipe's run."""
    base_of = cache(lambda kind: small_vlas.write_base(kind, tmp_path_factory.mktemp(kind)))

    @cache
    def run_of(recipe):
        kind, is_relative, options = RECIPES[recipe]
        run = tmp_path_factory.mktemp("train") / "run"
        return small_vlas.fine_tune(kind, base_of(kind), datasets[is_relative], run, *options)

    return run_of


@pytest.fixture(scope="module")
def engine_of(trained, source_at):
    return cache(lambda recipe: source_at(trained(recipe)).load())


@pytest.fixture
def changed(trained, source_at, tmp_path):
    """A copy of a recipe's checkpoint, with other settings in its config."""

    def copy(recipe, **settings):
        folder = shutil.copytree(source_at(trained(recipe)).spec, tmp_path / "changed")
        with edited(folder / "config.json") as config:
            config |= settings
        return folder

    return copy


@pytest.mark.parametrize("recipe", SOUND)
def test_a_fine_tune_goes_from_its_runs_folder_to_a_report(trained, tmp_path, recipe):
    (tmp_path / "two_draws.toml").write_text("study.draws = 2")
    options = ("--episodes", 2, "--registration", "two_draws.toml")
    run = Command(tmp_path, None)("run", "--policy", trained(recipe), *options)
    checks = ("sanity_repeat", "sanity_parity", "preflight_statistics", "preflight_weights", "preflight_inputs")
    assert [verdict for case, verdict in run.verdicts.items() if case.startswith(checks)] == ["pass"] * 5, run.output
    assert run.results["policies"][0]["engine"] == ("batched by prompt" if "groot" in recipe else "staged")
    assert run.status == 0, run.output  # every check passes, and two episodes decide no claim
    assert "error" not in run.verdicts.values(), run.output
    measured = ("error", "floor", "other_top.ratio", "other_side.ratio", "wrong_instruction.ratio")
    assert min(run.figures[name] for name in measured) > 0
    assert run.results["policies"][0]["engine"] in (run.folder / "report.html").read_text()


@pytest.mark.parametrize("recipe", SOUND)
def test_actions_are_a_robots_alone_and_in_a_mixed_batch(engine_of, recipe):
    policy = engine_of(recipe)
    robot, (inputs, noise) = Robot(policy.model.checkpoint.folder), mix(policy)
    act = robot.whole_chunk if recipe == "groot relative" else robot.action_by_action
    expected = np.array([[act(obs, draw) for draw in draws] for obs, draws in zip(inputs, noise, strict=True)])
    assert gap(policy.infer_batch(inputs, noise)[:, :, :EXECUTED], expected) < ROUNDING
    assert gap(policy.infer(inputs[0], noise=noise[0, 0])["actions"][:EXECUTED], expected[0, 0]) < ROUNDING
    assert min(gap(expected[0], other) for other in expected[1:4]) > MATTERS  # the camera, the state and the prompt
    assert policy.engine == ("batched by prompt" if "groot" in recipe else "staged")


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ("pi0 relative, absolute statistics", "are those of absolute actions"),  # by mean and deviation
        ("pi05 relative, absolute statistics", "are those of absolute actions"),  # by quantiles
        ("pi05, relative statistics", "are far from the data"),
    ],
)
def test_statistics_of_the_other_kind_of_action_are_named(trained, tmp_path, recipe, words):
    study = open_study(trained(recipe), episodes=2, prediction_cache=tmp_path)
    (problem,) = preflight.bad_statistics(study, 0.5)
    assert f"the statistics of action {words}" in str(problem)


def test_a_type_that_is_not_listed_runs_and_the_terminal_and_the_report_say_so(saved, datasets, tmp_path):
    run = Command(tmp_path, datasets[0]).run("--policy", saved("vqbet"), "-m", "sanity", "--episodes", 2)
    assert run.status == 0, run.output
    said = "each with its own seed (the type vqbet is untested)"  # it draws categories, which no batch can pair
    assert said in " ".join(run.output.split())
    assert said in (run.folder / "report.html").read_text()


@pytest.mark.parametrize("recipe", ["pi05 relative", "groot relative"])
def test_the_recorded_actions_are_made_relative_where_lerobot_makes_them_so(trained, source_at, tmp_path, recipe):
    states = open_study(trained(recipe), episodes=1, prediction_cache=tmp_path).sample.states
    facts = source_at(trained(recipe)).examine([], states[:1])
    first = states[0].recorded[0] - np.array(states[0].inputs.state) * [1, 1, 1, 1, 0]
    assert (facts.relative.dimensions, facts.relative.rows[0]) == ([0, 1, 2, 3], pytest.approx(first, abs=1e-4))
    assert facts.shapes == {STATE: (JOINTS,), "action": (JOINTS,)}
    assert facts.statistics["action"]["min"][3] < 0 < facts.statistics["action"]["min"][4]


@pytest.mark.parametrize("recipe", ["pi05", "smolvla"])
def test_a_policy_with_real_time_chunking_gives_its_first_chunk(changed, source_at, recipe):
    folder = changed(recipe, rtc_config={"enabled": True})
    policy = source_at(folder).load()
    noise = noise_for(policy)
    expected = Robot(folder).whole_chunk(observation(), noise)
    assert gap(policy.infer(observation(), noise=noise)["actions"], expected) < ROUNDING
    assert gap(policy.infer_batch([observation()], noise[None, None])[0, 0], expected) < ROUNDING


def test_visual_memory_is_given_its_history(changed, source_at):
    memory = {"memory_frames": 2, "memory_stride": 2, "memory_temporal_attention_every": 1}
    folder = changed("pi05", use_visual_memory=True, **memory)
    policy, robot, obs = source_at(folder).load(), Robot(folder), observation(history=3)
    *earlier, now = (obs | {key: obs[key][step] for key in (TOP, SIDE, STATE)} for step in range(3))
    noise = noise_for(policy)
    ours = policy.infer_batch([obs], noise[None, None])[0, 0, :EXECUTED]
    assert gap(ours, robot.action_by_action(now, noise, earlier)) < ROUNDING
    assert gap(ours, robot.action_by_action(now, noise)) > MATTERS


@pytest.mark.parametrize(("recipe", "images", "tokens"), [("pi0", 6, 12), ("smolvla", 5, 13)])
def test_each_image_is_embedded_once_and_each_prefix_runs_once_without_padding(
    trained, source_at, monkeypatch, recipe, images, tokens
):
    monkeypatch.setattr(staged, "SMALL_WEIGHTS", 0)  # as at full size
    policy = source_at(trained(recipe)).load()
    policy.infer_batch([observation(7)], noise_for(policy)[None, None])  # the trial
    sampler, embedded, prefixes = policy.passes.sampler, [], []
    embed, fill = sampler._embed_images, sampler.flow.fill_cache
    sampler._embedded.clear()
    monkeypatch.setattr(sampler, "_embed_images", lambda given: embedded.extend(given) or embed(given))
    monkeypatch.setattr(sampler.flow, "fill_cache", lambda *given: prefixes.append(given[0].shape[:2]) or fill(*given))
    policy.infer_batch(*mix(policy))
    # Two cameras of 4 tokens and 4 words. π0 also embeds its absent camera's blank, and SmolVLA's state is a token.
    assert (len(embedded), prefixes) == (images, 2 * [(1, tokens), (1, tokens), (1, tokens), (1, tokens + 3)])


@pytest.mark.parametrize("recipe", ["pi0 relative", "pi05", "smolvla"])
def test_with_a_gpus_batches_an_input_gets_the_same_actions_in_any_company(
    trained, engine_of, source_at, monkeypatch, recipe
):
    inputs, noise = mix(engine_of(recipe))
    expected = engine_of(recipe).infer_batch(inputs, noise)
    monkeypatch.setattr(staged, "SMALL_ON_CPU", staged.Tuning(batch=3, token_step=7))
    policy = source_at(trained(recipe)).load()
    together = policy.infer_batch(inputs, noise)
    np.testing.assert_allclose(policy.infer_batch(inputs[3:4], noise[3:4])[0], together[3], rtol=0, atol=1e-4)
    assert (policy.engine, gap(together, expected) < ROUNDING) == ("staged", True)


def test_bfloat16_is_staged_too(changed, source_at):
    policy = source_at(changed("pi05", dtype="bfloat16")).load()
    inputs, noise = (part[:2] for part in mix(policy))
    expected = one_by_one(policy, inputs, noise)
    assert np.abs(policy.infer_batch(inputs, noise) - expected).mean() < 0.05 * np.abs(expected[0] - expected[1]).mean()
    assert policy.engine == "staged"


@pytest.mark.parametrize("release", ["other arithmetic", "other names"])
def test_where_the_internals_are_not_the_known_ones_it_falls_back_and_says_so(
    trained, source_at, monkeypatch, capsys, release
):
    policy = source_at(trained("pi05")).load()
    model = policy.model.network.model
    if release == "other arithmetic":
        step = model.denoise_step
        monkeypatch.setattr(model, "denoise_step", lambda **given: 1.1 * step(**given))
    else:
        embed = model.embed_prefix
        monkeypatch.setattr(model, "embed_prefix", lambda *renamed: embed(*renamed))
    inputs, noise = (part[:4] for part in mix(policy))
    assert gap(policy.infer_batch(inputs, noise), one_by_one(policy, inputs, noise)) < ROUNDING
    assert (policy.engine, capsys.readouterr().err.count("cannot run staged")) == ("batched", 1)


def test_out_of_memory_halves_the_staged_batch(trained, source_at, monkeypatch, capsys):
    monkeypatch.setattr(staged, "SMALL_ON_CPU", staged.Tuning(batch=8, token_step=1))
    policy = source_at(trained("smolvla")).load()
    fill = policy.passes.sampler.flow.fill_cache

    def limited(tokens, *rest):
        if len(tokens) > 2:
            raise torch.OutOfMemoryError
        return fill(tokens, *rest)

    monkeypatch.setattr(policy.passes.sampler.flow, "fill_cache", limited)
    inputs, noise = (part[:3] for part in mix(policy))
    assert gap(policy.infer_batch(inputs, noise), one_by_one(policy, inputs, noise)) < ROUNDING
    assert (policy.engine, "batches of 2" in capsys.readouterr().err) == ("staged", True)


def test_on_a_cpu_a_small_models_inputs_share_a_pass(engine_of, monkeypatch):
    policy, passes = engine_of("smolvla"), []
    inputs, noise = (part[:3] for part in mix(policy))
    policy.infer_batch(inputs, noise)  # the trial
    fill = policy.passes.sampler.flow.fill_cache
    monkeypatch.setattr(policy.passes.sampler.flow, "fill_cache", lambda *given: passes.append(1) or fill(*given))
    policy.infer_batch(inputs, noise)
    assert (len(passes), policy.smallest_batch) == (1, 8)


def test_the_benchmark_counts_operations_and_fails_without_parity(trained, source_at, monkeypatch):
    monkeypatch.setattr(staged, "SMALL_WEIGHTS", 0)  # as at full size
    policy = source_at(trained("pi05")).load()
    result = lerobot_engine.measure(policy, states=1, calls=2, repeats=1)
    assert (result.has_parity, result.limit > 2) == (True, True)
    monkeypatch.setattr(policy.passes.sampler.flow, "steps", 1)
    assert not lerobot_engine.measure(policy, states=1, calls=2, repeats=1).has_parity
