"""The sheet and the maps, on policies whose tolerances are known by construction."""

import math

import numpy as np
import pytest
import sighted
from command import Command
from hypothesis import given
from hypothesis import strategies as st

from probes import Estimate, SetupError, disturbance, open_study
from probes.conditions import DISTURBANCES, images
from probes.support.errors import LostRuleError, NotApplicableError
from probes.tolerance import Sheet
from probes.tolerance.records import tolerance_records
from probes.tolerance.search import search


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return sighted.write(tmp_path_factory.mktemp("sighted") / "data", 10)


@pytest.fixture
def sheet_of(data, tmp_path):
    def make(registration="", wrap=lambda policy: policy, episodes=10, **settings):
        (file := tmp_path / "preregistration.toml").write_text(f"format = 1\n[claims.tolerance]\n{registration}")
        policy = sighted.Policy([1] * 5, **settings)
        study = open_study(wrap(policy), data, episodes=episodes, registration=file, prediction_cache=data.parent)
        policy._scales = study.sample.robot.scales
        return Sheet(study)

    return make


def found(sheet, key):
    return sheet.tolerance(sheet.study.registration.cases[f"tolerance.{key}"])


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
def test_the_true_tolerance_lies_between_two_neighbouring_doses(sheet_of, monkeypatch, name, truth, within, beyond):
    monkeypatch.setattr("probes.tolerance.sheet.occlusion_maps", lambda *_: [])
    tolerance = found(sheet_of(reads=name, tolerates=truth), f"top_{name}")
    assert (tolerance.within, tolerance.beyond) == (within, beyond)
    assert len(tolerance.tried) == 3


def test_a_history_is_disturbed_in_every_frame(sheet_of):
    sheet = sheet_of(reads="brightness", tolerates=0.25, history=3)
    assert sheet.doses.ratio("top.brightness", 0.5).value == pytest.approx(2, rel=0.05)


def test_an_offset_is_taken_off_a_position_so_only_a_policy_that_ignores_the_state_suffers(sheet_of):
    follows, ignores = (found(sheet_of(follows=each), "state_elbow.pos") for each in (True, False))
    assert (follows.within, follows.beyond) == (2, math.inf)
    sheet = sheet_of(follows=False, spread=0.03)
    truth = 2**0.5 * 0.03 * sheet.study.sample.robot.scales[1] * 4**0.5  # one of four moving dimensions
    tolerance = found(sheet, "state_elbow.pos")
    assert (tolerance.within, tolerance.beyond) == (0.5, 1)
    assert tolerance.within < truth < tolerance.beyond
    assert ignores.tried[2].value > 0.8 > 0.01 > follows.tried[2].value


def test_a_map_finds_the_one_region_that_a_policy_reads(sheet_of):
    sheet = sheet_of(region=np.s_[17:23, 33:39], tolerates=1)
    found(sheet, "side_cover")
    ratios = np.array([each.ratios for each in sheet.occlusion_maps["side"]])
    assert np.argwhere(ratios.max(axis=0) > 0).tolist() == [[2, 4]]
    assert len(ratios) == 8


def test_an_ignored_camera_is_not_praised(sheet_of):
    tolerance = found(sheet_of("side_shift.needed = 0.03"), "side_shift")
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
    ("episodes", "is_blind"),
    [(8, lambda episode, step: episode == 3), (10, lambda episode, step: step > 10)],
    ids=["in all episodes but one", "only at the start"],
)
def test_a_camera_that_is_needed_in_some_states_is_neither_ignored_nor_tolerant(sheet_of, episodes, is_blind):
    sheet = sheet_of(wrap=blind_where(is_blind), episodes=episodes)
    found(sheet, "top_shift")
    (line,) = tolerance_records([sheet])
    assert (line.ignored, line.reliance, line.within) == (False, "undecided", 0.02)


def test_a_camera_that_is_barely_used_is_measured_and_not_praised(sheet_of):
    sheet = sheet_of(tolerates=1)
    assert found(sheet, "top_shift").estimate.doubt == "the policy barely uses the top camera"
    (line,) = tolerance_records([sheet])
    assert (line.ignored, line.reliance, line.within) == (False, "weak", 0.32)


def test_a_percentage_typed_for_a_fraction_is_refused(sheet_of):
    with pytest.raises(SetupError, match=r"Write 3% as 0\.03"):
        found(sheet_of("top_shift.needed = 3"), "top_shift")


def test_too_few_episodes_give_no_tolerance(sheet_of):
    estimate = found(sheet_of(episodes=3), "top_shift").estimate
    assert estimate.doubt == "it takes 5 episodes, not 3"
    assert math.isnan(estimate.value)


def test_a_dose_that_breaks_one_state_in_forty_is_not_tolerated(sheet_of):
    def fragile(policy):
        def infer(obs, *, noise, infer=policy.infer):
            is_dark = obs[sighted.TOP][..., 1].max() < 100 and tuple(obs[sighted.STATE][-2:]) == tuple(chosen[-2:])
            return {"actions": infer(obs, noise=noise)["actions"] * (np.nan if is_dark else 1)}

        policy.infer, chosen[:] = infer, [-1, -1]
        return policy

    chosen = []
    sheet = sheet_of(wrap=fragile, reads="brightness", tolerates=5)
    chosen[:] = sheet.doses.sample.states[0].inputs.state
    assert sheet.doses.ratio("top.brightness", 0.1).below(1)
    assert sheet.doses.ratio("top.brightness", 0.7).above(1)


