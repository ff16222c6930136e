import constructed
import numpy as np
import pytest
from scipy import stats

from probes.analysis.proportions import paired_difference, share
from probes.checks.closed_loop import Loop
from probes.registration.files import load_registration
from probes.support.errors import BrokenPolicyError, SetupError

DESIGN = load_registration().study
LOOP = ("-m", "closed_loop", "--policy", "constructed:Actor", "--environment", "constructed:Environment")


class Fixed:
    def __init__(self, chunk):
        self.chunk, self.noises = chunk, []

    def infer(self, obs, *, noise=None):
        self.noises.append(noise)
        return {"actions": self.chunk}


@pytest.mark.parametrize(
    ("shares", "view", "task"),
    [
        ({"trained": 0.9, "unseen": 0.9, "other": 0.05}, "pass", "pass"),
        ({"trained": 0.3, "unseen": 0.0, "other": 0.7}, "fail", "fail"),
        ({"trained": 0.5, "unseen": 0.35, "other": 0.5}, "unclassified", "unclassified"),
        ({"trained": 0.0, "unseen": 0.0}, "unclassified", "unclassified"),
    ],
)
def test_each_rule_gives_the_verdict_built_in(probes, shares, view, task):
    run = probes.run(*LOOP, "-n", 2, **shares)
    assert [run.verdicts[case] for case in ("closed_loop_view.unseen", "closed_loop_task.named")] == [view, task]
    assert run.figures["closed_loop.success.trained"] == pytest.approx(shares["trained"], abs=0.12)


def test_it_runs_only_on_request_and_needs_an_environment(probes):
    assert not any("closed_loop" in case for case in probes.run("-m", "not (properties or gate)").verdicts)
    run = probes.run("-m", "closed_loop")
    assert run.status == 10
    assert "--environment" in run.output


def test_the_policy_runs_as_the_robots_client_runs_it():
    chunk = np.linspace(-2, 2, 15)[:, None] * np.ones(8)
    chunk[:, 7] = [0.4, 0.6] * 7 + [0]
    policy, environment = Fixed(chunk), constructed.Environment()
    Loop(policy, environment).trials(1, DESIGN)
    sent = np.array(environment.actions)
    np.testing.assert_allclose(sent[:, 0], np.clip(chunk[[*range(8), *range(4)], 0], -1, 1), atol=1e-6)
    assert sent[:, 7].tolist() == [0, 1] * 6
    np.testing.assert_array_equal(policy.noises[:2], policy.noises[2:])
    assert not np.array_equal(*policy.noises[:2])


def test_nan_is_the_policys_fault_and_a_silent_environment_is_not():
    with pytest.raises(BrokenPolicyError):
        Loop(Fixed(np.full((15, 8), np.nan)), constructed.Environment()).trials(1, DESIGN)
    environment = constructed.Environment()
    environment.step = lambda action: ({}, 0, True, False, {"other_task_done": True})
    with pytest.raises(SetupError, match="is_success"):
        Loop(Fixed(np.zeros((15, 8))), environment).trials(1, DESIGN)


@pytest.mark.parametrize(("hits", "trials"), [(0, 20), (20, 20), (81, 263), (1, 10)])
def test_a_share_has_wilsons_interval(hits, trials):
    ours = share("", np.arange(trials) < hits, 10)
    theirs = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    assert (ours.value, ours.low, ours.high) == pytest.approx((hits / trials, *theirs), abs=1e-6)
    assert ours.doubt == ""


def test_few_trials_decide_nothing():
    assert share("", np.ones(9, bool), 10).doubt
    assert share("", np.ones(0, bool), 10).doubt
    assert paired_difference("", np.ones(9, bool), np.ones(9, bool), 10).doubt


def pairs(counts):
    return np.repeat([[True, True], [True, False], [False, True], [False, False]], counts, axis=0).T


@pytest.mark.parametrize("chances", [(0.7, 0.2, 0.05, 0.05), (0.3, 0.2, 0.2, 0.3), (0.1, 0.4, 0.4, 0.1)])
def test_a_paired_difference_covers_the_truth(chances):
    truth, random = chances[1] - chances[2], np.random.RandomState(0)
    found = [paired_difference("", *pairs(counts), 10) for counts in random.multinomial(100, chances, size=1500)]
    assert 0.935 <= np.mean([each.low <= truth <= each.high for each in found]) <= 0.97


@pytest.mark.parametrize(
    ("counts", "interval"), [((36, 12, 2, 0), (0.0569, 0.3404)), ((20, 12, 2, 16), (0.0562, 0.3292))]
)
def test_a_paired_difference_has_newcombes_interval(counts, interval):
    found = paired_difference("", *pairs(counts), 10)
    assert (found.low, found.high) == pytest.approx(interval, abs=1e-4)


@pytest.mark.parametrize("counts", [(80, 20, 0, 0), (1, 0, 0, 1)])
def test_outcomes_that_show_no_agreement_are_taken_as_independent(counts):
    first, second = (share("", side, 1) for side in pairs(counts))
    found = paired_difference("", *pairs(counts), 1)
    assert found.value - found.low == pytest.approx(np.hypot(first.value - first.low, second.high - second.value))
