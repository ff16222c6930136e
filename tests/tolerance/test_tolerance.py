"""The sheet and the maps, on policies whose tolerances are known by construction."""

import math
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import arm
import numpy as np
import pytest
import sighted
from command import Command
from hypothesis import given
from hypothesis import strategies as st
from studies import Studies

from probes import Estimate, SetupError, disturbance
from probes.analysis.distances import standing_still
from probes.conditions import DISTURBANCES, images
from probes.gate.tolerances import shrunk
from probes.record import ToleranceRecord
from probes.support.errors import LostRuleError, NotApplicableError
from probes.tolerance import Sheet
from probes.tolerance.records import tolerance_records
from probes.tolerance.search import search
from probes.tolerance.yardstick import differences


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return sighted.write(tmp_path_factory.mktemp("sighted") / "data", 10)


@pytest.fixture(scope="module")
def studies(data):
    return Studies(sighted.Policy, data, data.parent / "cache")


@pytest.fixture(scope="module")
def yardstick(studies):
    """That of the part of an episode where it is narrowest, in scales."""
    share = studies.registration.cases["tolerance.top_shift"].demonstration_share
    return cache(lambda episodes=10: share * min(differences(studies.sample(episodes), 30).values()))


@pytest.fixture
def sheet_of(studies, yardstick):
    def make(wrap=lambda policy: policy, episodes=10, **settings):
        policy = sighted.Policy(studies.sample(episodes).robot.scales, yardstick(episodes), **settings)
        return Sheet(studies(policy=wrap(policy), episodes=episodes))

    return make


@pytest.fixture
def no_maps(monkeypatch):
    """They take more predictions than a line does."""
    monkeypatch.setattr("probes.tolerance.sheet.occlusion_maps", lambda *_: [])


def found(sheet, key, **registered):
    case = sheet.study.registration.cases[f"tolerance.{key}"]
    return sheet.tolerance(case.model_copy(update={"advisory": "needed" not in registered} | registered))


def ratio(sheet, name, dose):
    share = sheet.study.registration.cases["tolerance.top_shift"].demonstration_share
    return sheet.doses.movement_at(name, dose, share).ratio


@pytest.mark.parametrize(
    ("name", "truth", "within", "beyond"),
    [
        ("shift", 0.014, 0.01, 0.02),
        ("shift", 0.11, 0.08, 0.16),
        ("rotation", 6, 4, 8),
        ("zoom", 0.23, 0.16, 0.32),
        ("brightness", 0.42, 0.35, 0.5),
        ("white_balance", 0.03, 0.02, 0.04),
        ("blur", 0.06, 0.04, 0.08),
        ("cover", 0.11, 0.08, 0.16),
        ("delay", 0.14, 0.1, 0.2),
    ],
)
def test_the_true_tolerance_lies_between_two_neighbouring_doses(sheet_of, no_maps, name, truth, within, beyond):
    tolerance = found(sheet_of(reads=name, tolerates=truth), f"top_{name}")
    assert (tolerance.within, tolerance.beyond) == (within, beyond)
    assert len(tolerance.tried) == 3


def test_a_history_is_disturbed_in_every_frame(sheet_of):
    sheet = sheet_of(reads="brightness", tolerates=0.25, history=3)
    assert ratio(sheet, "top.brightness", 0.5).value == pytest.approx(2, rel=0.05)


def test_an_offset_is_taken_off_a_position_so_only_a_policy_that_ignores_the_state_suffers(sheet_of, yardstick):
    follows = found(sheet_of(), "state_elbow.pos")
    assert (follows.within, follows.beyond) == (2, math.inf)
    sheet = sheet_of(follows=False)
    tolerance = found(sheet, "state_elbow.pos")
    truth = yardstick() * sheet.study.sample.robot.scales[arm.ELBOW]  # the other joints do not dilute it
    assert tolerance.within < truth < tolerance.beyond <= 2.5 * tolerance.within
    moved = tolerance_records([sheet])[0].at_the_tolerance
    assert (moved.dimension, moved.amount) == ("elbow.pos", pytest.approx(tolerance.within, rel=1e-3))