def test_a_needed_dose_is_not_skipped_when_the_policy_samples_on_its_own(sheet_of):
    class Own:
        noise_shape = None

        def infer(self, obs):
            return {"actions": np.random.default_rng().normal(size=(30, 5))}

    sheet = sheet_of("top_shift.needed = 0.03", wrap=lambda _: Own())
    with pytest.raises(LostRuleError, match="samples on its own"):
        found(sheet, "top_shift")
    with pytest.raises(NotApplicableError):
        found(sheet, "top_zoom")


def test_a_users_own_disturbance_gets_a_line_and_its_mistakes_are_named(sheet_of, monkeypatch):
    monkeypatch.setattr("probes.tolerance.sheet.occlusion_maps", lambda *_: [])
    for name in ("shade", "crop"):
        monkeypatch.setitem(DISTURBANCES, name, None)
        del DISTURBANCES[name]

    @disturbance("cameras")
    def shade(image, dose):
        return image / dose

    @disturbance("cameras")
    def crop(image, dose):
        return image[1:]

    line = '"{{camera}}_{0}" = {{ measure = "{{camera}}.{0}", doses = [1.5, 3, 6], claim = "It may." }}\n'
    sheet = sheet_of("".join(map(line.format, ("shade", "crop", "fog"))), reads="brightness", tolerates=0.5)
    assert str(found(sheet, "top_shade").estimate) == "tolerance.top.shade = 1.5 [1.5, 3]"
    with pytest.raises(SetupError, match="crop must return what it was given"):
        found(sheet, "top_crop")
    with pytest.raises(SetupError, match=r"no disturbance of top called 'fog'\. There are: shift"):
        found(sheet, "top_fog")


def test_a_shift_moves_the_image_by_that_share_of_its_width_in_each_of_four_directions():
    image = np.zeros((40, 100, 3), np.uint8)
    image[20, 50] = 255
    moved = {tuple(np.argwhere(images.shift(image, 0.05, way)[..., 0] == 255)[0]) for way in range(4)}
    assert moved == {(15, 45), (15, 55), (25, 45), (25, 55)}


@given(st.floats(0.3, 200), st.floats(1.01, 2.5), st.none() | st.integers(0, 6))
def test_the_search_finds_what_a_full_grid_would(truth, width, first):
    def ratio(dose):
        return Estimate("", dose / truth, dose / truth / width, dose / truth * width, 40, 10)

    ladder = [2**rung for rung in range(7)]
    tried = search(ratio, ladder, 1, None if first is None else ladder[first])

    def edges(doses):
        under, over = [d for d in doses if ratio(d).below(1)], [d for d in doses if ratio(d).above(1)]
        return under[-1:], over[:1]

    assert edges(tried) == edges(ladder)
    assert len(tried) <= 6


@pytest.fixture
def command(data, tmp_path):
    return Command(tmp_path, data, "sighted:policy")


def registered(command, text):
    (command.folder / "preregistration.toml").write_text(f"format = 1\n{text}")


def test_registered_needs_pass_fail_or_stay_undecided(command):
    registered(command, "[claims.tolerance]\ntop_shift.needed = 0.015\nside_shift.needed = 0.015")
    passed = command.run("-m", "tolerance", "-k", "top_shift or top_zoom")
    assert (passed.status, passed.figures["tolerance.top.shift"]) == (0, 0.02), passed.output
    failed = command.run("-m", "tolerance", "-k", "top_shift", tolerates=0.007)
    assert (failed.status, failed.verdicts) == (1, {"tolerance.top_shift": "fail"})
    ignored = command.run("-m", "tolerance", "-k", "side_shift")
    assert (ignored.status, ignored.results["tolerances"][0]["ignored"]) == (10, True)


def test_a_tolerance_that_shrank_is_reported_and_blocks_once_registered(command):
    baseline = command.run("-m", "tolerance", "-k", "top_shift", "--record", "--episodes=5", tolerates=0.11).folder
    gate = ("--baseline", baseline, "-m", "gate or tolerance", "-k", "shrunk or motion_start")
    noisier = {"tolerates": 0.03, "spread": 0.5}  # by its own floor it would tolerate more than the baseline
    reported = command.run(*gate, **noisier)
    assert (reported.status, reported.verdicts["tolerance_kept.all"]) == (0, "fail"), reported.output
    assert "top.shift was tolerated up to 8%" in reported.tests["tolerance_kept.all"]["detail"]
    registered(command, "[claims.tolerance_kept]\nall.advisory = false")
    assert [command.run(*gate, **each).status for each in (noisier, {"tolerates": 0.11})] == [1, 0]


def test_a_sheet_that_was_asked_for_and_has_no_line_does_not_exit_0(command):
    run = command.run("-m", "tolerance", "-k", "top_shift", "--episodes=3")
    assert (run.status, "No tolerance was decided from 3 episodes" in run.output) == (10, True), run.output
