"""Does the tolerance sheet foretell the success that a disturbance costs in closed loop?

    python -m benchmarks.evidence.tolerance_proof tuning|test [SIMULATOR...]

The design is in tolerance_proof.toml. It needs the bench. Trials and predictions are kept, so it goes on where it
was stopped.
"""

import argparse

import numpy as np

from benchmarks.evidence.bench.runs import SIMULATORS, TEST, TUNING, Run, runs_of, scores_of
from benchmarks.evidence.tolerance_figures import Asked, Dosed, report
from benchmarks.evidence.tolerance_trials import disturbed_checkpoints, ladders, losses, study_of
from probes.analysis.reliance import Reliance
from probes.conditions.disturbed import DisturbedInput, disturbed_input
from probes.registration.files import load_registration
from probes.tolerance import Doses, Sheet
from probes.tolerance.learning import learning_of

_REGISTERED = next(iter(load_registration().claims["tolerance"].values()))
_SHARE, _ERROR_SHARE = _REGISTERED.demonstration_share or 1, _REGISTERED.error_share or 1


def dosed(run: Run, step: int) -> list[Dosed]:
    """Every dose of the design. An ignored camera tolerates them all, since the rig check then allows any."""
    study = study_of(run, step)
    lost, sheet, rows = losses(run, step, study), Sheet(study), []
    doses = sheet.doses
    for name, ladder in ladders(study, run.simulator).items():
        disturbed = disturbed_input(name, study.sample.robot)
        is_tolerated, is_within_floor = doses.refusal(_ERROR_SHARE) is None, True
        for dose in ladder:
            ratio = sheet.movement(disturbed, dose, _SHARE).ratio
            use = sheet.uses.get(disturbed.target)
            is_tolerated &= ratio.below(1) or bool(use and use.reliance is Reliance.IGNORED)
            to_floor = doses.ratio_to_floor(name, doses.effect_at(name, dose))
            is_within_floor &= to_floor.below(1)
            row = Dosed(
                simulator=run.simulator,
                line=f"{run.simulator} {run.name} {name}",
                loss=lost[name, dose],
                ratio=ratio.value,
                is_tolerated=is_tolerated,
                to_floor=to_floor.value,
                is_within_floor=is_within_floor,
                pixels=_pixel_change(doses, disturbed, dose),
            )
            rows.append(row)
            print(f"{row.line} {dose}: lost {row.loss:.0f}, {ratio}", flush=True)
    return rows


def asked(run: Run) -> list[Asked]:
    scores, found = scores_of(run.simulator), []
    for step in run.checkpoints:
        study = study_of(run, step)
        study.prepare(["unchanged"])
        refusal = learning_of(study, study.predictions.horizon).refusal(_ERROR_SHARE)
        found.append(Asked(scores[run.name, step].mean, refusal is not None))
    return found


def _pixel_change(doses: Doses, disturbed: DisturbedInput, dose: float) -> float | None:
    """The mean absolute change of the camera's image, from 0 to 255."""
    states, changes = doses.sample.states, []
    if disturbed.target not in states[0].inputs.cameras:
        return None
    for index, inputs in disturbed.at(dose).apply(doses.sample).items():
        new, old = (each.cameras[disturbed.target].pixels().astype(float) for each in (inputs, states[index].inputs))
        changes.append(np.abs(new - old).mean())
    return float(np.mean(changes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("split", choices=(TUNING, TEST))
    parser.add_argument("simulators", nargs="*", default=SIMULATORS)
    arguments = parser.parse_args()
    all_dosed, all_asked = [], []
    for simulator in arguments.simulators:
        for each_run, its_step in disturbed_checkpoints(simulator, arguments.split):
            all_dosed += dosed(each_run, its_step)
        for each_run in runs_of(simulator):
            if each_run.split == arguments.split:
                all_asked += asked(each_run)
    report(all_dosed, all_asked)