@pytest.mark.parametrize("worse", [{"spread": 0.5}, {"gain": 0.4}], ids=["unsteady", "hedging"])
def test_a_worse_policy_gets_no_wider_a_tolerance(sheet_of, no_maps, worse):
    assert found(sheet_of(tolerates=0.03, **worse), "top_shift").within == 0.02


def test_a_policy_that_stands_still_gets_no_sheet_and_is_told_why(sheet_of):
    sheet = sheet_of(gain=0)
    estimate = found(sheet, "top_shift", needed=0.01).estimate
    assert estimate.doubt.startswith("the policy has not learned the task: its error is")
    (line,) = tolerance_records([sheet])
    assert (line.is_decided, line.within, line.tried, sheet.uses) == (False, None, [], {})
    assert line.refusal.error > line.refusal.guess_error


def test_the_yardstick_stays_within_its_bounds_where_episodes_are_the_same_or_unlike(studies):
    sample = studies.sample(10)

    def whole(recorded_of):
        """Over the motion, where the episodes' recorded moves are these."""
        still = standing_still(sample.states, sample.robot)
        states = []
        for state, usual in zip(sample.states, still, strict=True):
            moves = np.ones((30, 1)) * sample.robot.scales * recorded_of(state)
            states.append(replace(state, recorded=usual + moves))
        return max(differences(replace(sample, states=states), 30).values())

    random = np.random.default_rng(0)
    assert whole(lambda state: 1) == pytest.approx(0.25)
    assert whole(lambda state: random.choice([-1, 1], 5)) == pytest.approx(1)
    assert whole(lambda state: 1 + 0.4 * random.normal(size=5)) == pytest.approx(0.5, abs=0.05)
    with pytest.raises(NotApplicableError, match="do not move"):
        whole(lambda state: 0)


def test_a_map_finds_the_one_region_that_a_policy_reads(sheet_of):
    sheet = sheet_of(region=np.s_[17:23, 33:39], tolerates=0.2)
    found(sheet, "side_cover")
    ratios = np.array([each.ratios for each in sheet.occlusion_maps["side"]])
    assert np.argwhere(ratios.max(axis=0) > 0).tolist() == [[2, 4]]
    assert len(ratios) == 8


def test_an_ignored_camera_is_not_praised(sheet_of):
    tolerance = found(sheet_of(), "side_shift", needed=0.03)
    assert tolerance.estimate.doubt == "the policy ignores the side camera"
    assert math.isnan(tolerance.estimate.value)


def blind_where(is_blind):
    """A wrapper that shows the policy a top image with nothing to see in some states."""

    def wrap(policy):
        def infer(obs, *, noise, infer=policy.infer):
            episode, step = obs[sighted.STATE][-2:].round()
            plain = np.full_like(obs[sighted.TOP], 100 + episode)
            return infer(obs | {sighted.TOP: plain} if is_blind(episode, step) else obs, noise=noise)

        policy.infer = infer
        return policy

    return wrap


@pytest.mark.parametrize(
    ("is_blind", "part"),
    [
        (lambda episode, step: step > 9, "at the start"),
        (lambda episode, step: step != 10, "before a grasp"),  # which none of the five points of an episode shows
    ],
)
def test_a_camera_that_is_needed_in_one_part_is_used_and_held_to_that_part(sheet_of, no_maps, is_blind, part):
    sheet = sheet_of(wrap=blind_where(is_blind), tolerates=0.014)
    found(sheet, "top_shift")
    (line,) = tolerance_records([sheet])
    assert (line.reliance, line.tried[-1].part) == ("used", part)
    assert line.within in (0.01, 0.02)  # that part's yardstick is at most twice the narrowest


def test_a_camera_that_one_episode_needs_is_neither_ignored_nor_tolerant(sheet_of, no_maps):
    sheet = sheet_of(wrap=blind_where(lambda episode, step: episode != 3), episodes=8)
    found(sheet, "top_shift")
    (line,) = tolerance_records([sheet])
    assert (line.ignored, line.reliance, line.within) == (False, "undecided", 0.02)


