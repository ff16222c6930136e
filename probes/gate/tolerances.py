"""Which of a baseline's tolerances a candidate has lost."""

from probes.analysis.reliance import Reliance
from probes.analysis.study import Study
from probes.gate.baseline import Baseline
from probes.registration.schema import Case
from probes.support.errors import LostRuleError, NotApplicableError
from probes.support.text import amount
from probes.tolerance import Doses


def shrunk(study: Study, baseline: Baseline, case: Case) -> list[str]:
    """A sentence for each dose that the baseline tolerated and the candidate clearly does not, the worst first.

    Both are measured against the baseline's floor, or a noisier policy would look the more tolerant.
    """
    lines = [line for line in baseline.results.tolerances if line.within and line.reliance is not Reliance.WEAK]
    if not lines:
        why = "the baseline has no tolerances to compare with; record it with -m tolerance"
        raise NotApplicableError(why) if case.advisory else LostRuleError(why.capitalize())
    try:
        doses = Doses(study, baseline.columns["floor"], baseline.steps_for(study))
    except NotApplicableError as error:
        raise LostRuleError(f"The baseline has tolerances, and this run has lost them: {error}") from error

    lost = []
    for line in lines:
        dose = line.within or 0
        ratio = doses.ratio(line.name, dose)
        if ratio.doubt:
            raise LostRuleError(f"No verdict: {ratio.doubt}")
        if ratio.above(case.limit or 1):
            what = (
                f"{line.name} was tolerated up to {amount(dose, line.unit)}, "
                f"which now moves the actions {ratio.value:.2g} times the baseline's floor"
            )
            lost.append((ratio.value, what))
    lost.sort(key=lambda each: each[0], reverse=True)
    return [what for _, what in lost]
