"""A policy's own rollouts: whether the robot ran it, and where each left the demonstrations."""

import json
from functools import partial

import numpy as np
import pytest
import reaching
from command import Command
from reaching import SIDE, STATE, TOP, Policy, episode
from studies import InMemory

from probes.checks.rollouts import Rollouts
from probes.data.formats import open_dataset
from probes.data.recordings import open_recordings
from probes.policies.protocol import PolicySource
from probes.predictions.predictor import Predictor
from probes.record.rollouts import RolloutsResults
from probes.registration.files import read_template
from probes.support.cache import Cache
from probes.support.errors import BrokenPolicyError, NotApplicableError

REGISTRATION = read_template().generic


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    folder = reaching.write(tmp_path_factory.mktemp("reaching") / "data", [episode(seed) for seed in range(12)])
    return open_recordings(str(folder), REGISTRATION, Cache.at(folder.parent / "cache"))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return InMemory(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def rollouts_of(training, cache, tmp_path):
    def make(episodes, policy=None, executed=reaching.EXECUTED, trained=training, **options):
        source = PolicySource("it", "own", "", lambda: policy or Policy(), lambda: "it", executed=executed)
        dataset = open_dataset(str(reaching.write(tmp_path / "rollouts", episodes, **options)))
        return Rollouts(dataset, trained, Predictor(source, InMemory(tmp_path)), REGISTRATION, cache)

    return make


def outcome_and_causes(rollouts):
    verdict = rollouts.ran_this_checkpoint()
    return verdict.outcome, [finding.cause for finding in verdict.findings]


@pytest.mark.parametrize(
    ("run", "executed", "schedule"),
    [
        (reaching.in_turn, reaching.EXECUTED, "a new chunk every 5 steps"),
        (partial(reaching.in_turn, period=7), None, "a new chunk every 7 steps"),
        (partial(reaching.in_turn, period=1), reaching.EXECUTED, "a new chunk at every step"),
        (reaching.ensembled, reaching.EXECUTED, "temporal ensembling"),
        (reaching.queued, reaching.EXECUTED, "chunks of 10 steps that wait in a queue"),
        (reaching.overlapping, None, "chunks that overlap"),
    ],
)
def test_its_own_rollout_is_recognised_however_its_chunks_were_run(rollouts_of, run, executed, schedule):
    rollouts = rollouts_of([episode(20, run=run), episode(21, run=run)], executed=executed)
    assert outcome_and_causes(rollouts) == ("pass", [])
    assert rollouts.replays["0"].schedule.name == schedule


@pytest.mark.parametrize(("bend", "expected"), [(0, ("pass", [])), (2, ("fail", ["other_policy"]))])
def test_sampling_noise_is_no_difference_and_hides_none(rollouts_of, bend, expected):
    episodes = [episode(seed, Policy(noise=0.04, bend=bend)) for seed in (20, 21, 22)]
    assert outcome_and_causes(rollouts_of(episodes, Policy(noise=0.04))) == expected


def test_one_rollout_of_another_checkpoint_is_not_averaged_away(rollouts_of):
    episodes = [*map(episode, range(20, 26)), episode(26, Policy(bend=2))]
    rollouts = rollouts_of(episodes)
    (finding,) = rollouts.ran_this_checkpoint().findings
    assert (finding.cause, finding.episodes) == ("other_policy", ["6"])


def exchanged(obs):
    return obs | {TOP: obs[SIDE], SIDE: obs[TOP]}


def in_bgr(obs):
    return obs | {key: obs[key][..., ::-1] for key in (TOP, SIDE)}


def at_half_the_pace(chunk):
    return np.column_stack([np.interp(np.arange(19) / 2, np.arange(10), values) for values in chunk.T])


@pytest.mark.parametrize(
    ("mistake", "cause", "words"),
    [
        ({"shown": exchanged}, "images_mixed_up", "the cameras top and side exchanged"),
        ({"shown": in_bgr, "run": reaching.ensembled}, "images_mixed_up", "(BGR)"),
        ({"sent": at_half_the_pace, "run": partial(reaching.in_turn, period=10)}, "other_pace", "0.5 times the pace"),
        ({"sent": lambda chunk: 0.9 * chunk + 1}, "other_statistics", "other statistics"),
        ({"shown": lambda obs: obs | {STATE: obs[STATE] + 0.3}}, "other_statistics", "other statistics"),
    ],
)
def test_the_mistake_that_fits_is_named(rollouts_of, mistake, cause, words):
    verdict = rollouts_of([episode(seed, **mistake) for seed in (20, 21)]).ran_this_checkpoint()
    assert (verdict.outcome, verdict.findings[0].cause, words in verdict.detail) == ("fail", cause, True)


def test_a_robot_that_stands_still_proves_nothing(rollouts_of):
    class Still:
        noise_shape = None

        def infer(self, obs, *, noise=None):
            return {"actions": np.tile(obs[STATE], (10, 1))}

    assert outcome_and_causes(rollouts_of([episode(20, Still())], Still())) == ("unclassified", [])


def test_a_few_chunks_prove_nothing(rollouts_of):
    short = {key: value if key == "task" else value[:15] for key, value in episode(20).items()}
    assert outcome_and_causes(rollouts_of([short])) == ("unclassified", [])


def test_actions_that_are_not_finite_are_a_broken_policy(rollouts_of):
    with pytest.raises(BrokenPolicyError, match="not finite"):
        rollouts_of([episode(20)], Policy(bend=np.nan)).ran_this_checkpoint()


def test_what_a_person_did_is_not_held_against_the_policy(rollouts_of):
    taken_over = episode(20) | {"intervention": (np.arange(reaching.LENGTH) >= 30).astype(np.float32)}
    taken_over["action"][30:] += 3
    rollouts = rollouts_of([taken_over])
    assert outcome_and_causes(rollouts) == ("pass", [])
    assert (rollouts.all_were_compared().outcome, rollouts.episodes["0"].steps) == ("unclassified", range(30))


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        (lambda each: {key: each[key] for key in each if key != SIDE}, {}, f"no column {SIDE}"),
        (lambda each: each, {"names": ("y.pos", "x.pos")}, "in another order"),
        (lambda each: each | {"action": np.nan * each["action"]}, {}, "never drives for a second"),
    ],
)
def test_what_cannot_be_replayed_is_not_judged(rollouts_of, columns, options, words):
    rollouts = rollouts_of([columns(episode(20))], **options)
    verdict = rollouts.all_were_compared()
    assert (verdict.outcome, words in verdict.detail) == ("unclassified", True)
    with pytest.raises(NotApplicableError):
        rollouts.ran_this_checkpoint()


