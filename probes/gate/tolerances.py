"""Which of a baseline's tolerances a candidate has lost."""

from probes.analysis.reliance import Reliance
from probes.analysis.study import Study
from probes.gate.baseline import Baseline
from probes.registration.schema import Case
from probes.support.errors import LostRuleError, NotApplicableError
from probes.support.text import amount, number
from probes.tolerance import Doses
from probes.tolerance.sheet import described


def shrunk(study: Study, baseline: Baseline, case: Case) -> list[str]:
    """A sentence for each dose that the baseline tolerated and the candidate clearly does not, the worst first.

    Both are measured against the baseline's yardstick. On a sheet of an earlier release that is the baseline's floor.
    """
    lines = [line for line in baseline.results.tolerances if line.within and line.reliance is not Reliance.WEAK]
    if not lines:
        why = "the baseline has no tolerances to compare with; record it with -m tolerance"
        raise NotApplicableError(why) if case.advisory else LostRuleError(why.capitalize())
    try:
        doses = Doses(study, baseline.columns["floor"], baseline.steps_for(study))
    except NotApplicableError as error:
        raise LostRuleError(f"The baseline has tolerances, and this run has lost them: {error}") from error
    if refusal := doses.refusal(case.error_share or 1):
        return [f"The baseline has tolerances, and this policy gets none. It {refusal}"]

    lost = []
    for line in lines:
        dose = line.within or 0
        if line.yardstick is None:
            ratio = doses.ratio_to_floor(line.name, doses.effect_at(line.name, dose))
            effect = f"the actions move {number(ratio.value, 2)} times the baseline's floor"
        else:
            movement = doses.movement_at(line.name, dose, line.yardstick)
            ratio, effect = movement.ratio, described(movement)
        if ratio.doubt:
            raise LostRuleError(f"No verdict: {ratio.doubt}")
        if ratio.above(case.limit or 1):
            lost.append((ratio.value, f"{line.name} was tolerated up to {amount(dose, line.unit)}, where now {effect}"))
    lost.sort(key=lambda each: each[0], reverse=True)
    return [what for _, what in lost]
