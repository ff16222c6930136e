"""Which of a baseline's tolerances a candidate has lost."""

from probes.analysis.reliance import Reliance
from probes.analysis.study import Study
from probes.gate.baseline import Baseline
from probes.registration.schema import Case
from probes.support.errors import LostRuleError, NotApplicableError
from probes.support.text import amount
from probes.tolerance import Doses


def shrunk(study: Study, baseline: Baseline, case: Case) -> list[str]:
    """Both are measured against the baseline's floor, or a noisier policy would look the more tolerant."""
    lines = [line for line in baseline.results.tolerances if line.within and line.reliance is not Reliance.WEAK]
    if not lines:
        why = "the baseline has no tolerances to compare with; record it with -m tolerance"
        raise NotApplicableError(why) if case.advisory else LostRuleError(why.capitalize())
    try:
        doses = Doses(study, baseline.columns["floor"], baseline.steps_for(study))
    except NotApplicableError as error:
        raise LostRuleError(f"The baseline has tolerances, and this run has lost them: {error}") from error
    ratios = [(line, doses.ratio(line.name, line.within or 0)) for line in lines]
    if doubt := next((ratio.doubt for _, ratio in ratios if ratio.doubt), ""):
        raise LostRuleError(f"No verdict: {doubt}")
    return [
        f"{line.name} was tolerated up to {amount(line.within or 0, line.unit)}, "
        f"which now moves the actions {ratio.value:.2g} times the baseline's floor"
        for line, ratio in sorted(ratios, key=lambda each: -each[1].value)
        if ratio.above(case.limit or 1)
    ]
