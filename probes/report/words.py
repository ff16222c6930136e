"""What the reports call things, and how they write numbers."""

import math
from dataclasses import dataclass

from probes.analysis.measures import EFFECT, Key
from probes.data.states import PHASES
from probes.predictions.chunks import Floor
from probes.record import Figure, Results
from probes.report.document import Span

GUESSES = {"zero_velocity": "Standing still", "mean_action": "The mean action", "previous_action": "The last action"}

FLOORS = {
    Floor.SAMPLING: "A ratio of 1 is the sampling floor: how far new noise alone moves the actions.",
    Floor.REPLANNING: "A ratio of 1 is the replanning floor: how far two of its chunks disagree.",
}

ABOUT_NOISE = ("h1", "h2", "sanity_draws", "properties_repeat", "published_verdicts")  # groups of claims
_GOOD_NUMBER = 10  # of held-out episodes: enough for the conditions that pair them
# The registration words its claims for a policy that samples.
_WITHOUT_NOISE = {
    "the sampling noise": "replanning",
    "within the noise": "within the floor",
    "within noise": "within the floor",
    "input and noise give": "input gives",
    "under one noise, ": "",
}
_VIEWS = {"camera_swap": "The other camera's view", "unseen_camera": "A camera at an unseen pose"}
_STATE_AND_WORDS = {
    "other_state": "Another episode's arm state",
    "wrong_instruction": "A wrong instruction",
    "no_instruction": "No instruction",
    "paraphrase": "A paraphrase",
    "feasible_instruction": "Another feasible instruction",
}


def is_deterministic(results: Results) -> bool:
    """Whether every policy that was run is."""
    return {policy.floor for policy in results.policies} - {None} == {Floor.REPLANNING}


def reworded(results: Results) -> Results:
    """The same, with the claims in words that hold for a deterministic policy, if that is what was run."""
    if not is_deterministic(results):
        return results
    tests = []
    for test in results.tests:
        texts = {"claim": test.claim, "title": test.title, "reason": test.reason}
        if test.case.partition(".")[0] not in ABOUT_NOISE:
            for usual, fitting in _WITHOUT_NOISE.items():
                texts = {field: text.replace(usual, fitting) for field, text in texts.items()}
        tests.append(test.model_copy(update=texts))
    return results.model_copy(update={"tests": tests})


def condition_labels(results: Results) -> dict[str, str]:
    """The suite's own conditions for this robot, in reading order."""
    labels = dict(_VIEWS)
    for camera in sorted(camera.name for camera in results.robot.cameras):
        labels[f"other_{camera}"] = f"Another scene's {camera} image"
    return labels | _STATE_AND_WORDS


def measured_conditions(results: Results) -> dict[str, str]:
    """The label of each condition that was measured: the suite's, and then the user's own."""
    measured = set()
    for policy in results.policies:
        for column in policy.measures:
            key = Key.parse(column)
            if key and key.measure is EFFECT:
                measured.add(key.subject)
    labels = {name: label for name, label in condition_labels(results).items() if name in measured}
    for name in sorted(measured):
        labels.setdefault(name, name)
    return labels


@dataclass(frozen=True)
class Naming:
    """What a figure is, beside a claim that says what it is of."""

    label: str
    word: str = ""  # where a table has no room for the label
    is_a_rise: bool = False  # so it is written with its sign
    is_early_minus_late: bool = False
    counted_in: str = "episode"


def naming(results: Results, figure: Figure) -> Naming:
    """A figure that the suite does not know goes by its own name."""
    known = {
        "error.ratio": Naming("ratio", "ratio"),
        "agreement.ratio": Naming("distance over the floor", "ratio"),
        "closed_loop.success.trained": Naming("success, trained view", counted_in="trial"),
        "closed_loop.success.unseen": Naming("success, unseen view", counted_in="trial"),
        "closed_loop.unseen_minus_trained": Naming("unseen minus trained", counted_in="trial"),
        "closed_loop.named_task": Naming("named task's share", counted_in="trial"),
    }
    for guess, label in GUESSES.items():
        known[f"baseline.{guess}.difference"] = Naming(f"error minus that of {label.lower()}", "error", is_a_rise=True)
    conditions = measured_conditions(results)
    for name in conditions:
        known[f"{name}.error_change"] = Naming("change in error", "error", is_a_rise=True)
        known[f"{name}.ratio"] = Naming("ratio", "ratio")
        known[f"{name}.ratio.early_minus_late"] = Naming("early minus late", "gap", is_early_minus_late=True)
        for phase in PHASES.values():
            known[f"{name}.ratio.{phase}"] = Naming(f"{phase} ratio", "ratio")
        for other in conditions:
            known[f"{name}.ratio.minus_{other}"] = Naming("difference of ratios", "gap")
            known[f"{name}.ratio.where_{other}"] = Naming(f"{conditions[name].lower()}'s ratio", "ratio")
    return known.get(figure.name, Naming(figure.name))


def labelled(results: Results, figure: Figure) -> str:
    """The figure with one word for what it is."""
    named = naming(results, figure)
    sign = "+" if named.is_a_rise and figure.value is not None and figure.value > 0 else ""
    return f"{named.word} {sign}{figure}".lstrip()


def when_words_matter(early_minus_late: Figure) -> str:
    """When in an episode the instruction clearly matters more; or ""."""
    low, high = early_minus_late.low, early_minus_late.high
    if early_minus_late.doubtful or low is None or high is None or low <= 0 <= high:
        return ""
    return f"the instruction matters more {'early' if low > 0 else 'late'}"


def change(value: float, *, in_points: bool = False) -> str:
    """Such as "+20%", or "-5 points" for the difference between two shares."""
    return f"{100 * value:+z.0f}{' points' if in_points else '%'}"


def change_with_interval(figure: Figure, *, in_points: bool = False) -> str:
    if figure.value is None:
        return str(figure)
    text = change(figure.value, in_points=in_points)
    if figure.low is None or figure.high is None:
        return text
    return f"{text} [{100 * figure.low:+z.0f}, {100 * figure.high:+z.0f}]"


def whose(results: Results, policy: str) -> Span:
    """The policy's name, which is left out where there is only one."""
    return Span(policy if len(results.policies) > 1 else "", "policy")


def for_whom(results: Results, policy: str) -> str:
    """The same, to end a phrase."""
    return f" for {policy}" if len(results.policies) > 1 else ""


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def trained_on(seen: int, episodes: int, total: int, least: int) -> str:
    """The warning, with a way out that leaves the `least` episodes that a verdict takes. The dataset has `total`."""
    enough = max(least, _GOOD_NUMBER)
    warning = (
        f"The policy was trained on {seen} of these {episodes} episodes, so its error rewards memorising them. "
        f"Record {enough} new ones for --dataset"
    )
    if total < 2 * least:
        return f"{warning}."
    held_out = max(least, min(enough, total // 5))
    split = max(math.ceil(100 * held_out / total), 10) / 100
    return f"{warning}, or hold some out: lerobot-train takes --dataset.eval_split={split:g}."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def episodes(results: Results) -> int:
    """Those that the run read."""
    return results.data.counts["data.episodes"] if results.data else 0


def min_units(results: Results) -> int:
    """The episodes that a verdict takes."""
    return results.registration.content.get("study", {}).get("min_units", 0)


def least_episodes(results: Results) -> str:
    """How many episodes a verdict takes, if the run had fewer; or ""."""
    least = min_units(results)
    return f"A verdict takes at least {least}." if 0 < episodes(results) < least else ""
