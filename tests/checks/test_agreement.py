"""Two policies that should be one."""

import arm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.faults import fault
from probes.checks.agreement import Agreement
from probes.checks.agreement.departures import Limits, Place, departures, gaps_between
from probes.data.states import COURSE, Sampling, course_each, states_each
from probes.fixtures import verdict_of
from probes.registration.files import load_registration
from probes.robots.robot import Dimension, Grip, Kind, Robot
from probes.robots.rotation import Rotation, Spelling
from probes.tests_behavioral import test_agreement as suite

CASE = load_registration().cases["agreement.copy"]
LIMITS = Limits.of(CASE)


def in_bfloat16(actions):
    """Rounded to 8 bits."""
    bits = np.asarray(actions, np.float32).view(np.uint32)
    return ((bits + 0x8000) & 0xFFFF0000).view(np.float32)


def rounded(call):
    return in_bfloat16(call.actions)


class SamplingAlone:
    """As a stock server, it takes no noise."""

    noise_shape = None

    def __init__(self, **settings):
        self._policy, self._random = arm.Policy(**settings), np.random.default_rng(0)

    def infer(self, obs):
        return self._policy.infer(obs, noise=self._random.normal(size=(30, 32)))


@pytest.fixture(scope="module")
def agreement_of(arm_study):
    """Between the arm's policy with these settings, and a copy of it with some more."""
    originals = {}

    def make(copy, policy=None, **settings):
        key = str(settings)
        if key not in originals:
            originals[key] = arm_study(episodes=5, **settings)
        return Agreement(originals[key], arm_study(episodes=5, policy=policy, **settings | copy))

    return make


def verdict_on(agreement):
    return verdict_of(suite.test_copy_agrees_with_the_first_policy, agreement, CASE)


def outcome_and_causes(agreement):
    verdict = verdict_on(agreement)
    return verdict.outcome, [finding.cause for finding in verdict.findings]


DROPS_THE_OBJECT = fault("constant", value=100, dims=[arm.GRIPPER], course=(0.4, 0.5))


@pytest.mark.parametrize("noise", [0.07, 0])
@pytest.mark.parametrize(
    ("broken", "about"),
    [
        (DROPS_THE_OBJECT, "gripper.pos"),
        (fault("pushed", halves=30, share=0.04), "elbow.pos"),
        (fault("pushed", halves=30, share=0.4), "elbow.pos"),
        (fault("constant", value=20, dims=[arm.PARKED]), "parked.pos"),
        (fault("pushed", halves=1, dims=[arm.WRIST], steps=(29, 30), course=(0.95, 1)), "wrist.pos"),
    ],
    ids=["drops", "wild in 4%", "wild in 40%", "parked", "last step at the end"],
)
def test_a_gross_fault_that_a_median_hides_fails(agreement_of, broken, about, noise):
    verdict = verdict_on(agreement_of({"fault": broken}, noise=noise))
    departure = verdict.findings[-1]
    assert (verdict.outcome, departure.cause, about in departure.about) == ("fail", "departs", True)


def test_a_departure_names_its_place(agreement_of, arm_study):
    episode = arm_study.sample(5).episodes[2].id
    broken = fault("offset", by=12, dims=[arm.ELBOW], steps=(20, 21), episodes=[int(episode)], at=[45])
    (finding,) = agreement_of({"fault": broken}).departures(CASE)
    assert (finding.about, finding.episodes) == (["elbow.pos"], [episode])
    assert f"At step 45 of episode {episode}, elbow.pos is 12 off at step 20 of the chunk." in finding.what


LAST_STEP = fault("pushed", halves=1, dims=[arm.ELBOW], steps=(59, 60), course=(0, 0.05))


@pytest.mark.parametrize(
    ("original", "copy", "expected"),
    [
        ({}, {"fault": fault("cut_short", length=1)}, ("fail", ["shorter_chunk"])),
        ({"noise": 0}, {"fault": fault("cut_short", length=1)}, ("fail", ["shorter_chunk"])),
        ({"executed": 10}, {"fault": fault("cut_short", length=10)}, ("pass", [])),
        ({}, {"horizon": 40}, ("unclassified", ["longer_chunk"])),
        ({"horizon": 60}, {"fault": LAST_STEP}, ("fail", ["departs"])),
        ({"horizon": 60}, {"fault": fault("pushed", halves=0.2, steps=(30, 60))}, ("fail", ["differs"])),
        ({"horizon": 60, "executed": 40}, {"fault": fault("pushed", halves=9, steps=(40, 60))}, ("pass", [])),
    ],
)
def test_every_step_that_is_run_is_compared(agreement_of, original, copy, expected):
    assert outcome_and_causes(agreement_of(copy, **original)) == expected


def test_a_policy_without_a_floor_is_not_skipped_for_a_gross_fault(agreement_of):
    agreement = agreement_of({"fault": fault("negated")}, noise=0, horizon=1)
    assert (agreement.has_floor, outcome_and_causes(agreement)) == (False, ("fail", ["departs"]))