def test_a_line_that_an_earlier_release_called_ignored_decides_nothing():
    stored = {"policy": "it", "name": "top.shift", "unit": "%", "within": None, "beyond": None, "ignored": True}
    line = ToleranceRecord.model_validate(stored)
    assert (line.ignored, line.is_decided, line.target, line.what) == (False, False, "top", "shift")


def test_a_camera_that_is_barely_used_is_measured_and_not_praised(sheet_of):
    sheet = sheet_of(tolerates=1)
    assert found(sheet, "top_shift").estimate.doubt == "the policy barely uses the top camera"
    (line,) = tolerance_records([sheet])
    assert (line.ignored, line.reliance, line.within) == (False, "weak", 0.32)


def test_a_percentage_typed_for_a_fraction_is_refused(sheet_of):
    with pytest.raises(SetupError, match=r"Write 3% as 0\.03"):
        found(sheet_of(), "top_shift", needed=3)


def test_too_few_episodes_give_no_tolerance(sheet_of, no_maps):
    estimate = found(sheet_of(episodes=3), "top_shift").estimate
    assert estimate.doubt == "it takes 5 episodes, not 3"
    assert math.isnan(estimate.value)


def test_a_dose_that_breaks_one_state_is_not_tolerated(sheet_of):
    def fragile(policy):
        def infer(obs, *, noise, infer=policy.infer):
            is_dark = obs[sighted.TOP][..., 1].max() < 100 and tuple(obs[sighted.STATE][-2:]) == tuple(chosen[-2:])
            return {"actions": infer(obs, noise=noise)["actions"] * (np.nan if is_dark else 1)}

        policy.infer, chosen[:] = infer, [-1, -1]
        return policy

    chosen = []
    sheet = sheet_of(wrap=fragile, reads="brightness", tolerates=5)
    chosen[:] = sheet.doses.sample.states[0].inputs.state
    assert ratio(sheet, "top.brightness", 0.1).below(1)
    assert ratio(sheet, "top.brightness", 0.7).above(1)


def test_a_needed_dose_is_not_skipped_when_the_policy_samples_on_its_own(sheet_of):
    class Own:
        noise_shape = None

        def infer(self, obs):
            return {"actions": np.random.default_rng().normal(size=(30, 5))}

    sheet = sheet_of(wrap=lambda _: Own())
    with pytest.raises(LostRuleError, match="samples on its own"):
        found(sheet, "top_shift", needed=0.03)
    with pytest.raises(NotApplicableError):
        found(sheet, "top_zoom")


def test_a_users_own_disturbance_gets_a_line_and_its_mistakes_are_named(sheet_of, no_maps, monkeypatch):
    for name in ("shade", "crop"):
        monkeypatch.setitem(DISTURBANCES, name, None)
        del DISTURBANCES[name]

    @disturbance("cameras")
    def shade(image, dose):
        return image / dose

    @disturbance("cameras")
    def crop(image, dose):
        return image[1:]

    def line(name):
        return found(sheet, "top_shift", name=f"tolerance.top_{name}", measure=f"top.{name}", doses=[1.5, 3, 6])

    sheet = sheet_of(reads="brightness", tolerates=0.5)
    assert str(line("shade").estimate) == "tolerance.top.shade = 1.5 [1.5, 3]"
    with pytest.raises(SetupError, match="crop must return what it was given"):
        line("crop")
    with pytest.raises(SetupError, match=r"no disturbance of top called 'fog'\. There are: shift"):
        line("fog")


def test_a_shift_moves_the_image_by_that_share_of_its_width_in_each_of_four_directions():
    image = np.zeros((40, 100, 3), np.uint8)
    image[20, 50] = 255
    moved = {tuple(np.argwhere(images.shift(image, 0.05, way)[..., 0] == 255)[0]) for way in range(4)}
    assert moved == {(15, 45), (15, 55), (25, 45), (25, 55)}


