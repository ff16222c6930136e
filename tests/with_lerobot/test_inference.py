import random
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from lerobot.policies.factory import get_policy_class
from small_lerobot import (
    EXECUTED,
    JOINTS,
    SIDE,
    STATE,
    TOP,
    as_on_a_robot,
    edited,
    gap,
    mix,
    noise_for,
    observation,
    one_by_one,
    save,
    with_actions_changed,
)

from probes.policies.lerobot import passes
from probes.policies.lerobot.checkpoint import locate
from probes.policies.lerobot.engine import Engine
from probes.policies.lerobot.identity import REVISION
from probes.policies.lerobot.loading import load
from probes.policies.lerobot.precision import robots_precision
from probes.policies.lerobot.randomness import PairedDraws, seed_of
from probes.support.errors import SetupError

KINDS = ["act", "ddpm", "ddim", "smolvla"]
ROUNDING, MATTERS = 1e-4, 1e-2  # the actions are between 12 and 36


def actions(policy, obs, seed=0):
    return policy.infer(obs, noise=noise_for(policy, seed))["actions"]


@pytest.mark.parametrize(
    ("kind", "history", "noise_shape", "steps"),
    [("act", 1, None, 6), ("ddpm", 2, (8, JOINTS), 4), ("ddim", 2, (8, JOINTS), 4), ("smolvla", 1, (6, 32), 6)],
)
def test_actions_are_those_of_lerobots_own_path(saved, loaded, kind, history, noise_shape, steps):
    policy = loaded(kind)
    assert (policy.history, policy.noise_shape) == (history, noise_shape)
    obs, noise = observation(history=history), noise_for(policy)
    ours = actions(policy, obs)
    assert ours.shape == (steps, JOINTS)
    assert gap(ours[:EXECUTED], as_on_a_robot(saved(kind), obs, noise, seed_of(noise))) < ROUNDING
    assert gap(ours[:EXECUTED], as_on_a_robot(saved(kind), obs, noise, seed_of(noise), processors=False)) > MATTERS


@pytest.mark.parametrize("history", [1, 3])
def test_other_lengths_of_history(tmp_path, source_at, history):
    policy = source_at(save("ddim", tmp_path, n_obs_steps=history)).load()
    obs = observation(history=history)
    assert gap(actions(policy, obs), as_on_a_robot(tmp_path, obs, noise_for(policy))) < ROUNDING


@pytest.mark.parametrize("kind", KINDS)
def test_each_input_matters(loaded, kind):
    policy = loaded(kind)
    obs, other = observation(0, policy.history), observation(1, policy.history, "drop the red cup")
    moved = {key for key in obs if gap(actions(policy, obs), actions(policy, obs | {key: other[key]})) > 10 * ROUNDING}
    assert moved == {TOP, SIDE, STATE} | ({"prompt"} if kind == "smolvla" else set())


@pytest.mark.parametrize("order", [[1, 1], [1, 0]])
def test_history_matters(loaded, order):
    obs = observation(history=2)
    wrong = obs | {key: obs[key][order] for key in (TOP, SIDE, STATE)}
    assert gap(actions(loaded("ddpm"), obs), actions(loaded("ddpm"), wrong)) > MATTERS


def test_lerobots_noise_argument_does_not_pair_ddpm_and_ours_does(saved, loaded):
    policy, obs = loaded("ddpm"), observation(history=2)
    theirs = [as_on_a_robot(saved("ddpm"), obs, noise_for(policy), seed) for seed in (1, 2)]
    assert gap(*theirs) > MATTERS
    assert gap(actions(policy, obs), actions(policy, obs)) == 0
    assert gap(actions(policy, obs), actions(policy, obs, seed=1)) > MATTERS


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_equals_one_call_each(loaded, kind):
    policy = loaded(kind)
    inputs, noise = mix(policy)
    assert gap(policy.infer_batch(inputs, noise), one_by_one(policy, inputs, noise)) < ROUNDING
    assert policy.engine == ("staged" if kind == "smolvla" else "batched")


@pytest.mark.parametrize(
    ("kind", "encoder", "images"),
    [("act", "backbone.conv", 5), ("ddpm", "backbone.0", 10), ("ddim", "backbone.0", 10)],
)
def test_each_distinct_image_is_encoded_once(loaded, kind, encoder, images):
    policy, seen = loaded(kind), []
    policy.infer_batch(*mix(policy))  # the first call has trials too
    modules = [module for name, module in policy.model.network.named_modules() if name.endswith(encoder)]
    hooks = [module.register_forward_pre_hook(lambda _, given: seen.append(len(given[0]))) for module in modules]
    policy.infer_batch(*mix(policy))
    for hook in hooks:
        hook.remove()
    assert sum(seen) == images


