"""Conditions, the names that they may take, and the one effect of any change."""

from dataclasses import replace
from functools import partial

import arm
import numpy as np
import pytest

from probes import SetupError, condition, describe, disturbance
from probes.analysis.effects import effect_of
from probes.analysis.measures import MEASURES, Key
from probes.checks.agreement.repairs import repairs
from probes.conditions import CONDITIONS, DISTURBANCES, named
from probes.conditions.cameras import Occlusion
from probes.conditions.disturbed import disturbed_input
from probes.conditions.names import RESERVED


@pytest.fixture(autouse=True)
def forget_what_a_test_registers():
    before = dict(CONDITIONS), dict(DISTURBANCES)
    yield
    for registry, entries in zip((CONDITIONS, DISTURBANCES), before, strict=True):
        registry.clear()
        registry.update(entries)


class Batched(arm.Policy):
    """It has the sets of predictions that compare an engine with `infer`."""

    def infer_batch(self, observations, noise):
        if noise is None:
            return np.array([[self.infer(obs)["actions"]] for obs in observations])
        pairs = zip(observations, noise, strict=True)
        return np.array([[self.infer(obs, noise=each)["actions"] for each in draws] for obs, draws in pairs])


def register(name):
    def change(state, partner):
        return state.inputs.replace(cameras={"top": partner.inputs.cameras["top"]})

    change.__name__ = name
    condition("top", partner="scene")(change)


def test_each_name_that_the_study_uses_is_refused_for_a_condition_or_works(arm_study):
    registration = arm_study.registration
    needs = arm_study((), episodes=5).needs_of(registration.cases.values()) | {"parity", "other_top"}
    names = {*needs, *RESERVED, *MEASURES, *registration.claims, *arm_study.sample(5).robot.input_names}
    for noise in (0, 0.07):
        plain = arm_study(needs, episodes=5, policy=Batched(noise=noise))
        names |= {*plain.predictions.sets, *plain.columns}
    names |= {figure.name for figure in describe(plain.table)}
    names = {name.replace(":", ".").partition(".")[0] for name in names}
    assert {"few", "reference", "later", "floor"} <= names

    accepted = []
    for name in sorted(names):
        before = dict(CONDITIONS)
        try:
            register(name)
            named(name, plain.sample)
            accepted.append(name)
        except SetupError as error:
            assert f"called {name}" in str(error)  # noqa: PT017
            CONDITIONS.clear()
            CONDITIONS.update(before)
    assert {"few", "reference", "later", "tolerance", "top"} <= set(accepted)

    study = arm_study(needs | set(accepted), episodes=5, policy=Batched())
    for column, values in plain.columns.items():
        np.testing.assert_array_equal(study.columns[column], values, column)
    for name in accepted:
        np.testing.assert_array_equal(study.columns[f"{name}.effect"], plain.columns["other_top.effect"], name)
        assert Key.of(f"{name}.effect").condition == name
        assert replace(study.ratio_to_floor(name), name="") == replace(plain.ratio_to_floor("other_top"), name="")


@pytest.mark.parametrize("decorator", [condition("prompt"), disturbance("prompt")])
@pytest.mark.parametrize("function", [lambda state: None, partial(print)])
def test_a_function_without_a_name_is_refused(decorator, function):
    with pytest.raises(SetupError, match="Write it with `def`"):
        decorator(function)


@pytest.mark.parametrize("decorator", [condition, disturbance])
def test_a_decorator_without_its_brackets_is_refused(decorator):
    with pytest.raises(SetupError, match=r'\("cameras"\)'):
        decorator(register)


def test_a_disturbance_is_not_silently_taken_for_the_dimension_of_its_name(arm_study):
    @disturbance("state")
    def elbow(state, dose):
        return state + dose

    robot = arm_study.sample().robot
    dimensions = [each.model_copy(update={"name": each.name.removesuffix(".pos")}) for each in robot.dimensions]
    with pytest.raises(SetupError, match="name of one of the robot's dimensions"):
        disturbed_input("state.elbow", robot.model_copy(update={"dimensions": tuple(dimensions)}))


def test_a_misspelt_disturbance_of_a_camera_is_offered_the_delay_too(arm_study):
    with pytest.raises(SetupError, match=r"called 'dealy'\. There are: .*, delay\."):
        disturbed_input("top.dealy", arm_study.sample().robot)


@pytest.mark.parametrize("history", [1, 3])
def test_one_function_gives_the_effect_of_any_change(arm_study, history):
    """The arm's policy moves by 0.3 scales for a top image that is not its own, and by 0.2 for a side one."""
    study = arm_study(["other_top"], episodes=5, history=history)
    sample = study.sample

    def distances(change):
        return effect_of(change, study, sample, sample.studied, steps=30).distances

    measured = study.columns["other_top.effect"][sample.studied]
    np.testing.assert_allclose(distances(named("other_top", sample)), measured)
    whole = np.nanmedian(measured)
    exchanged = repairs(sample.robot)[0]
    assert distances(exchanged) == pytest.approx(whole * 5 / 3, rel=1e-3)
    assert distances(disturbed_input("side.cover", sample.robot).at(1)) == pytest.approx(whole * 2 / 3, rel=1e-3)
    assert distances(Occlusion("read", "top", top=0.5, left=0.5)) == pytest.approx(whole, rel=1e-3)
    assert distances(Occlusion("unread", "top", bottom=0.5)) == pytest.approx(0)