@pytest.mark.parametrize(
    ("goal", "sees", "outside", "carrier"),
    [((10, 3), (TOP, SIDE), "top", "top"), ((3, 10), (TOP, SIDE), "side", "side"), ((3, 10), (TOP,), "side", None)],
)
def test_an_object_in_a_new_place_names_its_camera_and_whether_it_matters(rollouts_of, goal, sees, outside, carrier):
    policy = Policy(sees=sees)
    rollouts = rollouts_of([episode(20, policy, goal=goal)], policy)
    assert rollouts.stays_near("0").outcome == "fail"
    departure = rollouts.departures["0"]
    assert (departure.moment, departure.outside, departure.carrier) == (0, [outside], carrier)


def test_a_rollout_leaves_when_it_is_pushed_and_not_otherwise(rollouts_of):
    rollouts = rollouts_of([episode(20), episode(21, pushed=20)])
    assert rollouts.stays_near("0").outcome == "pass"
    (finding,) = rollouts.stays_near("1").findings
    assert (finding.about, "leaves at 2.1 s" in finding.what) == (["state"], True)


def test_one_odd_frame_is_no_departure(rollouts_of):
    flashed = episode(20)
    flashed[TOP][21] = 255
    assert rollouts_of([flashed]).stays_near("0").outcome == "pass"


def test_no_input_is_blamed_by_a_policy_that_the_robot_did_not_run(rollouts_of):
    rollouts = rollouts_of([episode(20, Policy(bend=2), goal=(10, 3))])
    rollouts.stays_near("0")
    assert (rollouts.departures["0"].outside, rollouts.departures["0"].swaps) == (["top"], None)


def test_the_command_stores_and_shows_both_answers(training, tmp_path):
    probes = Command(tmp_path, training.address)

    def run(name, episodes, *options):
        folder, out = reaching.write(tmp_path / name, episodes), tmp_path / f"{name}-out"
        words = ["--policy", "reaching:policy", "--dataset", training.address, "--out", out, f"--junitxml={out}.xml"]
        return probes("rig", folder, *words, *options, out=out)

    own = run("own", [episode(20), episode(21, goal=(10, 3))])
    stored = RolloutsResults.model_validate_json((own.folder / "rig.json").read_text())
    assert "The robot ran this checkpoint. 1 of 2 rollouts left the demonstrations." in own.output
    assert [each.departure and each.departure.carrier for each in stored.rollouts.episodes] == [None, "top"]
    assert not any(test.blocks for test in stored.tests if test.case == "rig_course.near")
    assert "top: rollout 1 at 0.0 s" in (own.folder / "rig.html").read_text()

    wrong = run("wrong", [episode(seed, shown=exchanged) for seed in (20, 21)])
    findings = json.loads((wrong.folder / "rig.json").read_text())["rollouts"]["findings"]
    assert (wrong.status, findings[0]["cause"]) == (1, "images_mixed_up")
    assert wrong.junit["test_the_robot_ran_this_checkpoint[checkpoint]"][0] == "failure"

    unnamed = probes("rig", tmp_path / "own", "--policy", "reaching:policy")
    assert unnamed.is_one_message("Give that as --dataset")

    unread = episode(20) | {"intervention": np.ones(reaching.LENGTH, np.float32)}
    unjudged = run("unread", [unread], "--fail-unclassified")
    assert (unjudged.status, "Could not judge whether the robot ran" in unjudged.output) == (10, True)


@pytest.mark.parametrize(("dimmed", "verdict"), [(1, "unclassified"), (3, "fail")])
def test_a_picture_that_few_rollouts_have_is_not_put_down_to_the_rig(training, tmp_path, dimmed, verdict):
    episodes = [episode(seed) for seed in (20, 21, 22)]
    for each in episodes[:dimmed]:
        each[TOP] = each[TOP] // 2
    folder = reaching.write(tmp_path / "rollouts", episodes)
    run = Command(tmp_path, None)("rig", folder, "--policy", "reaching:policy", "--dataset", training.address)
    tests = json.loads((run.folder / "rig.json").read_text())["tests"]
    verdicts = {(test["case"], test["about"]): test["verdict"] for test in tests}
    assert verdicts["rig_picture.brightness", "top"] == verdict