def uneven(call):
    return call.actions + call.body.scales * 0.05 * (call.episode % 2)


@pytest.mark.parametrize(
    ("original", "copy", "outcome"),
    [
        ({}, {"fault": fault(rounded)}, "pass"),
        ({"noise": 0}, {"fault": fault(rounded)}, "pass"),
        ({"noise": 0}, {"seed": 1}, "fail"),
        ({}, {"fault": fault(uneven)}, "unclassified"),
    ],
)
def test_the_usual_distance_is_held_to_either_floor(agreement_of, original, copy, outcome):
    assert verdict_on(agreement_of(copy, **original)).outcome == outcome


@pytest.mark.parametrize(
    ("copy", "expected"),
    [
        ({}, ("pass", [])),
        ({"fault": fault("pushed", halves=0.05)}, ("fail", ["unlike_draws"])),
        ({"noise": 0.02}, ("fail", ["unlike_draws"])),
        ({"fault": DROPS_THE_OBJECT}, ("fail", ["unlike_draws", "may_depart"])),
    ],
)
def test_a_copy_that_samples_on_its_own_is_compared_by_its_spread(agreement_of, copy, expected):
    assert outcome_and_causes(agreement_of({}, policy=SamplingAlone(**copy))) == expected


def at_half_the_pace(call):
    steps = np.arange(len(call.actions))
    return np.column_stack([np.interp(steps / 2, steps, values) for values in call.actions.T])


@pytest.mark.parametrize(
    ("copy", "cause", "words"),
    [
        ({"fault": fault(at_half_the_pace)}, "other_pace", "with its chunks played at 0.5 times the pace"),
        ({"fault": fault("cameras_exchanged")}, "images_mixed_up", "with the cameras top and side exchanged"),
        ({"fault": fault("upside_down", cameras=[arm.SIDE])}, "images_mixed_up", "with the side image upside down"),
        (
            {"fault": [fault("scaled", times=1.2, dims=[arm.ELBOW]), fault("offset", by=1, dims=[arm.ELBOW])]},
            "other_statistics",
            "elbow.pos is 1.2 times the first's, plus 1.",
        ),
        ({"fault": fault("pushed", halves=0.75, steps=(25, 30))}, "differs", "lies after step 15"),
        ({"seed": 1, "top": 0}, "differs", "the top camera moves its actions by 0, and the first policy's by 0.3"),
        ({"seed": 1, "words": 0}, "differs", "Changing the instruction moves its actions by 0,"),
    ],
)
def test_a_copy_that_differs_is_told_where(agreement_of, copy, cause, words):
    agreement = agreement_of(copy)
    assert agreement.ratio.above(0.25)
    assert (agreement.explanations()[0].cause, words in agreement.differences()) == (cause, True)


# The decision alone, on arrays.

RATE, DRAWS = 20, 4


def robot_with(kinds, sizes):
    dimensions = []
    for index, (kind, size) in enumerate(zip(kinds, sizes, strict=True)):
        half = 0 if kind == "idle" else size
        grip = Grip(threshold=size, rests_low=True) if kind == "gripper" else None
        span = {"low": size - half, "high": size + half, "mean": size}
        dimensions.append(Dimension(name=f"d{index}", kind=Kind.COMMAND, moves=kind != "idle", grip=grip, **span))
    return Robot(rate=RATE, cameras=(), state=(), dimensions=tuple(dimensions), executed=1)


def demonstration(robot, length, steps, random):
    """Joints swing through their range, and a gripper acts once and returns."""
    time = np.arange(length + steps)[:, None]
    swing = np.sin(time / 15 + random.uniform(0, 6, len(robot.dimensions)))
    swing[:, robot.grippers] = np.where(abs(time / length - 0.5) < random.uniform(0.1, 0.3), 1, -1)
    return np.array([each.mean for each in robot.dimensions]) + swing * [each.scale for each in robot.dimensions]


def found_in(first, copy, robot, paired=True, places=None):
    places = places or [Place("0", step, True) for step in range(len(first))]
    gaps = gaps_between(first, copy, robot, first.shape[2], LIMITS, paired)
    return [finding.cause for finding in departures(gaps, places, robot, LIMITS, paired)]


