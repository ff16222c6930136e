"""The figures of the 2026 study, on the released pi05_droid and droid_100, beside a run's own."""

from fnmatch import fnmatchcase

from probes.record import PolicyRecord, Results
from probes.robots.droid_published import PUBLISHED


def comparable(results: Results) -> list[PolicyRecord]:
    on_droid_100 = results.data is not None and results.data.is_droid_100
    return [policy for policy in results.policies if policy.released and on_droid_100]


def beside_ours(results: Results) -> list[tuple[str, str, list[str]]]:
    """Each figure's label, its published value, and ours for each comparable policy."""
    if not (policies := comparable(results)):
        return []
    return [(label, theirs, [_ours(results, p, names) for p in policies]) for label, names, theirs in PUBLISHED]


def _ours(results: Results, policy: PolicyRecord, names: str) -> str:
    own = (figure for figure in results.figures if figure.policy == policy.name)
    figures = [figure for figure in own if any(fnmatchcase(figure.name, name) for name in names.split())]
    values = [figure.value for figure in figures if figure.value is not None]
    if len(values) > 1:
        return f"{min(values):.3g} to {max(values):.3g}"
    return str(figures[0]) if figures else "not measured"
