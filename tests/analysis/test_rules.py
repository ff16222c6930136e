"""The study's own assertions, on intervals that lie on and beside their thresholds."""

from types import SimpleNamespace

import numpy as np
import pytest

from probes.analysis.estimates import Estimate
from probes.fixtures import verdict_of
from probes.registration.files import load_registration
from tests_behavioral import (
    test_1_view,
    test_2_scene,
    test_3_language,
    test_4_open_loop,
    test_5_closed_loop,
    test_published,
)

REGISTRATION = load_registration()
RULES = {
    "h1": test_1_view.test_camera_swap_is_about_as_large_as_sampling_noise,
    "view": test_1_view.test_another_view_is_no_larger_than_sampling_noise,
    "h3": test_1_view.test_another_view_is_no_larger_than_sampling_noise,
    "scene": test_2_scene.test_another_scene_is_larger_than_sampling_noise,
    "h2": test_3_language.test_wrong_instruction_matters_early_and_less_late,
    "h4": test_3_language.test_feasible_instruction_matters_more_than_a_wrong_one,
    "language_error": test_3_language.test_wrong_instruction_raises_the_error,
    "language_paraphrase": test_3_language.test_paraphrase_is_almost_free,
    "open_loop": test_4_open_loop.test_policy_beats_the_baseline,
    "closed_loop_view": test_5_closed_loop.test_success_survives_an_unseen_view,
    "closed_loop_task": test_5_closed_loop.test_named_task_is_the_one_that_gets_done,
    "published_verdicts": test_published.test_released_checkpoint_gets_the_published_verdict,
}


def verdict(study, name):
    case = REGISTRATION.cases[name]
    return verdict_of(RULES[case.group], study, case).outcome


class Answers:
    """Stands for a study, or for `trials`. It gives these intervals in the order that they are asked for."""

    registration, is_the_published_one = REGISTRATION, True

    def __init__(self, intervals, episodes=30):
        self.estimates = [Estimate("", a, a, b, 150, episodes, "", np.repeat([a, b], 50)) for a, b in intervals]

    def next(self, *_, **__):
        return self.estimates.pop(0)

    ratio_to_floor = error_change = error_minus = next

    def require_sampling_noise(self):
        """It has some."""

    def __call__(self, count):
        return SimpleNamespace(unseen_minus_trained=self.next, success=self.next, named_task_share=self.next)


USED, HEARD, OFTEN = (1.01, 2), (0.01, 1), (0.16, 1)
# For each claim, the intervals that pass, those that fail, and those that do neither.
TABLE = {
    "h1.camera_swap": ([[(0.1, 0.8)], [(1.25, 9)]], [[(1.26, 9)]], [[(0.1, 0.79)]]),
    "view.camera_swap": ([[(0, 1.25), USED]], [[(1.26, 2)]], [[(1.25, 2)], [(0, 1.26)], [(0, 1), (1, 2)]]),
    "h3.unseen_camera": ([[(0, 1.25), USED]], [[(1.26, 2)]], [[(1.25, 1.26)], [(0, 1), (1, 2)]]),
    "scene.other_exterior": ([[USED]], [[(0, 0.99)]], [[(1, 2)], [(0, 1)]]),
    "scene.other_wrist": ([[USED]], [[(0, 0.99)]], [[(1, 2)], [(0, 1)]]),
    "h2.wrong_instruction": (
        [[(1.26, 2), (1.25, 1)]],
        [[(1, 1.25), (0, 0)], [(2, 3), (3, 3.01)]],
        [[(1.25, 2), (0, 0)], [(1, 1.26), (0, 0)], [(2, 3), (2, 2)], [(2, 3), (3, 3)]],
    ),
    "h4.feasible_instruction": ([[(2.01, 3), (2, 2)]], [[(1, 2), (2, 2)]], [[(2, 3), (2, 2)], [(1, 2.01), (2, 2)]]),
    "language_error.wrong_instruction": ([[HEARD]], [[(-1, 0)]], [[(0, 1)], [(-1, 0.01)]]),
    "language_paraphrase.paraphrase": ([[(0, 0.99), HEARD]], [[USED]], [[(0, 1)], [(1, 2)], [(0, 0.5), (0, 1)]]),
    "open_loop.zero_velocity": ([[(-1, -0.01)]], [[(0, 1)]], [[(-1, 0)], [(-0.01, 1)]]),
    "closed_loop_view.unseen": (
        [[(-0.14, 0), OFTEN, OFTEN]],
        [[(-1, -0.16), OFTEN, OFTEN]],
        [[(-0.15, 0), OFTEN, OFTEN], [(-1, -0.15), OFTEN, OFTEN], [(0, 0), (0.15, 1), OFTEN]],
    ),
    "closed_loop_task.named": ([[(0.51, 1)]], [[(0, 0.49)]], [[(0.5, 1)], [(0, 0.5)]]),
}


@pytest.mark.parametrize("name", TABLE)
def test_each_rule_turns_where_it_is_registered_to(name):
    for expected, rows in zip(("pass", "fail", "unclassified"), TABLE[name], strict=True):
        assert [verdict(Answers(intervals), name) for intervals in rows] == [expected] * len(rows)


def test_h1_cannot_pass_but_can_fail_under_30_episodes():
    found = [verdict(Answers([interval], episodes=29), "h1.camera_swap") for interval in ((1, 1), (2, 3))]
    assert found == ["unclassified", "fail"]


@pytest.mark.parametrize(
    ("name", "published", "otherwise"),
    [("h1", [(0.12, 0.16)], [(0.9, 1.1)]), ("h2", [(0.4, 0.6), (0.7, 0.9)], [(2, 3), (1, 1)])],
)
def test_the_released_checkpoint_must_get_the_published_verdict(name, published, otherwise):
    assert [verdict(Answers(each), f"published_verdicts.{name}") for each in (published, otherwise)] == ["pass", "fail"]
