"""Two policies that should be one."""

import arm
import pytest

from probes import open_study
from probes.checks.agreement import Agreement

BOTH = ("-m", "agreement", "--policy", "arm:policy", "--policy", "arm:second")
ROUNDED = "actions.astype(np.float16)"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize(
    ("copy", "words"),
    [
        ({"input": "obs | {TOP: obs[SIDE], SIDE: obs[TOP]}"}, "with the cameras top and side exchanged"),
        ({"input": "obs | {SIDE: obs[SIDE][::-1, ::-1]}"}, "with the side image upside down"),
        ({"output": "actions * [1, 1.2, 1, 1, 1] + [0, 1, 0, 0, 0]"}, "elbow.pos is 1.2 times the first's, plus 1."),
        ({"output": "actions + np.outer(np.arange(30) > 24, [30, 6, 0.2, 0, 40])"}, "lies after step 15"),
        ({"seed": 1, "top": 0}, "Changing the top camera moves its actions by 0, and the first policy's by 0.3"),
        ({"seed": 1, "words": 0}, "Changing the instruction moves its actions by 0,"),
    ],
)
def test_a_copy_that_differs_is_told_where(arm_dataset, cache, copy, words):
    studies = (open_study(arm.Policy(**each), arm_dataset, prediction_cache=cache) for each in ({}, copy))
    agreement = Agreement(*studies)
    assert agreement.ratio.above(0.25)
    said = agreement.differences()
    assert words in said
    assert ("scale and offset" in said, "It acts as" in said) == ("times" in words, "with the" in words)


@pytest.mark.parametrize(
    ("each", "status"),
    [
        ([{}, {"output": ROUNDED}], 0),
        ([{"noise": 0}, {"noise": 0, "output": ROUNDED}], 0),
        ([{"noise": 0}, {"noise": 0, "seed": 1}], 1),
        ([{}, {"output": "actions + [40, 8, 0.3, 0, 50] * own * 0.012 * (episode % 5)"}], 10),
    ],
)
def test_it_blocks_unless_it_passes_on_either_floor(on_the_arm, each, status):
    run = on_the_arm.run(*BOTH, each=each)
    assert (run.status, [test["policy"] for test in run.results["tests"]]) == (status, ["arm:second"]), run.output


def test_a_served_policy_with_a_history_agrees_with_itself(on_the_arm):
    with on_the_arm.served("arm:policy", history=2) as address:
        run = on_the_arm.run("-m", "agreement", "--policy", "arm:policy", "--policy", address, history=2)
    assert (run.status, run.figures["agreement.ratio"]) == (0, 0), run.output


def test_it_takes_two_policies(on_the_arm):
    assert on_the_arm.run("-m", "agreement").is_one_message("Give --policy twice")
