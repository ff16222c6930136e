"""The one answer to whether a policy relies on an input."""

import math

import pytest

from probes import Estimate
from probes.analysis.reliance import Reliance, overall, reliance, reliance_of, uses_less


@pytest.mark.parametrize(
    ("low", "high", "answer"),
    [
        (1.1, 3, "used"),
        (0.05, 0.9, "weak"),
        (0, 0.09, "ignored"),
        (0, 8.35, "undecided"),
        (1, 1, "undecided"),
        (None, None, "undecided"),
        (math.nan, math.nan, "undecided"),
    ],
)
def test_only_a_whole_interval_decides(low, high, answer):
    assert reliance(low, high) == answer


@pytest.mark.parametrize("ratio", [0, 0.5, 5])
def test_too_few_episodes_decide_nothing(ratio):
    assert reliance_of(Estimate("", ratio, ratio, ratio, 15, 3, "it takes 5 episodes, not 3")) is Reliance.UNDECIDED


def test_an_input_that_matters_in_one_state_is_not_ignored():
    assert [reliance(0, 0, largest=largest) for largest in (0.5, 4)] == ["ignored", "undecided"]
    assert reliance(2, 3, largest=4) is Reliance.USED


def test_one_change_shows_use_and_only_all_show_neglect():
    assert overall([Reliance.IGNORED, Reliance.USED]) is Reliance.USED
    assert overall([Reliance.UNDECIDED, Reliance.IGNORED]) is Reliance.UNDECIDED
    assert overall([Reliance.WEAK, Reliance.IGNORED]) is Reliance.WEAK
    assert overall([]) is Reliance.UNDECIDED


def test_an_effect_that_is_next_to_nothing_cannot_be_lost():
    assert [uses_less(0, other, floor=1) for other in (0.05, 0.5)] == [False, True]
    assert not uses_less(0.3, 0.5, floor=1)
