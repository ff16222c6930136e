"""What the reports call things, and how they write numbers."""

import re

from probes.analysis.measures import GRIPPER_SHARES
from probes.record import Figure

SIGNS = {"pass": "✓", "fail": "✗", "unclassified": "?", "skipped": "○", "error": "!"}

BASELINES = {"zero_velocity": "Standing still", "mean_action": "The mean action", "previous_action": "The last action"}

_CONDITIONS = {
    "camera_swap": "The other exterior camera",
    "unseen_camera": "A camera at an unseen pose",
    "other_exterior": "Another scene's exterior image",
    "other_wrist": "Another scene's wrist image",
    "other_state": "Another episode's arm state",
    "wrong_instruction": "A wrong instruction",
    "no_instruction": "No instruction",
    "paraphrase": "A paraphrase",
    "feasible_instruction": "Another feasible instruction",
}

_FIGURES = {
    r".*\.ratio": "ratio",
    r".*\.ratio\.(early|middle|late)": r"\1 ratio",
    r".*\.ratio\.early_minus_late": "early minus late",
    r".*\.ratio\.minus_.*": "difference of ratios",
    r"wrong_instruction\.ratio\.where_.*": "a wrong one's ratio",
    r".*\.error_change": "change in error",
    r"baseline\..*\.difference": "error minus baseline's",
    r"closed_loop\.success\.(.*)": r"success, \1 view",
    r"closed_loop\.unseen_minus_trained": "unseen minus trained",
    r"closed_loop\.named_task": "named task's share",
}


def condition_label(name: str) -> str:
    return _CONDITIONS.get(name, name)


def in_reading_order(conditions: set[str]) -> list[str]:
    return [name for name in _CONDITIONS if name in conditions] + sorted(conditions - _CONDITIONS.keys())


def figure_label(name: str) -> str:
    """What a figure is, beside a claim that says what it is of."""
    matches = ((re.fullmatch(pattern, name), label) for pattern, label in _FIGURES.items())
    return next((match.expand(label) for match, label in matches if match), name)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def change(figure: Figure) -> str:
    """A figure of the gate."""
    if figure.value is None:
        return str(figure)
    unit = " points" if figure.name.removeprefix("gate.") in GRIPPER_SHARES else "%"
    text = f"{100 * figure.value:+z.0f}{unit}"
    if figure.low is None or figure.high is None:
        return text
    return f"{text} [{100 * figure.low:+z.0f}, {100 * figure.high:+z.0f}]"
