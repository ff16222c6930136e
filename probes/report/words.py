"""What the reports call things, and how they write numbers."""

import re

from probes.gate.comparison import is_a_share
from probes.predictions.chunks import Floor
from probes.record import Figure

SIGNS = {"pass": "✓", "fail": "✗", "unclassified": "?", "skipped": "○", "error": "!"}

GUESSES = {"zero_velocity": "Standing still", "mean_action": "The mean action", "previous_action": "The last action"}

FLOORS = {
    Floor.SAMPLING: "A ratio of 1 is the sampling floor: how far new noise alone moves the actions.",
    Floor.REPLANNING: "The policy is deterministic, so a ratio of 1 is its replanning floor: how far two of its chunks "
    "disagree about the same steps.",
}

_CONDITIONS = {
    "camera_swap": "The other camera's view",
    "unseen_camera": "A camera at an unseen pose",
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
    r"baseline\.zero_velocity\.difference": "error minus that of standing still",
    r"baseline\.mean_action\.difference": "error minus that of the mean action",
    r"baseline\.previous_action\.difference": "error minus that of the last action",
    r"closed_loop\.success\.(.*)": r"success, \1 view",
    r"closed_loop\.unseen_minus_trained": "unseen minus trained",
    r"agreement\.ratio": "distance over the floor",
    r"closed_loop\.named_task": "named task's share",
}


def condition_label(name: str) -> str:
    camera = name.removeprefix("other_")
    return _CONDITIONS.get(name, name if camera == name else f"Another scene's {camera} image")


def in_reading_order(conditions: set[str]) -> list[str]:
    """The views, the cameras, the rest of the study's, and the user's own."""
    known = list(_CONDITIONS)
    order = [*known[:2], *sorted(name for name in conditions - {*known} if name.startswith("other_")), *known[2:]]
    return [name for name in order if name in conditions] + sorted(conditions - {*order})


def figure_label(name: str) -> str:
    """What a figure is, beside a claim that says what it is of."""
    matches = ((re.fullmatch(pattern, name), label) for pattern, label in _FIGURES.items())
    return next((match.expand(label) for match, label in matches if match), name)


def labelled(figure: Figure) -> str:
    """With one word for what it is, where a table has no room for more."""
    if ".ratio" in figure.name:
        return f"{'gap' if '.minus_' in figure.name else 'ratio'} {figure}"
    if figure.name.endswith((".error_change", ".difference")):
        return f"error {'+' * ((figure.value or 0) > 0)}{figure}"
    return str(figure)


def early_minus_late(figure: Figure) -> str:
    text = f"early minus late: {figure}"
    return f"{text} ({meaning})" if (meaning := when_words_matter(figure)) else text


def when_words_matter(figure: Figure) -> str:
    if figure.doubtful or figure.low is None or figure.high is None or figure.low <= 0 <= figure.high:
        return ""
    return f"the instruction matters more {'early' if figure.low > 0 else 'late'}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def trained_on(seen: int, episodes: int) -> str:
    return (
        f"The policy was trained on {seen} of these {episodes} episodes, so its error rewards memorising them. "
        "To hold some out, train with --dataset.eval_split=0.1 or a shorter --dataset.episodes."
    )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def change(figure: Figure) -> str:
    """A figure of the gate."""
    if figure.value is None:
        return str(figure)
    unit = " points" if is_a_share(figure.name.removeprefix("gate.")) else "%"
    text = f"{100 * figure.value:+z.0f}{unit}"
    if figure.low is None or figure.high is None:
        return text
    return f"{text} [{100 * figure.low:+z.0f}, {100 * figure.high:+z.0f}]"
