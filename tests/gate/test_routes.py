"""The route error: in the sweep's order, as a rule of the gate, and the rules that yield to it."""

import lerobot_files
import numpy as np
import pytest
from gating import baseline_of, gated, measured, swept
from studies import Studies

from probes.analysis.proportions import trials_to_tell_apart
from probes.gate.comparison import Measured, States, gate
from probes.registration.files import read_template
from probes.robots import presets

STATE, RATE, LENGTH = "observation.state", 10, 60
AHEAD = np.arange(1, RATE + 1)[:, None]


def sides(episode):
    """For each step, the side to which the person swerves. It is drawn anew every second."""
    return np.random.default_rng(episode).choice([-1, 1], LENGTH // RATE + 1).repeat(RATE)


def demonstration(episode):
    hands = np.cumsum(np.column_stack([np.ones(LENGTH + 1), sides(episode)[: LENGTH + 1]]), axis=0) * 0.1
    return {STATE: hands[:-1].astype(np.float32), "action": hands[1:].astype(np.float32), "task": "go round"}


class Policy:
    """It cannot know the side. It draws one, or with `swerve=0` takes the middle, which has the least error."""

    def __init__(self, swerve=1, pace=1, tremor=0.0):
        self.swerve, self.pace, self.tremor = swerve, pace, tremor
        self.noise_shape = (RATE, 2)

    def infer(self, obs, *, noise=None):
        speed = 0.1 * np.array([self.pace, self.swerve * np.sign(noise[0, 0])])
        return {"actions": obs[STATE] + AHEAD * speed + (0.002 + self.tremor) * noise}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routes")
    names = dict.fromkeys(("action", STATE), ("x.pos", "y.pos"))
    lerobot_files.write_columns(folder / "data", list(map(demonstration, range(20))), "v3.0", fps=RATE, names=names)
    studies = Studies(Policy, folder / "data", folder)
    return lambda **settings: measured(studies((), episodes=20, gate=True, **settings))


@pytest.fixture(scope="module")
def sampling(study):
    return study()


@pytest.fixture(scope="module")
def hedging(study):
    return study(swerve=0, pace=0.8)


def test_a_policy_that_hedges_has_the_lower_error_and_is_ranked_and_gated_as_the_worse(sampling, hedging):
    sweep = swept(hedging=hedging, sampling=sampling)
    place = sweep.places["hedging"]
    assert (sweep.ranking.best, place.rank, place.tied_with_best) == ("sampling", 2, False)
    assert place.above_best.value < 0 < place.route_above_best.value
    assert "route_error" in gated(hedging, baseline_of(sampling)).failed


def test_a_sampling_policy_is_not_blocked_for_its_spread(sampling, hedging):
    run = gated(sampling, baseline_of(hedging), ["route_error", "error", "floor", "run_error", "error_y.pos"])
    assert (run.status, "floor" in run.failed) == (0, True)
    assert "since route_error passes" in run.tests["floor"].detail


def test_standing_still_has_a_route_error_near_1(study):
    assert np.nanmean(study(swerve=0, pace=0).columns["route_error"]) == pytest.approx(1, abs=0.2)


def blockers(rules, before, after):
    """The rules that block where each of 20 episodes has these means, give or take a little."""
    random = np.random.default_rng(0)
    candidate, baseline = (
        Measured({name: mean * random.normal(1, 0.01, 20) for name, mean in means.items()}) for means in (after, before)
    )
    return {each.rule.key for each in gate(candidate, baseline, States(np.arange(20), 5), rules) if each.blocks}


@pytest.mark.parametrize(
    ("before", "after", "blocking"),
    [
        (0.3, 0.3, set()),
        (0.3, 0.4, {"route_error", "error"}),
        (0.02, 0.03, {"error"}),
        (0.05, 0.1, {"route_error", "error"}),
    ],
)
def test_the_error_yields_only_to_a_route_error_that_has_hardly_risen(sampling, before, after, blocking):
    rules = [rule for rule in sampling.registration.gate if rule.key in ("route_error", "error")]
    assert blockers(rules, {"route_error": before, "error": 1}, {"route_error": after, "error": 1.5}) == blocking


def test_one_joints_error_yields_only_for_its_spread(sampling):
    rules = [rule for rule in sampling.registration.gate if rule.key in ("route_error", "error_x.pos")]
    before = {"route_error": 0.3, "error.x.pos": 1, "floor.x.pos": 0.1}
    assert blockers(rules, before, before | {"error.x.pos": 1.5, "floor.x.pos": 2}) == set()
    assert blockers(rules, before, before | {"error.x.pos": 1.5}) == {"error_x.pos"}


@pytest.mark.parametrize(
    ("own", "yields_to"),
    [
        ("", "route_error"),
        ("error.margin = 0.1", None),
        ('error = { margin = 0.1, yields_to = "route_error" }', "route_error"),
    ],
)
def test_a_margin_of_the_users_own_does_not_yield_unless_they_say_so(sampling, tmp_path, own, yields_to):
    (tmp_path / "mine.toml").write_text(f"[claims.gate]\n{own}")
    registration = read_template(tmp_path / "mine.toml").for_robot(sampling.sample.robot)
    assert registration.cases["gate.error"].yields_to == yields_to


def test_no_rule_yields_on_a_preset(sample):
    assert presets.of(sample.robot)
    assert {rule.yields_to for rule in read_template().for_robot(sample.robot).gate} == {None}


def test_within_a_run_the_later_step_is_chosen_unless_it_is_clearly_worse(study, sampling, hedging):
    nearly = study(tremor=0.002)
    assert swept(**{"run/100": sampling, "run/200": nearly}).ranking.best == "run/200"
    assert swept(**{"run/100": sampling, "other/200": nearly}).ranking.best == "run/100"
    assert swept(**{"run/100": sampling, "run/200": hedging}).ranking.best == "run/100"


def test_the_shortlist_has_at_most_three_and_prefers_the_last_step_of_each_run(study, sampling, hedging):
    steps = {"a/1": sampling, "a/2": sampling, "a/3": sampling, "b/1": sampling, "b/2": sampling, "c/1": hedging}
    shortlist = {name for name, place in swept(**steps).places.items() if place.shortlisted}
    assert (len(shortlist), shortlist >= {"a/3", "b/2"}, "c/1" in shortlist) == (3, True, False)


def test_a_smaller_difference_takes_more_trials():
    assert (trials_to_tell_apart(0.3), trials_to_tell_apart(0.2)) == (35, 80)  # as docs/choosing.md says