@given(st.floats(0.3, 200), st.floats(1.01, 2.5), st.none() | st.integers(0, 6))
def test_the_search_finds_what_a_full_grid_would(truth, width, first):
    def at(dose):
        return Estimate("", dose / truth, dose / truth / width, dose / truth * width, 40, 10)

    ladder = [2**rung for rung in range(7)]
    tried = search(at, ladder, 1, None if first is None else ladder[first])

    def edges(doses):
        under, over = [d for d in doses if at(d).below(1)], [d for d in doses if at(d).above(1)]
        return under[-1:], over[:1]

    assert edges(tried) == edges(ladder)
    assert len(tried) <= 6


@pytest.fixture
def command(data, tmp_path):
    return Command(tmp_path, data, "sighted:policy")


def registered(command, text):
    (command.folder / "preregistration.toml").write_text(f"format = 1\n{text}")


def test_a_sheet_is_held_to_the_registered_needs_and_then_to_its_baseline(command, yardstick):
    needs = "[claims.tolerance]\ntop_shift.needed = 0.03\nside_shift.needed = 0.03\n"
    own = 'top_far = { measure = "top.shift", doses = [0.32], needed = 0.32, claim = "It may." }\n'
    registered(command, needs + own)
    steady = {"tolerates": 0.11, "yardstick": yardstick(5)}
    recorded = command.run("-m", "tolerance", "-k", "shift or far", "--record", "--episodes=5", **steady)
    verdicts = [recorded.verdicts[f"tolerance.{key}"] for key in ("top_shift", "top_far", "side_shift")]
    assert verdicts == ["pass", "fail", "unclassified"], recorded.output
    lines = {(line["reliance"], line["ignored"], line["within"]) for line in recorded.results["tolerances"]}
    assert lines == {("used", False, 0.08), ("used", False, 0), ("ignored", True, None)}

    registered(command, "[claims.tolerance_kept]\nall.advisory = false")
    noisier = steady | {"tolerates": 0.03, "spread": 0.5}  # by its own floor it would tolerate more than the baseline
    run = command.run("--baseline", recorded.folder, "-m", "tolerance", "-k", "shrunk", **noisier)
    assert (run.status, run.verdicts) == (1, {"tolerance_kept.all": "fail"}), run.output
    assert "top.shift was tolerated up to 8%" in run.tests["tolerance_kept.all"]["detail"]


def test_a_need_that_is_undecided_blocks(command):
    registered(command, "[claims.tolerance]\nside_shift.needed = 0.03")
    run = command.run("-m", "tolerance", "-k", "side_shift or side_zoom", "--episodes=5")
    assert (run.status, [test["blocks"] for test in run.results["tests"]]) == (10, [True, False]), run.output


def test_a_policy_keeps_its_own_tolerances_and_losing_one_is_advisory(sheet_of, no_maps):
    sheet = sheet_of(tolerates=0.11)
    found(sheet, "top_shift")
    (line,) = tolerance_records([sheet])
    case = sheet.study.registration.cases["tolerance_kept.all"]

    def lost(line, **settings):
        results = SimpleNamespace(tolerances=[line])
        baseline = SimpleNamespace(results=results, columns=sheet.study.columns, steps_for=lambda study: 30)
        return " ".join(shrunk(sheet_of(**settings).study, baseline, case))

    assert case.advisory
    assert lost(line, tolerates=0.11) == ""
    assert "tolerated up to 8%, where now" in lost(line, tolerates=0.03)
    assert "has not learned the task" in lost(line, gain=0)
    of_an_earlier_release = line.model_copy(update={"yardstick": None})
    assert "times the baseline's floor" in lost(of_an_earlier_release, tolerates=0.01, spread=0.5)


@pytest.mark.parametrize(
    ("episodes", "gain", "why"),
    [(3, 1, "No tolerance was decided from 3 episodes"), (5, 0, "has not learned the task")],
)
def test_a_sheet_that_was_asked_for_and_has_no_line_does_not_exit_0(command, episodes, gain, why):
    run = command.run("-m", "tolerance", "-k", "top_shift", f"--episodes={episodes}", gain=gain)
    assert (run.status, why in " ".join(run.output.split())) == (10, True), run.output
