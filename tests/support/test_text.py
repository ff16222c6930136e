"""Numbers as people write them."""

import math

import pytest

from probes.support.text import number, span


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (3263.4, "3263"),
        (-100, "-100"),
        (999.96, "1000"),
        (9.996, "10"),
        (12.46, "12.5"),
        (0.0000421, "0.0000421"),
        (-0.0, "0"),
        (3e-12, "3e-12"),
        (math.nan, "nan"),
    ],
)
def test_a_number_has_no_exponent_unless_it_is_too_long_to_spell_out(value, text):
    assert number(value) == text


def test_the_ends_of_a_span_differ_if_the_values_do():
    assert [span(3258.2, 3263.4), span(3.1412, 3.1418), span(2, 2)] == ["3258 to 3263", "3.141 to 3.142", "2 to 2"]