@settings(max_examples=50)
@given(
    kinds=st.lists(st.sampled_from(["joint", "gripper", "idle"]), max_size=3).map(lambda kinds: ["joint", *kinds]),
    episodes=st.integers(5, 100),
    steps=st.integers(RATE // 2, 30),
    noise=st.sampled_from(["given", "none", "own"]),
    start=st.floats(0, 0.95),
    ranges=st.sampled_from([0.5, -0.5, 1, -15]),
    seed=st.integers(0, 2**16),
)
def test_no_gross_fault_gets_through_and_a_faithful_copy_does(kinds, episodes, steps, noise, start, ranges, seed):
    random = np.random.default_rng(seed)
    sizes = 10 ** random.uniform(-2, 3, len(kinds))
    sizes[np.array(kinds) == "idle"] = 30 * sizes.min()  # parked much further out, rounding alone is a gross move
    robot = robot_with(kinds, sizes)
    sampling = Sampling(states_each(episodes), course_each(episodes))
    places, chunks, is_struck = [], [], []
    for episode in range(episodes):
        length = int(random.integers(60, 400))
        actions = demonstration(robot, length, steps, random)
        for phase, step in sampling.steps(str(episode), episode, actions[:length], robot):
            places.append(Place(str(episode), step, phase == COURSE))
            chunks.append(actions[step : step + steps])
            is_struck.append(start <= step / length < start + 0.05)

    def draws():
        """Noise of up to a twentieth of a range, which moves a whole chunk as a real policy's does."""
        return np.array(chunks)[:, None] + spread * random.normal(size=(len(chunks), DRAWS, 1, len(kinds)))

    spread = np.zeros(len(kinds))
    if noise != "none":
        spread[robot.moving] = random.uniform(0.01, 0.1) * robot.scales[robot.moving]
    first = draws()
    copy = in_bfloat16(draws() if noise == "own" else first).astype(float)
    assert found_in(first, copy, robot, noise != "own", places) == []

    dimension = random.integers(len(kinds))
    lasts = RATE // 2 if kinds[dimension] == "gripper" else 1
    begins = random.integers(steps - lasts + 1)
    copy[np.array(is_struck), :, begins : begins + lasts, dimension] += ranges * 2 * robot.scales[dimension]
    assert found_in(first, copy, robot, noise != "own", places) != []


def two_modes(random, states=300):
    """Each draw goes left or right of an obstacle."""
    return np.broadcast_to(random.choice([0.0, 2.0], (states, DRAWS, 1, 1)), (states, DRAWS, 10, 1)).copy()


def test_rounding_may_tip_a_few_draws_into_another_mode_but_no_further():
    robot, first = robot_with(["joint"], [1]), two_modes(np.random.default_rng(0))
    copy = first.copy()
    copy[:30, 0] = 2 - copy[:30, 0]
    assert found_in(first, copy, robot) == []
    assert found_in(first, two_modes(np.random.default_rng(1)), robot, paired=False) == []
    assert found_in(first, np.where(np.arange(300)[:, None, None, None] < 15, 1, first), robot) == ["departs"]
    copy[0, 0, 5] = 5
    assert found_in(first, copy, robot) == ["departs"]


def test_a_stretch_is_not_diluted_by_the_states_that_crowd_elsewhere():
    robot, first = robot_with(["joint"], [1]), two_modes(np.random.default_rng(0), 900)
    copy = first.copy()
    copy[:7] = 1
    assert found_in(first, copy, robot, places=[Place("0", i, i < 150) for i in range(900)]) == ["departs"]


@pytest.mark.parametrize(
    ("closed", "states", "causes"),
    [((12, 18), 200, []), ((15, 21), 200, ["departs"]), ((10, 30), 1, ["departs"]), ((0, 0), 200, ["departs"])],
    ids=["a little late", "late", "never opens, once", "never closes"],
)
def test_a_gripper_may_only_be_a_little_early_or_late(closed, states, causes):
    first = np.zeros((200, DRAWS, 30, 2))
    copy = first.copy()
    first[:, :, 10:16, 1] = copy[states:, :, 10:16, 1] = copy[:states, :, slice(*closed), 1] = 2
    assert found_in(first, copy, robot_with(["joint", "gripper"], [1, 1])) == causes


def test_a_rotation_that_is_spelled_otherwise_does_not_depart():
    angle = Rotation(spelling=Spelling.ANGLE, dimensions=(0,), centre=(1,))
    robot, first = robot_with(["joint"], [1]).model_copy(update={"rotations": (angle,)}), np.ones((9, DRAWS, 5, 1))
    assert [found_in(first, first + turn, robot) for turn in (2 * np.pi, np.pi)] == [[], ["departs"]]


# The command.


def test_each_copy_is_compared_with_the_first_policy(on_the_arm):
    policies = ("--policy", "arm:policy", "--policy", "arm:second", "--policy", "arm:third")
    each = [{}, {"fault": fault("rounded")}, {"fault": DROPS_THE_OBJECT}]
    run = on_the_arm.run("-m", "agreement", "--episodes=5", *policies, each=each)
    tests = run.results["tests"]
    assert [(test["policy"], test["verdict"]) for test in tests] == [("arm:second", "pass"), ("arm:third", "fail")]
    assert (run.status, tests[1]["findings"][0]["about"]) == (1, ["gripper.pos"]), run.output


def test_a_served_policy_with_a_history_agrees_with_itself(on_the_arm):
    with on_the_arm.served("arm:policy", history=2) as address:
        policies = ("--policy", "arm:policy", "--policy", address)
        run = on_the_arm.run("-m", "agreement", "--episodes=5", *policies, history=2)
    assert (run.status, run.figures["agreement.ratio"]) == (0, 0), run.output


def test_it_takes_two_policies(on_the_arm):
    assert on_the_arm.run("-m", "agreement").is_one_message("Give --policy twice")