@pytest.mark.parametrize("kind", KINDS)
def test_no_state_is_kept_and_none_is_changed(loaded, kind):
    policy = loaded(kind)
    obs = observation(history=policy.history)
    first = actions(policy, obs)
    generator = torch.get_rng_state()
    policy.infer_batch(*mix(policy))
    actions(policy, observation(5, policy.history), seed=5)
    assert gap(actions(policy, obs), first) == 0
    assert torch.equal(generator, torch.get_rng_state())
    np.testing.assert_equal(obs, observation(history=policy.history))


@pytest.mark.parametrize(
    ("change", "is_batched"),
    [
        (lambda chunk: chunk + torch.randn_like(chunk), True),
        (lambda chunk: chunk + torch.empty_like(chunk).normal_() * torch.randn(len(chunk), 1, 1), True),
        (lambda chunk: chunk + torch.rand_like(chunk), False),
        (lambda chunk: chunk + torch.randn(JOINTS), False),
        (lambda chunk: chunk + torch.multinomial(torch.ones(len(chunk), 1000), 1)[..., None] / 1000, False),
        (lambda chunk: chunk + np.random.rand(), False),
        (lambda chunk: chunk + random.random(), False),
    ],
    ids=["normal", "two normals", "uniform", "shared by rows", "categorical", "numpy", "python"],
)
def test_an_unknown_types_randomness_is_found_and_paired(saved, source_at, change, is_batched):
    with with_actions_changed(change):
        policy = source_at(saved("act")).load()
        inputs, noise = mix(policy)
        batch = policy.infer_batch(inputs, noise)
        assert gap(batch, one_by_one(policy, inputs, noise)) < ROUNDING
    assert gap(batch[0, 0], batch[0, 1]) > MATTERS
    assert (policy.engine == "batched") == is_batched


def test_a_draw_that_changes_nothing_is_no_noise(saved, source_at):
    with with_actions_changed(lambda chunk: chunk + 0 * torch.randn_like(chunk)):
        assert source_at(saved("act")).load().noise_shape is None


@pytest.mark.parametrize("error", [torch.OutOfMemoryError, AssertionError])
def test_a_batch_that_fails_is_run_in_smaller_ones(saved, loaded, source_at, error):
    def at_most_two(chunk):
        if len(chunk) > 2:
            raise error
        return chunk

    inputs, noise = mix(loaded("act"))
    with with_actions_changed(at_most_two):
        batch = source_at(saved("act")).load().infer_batch(inputs, noise)
    assert gap(batch, one_by_one(loaded("act"), inputs, noise)) < ROUNDING


def test_a_type_that_changes_its_chunk_in_select_action_is_run_action_by_action(saved, loaded, source_at):
    act = get_policy_class("act")
    original = act.select_action
    with patch.object(act, "select_action", lambda self, batch: original(self, batch) + 1):
        ours = actions(source_at(saved("act")).load(), observation())
        assert gap(ours, as_on_a_robot(saved("act"), observation())) < ROUNDING
    assert gap(ours, actions(loaded("act"), observation())[:EXECUTED]) > MATTERS


def test_a_checkpoint_from_a_gpu_with_a_pretrained_backbone_needs_neither(copy_of, loaded, source_at):
    folder = copy_of("act")
    with edited(folder / "config.json") as config:
        config |= {"device": "cuda", "pretrained_backbone_weights": "ResNet18_Weights.IMAGENET1K_V1"}
    with edited(folder / "policy_preprocessor.json") as processor:
        next(s for s in processor["steps"] if s["registry_name"] == "device_processor")["config"]["device"] = "cuda"
    policy = source_at(folder, engine=False).load()
    assert gap(actions(policy, observation()), actions(loaded("act"), observation())) == 0
    assert not hasattr(policy, "infer_batch")


@pytest.mark.parametrize(
    ("obs", "words"),
    [
        ({key: value for key, value in observation().items() if key != SIDE}, f"reads the column {SIDE}"),
        (observation() | {STATE: np.zeros(7, np.float32)}, r"shape \(5,\), and the data gives \(7,\)"),
        (observation(history=2), "the data gives"),
    ],
)
def test_data_that_does_not_fit_is_named(loaded, obs, words):
    with pytest.raises(SetupError, match=words):
        loaded("act").infer(obs)


