"""The figures of the 2026 study, on the released pi05_droid and droid_100, beside a run's own."""

from fnmatch import fnmatchcase

from probes.record import PolicyRecord, Results

_SWAP_BY_PHASE = "camera_swap.ratio.early camera_swap.ratio.middle camera_swap.ratio.late"
# What it is, our name for it (several, or a pattern, where a range was published), and the published figure.
_PUBLISHED = [
    ("Episodes", "data.episodes", "100"),
    ("Annotated episodes", "data.annotated", "46"),
    ("Failed episodes", "data.failed", "19"),
    ("Labs", "data.labs", "13"),
    ("Pixel difference between the two views, of 255", "data.pixel_difference", "67"),
    ("Noise floor", "floor", "about 0.158, implied by the error and its ratio"),
    ("Camera swap: effect", "camera_swap.effect", "0.023 [0.019, 0.027]"),
    ("Camera swap: ratio", "camera_swap.ratio", "0.15 [0.12, 0.16]"),
    ("Camera swap: ratio by phase", _SWAP_BY_PHASE, "0.10 to 0.18"),
    ("Camera swap: ratio by lab", "camera_swap.ratio.lab.*", "0.06 to 0.24"),
    ("Camera swap: share of states above their floor", "camera_swap.above_floor", "0.014"),
    ("Camera swap: change in error", "camera_swap.error_change", "0.000 [-0.001, 0.001]"),
    ("Other exterior image: effect", "other_exterior.effect", "0.31"),
    ("Other exterior image: ratio", "other_exterior.ratio", "1.9"),
    ("Other exterior image: change in error", "other_exterior.error_change", "0.14"),
    ("Other wrist image: ratio", "other_wrist.ratio", '2.3, if "1.9 to 2.3" means the two cameras'),
    ("Wrong instruction: early ratio", "wrong_instruction.ratio.early", "0.51"),
    ("Wrong instruction: late ratio", "wrong_instruction.ratio.late", "0.82"),
    ("Wrong instruction: early minus late", "wrong_instruction.ratio.early_minus_late", "not significant"),
    ("Wrong instruction: share of states above their floor", "wrong_instruction.above_floor", "0.33"),
    ("Wrong instruction: share above twice their floor", "wrong_instruction.above_twice_floor", "0.19"),
    ("Wrong instruction: largest ratio", "wrong_instruction.max_ratio", "11"),
    ("Wrong instruction: change in error", "wrong_instruction.error_change", "0.019 [0.011, 0.029]"),
    ("No instruction: change in error", "no_instruction.error_change", "0.008"),
    ("Paraphrase: ratio", "paraphrase.ratio", '"almost free"'),
    ("Error", "error", "0.185 [0.156, 0.217]"),
    ("Error: ratio", "error.ratio", "1.17 [1.04, 1.33]"),
    ("Error in successful episodes", "error.success", "0.153"),
    ("Error in failed episodes", "error.failure", "0.370"),
    ("Error: Spearman's correlation with the floor", "error.spearman_with_floor", "0.72"),
    ("Error of standing still", "baseline.zero_velocity", "0.281"),
    ("Error of the mean action", "baseline.mean_action", "0.399"),
    ("Error minus the last action's", "baseline.previous_action.difference", "-0.020 [-0.036, -0.005]"),
    ("The same over 1 step", "baseline.previous_action.difference.steps_1", "above 0"),
    ("The same over 8 steps", "baseline.previous_action.difference.steps_8", "above 0"),
]


def comparable(results: Results) -> list[PolicyRecord]:
    on_droid_100 = results.data is not None and results.data.is_droid_100
    return [policy for policy in results.policies if policy.released and on_droid_100]


def beside_ours(results: Results) -> list[tuple[str, str, list[str]]]:
    """Each figure's label, its published value, and ours for each comparable policy."""
    if not (policies := comparable(results)):
        return []
    return [(label, theirs, [_ours(results, p, names) for p in policies]) for label, names, theirs in _PUBLISHED]


def _ours(results: Results, policy: PolicyRecord, names: str) -> str:
    own = (figure for figure in results.figures if figure.policy == policy.name)
    figures = [figure for figure in own if any(fnmatchcase(figure.name, name) for name in names.split())]
    values = [figure.value for figure in figures if figure.value is not None]
    if len(values) > 1:
        return f"{min(values):.3g} to {max(values):.3g}"
    return str(figures[0]) if figures else "not measured"