def test_the_draws_are_those_of_this_revision():
    """If this fails, cached predictions are stale: raise REVISION."""
    with PairedDraws([np.array([0.5, -0.5], np.float32)]):
        draws = torch.cat([torch.randn(1, 2), torch.randn(1, 2)]).flatten().tolist()
    assert (REVISION, draws) == (2, pytest.approx([0.5, -0.5, 0.7862, -0.7255], abs=1e-4))


def with_its_own_generator(chunk):
    """As some types do, it draws for one row at a time, from a generator that it seeds itself."""
    draws = [torch.randn(1, *chunk.shape[1:], generator=torch.Generator().manual_seed(0)) for _ in chunk]
    return chunk + torch.cat(draws)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (with_its_own_generator, "does not draw its noise row by row"),
        (lambda chunk: chunk + 0.3 * chunk.mean(0), "not those of single calls"),
        (lambda chunk: chunk + (len(chunk) == 6), "in a batch of 6 were not those of single calls"),
        (lambda chunk: chunk.view(1, 6, JOINTS), "it raised RuntimeError"),
    ],
    ids=["own generator", "mixed rows", "at one size", "an error"],
)
def test_a_batch_that_changes_the_actions_is_given_up_with_a_word(saved, source_at, capsys, change, words):
    with with_actions_changed(change):
        policy = source_at(saved("act")).load()
        inputs, noise = mix(policy)
        assert gap(policy.infer_batch(inputs, noise), one_by_one(policy, inputs, noise)) < ROUNDING
    assert (policy.engine, words in capsys.readouterr().err) == ("one at a time", True)


def test_statistics_for_each_step_are_applied_to_steps_when_the_rows_are_as_many(saved, source_at):
    class EachStep:
        """Like g05's: it counts single actions, and takes an array with a chunk's length for a chunk."""

        def reset(self):
            self.step = 0

        def __call__(self, action):
            if action.shape[-2] == 6:
                return action + torch.arange(6)[:, None]
            self.step += 1
            return action + (self.step - 1) % EXECUTED

    policy = Engine(replace(load(locate(str(saved("act")))), postprocessor=EachStep()))
    inputs, noise = mix(policy)  # six distinct rows
    batch = policy.infer_batch(inputs, noise)
    assert (policy.engine, gap(batch, one_by_one(policy, inputs, noise)) < ROUNDING) == ("batched", True)
    np.testing.assert_allclose(
        batch[0, 0] - policy.run(inputs[:1], [None]).raw[0].numpy(), np.c_[:6] * np.ones(5), 0, 1e-4
    )


def test_on_a_gpu_every_pass_and_every_group_of_images_has_one_size(saved, loaded, source_at, monkeypatch):
    monkeypatch.setattr(passes, "PADDED_ON", ("cpu",))
    policy, (inputs, noise), sizes = source_at(saved("act")).load(), mix(loaded("act")), set()
    policy.infer_batch(inputs, noise)  # the first call has single calls too
    for part in (policy.model.network.model.backbone.conv, policy.model.network.model.action_head):
        part.register_forward_pre_hook(lambda module, given: sizes.add((type(module).__name__, len(given[0]))))
    alone, together = policy.infer_batch(inputs[2:3], noise[2:3]), policy.infer_batch(inputs, noise)
    assert sizes == {("Conv2d", 16), ("Linear", 64)}
    assert gap(alone[0], together[2]) < ROUNDING > gap(together, one_by_one(loaded("act"), inputs, noise))


def test_a_gpu_multiplies_in_tf32_as_a_robots_does_and_only_meanwhile():
    torch.backends.cuda.matmul.allow_tf32 = False  # the default, which lerobot-train changes
    with robots_precision(torch.device("cuda"), use_amp=False):
        assert torch.backends.cuda.matmul.allow_tf32
    with robots_precision(torch.device("cpu"), use_amp=True):
        assert not torch.backends.cuda.matmul.allow_tf32


def test_a_type_that_we_never_ran_says_so(saved, source_at, monkeypatch, capsys):
    monkeypatch.setattr("probes.policies.lerobot.policy._TESTED", ())
    assert source_at(saved("act")).load().engine == "batched (the type act is untested)"
    assert "type act is untested" in capsys.readouterr().err
